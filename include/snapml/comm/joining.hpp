// Puts large arrays about each rank's rows together, in the order of the ranks, with little memory
// besides.
#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "snapml/comm/collectives.hpp"
#include "snapml/core/buffer.hpp"

namespace snapml::detail {

template <Plain Item>
void join_into(Communicator& ranks, std::span<const Item> own, Item* all) {
  std::vector<Item*> starts;
  for (const std::size_t size : gather_values(ranks, own.size()))
    starts.push_back(std::exchange(all, all + size));
  ranks.exchange(
      std::vector(ranks.size(), bytes_of(own.data(), own.size())),
      [&](std::size_t rank, std::size_t) { return reinterpret_cast<char*>(starts[rank]); });
}

template <Plain Item>
Buffer<Item> joined(Communicator& ranks, std::span<const Item> own, std::size_t padding = 0) {
  Buffer<Item> all(sum_count(ranks, own.size()) + padding);
  join_into(ranks, own, all.data());
  return all;
}

/// Takes where each of this rank's rows starts among its entries, and where the last ends.
inline std::vector<std::uint64_t> joined_starts(Communicator& ranks,
                                                std::vector<std::uint64_t> own) {
  std::adjacent_difference(own.begin(), own.end(), own.begin());
  std::vector<std::uint64_t> all(sum_count(ranks, own.size() - 1) + 1);
  join_into<std::uint64_t>(ranks, std::span(own).subspan(1), all.data() + 1);
  std::partial_sum(all.begin(), all.end(), all.begin());
  return all;
}

}  // namespace snapml::detail
