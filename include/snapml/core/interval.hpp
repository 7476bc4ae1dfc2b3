#pragma once

#include <algorithm>
#include <cstddef>

#include "snapml/core/portability.hpp"

namespace snapml::detail {

/// The indices from `begin` up to, but not including, `end`.
struct Interval {
  std::size_t begin = 0;
  std::size_t end = 0;

  std::size_t size() const { return end - begin; }
  bool contains(std::size_t index) const { return index - begin < size(); }
};

constexpr std::size_t divide_up(std::size_t count, std::size_t step) {
  return (count + step - 1) / step;
}

constexpr std::size_t round_up(std::size_t count, std::size_t step) {
  return divide_up(count, step) * step;
}

/// Part `index` of `count` items dealt into `parts` runs of nearly equal length.
inline Interval even_part(std::size_t count, std::size_t parts, std::size_t index) {
  const auto start = [&](std::size_t i) { return count / parts * i + std::min(i, count % parts); };
  return {start(index), start(index + 1)};
}

/// Block `index` of `count` items cut into runs of `length`.
inline Interval block_at(std::size_t count, std::size_t length, std::size_t index) {
  return {index * length, std::min(count, (index + 1) * length)};
}

/// A loop that -O2 vectorises, because its main part has a fixed length.
template <class Body>
[[gnu::always_inline]] inline void for_each_index(std::size_t count, const Body& body) {
  constexpr std::size_t batch = 16;
  std::size_t i = 0;
  for (; i + batch <= count; i += batch) {
    SNAPML_UNROLL
    for (std::size_t j = 0; j < batch; ++j) body(i + j);
  }
  for (; i < count; ++i) body(i);
}

}  // namespace snapml::detail
