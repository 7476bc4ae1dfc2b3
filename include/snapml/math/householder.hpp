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

/// Multiplies the symmetric matrix with this upper triangle by I - normal normal', on both sides.
inline void reflect_both_sides(SquareMatrix& matrix, const Vector& normal) {
  const std::size_t size = matrix.size();
  matrix.mirror();
  Vector image(size);
  for (std::size_t i = 0; i < size; ++i) image[i] = dot(matrix[i], normal.data(), size);
  add_scaled(-dot(image, normal) / 2, normal, image);
  for (std::size_t i = 0; i < size; ++i) {
    add_scaled(-normal[i], image.data(), size, matrix[i]);
    add_scaled(-image[i], normal.data(), size, matrix[i]);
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
