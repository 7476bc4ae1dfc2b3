// Tall matrices on the host, and their products.
#pragma once

#include "snapml/backend/cpu/large_products.hpp"
#include "snapml/backend/host/host.hpp"
#include "snapml/backend/projection.hpp"
#include "snapml/core/points.hpp"

namespace snapml::detail {

using cpu::Factors;
using cpu::multiply_add;
using cpu::Tile;

/// The lines are as wide as their stride, which is whole cache lines.
template <class Real>
void multiply_sparse_row(InstructionSet set, const Points& points, std::size_t row,
                         Tile<const Real> lines, Real* product) {
  points.visit([&](const auto& matrix) {
    cpu::with_products<Real>(
        set, [&](auto kernels) { kernels.multiply_sparse_row(matrix, row, lines, product); });
  });
}

inline Factors<double> rows_of(const Tall& tall, Interval some) {
  return {tall[some.begin], some.size(), tall.stride(), tall.columns(), 1};
}

/// Has each of some fixed parts of the rows add to a matrix of its own, and sums the upper
/// triangles.
inline SquareMatrix sum_squares_over(const Host& host, std::size_t rows, std::size_t size,
                                     FunctionRef<void(std::size_t, Interval, SquareMatrix&)> add) {
  const std::size_t worthwhile =
      std::min(rows / (64 + 200'000 / (size * size)), (std::size_t{1} << 28) / (size * size));
  std::vector<SquareMatrix> parts(std::clamp<std::size_t>(worthwhile, 1, host.team.size()));
  host.team.run(parts.size(), [&](std::size_t index, std::size_t) {
    parts[index] = SquareMatrix(size);
    add(index, even_part(rows, parts.size(), index), parts[index]);
  });
  host.run_by_cost(parts.size() > 1 ? size : 0, size * parts.size(),
                   [&](Interval some, std::size_t) {
                     for (std::size_t index = 1; index < parts.size(); ++index) {
                       for (std::size_t i = some.begin; i < some.end; ++i)
                         add_scaled(1, parts[index][i] + i, size - i, parts[0][i] + i);
                     }
                   });
  return std::move(parts[0]);
}

/// The upper triangle of a'b.
inline SquareMatrix cross(const Host& host, const Tall& a, const Tall& b) {
  return sum_squares_over(
      host, a.rows(), a.columns(), [&](std::size_t, Interval rows, SquareMatrix& sums) {
        multiply_add(host.set, rows_of(a, rows).transposed(), {b[rows.begin], b.stride()},
                     b.columns(), {sums[0], sums.stride()}, true);
      });
}

/// Writes the first columns of `product`, which may be `tall` itself. `upper` says that `by` is an
/// upper triangle.
inline void multiply(const Host& host, const Tall& tall, const Tall& by, Tall& product,
                     bool upper = false) {
  constexpr std::size_t run = 96;
  std::vector<Buffer<double>> scratch(host.team.size());
  host.team.run_blocks(tall.rows(), run, [&](Interval some, std::size_t thread) {
    Buffer<double>& own = scratch[thread];
    own.make_room(run * by.stride());
    std::fill_n(own.data(), some.size() * by.stride(), 0.0);
    const std::size_t step = upper ? 24 : by.columns();
    for (std::size_t first = 0; first < by.columns(); first += step) {
      Factors<double> factors = rows_of(tall, some);
      if (upper) factors.depth = std::min(factors.depth, first + step);
      multiply_add(host.set, factors, {by[0] + first, by.stride()},
                   std::min(step, by.columns() - first), {&own[first], by.stride()});
    }
    for (std::size_t i = 0; i < some.size(); ++i)
      std::copy_n(&own[i * by.stride()], by.stride(), product[some.begin + i]);
  });
}

}  // namespace snapml::detail
