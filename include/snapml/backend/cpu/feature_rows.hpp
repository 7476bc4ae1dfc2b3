// The features of a linear model, read a block of rows at a time. Everything above this interface
// is compiled once, whatever the scalar and the layout.
#pragma once

#include <span>

#include "snapml/backend/cpu/kernels.hpp"
#include "snapml/core/buffer.hpp"
#include "snapml/core/function_ref.hpp"

namespace snapml::detail::cpu {

/// One thread's rows in a pass. They start at a whole chunk.
struct Runs {
  Interval rows;
  std::size_t thinning = 1;

  /// `length` divides a chunk.
  void for_each_block(std::size_t length, FunctionRef<void(Interval)> work) const {
    const std::size_t step = thinning * chunk_rows;
    for (std::size_t run = round_up(rows.begin, step); run < rows.end; run += step) {
      const std::size_t end = std::min(run + chunk_rows, rows.end);
      for (std::size_t first = run; first < end; first += length) {
        work({first, std::min(first + length, end)});
      }
    }
  }
};

/// A pass that finds each block's scores and, if asked, adds up the rows times a factor each.
struct Sweep {
  std::span<const double> coefficients;
  std::size_t outputs;
  bool precise;
  /// Is given a row of `chunk_rows` scores for each output, and leaves the factors in their place,
  /// padded with zeros to a whole group.
  FunctionRef<void(Interval rows, double* values)> on_scores;
  /// Laid out as the coefficients are, or empty. It is overwritten.
  std::span<double> gradient{};
  /// If set, each row's squares times `ruler` are summed into this.
  float* leverages = nullptr;
  std::span<const double> ruler{};
};

/// Where a column's next entry goes, once it is shifted and multiplied by the factor.
struct ColumnCursor {
  std::uint32_t* row;
  float* value;
  double shift;
  double factor;

  void put(double cell) { *value++ = Column::entry(cell, shift, factor); }
};

class FeatureRows {
 public:
  FeatureRows(InstructionSet instruction_set, std::size_t rows, std::size_t columns)
      : instruction_set_(instruction_set), rows_(rows), columns_(columns) {}
  FeatureRows(const FeatureRows&) = delete;
  FeatureRows& operator=(const FeatureRows&) = delete;
  virtual ~FeatureRows() = default;

  InstructionSet instruction_set() const { return instruction_set_; }
  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }

  /// Empty until the columns are centred.
  const Vector& centres() const { return centres_; }

  virtual std::size_t entries_before(std::size_t row) const = 0;
  virtual LinearCosts costs(std::size_t outputs) const = 0;

  /// Prepares for `moments`.
  virtual void choose_shifts(std::span<const double> weights) = 0;
  virtual ColumnMoments moments(Interval rows, std::span<const double> weights) const = 0;

  /// `is_far` says that some centre is so far from zero that products would lose digits.
  virtual void centre(const Vector& centres, bool is_far) = 0;

  virtual void sweep(const Sweep& request, Runs runs) const = 0;

  /// Writes each centred row and then a 1, all times its factor.
  virtual void pack(std::span<const std::uint32_t> rows, const double* factors,
                    Tile<double> tile) const = 0;
  virtual void pack(std::span<const std::uint32_t> rows, const double* factors,
                    Tile<float> tile) const = 0;
  virtual void prefetch(std::size_t row) const = 0;
  /// Fetches what `prefetch` will have to read.
  virtual void prefetch_start(std::size_t /*row*/) const {}

  /// Adds the upper triangle of each packed row times itself and its factor, if there is a faster
  /// way than packing it.
  virtual bool add_sparse_gram(std::span<const std::uint32_t> /*rows*/, const double* /*factors*/,
                               SquareMatrix& /*gram*/) const {
    return false;
  }

  // For coordinate descent, which sees the rows less `row_shifts()`.

  /// Empty, or one for each column.
  virtual const Vector& row_shifts() const = 0;
  virtual double squared_length(std::size_t row, double* scratch) const = 0;
  /// `scratch` has room for a packed row, and must be left alone until the row's `add_row`.
  virtual double dot_row(std::size_t row, const double* vector, double* scratch) const = 0;
  virtual void add_row(std::size_t row, double factor, double* vector,
                       const double* scratch) const = 0;

  /// Each column's entries in `rows`, or nothing if the matrix is dense.
  virtual std::vector<std::uint32_t> count_entries(Interval /*rows*/) const { return {}; }

  /// Writes the entries in `rows` of each column that has a slot. Slot 0 is none, and slot s goes
  /// to `cursors[s - 1]`.
  virtual void extract(Interval rows, std::span<const std::uint32_t> slots,
                       std::span<ColumnCursor> cursors) const = 0;

 protected:
  void set_centres(const Vector& centres) { centres_ = centres; }

 private:
  InstructionSet instruction_set_;
  std::size_t rows_;
  std::size_t columns_;
  Vector centres_;
};

/// Calls `visitor` with an instruction set's kernels for dense tiles of `Real`.
template <class Real, class Visitor>
void with_dense(InstructionSet set, const Visitor& visitor) {
  with_kernels(set,
               [&]<class Kernels>(Kernels) { visitor(typename Kernels::template Dense<Real>{}); });
}

/// `columns` rounded up to whole vectors.
template <class Real>
std::size_t tile_width(InstructionSet set, std::size_t columns) {
  with_dense<Real>(set, [&](auto dense) { columns = round_up(columns, dense.lanes); });
  return columns;
}

}  // namespace snapml::detail::cpu
