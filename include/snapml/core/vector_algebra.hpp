// Arithmetic on the host's vectors.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <span>
#include <vector>

#include "snapml/core/bytes.hpp"
#include "snapml/core/interval.hpp"
#include "snapml/core/vectors.hpp"

namespace snapml::detail {

using Vector = std::vector<double>;

inline double dot(const double* a, const double* b, std::size_t size) {
  std::array<Doubles, 4> sums{};
  std::size_t i = 0;
  for (; i + 8 <= size; i += 8) {
    SNAPML_UNROLL
    for (std::size_t j = 0; j < 4; ++j) {
      sums[j] += load_unaligned<Doubles>(a + i + 2 * j) * load_unaligned<Doubles>(b + i + 2 * j);
    }
  }
  const Doubles pair = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  double total = pair[0] + pair[1];
  for (; i < size; ++i) total += a[i] * b[i];
  return total;
}

inline double dot(std::span<const double> a, std::span<const double> b) {
  return dot(a.data(), b.data(), a.size());
}

inline bool all_finite(const Vector& values) {
  // A finite sum of squares vouches for every term.
  return std::isfinite(dot(values, values)) ||
         std::all_of(values.begin(), values.end(),
                     [](double value) { return std::isfinite(value); });
}

inline void add_scaled(double factor, const double* source, std::size_t size, double* target) {
  std::size_t i = 0;
  for (; i + 4 <= size; i += 4) {
    SNAPML_UNROLL
    for (std::size_t at = i; at < i + 4; at += 2) {
      const Doubles sum =
          load_unaligned<Doubles>(target + at) + factor * load_unaligned<Doubles>(source + at);
      std::memcpy(target + at, &sum, sizeof(sum));
    }
  }
  for (; i < size; ++i) target[i] += factor * source[i];
}

inline void add_scaled(double factor, std::span<const double> source, std::span<double> target) {
  add_scaled(factor, source.data(), source.size(), target.data());
}

}  // namespace snapml::detail
