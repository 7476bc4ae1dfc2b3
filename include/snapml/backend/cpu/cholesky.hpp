#pragma once

#include "snapml/backend/cpu/feature_rows.hpp"
#include "snapml/core/threads.hpp"

namespace snapml::detail::cpu {

/// Replaces the upper triangle by the U of U'U, and returns the smallest share of a diagonal entry
/// that elimination left. If that is not positive the matrix is not definite, and is spoilt.
inline double factorise(const ThreadTeam& team, InstructionSet set, SquareMatrix& matrix) {
  constexpr std::size_t band = 32;
  constexpr std::size_t strip = 192;
  const std::size_t size = matrix.size();
  const std::size_t width = round_up(size, 8);
  Buffer<double> factors(size * band);
  double smallest = 1;
  for (std::size_t first = 0; first < size; first += band) {
    const std::size_t end = std::min(first + band, size);
    double diagonal[band] = {};
    for (std::size_t i = first; i < end; ++i) diagonal[i - first] = matrix[i][i];

    // The rows above are taken from the whole band at once, by the fastest kernel there is.
    for (std::size_t i = 0; i < first; ++i) {
      for (std::size_t k = 0; k < band; ++k)
        factors[i * band + k] = first + k < end ? -matrix[i][first + k] : 0;
    }
    team.run_blocks(first > 0 ? width - first : 0, strip, [&](Interval columns, std::size_t) {
      const std::size_t at = first + columns.begin;
      with_dense<double>(set, [&](auto dense) {
        Lookahead none;
        for (std::size_t top = 0; top < first; top += 128) {
          dense.add_products({&factors[top * band], band}, round_up(end - first, 4),
                             {matrix[top] + at, matrix.stride()}, columns.size(),
                             std::min<std::size_t>(128, first - top),
                             {matrix[first] + at, matrix.stride()}, false, none);
        }
      });
    });

    for (std::size_t i = first; i < end; ++i) {
      double* row = matrix[i] + i;
      with_dense<double>(set, [&](auto dense) {
        for (std::size_t k = first; k < i; ++k)
          dense.add_scaled(-matrix[k][i], matrix[k] + i, size - i, row);
      });
      if (!(*row > 0)) return 0;
      smallest = std::min(smallest, *row / diagonal[i - first]);
      for_each_index(size - i,
                     [row, scale = 1 / std::sqrt(*row)](std::size_t j) { row[j] *= scale; });
    }
  }
  return smallest;
}

}  // namespace snapml::detail::cpu
