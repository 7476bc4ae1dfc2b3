#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "snapml/core/interval.hpp"
#include "snapml/core/portability.hpp"

namespace snapml {

enum class Layout { dense, csr, csc };
enum class Order { row_major, column_major };

/// Borrowed 32-bit or 64-bit indices. The width is a run-time choice so that code which reads
/// sparse matrices is compiled once.
class IndexView {
 public:
  IndexView() = default;

  template <std::integral Index>
  IndexView(const Index* indices) : indices_(indices), wide_(sizeof(Index) == 8) {
    static_assert(sizeof(Index) == 4 || sizeof(Index) == 8, "indices must have 32 or 64 bits");
  }

  std::size_t operator[](std::size_t position) const {
    return wide_ ? static_cast<const std::uint64_t*>(indices_)[position]
                 : static_cast<const std::uint32_t*>(indices_)[position];
  }

  explicit operator bool() const { return indices_ != nullptr; }

  /// Calls `visitor` with a pointer to unsigned indices of the right width.
  template <class Visitor>
  auto visit(const Visitor& visitor) const {
    return wide_ ? visitor(static_cast<const std::uint64_t*>(indices_))
                 : visitor(static_cast<const std::uint32_t*>(indices_));
  }

  /// The same indices without the first `count`.
  IndexView skip(std::size_t count) const {
    IndexView rest = *this;
    if (*this) rest.indices_ = static_cast<const char*>(indices_) + count * (wide_ ? 8 : 4);
    return rest;
  }

 private:
  const void* indices_ = nullptr;
  bool wide_ = false;
};

namespace detail {

// Eigen's types are recognised by their members, so that the library builds without Eigen.
template <class Matrix>
concept EigenDense = requires(const Matrix& matrix) {
  matrix.data();
  matrix.rowStride();
  matrix.colStride();
};

template <class Matrix>
concept EigenSparse = requires(const Matrix& matrix) {
  matrix.valuePtr();
  matrix.outerIndexPtr();
  matrix.innerNonZeroPtr();
};

}  // namespace detail

/// A borrowed matrix with a row for each example. An absent sparse entry is 0; NaN is missing.
template <class Scalar>
struct MatrixView {
  static_assert(std::same_as<Scalar, float> || std::same_as<Scalar, double>,
                "the scalar must be float or double");

  Layout layout = Layout::dense;
  std::size_t rows = 0;
  std::size_t columns = 0;
  const Scalar* values = nullptr;

  // Dense: the steps between neighbours, in items.
  std::ptrdiff_t row_stride = 0;
  std::ptrdiff_t column_stride = 0;

  // Sparse: a "line" is a row of CSR or a column of CSC. Its entries may come in any order.
  IndexView starts;
  IndexView indices;
  /// Entries in each line, if there are gaps between lines.
  IndexView lengths;
  /// `values` has one item for each row, which all of that row's entries share.
  bool implicit_values = false;

  /// A backend sets this when it finds a dense matrix in a device's memory, where the host cannot
  /// read it.
  void (*download)(void* to, const void* from, std::size_t bytes) = nullptr;

  MatrixView() = default;

  MatrixView(const Scalar* cells, std::size_t row_count, std::size_t column_count,
             Order order = Order::row_major)
      : rows(row_count),
        columns(column_count),
        values(cells),
        row_stride(order == Order::row_major ? static_cast<std::ptrdiff_t>(column_count) : 1),
        column_stride(order == Order::row_major ? 1 : static_cast<std::ptrdiff_t>(row_count)) {}

  template <detail::EigenDense Matrix>
  MatrixView(const Matrix& matrix)
      : rows(static_cast<std::size_t>(matrix.rows())),
        columns(static_cast<std::size_t>(matrix.cols())),
        row_stride(matrix.rowStride()),
        column_stride(matrix.colStride()) {
    static_assert(std::same_as<typename Matrix::Scalar, Scalar>,
                  "the matrix and the estimator must have the same scalar");
    values = matrix.data();
  }

  template <detail::EigenSparse Matrix>
  MatrixView(const Matrix& matrix)
      : layout(Matrix::IsRowMajor ? Layout::csr : Layout::csc),
        rows(static_cast<std::size_t>(matrix.rows())),
        columns(static_cast<std::size_t>(matrix.cols())),
        starts(matrix.outerIndexPtr()),
        indices(matrix.innerIndexPtr()),
        lengths(matrix.innerNonZeroPtr()) {
    static_assert(std::same_as<typename Matrix::Scalar, Scalar>,
                  "the matrix and the estimator must have the same scalar");
    values = matrix.valuePtr();
  }

  static MatrixView strided(const Scalar* cells, std::size_t row_count, std::size_t column_count,
                            std::ptrdiff_t row_step, std::ptrdiff_t column_step) {
    MatrixView view(cells, row_count, column_count);
    view.row_stride = row_step;
    view.column_stride = column_step;
    return view;
  }

  /// Of a dense matrix.
  MatrixView transposed() const {
    MatrixView view = *this;
    std::swap(view.rows, view.columns);
    std::swap(view.row_stride, view.column_stride);
    return view;
  }

  static MatrixView csr(std::size_t row_count, std::size_t column_count, IndexView row_starts,
                        IndexView column_indices, const Scalar* entries) {
    MatrixView view(entries, row_count, column_count);
    view.layout = Layout::csr;
    view.starts = row_starts;
    view.indices = column_indices;
    return view;
  }

  static MatrixView csc(std::size_t row_count, std::size_t column_count, IndexView column_starts,
                        IndexView row_indices, const Scalar* entries) {
    MatrixView view = csr(row_count, column_count, column_starts, row_indices, entries);
    view.layout = Layout::csc;
    return view;
  }

  bool is_sparse() const { return layout != Layout::dense; }

  /// The address of a cell of a dense matrix.
  const Scalar* cell(std::size_t row, std::size_t column) const {
    return values + static_cast<std::ptrdiff_t>(row) * row_stride +
           static_cast<std::ptrdiff_t>(column) * column_stride;
  }

  std::size_t lines() const { return layout == Layout::csc ? columns : rows; }

  /// Where a sparse line's entries are.
  [[gnu::always_inline]] detail::Interval line(std::size_t index) const {
    return {starts[index], lengths ? starts[index] + lengths[index] : starts[index + 1]};
  }

  /// Calls `visit(row, column, value)` for every stored cell in a rectangle.
  template <class Visitor>
  void for_each_stored(detail::Interval in_rows, detail::Interval in_columns,
                       Visitor&& visit) const {
    const bool by_row = is_sparse() ? layout == Layout::csr : row_stride != 1;
    const detail::Interval outer = by_row ? in_rows : in_columns;
    const detail::Interval inner = by_row ? in_columns : in_rows;
    for (std::size_t i = outer.begin; i < (is_sparse() ? std::min(outer.end, lines()) : outer.end);
         ++i) {
      const detail::Interval positions = is_sparse() ? line(i) : inner;
      for (std::size_t position = positions.begin; position < positions.end; ++position) {
        const std::size_t j = is_sparse() ? indices[position] : position;
        if (!inner.contains(j)) continue;
        const std::size_t row = by_row ? i : j;
        const std::size_t column = by_row ? j : i;
        visit(row, column,
              is_sparse() ? values[implicit_values ? row : position] : *cell(row, column));
      }
    }
  }

  template <class Visitor>
  void for_each_stored(Visitor&& visit) const {
    for_each_stored({0, rows}, {0, columns}, visit);
  }
};

/// One borrowed row: a pointer, a contiguous container or an Eigen vector.
template <class Scalar>
struct RowView {
  static constexpr std::size_t unknown_size = SIZE_MAX;

  const Scalar* values;
  std::size_t size = unknown_size;
  std::ptrdiff_t stride = 1;

  RowView(const Scalar* row) : values(row) {}
  RowView(const Scalar* row, std::size_t length) : values(row), size(length) {}
  /// Of a dense matrix.
  RowView(const MatrixView<Scalar>& matrix, std::size_t row)
      : values(matrix.cell(row, 0)), size(matrix.columns), stride(matrix.column_stride) {}

  template <class Row>
    requires requires(const Row& row) {
      { row.data() } -> std::convertible_to<const Scalar*>;
    }
  RowView(const Row& row) : values(row.data()), size(static_cast<std::size_t>(row.size())) {
    if constexpr (detail::EigenDense<Row>) {
      stride = row.rows() == 1 ? row.colStride() : row.rowStride();
    }
  }

  SNAPML_SHARED Scalar operator[](std::size_t column) const {
    return values[static_cast<std::ptrdiff_t>(column) * stride];
  }
};

}  // namespace snapml
