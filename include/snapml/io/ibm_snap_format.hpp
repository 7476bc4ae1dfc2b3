// The layout of IBM Snap ML's data files. Its arrays are not aligned, so they are copied.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "snapml/core/dataset.hpp"
#include "snapml/io/binary_writer.hpp"

namespace snapml::detail {

struct [[gnu::packed]] IbmHeader {
  enum Type : std::uint32_t { dense, sparse, implicit };

  std::uint32_t type;
  std::uint8_t column_major;
  std::uint32_t rows;
  std::uint32_t columns;
};

/// The format has no magic number, but no text starts like this.
inline bool looks_like_ibm_snap(std::string_view bytes) {
  if (bytes.size() < sizeof(IbmHeader)) return false;
  const auto header = load_unaligned<IbmHeader>(bytes.data());
  return header.type <= IbmHeader::implicit && header.column_major <= 1;
}

/// The value of an implicit row's entries, which gives the row a length of 1.
inline float unit_length_value(std::size_t entries) {
  return static_cast<float>(1 / std::sqrt(static_cast<double>(entries)));
}

class IbmSnapReader {
 public:
  explicit IbmSnapReader(const FileBytes& file) : file_(file), rest_(file.bytes) {
    if (!looks_like_ibm_snap(rest_)) fail<FileError>(file.name, " is not an IBM snap file");
    header_ = take<IbmHeader>(1)[0];
  }

  Dataset<float> read() {
    const std::size_t rows = header_.rows;
    const std::size_t columns = header_.columns;
    const bool by_column = header_.column_major != 0;
    auto arrays = std::make_shared<Arrays>();
    MatrixView<float> view;
    if (header_.type != IbmHeader::dense) {
      arrays->starts = {0};
      for (const auto count : take<std::uint32_t>(by_column ? columns : rows)) {
        arrays->starts.push_back(arrays->starts.back() + count);
      }
    }
    const std::vector<float> labels = take<float>(rows);
    if (header_.type == IbmHeader::dense) {
      arrays->values = take<float>(rows * columns);
      view = {arrays->values.data(), rows, columns,
              by_column ? Order::column_major : Order::row_major};
    } else {
      const bool is_implicit = header_.type == IbmHeader::implicit;
      arrays->indices = take<std::uint32_t>(arrays->starts.back());
      arrays->values = is_implicit ? std::vector<float>(rows) : take<float>(arrays->starts.back());
      view = (by_column ? MatrixView<float>::csc : MatrixView<float>::csr)(
          rows, columns, arrays->starts.data(), arrays->indices.data(), arrays->values.data());
      view.implicit_values = is_implicit;
    }
    if (!rest_.empty()) refuse();
    check_structure(view);
    if (view.implicit_values) {
      std::vector<std::size_t> counts(rows);
      view.for_each_stored([&](std::size_t row, std::size_t, float) { ++counts[row]; });
      for (std::size_t row = 0; row < rows; ++row)
        arrays->values[row] = unit_length_value(std::max<std::size_t>(1, counts[row]));
    }
    Dataset<float> data(view, labels);
    data.storage = std::move(arrays);
    return data;
  }

 private:
  struct Arrays {
    std::vector<std::uint64_t> starts;
    std::vector<std::uint32_t> indices;
    std::vector<float> values;
  };

  template <class Item>
  std::vector<Item> take(std::size_t count) {
    if (count > rest_.size() / sizeof(Item)) refuse();
    std::vector<Item> items(count);
    rest_.remove_prefix(rest_.copy(reinterpret_cast<char*>(items.data()), count * sizeof(Item)));
    return items;
  }

  [[noreturn]] void refuse() const {
    fail<FileError>(file_.name,
                    " starts like an IBM snap file, but its size does not match its header");
  }

  const FileBytes& file_;
  IbmHeader header_{};
  std::string_view rest_;
};

/// The matrix is not CSC, and has no categories.
template <class Scalar>
void write_ibm_snap(const ByteSink& sink, const Dataset<Scalar>& data) {
  const MatrixView<Scalar>& matrix = data.features;
  if (data.targets.size() != data.rows() || !data.schema.class_names.empty()) {
    fail<DataError>("IBM's snap layout needs a number as the target of each row");
  }
  for (const double target : data.targets) {
    if (std::abs(target) > 0x1p24 && static_cast<float>(target) != target) {
      fail<DataError>("IBM's snap layout holds floats, which would change the target ", target);
    }
  }
  bool is_implicit = matrix.is_sparse();
  matrix.for_each_stored([&](std::size_t row, std::size_t, Scalar value) {
    if (static_cast<float>(value) != value && !std::isnan(value)) {
      fail<PrecisionError>("IBM's snap layout holds floats, which would change ", value,
                           "; ask for float precision to allow that");
    }
    is_implicit = is_implicit && value == unit_length_value(matrix.line(row).size());
  });
  const IbmHeader header{is_implicit          ? IbmHeader::implicit
                         : matrix.is_sparse() ? IbmHeader::sparse
                                              : IbmHeader::dense,
                         0, static_cast<std::uint32_t>(matrix.rows),
                         static_cast<std::uint32_t>(matrix.columns)};
  sink(bytes_of(&header, 1));
  write_items<std::uint32_t>(sink, [&](auto& write) {
    for (std::size_t row = 0; matrix.is_sparse() && row < matrix.rows; ++row)
      write(static_cast<std::uint32_t>(matrix.line(row).size()));
  });
  write_items<float>(sink, [&](auto& write) {
    for (const double target : data.targets) write(static_cast<float>(target));
  });
  if (matrix.is_sparse()) write_column_indices(sink, matrix);
  if (!is_implicit) write_cells<float>(sink, matrix);
}

}  // namespace snapml::detail
