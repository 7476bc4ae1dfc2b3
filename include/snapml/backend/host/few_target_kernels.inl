// Each lane has a row, so nothing is summed across lanes. Included by few_targets.hpp.

#include "snapml/backend/cpu/lane_kernels.inl"

/// The rows of a tile, which holds them column by column.
static constexpr std::size_t group = 2 * Lanes<float>::lanes;

/// Lanes past the block keep what they had.
template <class Scalar, class Real>
static void fill(const MatrixView<Scalar>& matrix, Interval block, const Real* origin,
                 Real* __restrict tile) {
  using Own = Lanes<Real>;
  const bool is_whole = block.size() == group;
  if (is_whole && matrix.column_stride == 1 && matrix.columns >= Own::lanes)
    return fill_by_squares(matrix, block.begin, origin, tile);
  const std::ptrdiff_t step = matrix.row_stride;
  for (std::size_t j = 0; j < matrix.columns; ++j, tile += group) {
    const Scalar* cells = matrix.cell(block.begin, j);
    const Real shift = origin[j];
    if (!is_whole) {
      for (std::size_t i = 0; i < block.size(); ++i)
        tile[i] = static_cast<Real>(cells[static_cast<std::ptrdiff_t>(i) * step]) - shift;
    } else if (step == 1) {
      for (std::size_t i = 0; i < group; i += Own::lanes) {
        __builtin_prefetch(cells + i + 2 * group);
        Own::store(Own::load(cells + i) - shift, tile + i);
      }
    } else {
      for (std::size_t i = 0; i < group; i += Own::lanes) {
        Own::store(gather<Real>(cells + static_cast<std::ptrdiff_t>(i) * step, step) - shift,
                   tile + i);
      }
    }
  }
}

/// For a whole group of row-major rows. The last square overlaps the one before.
template <class Scalar, class Real>
static void fill_by_squares(const MatrixView<Scalar>& matrix, std::size_t first, const Real* origin,
                            Real* __restrict tile) {
  using Own = Lanes<Real>;
  const std::size_t columns = matrix.columns;
  const std::ptrdiff_t step = matrix.row_stride;
  for (std::size_t i = 0; i < group; i += Own::lanes) {
    for (std::size_t next = 0; next < columns; next += Own::lanes) {
      const std::size_t j = std::min(next, columns - Own::lanes);
      const auto shifts = Own::load(origin + j);
      const Scalar* cells = matrix.cell(first + i, j);
      typename Own::Reals square[Own::lanes];
      SNAPML_UNROLL
      for (std::size_t k = 0; k < Own::lanes; ++k)
        square[k] = Own::load(cells + static_cast<std::ptrdiff_t>(k) * step) - shifts;
      Own::transpose(square);
      SNAPML_UNROLL
      for (std::size_t k = 0; k < Own::lanes; ++k)
        Own::store(square[k], tile + (j + k) * group + i);
    }
  }
}

template <class Real, class Scalar>
[[gnu::always_inline]] static Lanes<Real>::Reals gather(const Scalar* cells, std::ptrdiff_t step) {
  std::array<Scalar, Lanes<Real>::lanes> own;
  SNAPML_UNROLL
  for (std::size_t lane = 0; lane < own.size(); ++lane)
    own[lane] = cells[static_cast<std::ptrdiff_t>(lane) * step];
  return Lanes<Real>::load(own.data());
}

/// Writes `count` rows' products with each target, row by row. Returns false if one is huge or NaN.
static bool multiply(const double* tile, const Table& targets, std::size_t count,
                     double* __restrict products) {
  using Wide = Lanes<double>;
  constexpr std::size_t vectors = group / Wide::lanes;
  Wide::Reals total{};
  for (std::size_t target = 0; target < targets.rows; ++target) {
    Wide::Reals sums[vectors] = {};
    const double* column = tile;
    for (const double cell : targets.row(target)) {
      SNAPML_UNROLL
      for (std::size_t v = 0; v < vectors; ++v)
        sums[v] += Wide::load(column + v * Wide::lanes) * cell;
      column += group;
    }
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

using Narrow = Lanes<float>;
using Floats = Narrow::Reals;

/// Half of a tile's rows: their two greatest scores so far, and the line that gave the first.
struct Leaders {
  Floats first;
  Floats second;
  Floats line;

  [[gnu::always_inline]] void meet(const Floats& scores, std::size_t number) {
    line = scores > first ? Narrow::all(static_cast<float>(number)) : line;
    second = Narrow::greater(second, Narrow::lesser(first, scores));
    first = Narrow::greater(first, scores);
  }
};

/// The scores of the lines that are abreast from `first` on, for each half of the tile.
[[gnu::always_inline]] static void score(const float* tile, const FloatLines& lines,
                                         std::size_t first, Floats (*scores)[2]) {
  constexpr std::size_t abreast = FloatLines::abreast;
  const float* slopes = &lines.slopes[first * lines.columns];
  SNAPML_UNROLL
  for (std::size_t k = 0; k < abreast; ++k)
    scores[k][0] = scores[k][1] = Narrow::all(lines.constants[first + k]);
  for (std::size_t left = lines.columns; left > 0;) {
    Floats sums[abreast][2] = {};
    const std::size_t run = std::min(left, FloatLines::run);
    for (std::size_t j = 0; j < run; ++j, tile += group, slopes += abreast) {
      SNAPML_UNROLL
      for (std::size_t at = 0; at < 2 * abreast; ++at)
        sums[at / 2][at % 2] += Narrow::load(tile + at % 2 * Narrow::lanes) * slopes[at / 2];
    }
    SNAPML_UNROLL
    for (std::size_t at = 0; at < 2 * abreast; ++at) scores[at / 2][at % 2] += sums[at / 2][at % 2];
    left -= run;
  }
}

/// Writes each row's greatest line, or -1 if rounding leaves a doubt or a cell is not finite.
static void find_greatest(const float* tile, const FloatLines& lines,
                          std::array<std::int32_t, group>& found) {
  const Floats none = Narrow::all(-std::numeric_limits<float>::infinity());
  Leaders leaders[2] = {{none, none, Floats{}}, {none, none, Floats{}}};
  for (std::size_t first = 0; first < lines.constants.size(); first += FloatLines::abreast) {
    Floats scores[FloatLines::abreast][2];
    score(tile, lines, first, scores);
    SNAPML_UNROLL
    for (std::size_t at = 0; at < 2 * FloatLines::abreast; ++at)
      leaders[at % 2].meet(scores[at / 2][at % 2], first + at / 2);
  }
  Floats sizes[2] = {Narrow::all(lines.base_size), Narrow::all(lines.base_size)};
  for (std::size_t j = 0; j < lines.columns; ++j) {
    SNAPML_UNROLL
    for (std::size_t half = 0; half < 2; ++half) {
      const Floats cells = Narrow::load(tile + j * group + half * Narrow::lanes);
      sizes[half] += Narrow::greater(cells, -cells) * lines.steepest[j];
    }
  }
  SNAPML_UNROLL
  for (std::size_t half = 0; half < 2; ++half) {
    // The size bounds every sum, so if it is finite then none has overflowed.
    const Floats margin = (2 * sizes[half]) * lines.error_share();
    const Leaders& own = leaders[half];
    Narrow::store(own.first - own.second > margin ? own.line : Narrow::all(-1),
                  &found[half * Narrow::lanes]);
  }
}
