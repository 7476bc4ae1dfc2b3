// What the writers of the two binary data formats share.
#pragma once

#include <vector>

#include "snapml/core/bytes.hpp"
#include "snapml/core/matrix_view.hpp"
#include "snapml/io/atomic_file.hpp"
#include "snapml/math/elementary.hpp"

namespace snapml::detail {

/// Whether the entries of each row of a CSR matrix are all the same, as in binary data.
template <class Scalar>
bool has_constant_rows(const MatrixView<Scalar>& matrix) {
  for (std::size_t row = 0; !matrix.implicit_values && row < matrix.rows; ++row) {
    const Interval line = matrix.line(row);
    for (std::size_t at = line.begin; at < line.end; ++at) {
      if (bits_of(matrix.values[at]) != bits_of(matrix.values[line.begin])) return false;
    }
  }
  return true;
}

/// Gathers small items into large writes.
template <class Item>
class ItemWriter {
 public:
  explicit ItemWriter(const ByteSink& sink) : sink_(sink) {}

  void operator()(Item item) {
    items_.push_back(item);
    if (items_.size() == 16'384) flush();
  }

  void flush() {
    sink_(bytes_of(items_.data(), items_.size()));
    items_.clear();
  }

 private:
  const ByteSink& sink_;
  std::vector<Item> items_;
};

/// Writes the items that `produce` passes to its argument.
template <class Item, class Producer>
void write_items(const ByteSink& sink, const Producer& produce) {
  ItemWriter<Item> writer(sink);
  produce(writer);
  writer.flush();
}

/// Writes the stored cells row by row. The matrix is not CSC.
template <class Item, class Scalar>
void write_cells(const ByteSink& sink, const MatrixView<Scalar>& matrix) {
  write_items<Item>(sink, [&](auto& write) {
    for (std::size_t row = 0; row < matrix.rows; ++row) {
      matrix.for_each_stored(
          {row, row + 1}, {0, matrix.columns},
          [&](std::size_t, std::size_t, Scalar value) { write(static_cast<Item>(value)); });
    }
  });
}

template <class Scalar>
void write_column_indices(const ByteSink& sink, const MatrixView<Scalar>& matrix) {
  write_items<std::uint32_t>(sink, [&](auto& write) {
    matrix.for_each_stored([&](std::size_t, std::size_t column, Scalar) {
      write(static_cast<std::uint32_t>(column));
    });
  });
}

}  // namespace snapml::detail
