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
  const std::ptrdiff_t step = matrix.row_stride;
  for (std::size_t j = 0; j < matrix.columns; ++j, tile += group) {
    const Scalar* cells = matrix.cell(block.begin, j);
    const double shift = origin != nullptr ? origin[j] : 0;
    if (block.size() < group) {
      for (std::size_t i = 0; i < block.size(); ++i)
        tile[i] = cells[static_cast<std::ptrdiff_t>(i) * step] - shift;
      continue;
    }
    for (std::size_t i = 0; i < group; i += Wide::lanes) {
      const Scalar* own = cells + static_cast<std::ptrdiff_t>(i) * step;
      Wide::store((step == 1 ? Wide::load(own) : gather(own, step)) - shift, tile + i);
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
