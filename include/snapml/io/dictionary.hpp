#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "snapml/core/bytes.hpp"

namespace snapml::detail {

/// Numbers the distinct cells of a column as they come. It borrows their text, and is on the path
/// of every text cell, where std::unordered_map takes several times as long.
class Dictionary {
 public:
  struct Entry {
    std::string_view text;
    std::uint64_t hash;
    std::size_t count;
  };

  std::vector<Entry> entries;

  std::uint32_t add(std::string_view text) {
    if (4 * entries.size() >= slots_.size()) grow();
    const std::uint64_t hash = hash_of(text);
    std::size_t slot = first_slot(hash);
    for (; slots_[slot] != empty; slot = (slot + 1) & (slots_.size() - 1)) {
      Entry& entry = entries[slots_[slot]];
      if (entry.hash != hash || entry.text.size() != text.size()) continue;
      if (text.size() > short_text && entry.text != text) continue;
      ++entry.count;
      return slots_[slot];
    }
    entries.push_back({text, hash, 1});
    return slots_[slot] = static_cast<std::uint32_t>(entries.size() - 1);
  }

 private:
  static constexpr std::uint32_t empty = UINT32_MAX;
  static constexpr std::size_t short_text = 8;

  /// Short texts of one length all get different hashes, and so need no comparison.
  static std::uint64_t hash_of(std::string_view text) {
    const char* bytes = text.data();
    const std::size_t size = text.size();
    if (size < 4) {
      const auto at = [=](std::size_t i) {
        return std::uint64_t{static_cast<unsigned char>(bytes[i])};
      };
      return size == 0 ? 0 : at(0) | at(size / 2) << 8 | at(size - 1) << 16;
    }
    if (size <= short_text) {
      return std::uint64_t{load_unaligned<std::uint32_t>(bytes)} << 32 |
             load_unaligned<std::uint32_t>(bytes + size - 4);
    }
    auto hash = load_unaligned<std::uint64_t>(bytes + size - 8);
    for (std::size_t i = 0; i + 8 < size; i += 8)
      hash = scramble(hash) ^ load_unaligned<std::uint64_t>(bytes + i);
    return hash;
  }

  static std::uint64_t scramble(std::uint64_t word) {
    return (word ^ word >> 29) * 0x9E3779B97F4A7C15;
  }

  std::size_t first_slot(std::uint64_t hash) const {
    return scramble(hash) >> 32 & (slots_.size() - 1);
  }

  [[gnu::noinline]] void grow() {
    slots_.assign(std::max<std::size_t>(64, 2 * slots_.size()), empty);
    for (std::uint32_t index = 0; index < entries.size(); ++index) {
      std::size_t slot = first_slot(entries[index].hash);
      while (slots_[slot] != empty) slot = (slot + 1) & (slots_.size() - 1);
      slots_[slot] = index;
    }
  }

  std::vector<std::uint32_t> slots_;
};

}  // namespace snapml::detail
