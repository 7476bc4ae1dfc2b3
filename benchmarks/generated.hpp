// Data for the benchmarks that need no download.
#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "snapml/core/dataset.hpp"
#include "snapml/core/threads.hpp"

namespace snapml::benchmarks {

/// One of a Google Benchmark's arguments.
inline std::size_t size_at(const auto& state, std::size_t index) {
  return static_cast<std::size_t>(state.range(index));
}

/// `fill(cells, normal)` writes one row from `normal()` and returns its label. The rows are the
/// same for any number of threads.
template <class Fill>
Dataset<float> generate_rows(std::size_t rows, std::size_t columns, const Fill& fill) {
  detail::Buffer<float> cells(rows * columns);
  std::vector<double> labels(rows);
  detail::ThreadTeam(0).run_blocks(rows, 4096, [&](detail::Interval some, std::size_t) {
    std::mt19937_64 engine(some.begin + 1);
    std::normal_distribution<float> normal;
    for (std::size_t row = some.begin; row < some.end; ++row)
      labels[row] = fill(&cells[row * columns], [&] { return normal(engine); });
  });
  Dataset<float> data({nullptr, rows, columns}, std::move(labels));
  data.adopt(std::move(cells), rows, columns);
  return data;
}

/// Normal features, with noisy labels from products and waves of the first few.
inline Dataset<float> dense_task(std::size_t rows, std::size_t columns, std::size_t classes) {
  return generate_rows(rows, columns, [&](float* x, auto normal) {
    double signal = normal();
    std::generate_n(x, columns, normal);
    for (std::size_t j = 0; j + 2 < std::min<std::size_t>(columns, 24); j += 3)
      signal += x[j] * x[j + 1] / 2 + std::sin(2 * x[j + 2]);
    return std::floor(static_cast<double>(classes) / (1.001 + std::exp(-signal)));
  });
}

/// Correlated features of several sizes, with noisy labels from a linear score.
inline Dataset<float> correlated_task(std::size_t rows, std::size_t columns) {
  std::mt19937_64 engine(0);
  std::normal_distribution<float> spread(0, 2 / std::sqrt(static_cast<float>(columns)));
  std::vector<float> truth(columns);
  for (float& each : truth) each = spread(engine);
  return generate_rows(rows, columns, [&](float* x, auto normal) {
    float score = normal();
    float value = normal();
    for (std::size_t j = 0; j < columns; ++j) {
      value = 0.8F * value + 0.6F * normal();
      score += truth[j] * value;
      x[j] = value * static_cast<float>(1 + j % 4);
    }
    return score > 0 ? 1.0 : 0.0;
  });
}

/// Word counts with a long tail, labelled by which of the words they favour.
inline Dataset<float> sparse_task(std::size_t rows, std::size_t columns) {
  std::vector<double> labels(rows);
  const auto csr = detail::collect_csr<float>(rows, [&](auto emit) {
    std::mt19937_64 engine(1);
    for (std::size_t row = 0; row < rows; ++row) {
      int lead = 0;
      for (std::size_t column = engine() % 8; column < columns;
           column += 1 + engine() % (8 + column / 6)) {
        emit(row, column, static_cast<float>(1 + engine() % 3));
        lead += column % 2 == 0 ? 1 : -1;
      }
      labels[row] = lead > 0 ? 1 : 0;
    }
  });
  Dataset<float> data({nullptr, rows, columns}, std::move(labels));
  data.adopt(csr, columns);
  return data;
}

}  // namespace snapml::benchmarks
