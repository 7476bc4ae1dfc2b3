// The fused pass over dense rows. A block brings a tile of rows into shared memory, and reads it
// twice there: by row for the scores, and by column for the gradient. Meanwhile its next tile is on
// the way. Rows too wide for a tile take several panels, which are fetched again for the gradient.
#pragma once

#include <cuda_pipeline.h>

#include <bit>

#include "linear/row_terms.hpp"
#include "runtime/row_source.hpp"

namespace snapml::detail::cuda {

inline constexpr unsigned pass_threads = 256;

struct TileShape {
  /// Shared memory has the scratch, the threads' parts of the scores, the rows' factors and two
  /// tiles.
  static constexpr std::size_t first_tile = scratch_bytes + 2 * pass_threads * sizeof(double);

  /// A power of two, from 4 to the block's threads. So a whole tile is a multiple of 16 bytes.
  unsigned rows;
  unsigned width;

  TileShape(std::size_t columns, std::size_t cell_bytes, std::size_t shared_bytes) {
    const std::size_t cells =
        std::min<std::size_t>((shared_bytes - first_tile) / 2, 32 << 10) / cell_bytes;
    width = static_cast<unsigned>(std::min(columns, cells / 4));
    rows =
        static_cast<unsigned>(std::min<std::size_t>(std::bit_floor(cells / width), pass_threads));
  }

  constexpr unsigned cells() const { return rows * width; }
  /// The threads that share a row's product.
  constexpr unsigned sharers() const { return pass_threads / rows; }
  /// The threads that share a column's sum, where columns are few.
  constexpr unsigned groups() const { return std::max(1U, pass_threads / width); }
};

template <class Real>
struct alignas(2 * sizeof(Real)) ColumnTerms {
  Real coefficient;
  Real shift;
};

/// One tile's place in a chunk.
struct Panel {
  std::size_t first_row;
  unsigned rows;
  unsigned first_column;
  unsigned width;
};

template <class Scalar, class Real>
struct DensePass {
  RowChunk chunk;
  TileShape shape;
  const ColumnTerms<Real>* columns;
  double intercept;
  RowTerms terms;
  /// Each block has a line for each of its groups, with a gradient's columns and then the totals.
  double* lines;

  __device__ std::size_t line_length() const { return chunk.columns + pass_total_count; }

  __device__ Panel panel_at(std::size_t first_row, unsigned index) const {
    const unsigned first = index * shape.width;
    return {first_row,
            static_cast<unsigned>(std::min<std::size_t>(shape.rows, chunk.rows - first_row)), first,
            std::min(shape.width, chunk.columns - first)};
  }

  /// Starts this thread's part of the copy: 16 bytes at a time if the cells lie as they will in the
  /// tile, and otherwise one by one in the order of their addresses.
  __device__ __forceinline__ void fetch(Panel panel, Scalar* tile) const {
    const Scalar* cells = static_cast<const Scalar*>(chunk.values) +
                          chunk.offset_of(panel.first_row, panel.first_column);
    const unsigned count = panel.rows * panel.width;
    if (chunk.column_stride == 1 && chunk.row_stride == panel.width && panel.rows == shape.rows &&
        reinterpret_cast<std::uintptr_t>(cells) % 16 == 0) {
      constexpr unsigned step = 16 / sizeof(Scalar);
      for (unsigned i = threadIdx.x * step; i < count; i += pass_threads * step)
        __pipeline_memcpy_async(tile + i, cells + i, 16);
      return;
    }
    const bool by_row = chunk.row_stride != 1;
    for (unsigned i = threadIdx.x; i < count; i += pass_threads) {
      const unsigned row = by_row ? i / panel.width : i % panel.rows;
      const unsigned column = by_row ? i % panel.width : i / panel.rows;
      __pipeline_memcpy_async(tile + row * panel.width + column,
                              cells + chunk.offset_of(row, column), sizeof(Scalar));
    }
  }

  /// This thread's part of its row's product. Each row starts at another column, so that a warp's
  /// lanes are in different banks whatever the width.
  __device__ __forceinline__ Real multiply(Panel panel, const Scalar* tile) const {
    const unsigned sharers = shape.sharers();
    const unsigned row = threadIdx.x / sharers;
    const unsigned start = row * (sharers - panel.width) % warp_lanes % panel.width;
    const Scalar* cells = tile + row * panel.width;
    const ColumnTerms<Real>* own = columns + panel.first_column;
    Real product = 0;
    for (unsigned j = threadIdx.x % sharers; row < panel.rows && j < panel.width; j += sharers) {
      const unsigned column = std::min(j + start, j + start - panel.width);
      const ColumnTerms<Real> both = own[column];
      product += (cells[column] - both.shift) * both.coefficient;
    }
    return product;
  }

  /// Turns the threads' parts into the rows' factors. It ends with a barrier.
  __device__ __forceinline__ void score(Panel panel, Real product, Real* factors,
                                        PassTotals& totals) const {
    const unsigned sharers = shape.sharers();
    Real* parts = shared_memory<Real>(scratch_bytes);
    parts[threadIdx.x] = product;
    if (sharers > 1) __syncthreads();
    if (threadIdx.x < panel.rows) {
      double sum = intercept;
      for (unsigned i = 0; i < sharers; ++i) sum += parts[threadIdx.x * sharers + i];
      factors[threadIdx.x] =
          static_cast<Real>(terms(chunk.first + panel.first_row + threadIdx.x, sum, totals));
    }
    __syncthreads();
  }

  /// Only one thread ever adds to each sum, so the atomics serve just to save it from waiting.
  __device__ __forceinline__ void add_columns(Panel panel, const Scalar* tile, const Real* factors,
                                              double* own_lines) const {
    const unsigned groups = shape.groups();
    for (unsigned i = threadIdx.x; i < groups * panel.width; i += pass_threads) {
      const unsigned group = i / panel.width;
      const unsigned column = i % panel.width;
      const Real shift = columns[panel.first_column + column].shift;
      Real sum = 0;
      for (unsigned row = group; row < panel.rows; row += groups)
        sum += factors[row] * (tile[row * panel.width + column] - shift);
      atomicAdd(&own_lines[group * line_length() + panel.first_column + column],
                static_cast<double>(sum));
    }
  }
};

/// A run of rows takes one step, or one for each panel and then as many again.
template <class Scalar, class Real>
__global__ void __launch_bounds__(pass_threads, 2)
    pass_dense_rows(const DensePass<Scalar, Real> pass) {
  const TileShape shape = pass.shape;
  const auto panels = static_cast<unsigned>(divide_up(pass.chunk.columns, shape.width));
  const unsigned steps = panels == 1 ? 1 : 2 * panels;
  double* lines = pass.lines + std::size_t{blockIdx.x} * shape.groups() * pass.line_length();
  Real* factors = shared_memory<Real>(scratch_bytes) + pass_threads;
  Scalar* tiles = shared_memory<Scalar>(TileShape::first_tile);
  PassTotals totals;
  Real product = 0;
  Panel next = pass.panel_at(std::size_t{blockIdx.x} * shape.rows, 0);
  pass.fetch(next, tiles);
  for (unsigned step = 0, turn = 0; next.first_row < pass.chunk.rows; turn ^= 1) {
    __pipeline_commit();
    __pipeline_wait_prior(0);
    // After this the tile is whole, and no thread is still reading the other.
    __syncthreads();
    const Panel panel = next;
    const Scalar* tile = tiles + turn * shape.cells();
    const unsigned following = step + 1 == steps ? 0 : step + 1;
    next =
        pass.panel_at(panel.first_row + (following == 0 ? std::size_t{gridDim.x} * shape.rows : 0),
                      following % panels);
    if (next.first_row < pass.chunk.rows) pass.fetch(next, tiles + (turn ^ 1) * shape.cells());

    if (step < panels) product = (step == 0 ? 0 : product) + pass.multiply(panel, tile);
    if (step + 1 == panels) pass.score(panel, product, factors, totals);
    if (step + panels >= steps) pass.add_columns(panel, tile, factors, lines);
    step = following;
  }
  totals = block_reduce(totals, Merge());
  for (std::size_t i = 0; threadIdx.x == 0 && i < pass_total_count; ++i)
    lines[pass.chunk.columns + i] += totals.of[i];
}

}  // namespace snapml::detail::cuda
