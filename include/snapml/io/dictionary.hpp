#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "snapml/io/checksum.hpp"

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
    if (2 * entries.size() >= slots_.size()) grow();
    const std::uint64_t hash = hash_of(text);
    std::size_t slot = first_slot(hash);
    for (; slots_[slot] != empty; slot = (slot + 1) & (slots_.size() - 1)) {
      Entry& entry = entries[slots_[slot]];
      if (entry.hash != hash || (text.size() > short_text && entry.text != text)) continue;
      ++entry.count;
      return slots_[slot];
    }
    entries.push_back({text, hash, 1});
    return slots_[slot] = static_cast<std::uint32_t>(entries.size() - 1);
  }

 private:
  static constexpr std::uint32_t empty = UINT32_MAX;
  static constexpr std::size_t short_text = 7;

  /// Short text, with its length, is its own hash, and so needs no comparison.
  static std::uint64_t hash_of(std::string_view text) {
    if (text.size() > short_text) return checksum(text, 0) | std::uint64_t{1} << 63;
    std::uint64_t packed = 1;
    for (const char c : text) packed = packed << 8 | static_cast<unsigned char>(c);
    return packed;
  }

  std::size_t first_slot(std::uint64_t hash) const {
    return (hash ^ hash >> 29) * 0x9E3779B97F4A7C15ULL >> 32 & (slots_.size() - 1);
  }

  void grow() {
    slots_.assign(std::max<std::size_t>(64, 4 * slots_.size()), empty);
    for (std::uint32_t index = 0; index < entries.size(); ++index) {
      std::size_t slot = first_slot(entries[index].hash);
      while (slots_[slot] != empty) slot = (slot + 1) & (slots_.size() - 1);
      slots_[slot] = index;
    }
  }

  std::vector<std::uint32_t> slots_;
};

}  // namespace snapml::detail
