#pragma once

#include <cmath>

#include "snapml/math/square_matrix.hpp"

namespace snapml::detail {

/// Makes `triangle` the R of a QR factorisation of itself stacked on `count` more rows, which are
/// overwritten. A tall matrix is factorised a few rows at a time this way, and never held.
inline void absorb_rows(SquareMatrix& triangle, double* rows, std::size_t count,
                        std::size_t stride) {
  Vector products(triangle.size());
  for (std::size_t j = 0; j < triangle.size(); ++j) {
    double* head = triangle[j] + j;
    double below = 0;
    for (std::size_t i = 0; i < count; ++i) below += rows[i * stride + j] * rows[i * stride + j];
    if (below == 0) continue;

    // The reflection's vector is 1 in the triangle's row, and the column times `scale` below it.
    const double pivot = -std::copysign(std::sqrt(*head * *head + below), *head);
    const double scale = 1 / (*head - pivot);
    const double strength = (pivot - *head) / pivot;
    const std::size_t rest = triangle.size() - j - 1;
    *head = pivot;
    std::copy_n(head + 1, rest, products.begin());
    for (std::size_t i = 0; i < count; ++i) {
      const double* row = rows + i * stride + j;
      add_scaled(*row * scale, row + 1, rest, products.data());
    }
    add_scaled(-strength, products.data(), rest, head + 1);
    for (std::size_t i = 0; i < count; ++i) {
      double* row = rows + i * stride + j;
      add_scaled(-strength * *row * scale, products.data(), rest, row + 1);
    }
  }
}

/// Makes `triangle` the factor of the same matrix without one column, whose own row becomes zero.
inline void drop_column(SquareMatrix& triangle, std::size_t column) {
  for (std::size_t i = 0; i <= column; ++i) triangle[i][column] = 0;
  Vector row(triangle.size());
  std::swap_ranges(triangle[column] + column, triangle[column] + row.size(), &row[column]);
  absorb_rows(triangle, row.data(), 1, row.size());
}

}  // namespace snapml::detail
