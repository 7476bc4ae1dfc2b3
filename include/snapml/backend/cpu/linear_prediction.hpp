// Linear functions of the rows, in doubles whatever the scalar.
#pragma once

#include "snapml/backend/cpu/shared_rows.hpp"

namespace snapml::detail::cpu {

/// Adds each row's products to `scores`, which are row by row.
inline void add_products(const SharedRows& features, std::span<const double> coefficients,
                         std::size_t outputs, std::span<double> scores) {
  const auto add = [&](Interval block, double* values) {
    if (outputs == 1) return add_scaled(1, values, block.size(), &scores[block.begin]);
    // A few rows at a time, whose scores stay in the first cache.
    for (std::size_t first = 0; first < block.size(); first += 8) {
      const std::size_t count = std::min<std::size_t>(8, block.size() - first);
      double* own = &scores[(block.begin + first) * outputs];
      for (std::size_t k = 0; k < outputs; ++k) {
        for (std::size_t i = 0; i < count; ++i)
          own[i * outputs + k] += values[k * chunk_rows + first + i];
      }
    }
  };
  features.run([&](std::size_t, Interval rows) {
    features->sweep({coefficients, outputs, true, add}, {rows});
  });
}

/// Writes scale * cos(2 pi product) for each row and output, row by row. A product that is not
/// finite gives NaN.
template <class Scalar>
void write_cosines(const SharedRows& features, std::span<const double> frequencies,
                   std::size_t outputs, double scale, Scalar* cells) {
  const auto write = [&](Interval block, double* values) {
    for (std::size_t k = 0; k < outputs; ++k) {
      double* turns = values + k * chunk_rows;
      Chunk<double> given;
      std::copy_n(turns, block.size(), given.begin());
      with_kernels(features->instruction_set(),
                   [&](auto kernels) { kernels.take_cosines(scale, block.size(), turns); });
      for (std::size_t i = 0; i < block.size(); ++i) {
        cells[(block.begin + i) * outputs + k] = static_cast<Scalar>(turns[i] + 0 * given[i]);
      }
    }
  };
  features.run([&](std::size_t, Interval rows) {
    features->sweep({frequencies, outputs, true, write}, {rows});
  });
}

}  // namespace snapml::detail::cpu
