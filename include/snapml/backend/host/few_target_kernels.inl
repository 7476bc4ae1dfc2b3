// Each lane has a row, so nothing is summed across lanes. Included by few_targets.hpp.

#include "snapml/backend/cpu/lane_kernels.inl"

using Wide = Lanes<double>;
using Reals = typename Wide::Reals;

static constexpr std::size_t vectors = 4;
/// The rows of a tile, which holds them column by column.
static constexpr std::size_t group = vectors * Wide::lanes;

/// Lanes past the block keep what they had.
template <class Scalar>
static void fill(const MatrixView<Scalar>& matrix, Interval block, const double* origin,
                 double* __restrict tile) {
  const bool is_whole = block.size() == group;
  if (is_whole && matrix.column_stride == 1 && matrix.columns >= Wide::lanes)
    return fill_by_squares(matrix, block.begin, origin, tile);
  const std::ptrdiff_t step = matrix.row_stride;
  for (std::size_t j = 0; j < matrix.columns; ++j, tile += group) {
    const Scalar* cells = matrix.cell(block.begin, j);
    const double shift = origin != nullptr ? origin[j] : 0;
    if (!is_whole) {
      for (std::size_t i = 0; i < block.size(); ++i)
        tile[i] = cells[static_cast<std::ptrdiff_t>(i) * step] - shift;
    } else if (step == 1) {
      for (std::size_t i = 0; i < group; i += Wide::lanes) {
        __builtin_prefetch(cells + i + 2 * group);
        Wide::store(Wide::load(cells + i) - shift, tile + i);
      }
    } else {
      for (std::size_t i = 0; i < group; i += Wide::lanes)
        Wide::store(gather(cells + static_cast<std::ptrdiff_t>(i) * step, step) - shift, tile + i);
    }
  }
}

/// For a whole group of row-major rows. The last square overlaps the one before.
template <class Scalar>
static void fill_by_squares(const MatrixView<Scalar>& matrix, std::size_t first,
                            const double* origin, double* __restrict tile) {
  const std::size_t columns = matrix.columns;
  const std::ptrdiff_t step = matrix.row_stride;
  for (std::size_t i = 0; i < group; i += Wide::lanes) {
    for (std::size_t next = 0; next < columns; next += Wide::lanes) {
      const std::size_t j = std::min(next, columns - Wide::lanes);
      const Reals shifts = origin != nullptr ? Wide::load(origin + j) : Reals{};
      const Scalar* cells = matrix.cell(first + i, j);
      Reals square[Wide::lanes];
      SNAPML_UNROLL
      for (std::size_t k = 0; k < Wide::lanes; ++k)
        square[k] = Wide::load(cells + static_cast<std::ptrdiff_t>(k) * step) - shifts;
      Wide::transpose(square);
      SNAPML_UNROLL
      for (std::size_t k = 0; k < Wide::lanes; ++k)
        Wide::store(square[k], tile + (j + k) * group + i);
    }
  }
}

template <class Scalar>
[[gnu::always_inline]] static Reals gather(const Scalar* cells, std::ptrdiff_t step) {
  std::array<Scalar, Wide::lanes> own;
  SNAPML_UNROLL
  for (std::size_t lane = 0; lane < Wide::lanes; ++lane)
    own[lane] = cells[static_cast<std::ptrdiff_t>(lane) * step];
  return Wide::load(own.data());
}

/// The rows' squared distances to a target, or their products with it.
template <bool is_distance>
[[gnu::always_inline]] static void compare(const double* tile, std::span<const double> target,
                                           Reals* sums) {
  SNAPML_UNROLL
  for (std::size_t v = 0; v < vectors; ++v) sums[v] = Reals{};
  for (const double cell : target) {
    SNAPML_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) {
      const Reals own = Wide::load(tile + v * Wide::lanes);
      sums[v] += is_distance ? (own - cell) * (own - cell) : own * cell;
    }
    tile += group;
  }
}

/// Writes the first nearest target of `count` rows. Returns false if some distance is huge or NaN.
static bool find_nearest(const double* tile, const Table& targets, std::size_t count,
                         std::int64_t* nearest) {
  Reals least[vectors];
  Reals numbers[vectors] = {};
  compare<true>(tile, targets.row(0), least);
  for (std::size_t target = 1; target < targets.rows; ++target) {
    Reals keys[vectors];
    compare<true>(tile, targets.row(target), keys);
    SNAPML_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) {
      numbers[v] = keys[v] < least[v] ? Wide::all(static_cast<double>(target)) : numbers[v];
      least[v] = Wide::lesser(keys[v], least[v]);
    }
  }
  std::array<std::int32_t, group> found;
  Reals total{};
  SNAPML_UNROLL
  for (std::size_t v = 0; v < vectors; ++v) {
    Wide::store(numbers[v], &found[v * Wide::lanes]);
    total += least[v];
  }
  for (std::size_t i = 0; i < count; ++i) nearest[i] = found[i];
  return Wide::sum(total) < limits::cell_size;
}

/// The same for their products with each target, row by row.
static bool multiply(const double* tile, const Table& targets, std::size_t count,
                     double* __restrict products) {
  Reals total{};
  for (std::size_t target = 0; target < targets.rows; ++target) {
    Reals sums[vectors];
    compare<false>(tile, targets.row(target), sums);
    std::array<double, group> own;
    SNAPML_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) {
      Wide::store(sums[v], &own[v * Wide::lanes]);
      total += sums[v] * sums[v];
    }
    for (std::size_t i = 0; i < count; ++i) products[i * targets.rows + target] = own[i];
  }
  return Wide::sum(total) < limits::cell_size;
}
