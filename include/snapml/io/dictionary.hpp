#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "snapml/io/cell_scanner.hpp"

namespace snapml::detail {

/// Numbers the distinct spellings in a column as they come, with their quotes and spaces, so that
/// only a new one has to be parsed. It borrows them, and is on the path of every text cell, where
/// std::unordered_map takes several times as long.
class Dictionary {
 public:
  static constexpr std::uint32_t unknown = UINT32_MAX;

  /// The last sixteen bytes, after zeros if there are fewer.
  using Tail = std::array<std::uint64_t, 2>;

  struct Entry {
    Tail tail;
    std::string_view spelling;
    /// Several entries may have the same.
    std::string_view text;
  };

  std::vector<Entry> entries;

  std::uint32_t add(std::string_view spelling, std::string_view text) {
    if (4 * entries.size() >= slots_.size()) grow();
    std::array<char, sizeof(Tail)> bytes{};
    const std::size_t length = std::min(spelling.size(), bytes.size());
    std::copy_n(spelling.end() - length, length, bytes.end() - length);
    const auto tail = std::bit_cast<Tail>(bytes);
    std::uint32_t& slot = slot_of(spelling, tail);
    if (slot == unknown) {
      entries.push_back({tail, spelling, text});
      counts_.resize(entries.size() + 1);
      slot = static_cast<std::uint32_t>(entries.size() - 1);
    }
    return note(slot);
  }

  /// The same, unless it is `unknown`. The sixteen bytes before its end are read, so that its
  /// length decides no branch.
  [[gnu::always_inline]] std::uint32_t add_if_known(std::string_view spelling) {
    if (slots_.empty()) return unknown;
    const auto bytes =
        load_unaligned<SixteenBytes>(spelling.data() + spelling.size() - sizeof(Tail));
    const std::uint32_t entry = slot_of(
        spelling, std::bit_cast<Tail>(bytes & last_bytes(std::min(spelling.size(), sizeof(Tail)))));
    return entry == unknown ? unknown : note(entry);
  }

  /// How often it has been added.
  std::size_t count(std::size_t entry) const {
    return counts_[entry + 1] + (entry + 1 == last_ ? 1 : 0);
  }

 private:
  /// Each is counted at the next one's turn, since a processor may hold all reads back until it
  /// knows where a write goes.
  std::uint32_t note(std::uint32_t entry) {
    ++counts_[std::exchange(last_, entry + 1)];
    return entry;
  }

  static std::uint64_t scramble(std::uint64_t word) {
    return (word ^ word >> 32) * 0x9E3779B97F4A7C15;
  }

  /// The one that has it, or the free one where it would go.
  [[gnu::always_inline]] std::uint32_t& slot_of(std::string_view spelling, Tail tail) {
    std::uint64_t hash = scramble(tail[0]) ^ tail[1];
    for (std::size_t i = 0; i + sizeof(Tail) < spelling.size(); i += 8)
      hash = scramble(hash) ^ load_unaligned<std::uint64_t>(spelling.data() + i);
    for (std::size_t place = scramble(hash) >> shift_;; place = (place + 1) & (slots_.size() - 1)) {
      std::uint32_t& slot = slots_[place];
      if (slot == unknown) return slot;
      const Entry& entry = entries[slot];
      const std::uint64_t difference = (entry.tail[0] ^ tail[0]) | (entry.tail[1] ^ tail[1]) |
                                       (entry.spelling.size() ^ spelling.size());
      if (difference == 0 && (spelling.size() <= sizeof(Tail) || entry.spelling == spelling))
        return slot;
    }
  }

  void grow() {
    slots_.assign(std::max<std::size_t>(64, 2 * slots_.size()), unknown);
    shift_ = 64 - std::countr_zero(slots_.size());
    for (std::uint32_t index = 0; index < entries.size(); ++index)
      slot_of(entries[index].spelling, entries[index].tail) = index;
  }

  std::vector<std::uint32_t> slots_;
  int shift_ = 0;
  /// From place 1 on, and without the last.
  std::vector<std::size_t> counts_;
  std::size_t last_ = 0;
};

}  // namespace snapml::detail
