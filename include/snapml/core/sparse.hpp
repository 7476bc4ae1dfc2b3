// Checks on sparse matrices, and the one conversion between their layouts.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "snapml/core/buffer.hpp"
#include "snapml/core/error.hpp"
#include "snapml/core/limits.hpp"
#include "snapml/core/matrix_view.hpp"
#include "snapml/core/threads.hpp"

namespace snapml::detail {

template <class Index>
bool is_increasing(const Index* indices, std::size_t count) {
  constexpr std::size_t batch = 8;
  if (count <= batch)
    return std::adjacent_find(indices, indices + count, std::greater_equal<>()) == indices + count;
  Index falls = 0;
  for (std::size_t next = 0; next < count - 1; next += batch) {
    // A fixed length vectorises, so the last batch overlaps the one before.
    const Index* some = indices + std::min(next, count - 1 - batch);
    for (std::size_t i = 0; i < batch; ++i) falls |= static_cast<Index>(some[i] >= some[i + 1]);
  }
  return falls == 0;
}

/// The usual case, in one vectorised pass: indices that rise and are in range. The lines have no
/// gaps between them.
template <class Scalar, class Index>
bool are_sorted(const MatrixView<Scalar>& matrix, Interval lines, const Index* indices,
                std::size_t bound) {
  const Interval all{matrix.starts[lines.begin], matrix.starts[lines.end]};
  if (all.size() == 0 || all.size() > std::numeric_limits<Index>::max()) return all.size() == 0;
  Index falls = 0;
  for_each_index(all.size() - 1, [&, first = indices + all.begin](std::size_t i) {
    falls += static_cast<Index>(first[i] >= first[i + 1]);
  });
  // Only those from one line to the next may remain.
  for (std::size_t i = lines.begin; i < lines.end; ++i) {
    const Interval line = matrix.line(i);
    if (line.size() == 0) continue;
    if (indices[line.end - 1] >= bound) return false;
    falls -= static_cast<Index>(line.end < all.end && indices[line.end - 1] >= indices[line.end]);
  }
  return falls == 0;
}

template <class Scalar, class Index>
bool has_sorted_lines(const ThreadTeam& team, const MatrixView<Scalar>& matrix,
                      const Index* indices, std::size_t bound) {
  if (matrix.lengths || matrix.lines() == 0) return false;
  const std::size_t entries = matrix.starts[matrix.lines()] - matrix.starts[0];
  std::atomic<bool> is_sorted = true;
  team.run_blocks(matrix.lines(), divide_up(matrix.lines(), entries / 32'768 + 1),
                  [&](Interval lines, std::size_t) {
                    if (is_sorted && !are_sorted(matrix, lines, indices, bound)) is_sorted = false;
                  });
  return is_sorted;
}

template <class Scalar, class Index>
void check_indices(const MatrixView<Scalar>& matrix, const Index* indices, const char* line_name,
                   std::size_t bound) {
  // For each index, 1 more than the last unsorted line that had it.
  std::vector<std::uint32_t> last_lines;
  for (std::size_t i = 0; i < matrix.lines(); ++i) {
    const Interval line = matrix.line(i);
    if (line.size() == 0 ||
        (is_increasing(indices + line.begin, line.size()) && indices[line.end - 1] < bound))
      continue;
    last_lines.resize(bound);
    for (std::size_t at = line.begin; at < line.end; ++at) {
      const std::size_t index = indices[at];
      if (index >= bound) {
        fail<DataError>(line_name, i, " of the sparse matrix has index ", index,
                        "; it must be below ", bound);
      }
      if (std::exchange(last_lines[index], static_cast<std::uint32_t>(i + 1)) == i + 1) {
        fail<DataError>(line_name, i, " of the sparse matrix has index ", index, " twice");
      }
    }
  }
}

/// Refuses a matrix that is past a limit, or whose indices are out of range or repeated.
template <class Scalar>
void check_structure(const MatrixView<Scalar>& matrix, const ThreadTeam& team = ThreadTeam(1)) {
  if (matrix.rows > limits::rows_per_rank || matrix.columns > limits::columns) {
    fail<DataError>("the matrix is ", matrix.rows, " x ", matrix.columns, "; the limits are ",
                    limits::rows_per_rank, " rows and ", limits::columns, " columns");
  }
  if (!matrix.is_sparse()) return;
  const bool by_row = matrix.layout == Layout::csr;
  const char* line_name = by_row ? "row " : "column ";
  const std::size_t bound = by_row ? matrix.columns : matrix.rows;
  for (std::size_t i = 0; i < matrix.lines(); ++i) {
    if (matrix.line(i).end < matrix.line(i).begin) {
      fail<DataError>(line_name, i, " of the sparse matrix ends before it starts");
    }
  }
  matrix.indices.visit([&](const auto* indices) {
    if (!has_sorted_lines(team, matrix, indices, bound))
      check_indices(matrix, indices, line_name, bound);
  });
}

/// Calls `visit(row, cells)` for some rows of a matrix that is not CSC. Sparse ones are spread over
/// `columns` cells.
template <class Scalar, class Visitor>
void for_each_whole_row(const MatrixView<Scalar>& matrix, Interval rows, std::size_t columns,
                        const Visitor& visit) {
  // The pages of a very wide row are cleared only if they are touched.
  const std::unique_ptr<Scalar, decltype(&std::free)> spread(
      matrix.is_sparse() ? static_cast<Scalar*>(std::calloc(columns, sizeof(Scalar))) : nullptr,
      &std::free);
  if (matrix.is_sparse() && !spread) throw std::bad_alloc();
  const auto set_cells = [&](std::size_t row, bool to_zero) {
    if (!spread) return;
    const Interval line = matrix.line(row);
    matrix.indices.visit([&, cells = spread.get(), values = matrix.values,
                          is_implicit = matrix.implicit_values](const auto* indices) {
      for (std::size_t at = line.begin; at < line.end; ++at) {
        if (indices[at] < columns)
          cells[indices[at]] = to_zero ? 0 : values[is_implicit ? row : at];
      }
    });
  };
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    RowView<Scalar> cells(spread ? spread.get() : matrix.cell(row, 0), columns);
    if (!spread) cells.stride = matrix.column_stride;
    set_cells(row, false);
    visit(row, cells);
    set_cells(row, true);
  }
}

/// The arrays of a CSR matrix.
template <class Scalar>
struct CsrStorage {
  std::vector<std::uint64_t> starts;
  Buffer<std::uint32_t> indices;
  Buffer<Scalar> values;

  MatrixView<Scalar> view(std::size_t columns) const {
    return MatrixView<Scalar>::csr(starts.size() - 1, columns, starts.data(), indices.data(),
                                   values.data());
  }
};

/// Builds a CSR matrix from `for_each_entry(emit)`, which is run twice and calls
/// `emit(row, column, value)`.
template <class Scalar, class Source>
std::shared_ptr<CsrStorage<Scalar>> collect_csr(std::size_t rows, const Source& for_each_entry) {
  auto csr = std::make_shared<CsrStorage<Scalar>>();
  // Counting two places ahead lets the second pass use the starts as its cursors.
  csr->starts.assign(rows + 2, 0);
  for_each_entry([&](std::size_t row, std::size_t, Scalar) { ++csr->starts[row + 2]; });
  std::partial_sum(csr->starts.begin(), csr->starts.end(), csr->starts.begin());
  csr->indices = Buffer<std::uint32_t>(csr->starts.back());
  csr->values = Buffer<Scalar>(csr->starts.back());
  for_each_entry([&](std::size_t row, std::size_t column, Scalar value) {
    const std::size_t position = csr->starts[row + 1]++;
    csr->indices[position] = static_cast<std::uint32_t>(column);
    csr->values[position] = value;
  });
  csr->starts.pop_back();
  return csr;
}

template <class Scalar>
std::shared_ptr<CsrStorage<Scalar>> to_csr(const MatrixView<Scalar>& matrix) {
  return collect_csr<Scalar>(matrix.rows, [&](auto emit) { matrix.for_each_stored(emit); });
}

}  // namespace snapml::detail
