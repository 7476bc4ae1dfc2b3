// Rows as points in space, for the code that is compiled once whatever their scalar.
#pragma once

#include <array>
#include <variant>

#include "snapml/core/dataset.hpp"
#include "snapml/core/parameters.hpp"

namespace snapml {

enum class Distance { euclidean, cosine, inner_product };

constexpr auto choices(Distance /*tag*/) {
  using Choice = detail::Choice<Distance>;
  return std::array{Choice{"euclidean", Distance::euclidean}, Choice{"cosine", Distance::cosine},
                    Choice{"inner_product", Distance::inner_product}};
}

namespace detail {

using AnyMatrix = std::variant<MatrixView<float>, MatrixView<double>>;

/// A matrix on the host that is dense, or is CSR with a value for each entry.
class Points {
 public:
  Points() = default;

  /// Sparse rows are cut or padded to `width`, and copied only if they are cut or have another
  /// layout.
  template <class Scalar>
  Points(const Dataset<Scalar>& given, std::size_t width) {
    Dataset<Scalar> data = given.on_host();
    const MatrixView<Scalar> own = data.features;
    if (own.is_sparse() &&
        (own.layout == Layout::csc || own.implicit_values || own.columns > width)) {
      data.adopt(
          collect_csr<Scalar>(
              own.rows, [&](auto emit) { own.for_each_stored({0, own.rows}, {0, width}, emit); }),
          width);
    }
    data.features.columns = width;
    matrix_ = data.features;
    storage_ = data.storage;
    rows_ = own.rows;
    columns_ = width;
    is_sparse_ = own.is_sparse();
    for (std::size_t row = 0; is_sparse_ && row < rows_; ++row)
      entries_ += data.features.line(row).size();
  }

  /// Borrows the table.
  explicit Points(const Table& table)
      : Points(Dataset<double>({table.values.data(), table.rows, table.columns}), table.columns) {}

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }
  std::size_t entries() const { return is_sparse_ ? entries_ : rows_ * columns_; }
  bool is_sparse() const { return is_sparse_; }
  /// Whether there are so few entries that dense kernels would lose.
  bool is_very_sparse() const { return is_sparse_ && 16 * entries_ < rows_ * columns_; }
  bool holds_floats() const { return matrix_.index() == 0; }
  /// False if the cells are the caller's.
  bool has_storage() const { return storage_ != nullptr; }
  const AnyMatrix& matrix() const { return matrix_; }

  template <class Visitor>
  decltype(auto) visit(const Visitor& visitor) const {
    return holds_floats() ? visitor(*std::get_if<0>(&matrix_)) : visitor(*std::get_if<1>(&matrix_));
  }

  /// Calls `visitor(column, value)` for a row's stored cells, in any order.
  template <class Visitor>
  [[gnu::always_inline]] void for_each_entry(std::size_t row, const Visitor& visitor) const {
    visit([&](const auto& matrix) {
      const Interval line = is_sparse_ ? matrix.line(row) : Interval{0, columns_};
      for (std::size_t at = line.begin; at < line.end; ++at) {
        visitor(is_sparse_ ? matrix.indices[at] : at,
                double{is_sparse_ ? matrix.values[at] : *matrix.cell(row, at)});
      }
    });
  }

  /// Writes all of a row's columns.
  void read_row(std::size_t row, double* cells) const {
    if (is_sparse_) std::fill_n(cells, columns_, 0.0);
    for_each_entry(row, [cells](std::size_t column, double value) { cells[column] = value; });
  }

  Points slice(Interval some) const {
    return visit([&]<class Scalar>(const MatrixView<Scalar>& matrix) {
      Dataset<Scalar> data(matrix);
      data.storage = storage_;
      return Points(data.slice(some.begin, some.size()), columns_);
    });
  }

  /// The listed rows, in doubles.
  template <class List>
  Table gather(const List& listed) const {
    Table table{listed.size(), columns_, Vector(listed.size() * columns_)};
    for (std::size_t i = 0; i < table.rows; ++i) read_row(listed[i], table.row(i).data());
    return table;
  }

  Table table() const {
    std::vector<std::size_t> all(rows_);
    std::iota(all.begin(), all.end(), 0);
    return gather(all);
  }

  /// Each column's median in a few rows. It lies among the bulk of them, whatever their outliers.
  Vector middle() const {
    const std::size_t count = std::min<std::size_t>(rows_, 31);
    Vector medians(columns_);
    if (count == 0) return medians;
    std::vector<std::size_t> listed(count);
    for (std::size_t i = 0; i < count; ++i) listed[i] = even_part(rows_, count, i).begin;
    const Table sample = gather(listed);
    Vector column(count);
    for (std::size_t j = 0; j < columns_; ++j) {
      for (std::size_t i = 0; i < count; ++i)
        column[i] = std::isnan(sample(i, j)) ? 0 : sample(i, j);
      std::nth_element(column.data(), &column[count / 2], column.data() + count);
      medians[j] = column[count / 2];
    }
    return medians;
  }

  /// Throws for the first cell that is missing or too large, if there is one.
  [[gnu::cold]] void check_cells(const Schema& schema) const {
    for (std::size_t row = 0; row < rows_; ++row) {
      for_each_entry(
          row, [&](std::size_t column, double value) { check_cell(schema, row, column, value); });
    }
  }

  static void check_cell(const Schema& schema, std::optional<std::size_t> row, std::size_t column,
                         double value) {
    check_finite_cell(schema, row, column, value, "distances and projections need");
  }

 private:
  AnyMatrix matrix_;
  std::shared_ptr<const void> storage_;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::size_t entries_ = 0;
  bool is_sparse_ = false;
};

}  // namespace detail
}  // namespace snapml
