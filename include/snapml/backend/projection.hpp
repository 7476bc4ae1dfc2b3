// What the trainer of PCA and TruncatedSVD exchanges with a backend.
#pragma once

#include <span>

#include "snapml/core/buffer.hpp"
#include "snapml/math/square_matrix.hpp"

namespace snapml::detail {

/// Some vectors, as columns. Its rows are padded with zeros, so that kernels need no remainders.
class Tall {
 public:
  explicit Tall(std::size_t rows = 0, std::size_t columns = 0)
      : rows_(rows),
        columns_(columns),
        stride_(round_up(columns, 16)),
        cells_(Buffer<double>::zeros(rows * stride_)) {}

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }
  std::size_t stride() const { return stride_; }
  double* operator[](std::size_t row) { return cells_.data() + row * stride_; }
  const double* operator[](std::size_t row) const { return cells_.data() + row * stride_; }
  std::span<double> cells() { return {cells_.data(), cells_.size()}; }

  /// Each column's product with `vector`, padded as a row is.
  Vector products_with(const Vector& vector) const {
    Vector products(stride_);
    for (std::size_t i = 0; i < rows_; ++i)
      add_scaled(vector[i], (*this)[i], stride_, products.data());
    return products;
  }

 private:
  std::size_t rows_;
  std::size_t columns_;
  std::size_t stride_;
  Buffer<double> cells_;
};

/// What is taken from every row, and whether floats would do for the products of what is left.
struct Centring {
  /// For products in floats, floats. Very sparse rows stay sparse, as it is applied to their sums.
  Vector centres;
  bool precise = true;
};

/// The sums of the centred rows, and the upper triangle of those of their outer products.
struct Scatter {
  Vector sums;
  SquareMatrix products;
};

}  // namespace snapml::detail
