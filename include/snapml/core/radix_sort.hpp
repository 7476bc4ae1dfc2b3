#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace snapml::detail {

/// A stable sort by an unsigned key. It skips the bytes on which all keys agree, as those of small
/// or whole numbers mostly do.
template <class Item, class KeyOf>
void radix_sort(std::span<Item> items, std::vector<Item>& spare, const KeyOf& key_of) {
  if (items.size() < 48) {
    for (std::size_t i = 1; i < items.size(); ++i) {
      for (std::size_t j = i; j > 0 && key_of(items[j]) < key_of(items[j - 1]); --j)
        std::swap(items[j], items[j - 1]);
    }
    return;
  }
  decltype(key_of(items[0])) differing = 0;
  for (const Item& item : items) differing |= key_of(item) ^ key_of(items[0]);
  if (spare.size() < items.size()) spare.resize(items.size());
  std::span<Item> from = items;
  std::span<Item> to(spare.data(), items.size());
  for (unsigned shift = 0; shift < 8 * sizeof(differing); shift += 8) {
    if ((differing >> shift & 0xFF) == 0) continue;
    std::array<std::uint32_t, 256> places{};
    for (const Item& item : from) ++places[key_of(item) >> shift & 0xFF];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    for (const Item& item : from) to[places[key_of(item) >> shift & 0xFF]++] = item;
    std::swap(from, to);
  }
  if (from.data() != items.data()) std::copy(from.begin(), from.end(), items.begin());
}

}  // namespace snapml::detail
