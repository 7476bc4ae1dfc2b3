#pragma once

#include <array>
#include <bit>
#include <utility>

#include "snapml/core/buffer.hpp"
#include "snapml/core/bytes.hpp"
#include "snapml/core/matrix_view.hpp"
#include "snapml/core/vectors.hpp"

namespace snapml::detail::cpu {

/// Fast loops over the rows of a checked CSR matrix that has a value for each entry.
template <class Scalar>
class CsrEntries {
 public:
  explicit CsrEntries(const MatrixView<Scalar>& matrix) : matrix_(matrix) {
    // Columns fit 32 bits, so of a wider index only the low half is read.
    matrix.indices.visit([&](const auto* indices) {
      index_step_ = sizeof(*indices);
      const bool low_is_last = index_step_ == 8 && std::endian::native == std::endian::big;
      indices_ = reinterpret_cast<const char*>(indices) + (low_is_last ? 4 : 0);
    });
  }

  std::size_t index(std::size_t at) const {
    return load_unaligned<std::uint32_t>(indices_ + at * index_step_);
  }

  void prefetch(std::size_t row) const {
    const Interval line = matrix_.line(row);
    const std::size_t end = std::min(line.end, line.begin + 256);
    for (std::size_t at = line.begin; at < end; at += cache_line / sizeof(Scalar)) {
      __builtin_prefetch(matrix_.values + at);
      __builtin_prefetch(indices_ + at * index_step_);
    }
    __builtin_prefetch(matrix_.values + end);
    __builtin_prefetch(indices_ + end * index_step_);
  }

  void prefetch_start(std::size_t row) const {
    matrix_.starts.visit([&](const auto* starts) { __builtin_prefetch(starts + row); });
  }

  template <class Visitor>
  [[gnu::always_inline]] void for_each(std::size_t row, Visitor visit) const {
    const Interval line = matrix_.line(row);
    const Scalar* values = matrix_.values;
    const std::size_t step = index_step_;
    const char* indices = indices_ + line.begin * step;
    const auto next = [&] {
      return load_unaligned<std::uint32_t>(std::exchange(indices, indices + step));
    };
    std::size_t at = line.begin;
    for (; at + 4 <= line.end; at += 4) {
      SNAPML_UNROLL
      for (std::size_t i = 0; i < 4; ++i) visit(next(), values[at + i]);
    }
    for (; at < line.end; ++at) visit(next(), values[at]);
  }

  [[gnu::always_inline]] double dot(std::size_t row, const double* vector) const {
    return index_step_ == 4 ? dot_entries<4>(matrix_.line(row), vector)
                            : dot_entries<8>(matrix_.line(row), vector);
  }

  void add(std::size_t row, double factor, double* vector) const {
    index_step_ == 4 ? add_entries<4>(matrix_.line(row), factor, vector)
                     : add_entries<8>(matrix_.line(row), factor, vector);
  }

 private:
  /// Four values as two pairs of doubles.
  [[gnu::always_inline]] static void widen(const Scalar* values, Doubles* pairs) {
    std::array<double, 4> wide;
    for (std::size_t i = 0; i < 4; ++i) wide[i] = values[i];
    std::memcpy(pairs, wide.data(), sizeof(wide));
  }

  // These two are nearly all of a sparse fit's time. They are bound by the processor's loads.

  template <std::size_t step>
  [[gnu::always_inline]] double dot_entries(Interval line, const double* vector) const {
    const Scalar* values = matrix_.values;
    const auto at_entry = [&, indices = indices_](std::size_t at) {
      return vector[load_unaligned<std::uint32_t>(indices + at * step)];
    };
    Doubles sums[2] = {};
    std::size_t at = line.begin;
    for (; at + 4 <= line.end; at += 4) {
      Doubles pairs[2];
      widen(values + at, pairs);
      sums[0] += pairs[0] * Doubles{at_entry(at), at_entry(at + 1)};
      sums[1] += pairs[1] * Doubles{at_entry(at + 2), at_entry(at + 3)};
    }
    double sum = (sums[0] + sums[1])[0] + (sums[0] + sums[1])[1];
    for (; at < line.end; ++at) sum += values[at] * at_entry(at);
    return sum;
  }

  template <std::size_t step>
  [[gnu::always_inline]] void add_entries(Interval line, double factor, double* vector) const {
    const Scalar* values = matrix_.values;
    const char* indices = indices_;
    std::size_t at = line.begin;
    for (; at + 4 <= line.end; at += 4) {
      Doubles pairs[2];
      widen(values + at, pairs);
      std::array<double*, 4> places;
      SNAPML_UNROLL
      for (std::size_t i = 0; i < 4; ++i)
        places[i] = vector + load_unaligned<std::uint32_t>(indices + (at + i) * step);
      // A row has no index twice, so all four can be read before any is written.
      pairs[0] = factor * pairs[0] + Doubles{*places[0], *places[1]};
      pairs[1] = factor * pairs[1] + Doubles{*places[2], *places[3]};
      SNAPML_UNROLL
      for (std::size_t i = 0; i < 4; ++i) *places[i] = pairs[i / 2][i % 2];
    }
    for (; at < line.end; ++at)
      vector[load_unaligned<std::uint32_t>(indices + at * step)] += factor * values[at];
  }

  MatrixView<Scalar> matrix_;
  const char* indices_ = nullptr;
  std::size_t index_step_ = 0;
};

}  // namespace snapml::detail::cpu
