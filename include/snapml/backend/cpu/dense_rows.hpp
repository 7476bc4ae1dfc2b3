#pragma once

#include <bit>
#include <numeric>
#include <type_traits>

#include "snapml/backend/cpu/feature_rows.hpp"
#include "snapml/core/sparse.hpp"

namespace snapml::detail::cpu {

/// A borrowed dense matrix. Kernels read plain row-major blocks where they lie; any other block is
/// first copied into a tile that stays in the cache.
template <class Scalar>
class DenseRows final : public FeatureRows {
 public:
  DenseRows(InstructionSet set, const MatrixView<Scalar>& matrix)
      : FeatureRows(set, matrix.rows, matrix.columns),
        matrix_(matrix),
        zeros_(matrix.columns),
        centres_(matrix.columns) {}

  std::size_t entries_before(std::size_t row) const override { return row * columns(); }

  LinearCosts costs(std::size_t outputs) const override {
    const auto width = static_cast<double>(round_up(columns() + 1, 8));
    const auto count = static_cast<double>(outputs);
    return {static_cast<double>(rows()) * (width * (0.6 + 0.15 * count) + 12 * count),
            width * width / 24 + 2 * width + 60, 1.0 / 24};
  }

  void choose_shifts(std::span<const double> weights) override {
    shifts_ = column_shifts(matrix_, columns(), weights);
    shifts_.resize(tile_width<Scalar>(instruction_set(), columns()));
  }

  ColumnMoments moments(Interval in_rows, std::span<const double> weights) const override {
    Loader<Scalar> loader(*this, tile_width<Scalar>(instruction_set(), columns()), false);
    Vector sums(loader.width);
    Vector squares(loader.width);
    const Vector ones(chunk_rows, 1);
    double weight = 0;
    Runs{in_rows}.for_each_block(loader.block_rows, [&](Interval block) {
      const double* own = weights.empty() ? ones.data() : &weights[block.begin];
      weight += dot(own, ones.data(), block.size());
      const Tile<const Scalar> tile = loader.load(block);
      with_dense<Scalar>(instruction_set(), [&](auto dense) {
        Lookahead ahead = lookahead(block, block.size() * loader.width / dense.lanes);
        dense.add_moments(tile, block.size(), loader.width, own, shifts_.data(), sums.data(),
                          squares.data(), ahead);
      });
    });
    sums.resize(columns());
    squares.resize(columns());
    return ColumnMoments::from_sums(weight, shifts_, std::move(sums), std::move(squares));
  }

  void centre(const Vector& centres, bool is_far) override {
    set_centres(centres);
    is_far_ = is_far;
    centres_.doubles = centres;
    centres_.scalars.assign(centres.begin(), centres.end());
  }

  void sweep(const Sweep& request, Runs runs) const override {
    if (!request.precise) return sweep_in<float, float>(request, runs);
    is_far_ ? sweep_in<double, double>(request, runs) : sweep_in<double, Scalar>(request, runs);
  }

  void pack(std::span<const std::uint32_t> in_rows, const double* factors,
            Tile<double> tile) const override {
    pack_listed(in_rows, factors, tile);
  }

  void pack(std::span<const std::uint32_t> in_rows, const double* factors,
            Tile<float> tile) const override {
    pack_listed(in_rows, factors, tile);
  }

  void prefetch(std::size_t row) const override {
    const std::size_t step = matrix_.column_stride == 1 ? cache_line / sizeof(Scalar) : 1;
    for (std::size_t j = 0; j < std::min(columns(), 64 * step); j += step) {
      __builtin_prefetch(matrix_.cell(row, j));
    }
    __builtin_prefetch(matrix_.cell(row, columns() - 1));
  }

  const Vector& row_shifts() const override { return centres(); }

  double squared_length(std::size_t row, double* scratch) const override {
    return dot_row(row, scratch, scratch);
  }

  double dot_row(std::size_t row, const double* vector, double* scratch) const override {
    copy_block({row, row + 1}, centres_, nullptr, Tile<double>{scratch, 0});
    double product = 0;
    with_dense<double>(instruction_set(),
                       [&](auto dense) { product = dense.dot(scratch, vector, columns()); });
    return product;
  }

  void add_row(std::size_t /*row*/, double factor, double* vector,
               const double* scratch) const override {
    with_dense<double>(instruction_set(),
                       [&](auto dense) { dense.add_scaled(factor, scratch, columns(), vector); });
  }

  void extract(Interval in_rows, std::span<const std::uint32_t> slots,
               std::span<ColumnCursor> cursors) const override {
    Runs{in_rows}.for_each_block(32, [&](Interval block) {
      for (std::size_t j = 0; j < columns(); ++j) {
        if (slots[j] == 0) continue;
        for (std::size_t row = block.begin; row < block.end; ++row)
          cursors[slots[j] - 1].put(*matrix_.cell(row, j));
      }
    });
  }

 private:
  /// A number for each column, in both of the types that a difference may be taken in.
  struct Shifts {
    Vector doubles;
    std::vector<Scalar> scalars;

    explicit Shifts(std::size_t columns) : doubles(columns), scalars(columns) {}

    template <class Real>
    const auto* for_tiles_of() const {
      if constexpr (std::is_same_v<Real, double>) {
        return doubles.data();
      } else {
        return scalars.data();
      }
    }
  };

  /// Hands out blocks of rows that are padded to whole vectors and to a multiple of four rows.
  template <class Real>
  class Loader {
   public:
    const std::size_t width;
    const std::size_t block_rows;

    Loader(const DenseRows& source, std::size_t padded_width, bool centred)
        : width(padded_width),
          block_rows(source.matrix_.column_stride != 1
                         ? chunk_rows / 4
                         : std::clamp(std::bit_floor(24'000 / sizeof(Real) / width), 2 * group_rows,
                                      chunk_rows)),
          source_(source),
          shifts_(centred ? source.centres_ : source.zeros_),
          centred_(centred) {}

    Tile<const Real> load(Interval block) {
      if constexpr (std::is_same_v<Real, Scalar>) {
        if (!centred_ && source_.is_a_tile(block, width)) return source_.in_place(block);
      }
      if (tile_.empty())
        tile_ = Buffer<Real>(std::min(block_rows, round_up(source_.rows(), 4)) * width, 0);
      source_.copy_block(block, shifts_, nullptr, Tile<Real>{tile_.data(), width});
      return {tile_.data(), width};
    }

   private:
    const DenseRows& source_;
    const Shifts& shifts_;
    bool centred_;
    Buffer<Real> tile_;
  };

  bool is_by_column() const { return matrix_.row_stride == 1 && matrix_.column_stride != 1; }

  bool is_contiguous() const {
    return matrix_.column_stride == 1 && std::cmp_equal(matrix_.row_stride, columns());
  }

  /// The padding is then the start of the next row, which meets only zeros.
  bool is_a_tile(Interval block, std::size_t width) const {
    return is_contiguous() && (rows() - block.end) * columns() >= width;
  }

  Tile<const Scalar> in_place(Interval block) const {
    return {matrix_.cell(block.begin, 0), columns()};
  }

  /// A single output's products with a block of a column-major matrix, without a copy of it.
  void multiply_columns(Interval block, const double* coefficients, double* scores) const {
    std::fill_n(scores, round_up(block.size(), 4), 0.0);
    with_dense<double>(instruction_set(), [&](auto dense) {
      for (std::size_t j = 0; j < columns(); ++j)
        dense.add_scaled(coefficients[j], matrix_.cell(block.begin, j), block.size(), scores);
    });
  }

  /// Fetches the block after this one, over a kernel's `steps`.
  Lookahead lookahead(Interval block, std::size_t steps) const {
    if (!is_contiguous() || block.end + 2 * block.size() > rows()) return {};
    return {reinterpret_cast<const char*>(matrix_.cell(block.end, 0)),
            block.size() * columns() * sizeof(Scalar) / steps};
  }

  /// `factors` may be null.
  template <class Real>
  void copy_block(Interval block, const Shifts& shifts, const double* factors,
                  Tile<Real> tile) const {
    with_dense<Real>(instruction_set(), [&](auto dense) {
      dense.pack_block(matrix_, block, shifts.template for_tiles_of<Real>(), factors, tile);
    });
  }

  template <class Real>
  void pack_listed(std::span<const std::uint32_t> listed, const double* factors,
                   Tile<Real> tile) const {
    const Interval span{listed.front(), listed.back() + std::size_t{1}};
    if (span.size() == listed.size() && is_increasing(listed.data(), listed.size())) {
      copy_block(span, centres_, factors, tile);
    } else {
      // These rows lie far apart, so the next few are fetched while some are copied.
      for (std::size_t first = 0; first < listed.size(); first += 4) {
        const std::size_t end = std::min(first + 4, listed.size());
        for (std::size_t i = end; i < std::min(end + 4, listed.size()); ++i) prefetch(listed[i]);
        with_dense<Real>(instruction_set(), [&](auto dense) {
          dense.pack_rows(matrix_, &listed[first], end - first,
                          centres_.template for_tiles_of<Real>(), factors + first,
                          {tile.row(first), tile.stride});
        });
      }
    }
    for (std::size_t i = 0; i < listed.size(); ++i)
      tile.row(i)[columns()] = static_cast<Real>(factors[i]);
  }

  static void clear_scores(double* values, std::size_t outputs, std::size_t count) {
    for (std::size_t k = 0; k < outputs; ++k)
      std::fill_n(values + k * chunk_rows, round_up(count, 4), 0.0);
  }

  /// A row of coefficients for each output, and one for the ruler.
  template <class Real>
  Buffer<Real> lay_out(const Sweep& request, std::size_t width) const {
    const std::size_t outputs = request.outputs;
    Buffer<Real> rows((outputs + 1) * width, 0);
    for (std::size_t j = 0; j < columns(); ++j) {
      for (std::size_t k = 0; k < outputs; ++k)
        rows[k * width + j] = static_cast<Real>(request.coefficients[j * outputs + k]);
    }
    std::copy(request.ruler.begin(), request.ruler.end(), &rows[outputs * width]);
    return rows;
  }

  /// Products are in `Real`, and the tiles that they read hold `Cell`.
  template <class Real, class Cell>
  void sweep_in(const Sweep& request, Runs runs) const {
    const std::size_t outputs = request.outputs;
    const Vector none;
    const Vector& unshifted = is_far_ ? none : centres();
    const Vector intercepts = fold_intercepts(request.coefficients, outputs, unshifted);
    const std::size_t width = tile_width<Real>(instruction_set(), columns());
    Loader<Cell> loader(*this, width, is_far_);
    const Buffer<Real> coefficients = lay_out<Real>(request, width);

    const bool adds_up = !request.gradient.empty();
    const bool reads_columns =
        is_by_column() && outputs == 1 && !adds_up && !is_far_ && request.leverages == nullptr;
    // A solver's first pass, which is a third of a quick fit, has nothing to multiply by.
    const auto slopes = request.coefficients.first(columns() * outputs);
    const bool is_constant =
        adds_up && std::all_of(slopes.begin(), slopes.end(), std::logical_not());
    const std::size_t items = outputs == 1 ? 1 : round_up(outputs, 4);
    Buffer<double> values(outputs * chunk_rows, 0);
    Buffer<Real> factors(adds_up ? items * chunk_rows : 0, 0);
    Vector sums(adds_up ? items * width : 0);
    Vector totals(outputs);
    // About how many steps the two kernels take for each four vectors of a block.
    const std::size_t rounds =
        (is_constant ? 0 : outputs / 3 + outputs % 3) + (adds_up ? divide_up(items, 3) : 0);
    runs.for_each_block(loader.block_rows, [&](Interval block) {
      const std::size_t count = block.size();
      Tile<const Cell> tile{};
      Lookahead ahead;
      if (reads_columns) {
        multiply_columns(block, request.coefficients.data(), values.data());
      } else {
        tile = loader.load(block);
        with_dense<Real>(instruction_set(), [&](auto dense) {
          ahead = lookahead(block, divide_up(count, 4) * width / dense.lanes * rounds);
          if (request.leverages != nullptr) {
            dense.weigh_squares(tile, count, {&coefficients[outputs * width], width},
                                values.data());
            std::copy_n(values.data(), count, request.leverages + block.begin);
          }
          if (is_constant) return clear_scores(values.data(), outputs, count);
          dense.multiply(tile, count, {coefficients.data(), width}, outputs,
                         {values.data(), chunk_rows}, ahead);
        });
      }
      for (std::size_t k = 0; k < outputs; ++k) {
        double* scores = &values[k * chunk_rows];
        for_each_index(
            count, [scores, intercept = intercepts[k]](std::size_t i) { scores[i] += intercept; });
      }
      request.on_scores(block, values.data());
      if (!adds_up) return;
      with_dense<Real>(instruction_set(), [&](auto dense) {
        for (std::size_t k = 0; k < outputs; ++k) {
          totals[k] += dense.narrow(&values[k * chunk_rows], count, {&factors[k], items});
        }
        dense.add_products({factors.data(), items}, items, tile, width, count, {sums.data(), width},
                           false, ahead);
      });
    });
    if (!adds_up) return;
    for (std::size_t j = 0; j <= columns(); ++j) {
      for (std::size_t k = 0; k < outputs; ++k) {
        request.gradient[j * outputs + k] = j < columns() ? sums[k * width + j] : totals[k];
      }
    }
    fold_gradient(request.gradient, outputs, unshifted);
  }

  MatrixView<Scalar> matrix_;
  Shifts zeros_;
  Shifts centres_;
  /// A row's values, which keep the sums of `moments` small.
  Vector shifts_;
  bool is_far_ = false;
};

}  // namespace snapml::detail::cpu
