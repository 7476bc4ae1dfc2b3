// Eigenvalues and eigenvectors of a symmetric matrix: reflections make it tridiagonal, and the
// QR algorithm's rotations make that diagonal. Both are kept, so that they can be undone on
// only the vectors that are wanted.
#pragma once

#include <numeric>

#include "snapml/backend/host/products.hpp"

namespace snapml::detail {

struct Rotation {
  double cosine;
  double sine;
};

#define SNAPML_KERNELS SpectrumKernels
#define SNAPML_KERNELS_FILE "snapml/backend/host/spectrum_kernels.inl"
#include "snapml/backend/cpu/for_each_instruction_set.inl"

class Spectrum {
 public:
  /// It reads the upper triangle, which is finite, of a matrix with no negative eigenvalues.
  Spectrum(const Host& host, const SquareMatrix& matrix, std::size_t wanted)
      : host_(host),
        size_(matrix.size()),
        width_(round_up(size_, 8)),
        stride_((width_ / 8 | 1) * 8),
        cells_(width_ * stride_),
        diagonal_(size_),
        beside_(size_) {
    for (std::size_t i = 0; i < size_; ++i) diagonal_[i] = matrix[i][i];
    // With the largest entries first, small eigenvalues keep their digits beside large ones.
    order_ = falling_order(diagonal_);
    const double unit =
        diagonal_[order_[0]] > 1e-300 ? std::ldexp(1, std::ilogb(diagonal_[order_[0]])) : 1;
    host.run_by_cost(width_, 2 * width_, [&](Interval some, std::size_t) {
      for (std::size_t i = some.begin; i < some.end; ++i) {
        for (std::size_t j = i / 8 * 8; j < width_; ++j)
          row(i)[j] = i < size_ && j < size_
                          ? matrix[std::min(order_[i], order_[j])][std::max(order_[i], order_[j])] *
                                (1 / unit)
                          : 0;
      }
    });
    make_tridiagonal();
    solve_leading(wanted);
    for (const std::size_t place : std::span(ranks_).first(wanted))
      values_.push_back(std::max(diagonal_[place], 0.0) * unit);
  }

  /// Those that are wanted, from the greatest.
  const Vector& values() const { return values_; }

  /// Those of the first `count` values.
  Tall vectors(std::size_t count) const {
    Tall all(size_, count);
    cpu::dispatch<SpectrumKernels>(host_.set, [&](auto kernels) {
      host_.team.run_blocks(count, kernels.strip, [&](Interval some, std::size_t) {
        Buffer<double> cells(size_ * kernels.strip, 0);
        for (std::size_t k = some.begin; k < some.end; ++k)
          cells[ranks_[k] * kernels.strip + k - some.begin] = 1;
        for (std::size_t i = sweeps_.size(); i-- > 0;)
          kernels.rotate_back(sweeps_[i].rotations, sweeps_[i].first, cells.data());
        for (std::size_t i = size_; i-- > 0;)
          kernels.reflect_strip(&cells_[i * stride_], {i + 1, size_}, cells.data());
        for (std::size_t i = 0; i < size_; ++i)
          std::copy_n(&cells[i * kernels.strip], some.size(), all[order_[i]] + some.begin);
      });
    });
    return all;
  }

 private:
  struct Sweep {
    std::size_t first;
    std::vector<Rotation> rotations;
  };

  static std::vector<std::size_t> falling_order(const Vector& values) {
    std::vector<std::size_t> order(values.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](std::size_t a, std::size_t b) { return values[a] > values[b]; });
    return order;
  }

  double* row(std::size_t i) { return &cells_[i * stride_]; }

  /// Puts in the place of row i the normal of the reflection that clears it past its next column.
  void find_reflection(std::size_t i) {
    double* own = row(i);
    diagonal_[i] = own[i];
    std::fill(own + i / 8 * 8, own + i + 1, 0.0);
    if (i + 1 == size_) return;
    const double rest = dot(own + i + 2, own + i + 2, size_ - i - 2);
    const double length = std::sqrt(own[i + 1] * own[i + 1] + rest);
    const bool is_clear = rest < 1e-280;
    beside_[i] = is_clear ? own[i + 1] : -std::copysign(length, own[i + 1]);
    const double scale = is_clear ? 0 : 1 / std::sqrt(length * (length + std::abs(own[i + 1])));
    own[i + 1] -= beside_[i];
    for_each_index(size_ - i - 1, [=, cells = own + i + 1](std::size_t j) { cells[j] *= scale; });
  }

  void make_tridiagonal() {
    Buffer<double> lines((3 + host_.team.size()) * stride_, 0);
    double* v = lines.data();
    double* w = v + stride_;
    double* next = w + stride_;
    double* products = next + stride_;
    for (std::size_t i = 0; i < size_; ++i) {
      const std::size_t start = i / 8 * 8;
      const std::size_t rest = width_ - start;
      add_scaled(-v[i], w + i, size_ - i, row(i) + i);
      add_scaled(-w[i], v + i, size_ - i, row(i) + i);
      v[i] = w[i] = 0;
      find_reflection(i);
      std::copy_n(row(i) + start, rest, next + start);

      // A thread keeps its rows from step to step, and so has them in its cache.
      const std::size_t parts = std::clamp<std::size_t>(rest / 128, 1, host_.team.size());
      host_.team.run(parts, [&](std::size_t part, std::size_t) {
        double* own = products + part * stride_;
        std::fill_n(own + start, rest, 0.0);
        cpu::dispatch<SpectrumKernels>(host_.set, [&](auto kernels) {
          for (std::size_t top = (i + 1) / 4 * 4; top < size_; top += 4) {
            if (top / 8 % parts == part)
              kernels.reflect_rows({cells_.data(), stride_}, top, width_, v, w, next, own);
          }
        });
      });
      for (std::size_t part = 1; part < parts; ++part)
        add_scaled(1, products + part * stride_ + start, rest, products + start);
      std::fill(products + start, products + i + 1, 0.0);
      std::copy_n(products + start, rest, w + start);
      add_scaled(-dot(products + start, next + start, rest) / 2, next + start, rest, w + start);
      std::copy_n(next + start, rest, v + start);
    }
  }

  bool is_negligible(std::size_t i) const {
    return beside_[i] * beside_[i] <= 0x1p-106 * std::abs(diagonal_[i] * diagonal_[i + 1]) + 1e-140;
  }

  /// The reflections do what Lanczos' method does, so the greatest values mostly lie in the first
  /// rows.
  void solve_leading(std::size_t wanted) {
    const Vector diagonal = diagonal_;
    const Vector beside = beside_;
    for (std::size_t rows = 3 * wanted + 40;; rows *= 2) {
      if (3 * rows > 2 * size_) rows = size_;
      diagonal_.assign(diagonal.data(), diagonal.data() + rows);
      beside_ = beside;
      sweeps_.clear();
      make_diagonal();
      ranks_ = falling_order(diagonal_);
      if (rows == size_) return;
      const double bar = diagonal_[ranks_[wanted - 1]] * (1 + 1e-11);
      const auto found = std::count_if(diagonal_.begin(), diagonal_.end(),
                                       [&](double value) { return value > bar; });
      if (are_cut_off(wanted, beside[rows - 1]) && count_above(diagonal, beside, bar) == found)
        return;
    }
  }

  /// Whether the first vectors have nothing in their last row, which `link` joins to the rest.
  bool are_cut_off(std::size_t count, double link) const {
    Vector last(diagonal_.size());
    last.back() = link;
    for (const Sweep& sweep : sweeps_) {
      for (double* pair = &last[sweep.first]; const auto [cosine, sine] : sweep.rotations) {
        const double upper = pair[0];
        pair[0] = cosine * upper + sine * pair[1];
        pair[1] = cosine * pair[1] - sine * upper;
        ++pair;
      }
    }
    return std::all_of(ranks_.data(), ranks_.data() + count,
                       [&](std::size_t k) { return std::abs(last[k]) <= 1e-14 * diagonal_[k]; });
  }

  /// By the signs of the shifted matrix's pivots.
  static std::ptrdiff_t count_above(const Vector& diagonal, const Vector& beside, double bar) {
    std::ptrdiff_t count = 0;
    double pivot = 1;
    for (std::size_t i = 0; i < diagonal.size(); ++i) {
      pivot = diagonal[i] - bar - (i > 0 ? beside[i - 1] * beside[i - 1] / pivot : 0);
      if (std::abs(pivot) < 1e-290) pivot = -1e-290;
      count += pivot > 0 ? 1 : 0;
    }
    return count;
  }

  void make_diagonal() {
    for (std::size_t last = diagonal_.size() - 1; last > 0;) {
      std::size_t first = last;
      while (first > 0 && !is_negligible(first - 1)) --first;
      if (first == last) {
        --last;
        continue;
      }
      if (sweeps_.size() > 60 * size_)
        fail<DataError>("the eigenvalues did not converge; check the scale of the data");
      sweeps_.push_back({first, sweep(first, last)});
    }
  }

  /// One QR step on a block, with Wilkinson's shift.
  std::vector<Rotation> sweep(std::size_t first, std::size_t last) {
    double* diagonal = diagonal_.data();
    double* beside = beside_.data();
    const double half = (diagonal[last - 1] - diagonal[last]) / 2;
    const double corner = beside[last - 1] * beside[last - 1];
    const double shift =
        diagonal[last] - corner / (half + std::copysign(std::sqrt(half * half + corner), half));

    std::vector<Rotation> rotations(last - first);
    Rotation turn{1, 0};
    // Of the shifted matrix's R, the next pivot before it is rotated.
    double pivot = diagonal[first] - shift;
    double carried = pivot;
    for (std::size_t i = first; i < last; ++i) {
      const double below = beside[i];
      const double next = diagonal[i + 1] - shift;
      const double length = std::sqrt(pivot * pivot + below * below);
      if (i > first) beside[i - 1] = turn.sine * length;
      const double above = turn.cosine * below;
      turn = {pivot / length, below / length};
      rotations[i - first] = turn;
      pivot = turn.cosine * next - turn.sine * above;
      const double earlier = std::exchange(carried, turn.cosine * pivot);
      diagonal[i] = earlier + (diagonal[i + 1] - carried);
    }
    beside[last - 1] = turn.sine * pivot;
    diagonal[last] = carried + shift;
    return rotations;
  }

  Host host_;
  std::size_t size_;
  std::size_t width_;
  std::size_t stride_;
  /// At first the matrix, and in the end the reflections' normals.
  Buffer<double> cells_;
  Vector diagonal_;
  Vector beside_;
  std::vector<Sweep> sweeps_;
  /// The matrix's rows as they are held, and the diagonal's places by their values.
  std::vector<std::size_t> order_;
  std::vector<std::size_t> ranks_;
  Vector values_;
};

}  // namespace snapml::detail
