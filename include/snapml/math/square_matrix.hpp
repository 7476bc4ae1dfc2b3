#pragma once

#include <algorithm>
#include <span>

#include "snapml/core/buffer.hpp"
#include "snapml/core/vector_algebra.hpp"

namespace snapml::detail {

/// Its rows and columns are padded to whole vectors, so that kernels need no remainders.
class SquareMatrix {
 public:
  explicit SquareMatrix(std::size_t size = 0)
      : size_(size), stride_(round_up(size, 16) + 8), cells_(round_up(size, 4) * stride_) {}

  std::size_t size() const { return size_; }
  std::size_t stride() const { return stride_; }
  double* operator[](std::size_t row) { return &cells_[row * stride_]; }
  const double* operator[](std::size_t row) const { return &cells_[row * stride_]; }
  std::span<double> cells() { return cells_; }

  /// Copies the upper triangle over the lower.
  void mirror() {
    constexpr std::size_t band = 16;
    for (std::size_t first = 0; first < size_; first += band) {
      for (std::size_t row = first + 1; row < size_; ++row) {
        for (std::size_t column = first; column < std::min(row, first + band); ++column) {
          (*this)[row][column] = (*this)[column][row];
        }
      }
    }
  }

  /// Solves U'U x = `values` in place, where U is the upper triangle.
  void solve_factored(double* values) const {
    for (std::size_t i = 0; i < size_; ++i) {
      values[i] = (*this)[i][i] != 0 ? values[i] / (*this)[i][i] : 0;
      add_scaled(-values[i], (*this)[i] + i + 1, size_ - i - 1, values + i + 1);
    }
    solve_upper(values, size_);
  }

  /// Solves for the first `count` unknowns in place. One whose diagonal entry is zero becomes zero.
  void solve_upper(double* values, std::size_t count) const {
    for (std::size_t i = count; i-- > 0;) {
      const double* row = (*this)[i];
      const double rest = values[i] - dot(row + i + 1, values + i + 1, count - i - 1);
      values[i] = row[i] != 0 ? rest / row[i] : 0;
    }
  }

 private:
  std::size_t size_;
  std::size_t stride_;
  std::vector<double, LineAllocator<double>> cells_;
};

}  // namespace snapml::detail
