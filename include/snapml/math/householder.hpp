#pragma once

#include <cmath>

#include "snapml/math/square_matrix.hpp"

namespace snapml::detail {

/// As many rows as suit one call of `absorb_rows`.
inline std::size_t rows_to_absorb(std::size_t columns) {
  return std::clamp<std::size_t>(4096 / columns / 8 * 8, 48, 256);
}

/// Makes `triangle` the R of a QR factorisation of itself stacked on `count` more rows. A tall
/// matrix is factorised a few rows at a time this way, and never held.
inline void absorb_rows(SquareMatrix& triangle, const double* rows, std::size_t count,
                        std::size_t stride) {
  const std::size_t size = triangle.size();
  Buffer<double> columns(size * count);
  for (std::size_t j = 0; j < size; ++j) {
    for (std::size_t i = 0; i < count; ++i) columns[j * count + i] = rows[i * stride + j];
  }
  for (std::size_t j = 0; j < size; ++j) {
    double* head = triangle[j];
    const double* column = columns.data() + j * count;
    const double below = dot(column, column, count);
    if (below == 0) continue;

    // The reflection's vector is 1 in the triangle's row, and the column times `scale` below it.
    const double pivot = -std::copysign(std::sqrt(head[j] * head[j] + below), head[j]);
    const double scale = 1 / (head[j] - pivot);
    const double strength = (pivot - head[j]) / pivot;
    head[j] = pivot;
    for (std::size_t k = j + 1; k < size; ++k) {
      double* other = &columns[k * count];
      const double change = -strength * (head[k] + scale * dot(column, other, count));
      head[k] += change;
      add_scaled(change * scale, column, count, other);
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
  for (std::size_t j = column + 1; j < row.size(); ++j) {
    if (row[j] == 0) continue;
    const double length = std::hypot(triangle[j][j], row[j]);
    const double cosine = triangle[j][j] / length;
    const double sine = row[j] / length;
    for_each_index(row.size() - j, [=, upper = triangle[j] + j, lower = &row[j]](std::size_t k) {
      const double turned = cosine * upper[k] + sine * lower[k];
      lower[k] = cosine * lower[k] - sine * upper[k];
      upper[k] = turned;
    });
  }
}

}  // namespace snapml::detail
