// Exact distances. Faster kernels only bound them, and leave to these whatever is close.
//
// Pairs of rows are ranked by a *key*, which needs no root: their squared distance; for the cosine,
// that of the rows at length 1; or -2 times their product.
#pragma once

#include <cmath>
#include <cstring>
#include <limits>

#include "snapml/backend/host/host.hpp"
#include "snapml/core/points.hpp"
#include "snapml/math/elementary.hpp"

namespace snapml::detail {

#define SNAPML_KERNELS RowKernels
#define SNAPML_KERNELS_FILE "snapml/backend/host/row_kernels.inl"
#include "snapml/backend/cpu/for_each_instruction_set.inl"

inline constexpr double no_limit = std::numeric_limits<double>::infinity();

/// Rows of one direction may differ by how their cells were rounded. A key below this is 0.
inline constexpr double cosine_resolution = 1e-30;

inline double distance_of_key(Distance distance, double key) {
  if (distance == Distance::euclidean) return std::sqrt(key);
  return distance == Distance::cosine ? std::min(key / 2, 2.0) : 0 - key / 2;
}

/// The greatest key whose distance is within `radius`.
inline double key_of_radius(Distance distance, double radius) {
  if (distance == Distance::cosine) return radius >= 2 ? no_limit : 2 * radius;
  if (distance == Distance::inner_product) return -2 * radius;
  const double key = radius * radius;
  const double next = std::nextafter(key, no_limit);
  return std::sqrt(next) <= radius ? next : key;
}

/// A copy of the points, row by row.
template <class Scalar>
Points copy_points(const Host& host, const MatrixView<Scalar>& matrix) {
  Dataset<Scalar> copy;
  if (matrix.is_sparse()) {
    copy.adopt(to_csr(matrix), matrix.columns);
    return {copy, matrix.columns};
  }
  Buffer<Scalar> cells(matrix.rows * matrix.columns);
  host.team.run_blocks(
      matrix.rows, std::max<std::size_t>(32, 8192 / matrix.columns),
      [&](Interval some, std::size_t) {
        if (matrix.column_stride != 1) {
          return matrix.for_each_stored(some, {0, matrix.columns},
                                        [to = cells.data(), width = matrix.columns](
                                            std::size_t row, std::size_t column, Scalar value) {
                                          to[row * width + column] = value;
                                        });
        }
        for (std::size_t row = some.begin; row < some.end; ++row)
          std::copy_n(matrix.cell(row, 0), matrix.columns, &cells[row * matrix.columns]);
      });
  copy.adopt(std::move(cells), matrix.rows, matrix.columns);
  return {copy, matrix.columns};
}

/// Checked points, and the distance between them. Copies are cheap.
class Space : public Points {
 public:
  enum class Ownership { borrows, keeps };

  Space() = default;

  /// Dense rows whose cells are not side by side are copied.
  Space(const Host& host, const Points& points, Distance distance = Distance::euclidean,
        const Schema& schema = {}, Ownership ownership = Ownership::borrows)
      : Points(points.visit([&](const auto& matrix) {
          const bool is_strided = !matrix.is_sparse() && matrix.column_stride != 1;
          const bool must_keep = ownership == Ownership::keeps && !points.has_storage();
          return is_strided || must_keep ? copy_points(host, matrix) : points;
        })),
        set_(host.set),
        distance_(distance) {
    visit([&](const auto& matrix) { measure_cells(host, matrix, schema); });
    if (distance == Distance::cosine) normalise(host);
  }

  Space slice(Interval some) const {
    Space part = *this;
    static_cast<Points&>(part) = Points::slice(some);
    part.factors_ = factors_.slice(some.begin, some.size());
    return part;
  }

  InstructionSet instruction_set() const { return set_; }
  Distance distance() const { return distance_; }
  /// No cell is larger, once it is multiplied by its row's factor.
  double largest() const { return distance_ == Distance::cosine ? 1 : largest_; }

  /// For the cosine, what gives a row length 1, or 0 if it has no direction. Otherwise 1.
  double factor(std::size_t row) const { return factors_.at_or(row, 1); }
  const Values& factors() const { return factors_; }

  /// Writes all of a row's columns, times its factor.
  void read_scaled(std::size_t row, double* cells) const {
    if (is_sparse()) {
      std::fill_n(cells, columns(), 0.0);
      return for_each_entry(
          row, [=, own = factor(row)](std::size_t j, double value) { cells[j] = value * own; });
    }
    with_cells(row, [&](auto kernels, const auto* own) {
      kernels.widen(own, factor(row), columns(), cells);
    });
  }

  /// The squared distance from `origin`, which is zero if the rows are sparse, to a row times its
  /// factor.
  double squared_length(std::size_t row, const double* origin) const {
    double sum = 0;
    if (is_sparse()) {
      for_each_entry(row, [&, own = factor(row)](std::size_t, double value) {
        sum += value * own * (value * own);
      });
    } else {
      with_cells(row, [&](auto kernels, const auto* own) {
        sum = kernels.template compare<true>(own, factor(row), origin, columns());
      });
    }
    return sum;
  }

  /// Calls `visitor(kernels, cells)` for a dense row.
  template <class Visitor>
  void with_cells(std::size_t row, const Visitor& visitor) const {
    visit([&](const auto& matrix) {
      cpu::dispatch<RowKernels>(set_, [&](auto kernels) { visitor(kernels, matrix.cell(row, 0)); });
    });
  }

  /// The compiler would drop a call to it, as one that does nothing.
  [[gnu::always_inline]] void prefetch(std::size_t row) const {
    const auto [start, bytes] = visit([&](const auto& matrix) {
      return std::pair(
          reinterpret_cast<const char*>(matrix.cell(is_sparse() ? 0 : row, 0)),
          is_sparse() ? 0 : std::min<std::size_t>(columns() * sizeof(*matrix.values), 4096));
    });
    for (std::size_t at = 0; at < bytes; at += cache_line) __builtin_prefetch(start + at);
    if (bytes > 0) __builtin_prefetch(start + bytes - 1);
  }

 private:
  template <class Scalar>
  void measure_cells(const Host& host, const MatrixView<Scalar>& matrix, const Schema& schema) {
    const bool has_gaps = is_sparse() ? static_cast<bool>(matrix.lengths)
                                      : std::cmp_not_equal(matrix.row_stride, columns());
    const auto cells_of = [&](Interval some) -> std::span<const Scalar> {
      if (!is_sparse()) return {matrix.cell(some.begin, 0), some.size() * columns()};
      return {matrix.values + matrix.line(some.begin).begin,
              matrix.values + matrix.line(some.end - 1).end};
    };
    Vector largest(host.team.size());
    host.run_by_cost(rows(), entries() / (rows() + 1), [&](Interval some, std::size_t thread) {
      const std::size_t step = has_gaps ? 1 : some.size();
      for (std::size_t row = some.begin; row < some.end; row += step) {
        const auto cells = cells_of({row, row + step});
        cpu::dispatch<RowKernels>(set_, [&](auto kernels) {
          const double size = kernels.largest_size(cells.data(), cells.size());
          largest[thread] =
              std::max(largest[thread], std::isnan(size) ? 2 * limits::cell_size : size);
        });
      }
    });
    largest_ = *std::max_element(largest.begin(), largest.end());
    if (largest_ > limits::cell_size) check_cells(schema);
  }

  void normalise(const Host& host) {
    Vector factors(rows());
    const Vector zeros(is_sparse() ? 0 : columns());
    host.run_by_cost(rows(), entries() / (rows() + 1), [&](Interval some, std::size_t) {
      for (std::size_t row = some.begin; row < some.end; ++row) {
        const double squares = squared_length(row, zeros.data());
        factors[row] = squares > 0 ? 1 / std::sqrt(squares) : 0;
      }
    });
    factors_ = std::move(factors);
  }

  InstructionSet set_ = InstructionSet::baseline;
  Distance distance_ = Distance::euclidean;
  double largest_ = 0;
  Values factors_;
};

/// One thread's means of finding the exact keys between two spaces' rows, in any layouts. It is
/// quickest if the first row changes seldom.
class Probe {
 public:
  Probe(const Space& first, const Space& second) : first_(&first), second_(&second) {}

  double key(std::size_t first, std::size_t second) {
    if (first != loaded_) load(first);
    const Distance distance = second_->distance();
    if (distance == Distance::inner_product) return -2 * compare<false>(second);
    if (distance == Distance::euclidean) return compare<true>(second);
    if (first_->factor(first) == 0 || second_->factor(second) == 0) return 2;
    const double key = compare<true>(second);
    return key < cosine_resolution ? 0 : key;
  }

 private:
  void load(std::size_t row) {
    loaded_ = row;
    cells_.resize(first_->columns());
    if (!second_->is_sparse()) return first_->read_scaled(row, cells_.data());
    for (const std::size_t column : stored_) cells_[column] = 0;
    stored_.clear();
    first_->for_each_entry(row,
                           [&, factor = first_->factor(row)](std::size_t column, double value) {
                             if (value != 0) stored_.push_back(column);
                             cells_[column] = value * factor;
                           });
  }

  template <bool is_distance>
  double compare(std::size_t row) {
    const double factor = second_->factor(row);
    double sum = 0;
    if (!second_->is_sparse()) {
      second_->with_cells(row, [&](auto kernels, const auto* cells) {
        sum = kernels.template compare<is_distance>(cells, factor, cells_.data(), cells_.size());
      });
    } else if constexpr (is_distance) {
      // The cells that both rows have are set aside while the rest of the first's are summed.
      set_aside_.clear();
      second_->for_each_entry(row, [&](std::size_t column, double value) {
        const double own = std::exchange(cells_[column], 0);
        if (own != 0) set_aside_.emplace_back(column, own);
        sum += (value * factor - own) * (value * factor - own);
      });
      for (const std::size_t column : stored_) sum += cells_[column] * cells_[column];
      for (const auto& [column, value] : set_aside_) cells_[column] = value;
    } else {
      second_->for_each_entry(
          row, [&](std::size_t column, double value) { sum += value * cells_[column]; });
    }
    return sum;
  }

  const Space* first_;
  const Space* second_;
  std::size_t loaded_ = SIZE_MAX;
  Vector cells_;
  /// The columns of `cells_` that are not zero, if the second space is sparse.
  std::vector<std::size_t> stored_;
  std::vector<std::pair<std::size_t, double>> set_aside_;
};

}  // namespace snapml::detail
