#include "linear/fused_pass.hpp"

#include <bit>

namespace snapml::detail::cuda {

constexpr unsigned pass_threads = 256;

/// A block copies a tile of rows to shared memory and reads it twice there: by row for the scores,
/// and by column for the gradient. Rows too wide for a tile take several panels, and are copied
/// again for the gradient, from the cache.
struct TileShape {
  /// A power of two, up to the block's threads.
  unsigned rows;
  unsigned width;

  TileShape(std::size_t columns, std::size_t cell_bytes)
      : width(static_cast<unsigned>(std::min<std::size_t>(columns, 4096 / cell_bytes))) {
    const std::size_t fitting = (40 << 10) / cell_bytes / pitch();
    rows = static_cast<unsigned>(std::min<std::size_t>(std::bit_floor(fitting), pass_threads));
  }

  /// Odd, so that a column lies across the banks.
  constexpr unsigned pitch() const { return width | 1; }
  /// Where columns are few, several threads share each, and take the rows in turn.
  constexpr unsigned groups() const { return std::max(1U, pass_threads / width); }
};

namespace {

constexpr std::size_t total_count = std::tuple_size_v<decltype(PassTotals::of)>;

template <class Real>
struct DensePass {
  RowChunk chunk;
  TileShape shape;
  const Real* coefficients;
  const Real* shifts;
  double intercept;
  RowTerms terms;
  double* lines;
};

/// Threads go through the cells in the order of their addresses, with several loads in flight.
template <class Scalar, class Real>
__device__ __forceinline__ void copy_tile(const DensePass<Real>& pass, std::size_t first_row,
                                          unsigned rows, unsigned first_column, unsigned width,
                                          Real* tile) {
  constexpr unsigned in_flight = 32 / sizeof(Scalar);
  const RowChunk& chunk = pass.chunk;
  const Scalar* cells =
      static_cast<const Scalar*>(chunk.values) + chunk.offset_of(first_row, first_column);
  const bool by_row = chunk.row_stride != 1;
  const unsigned length = by_row ? width : rows;
  const unsigned count = by_row ? rows : width;
  const unsigned line_step = pass_threads / length;
  const unsigned place_step = pass_threads % length;
  const auto advance = [&](unsigned& line, unsigned& place) {
    place += place_step;
    line += line_step + (place >= length ? 1 : 0);
    place -= place >= length ? length : 0;
  };
  for (unsigned line = threadIdx.x / length, place = threadIdx.x % length; line < count;) {
    std::array<Scalar, in_flight> values{};
    SNAPML_DEVICE_UNROLL
    for (unsigned i = 0, ahead = line, at = place; i < in_flight; ++i, advance(ahead, at)) {
      if (ahead < count)
        values[i] = cells[chunk.offset_of(by_row ? ahead : at, by_row ? at : ahead)];
    }
    SNAPML_DEVICE_UNROLL
    for (unsigned i = 0; i < in_flight; ++i, advance(line, place)) {
      const unsigned column = by_row ? place : line;
      if (line < count) {
        tile[(by_row ? line : place) * pass.shape.pitch() + column] =
            values[i] - pass.shifts[first_column + column];
      }
    }
  }
}

/// Only this thread ever adds to its sums, so the atomics serve just to save it from waiting.
template <class Real>
__device__ __forceinline__ void add_columns(TileShape shape, const Real* tile, const Real* factors,
                                            unsigned rows, unsigned width, double* lines,
                                            std::size_t line_length) {
  for (unsigned i = threadIdx.x; i < shape.groups() * width; i += pass_threads) {
    const unsigned group = i / width;
    const unsigned column = i % width;
    Real sum = 0;
    for (unsigned row = group; row < rows; row += shape.groups())
      sum += factors[row] * tile[row * shape.pitch() + column];
    atomicAdd(&lines[group * line_length + column], static_cast<double>(sum));
  }
}

template <class Real>
constexpr std::size_t tile_offset = scratch_bytes + 2 * pass_threads * sizeof(Real);

template <class Scalar, class Real>
__global__ void __launch_bounds__(pass_threads) pass_dense_rows(const DensePass<Real> pass) {
  const TileShape shape = pass.shape;
  const unsigned columns = pass.chunk.columns;
  const std::size_t line_length = columns + total_count;
  double* lines = pass.lines + std::size_t{blockIdx.x} * shape.groups() * line_length;
  Real* products = shared_memory<Real>(scratch_bytes);
  Real* factors = products + pass_threads;
  Real* tile = shared_memory<Real>(tile_offset<Real>);
  const unsigned own_row = threadIdx.x % shape.rows;
  const unsigned sharers = pass_threads / shape.rows;
  PassTotals totals;
  for (std::size_t first = std::size_t{blockIdx.x} * shape.rows; first < pass.chunk.rows;
       first += std::size_t{gridDim.x} * shape.rows) {
    const auto rows =
        static_cast<unsigned>(std::min<std::size_t>(shape.rows, pass.chunk.rows - first));
    Real product = 0;
    for (unsigned panel = 0; panel < columns; panel += shape.width) {
      const unsigned width = std::min(shape.width, columns - panel);
      __syncthreads();
      copy_tile<Scalar>(pass, first, rows, panel, width, tile);
      __syncthreads();
      for (unsigned j = threadIdx.x / shape.rows; own_row < rows && j < width; j += sharers)
        product += tile[own_row * shape.pitch() + j] * pass.coefficients[panel + j];
    }
    if (sharers > 1) {
      products[threadIdx.x] = product;
      __syncthreads();
    }
    if (threadIdx.x < rows) {
      double score = pass.intercept + product;
      for (unsigned i = 1; i < sharers; ++i) score += products[i * shape.rows + own_row];
      factors[own_row] =
          static_cast<Real>(pass.terms(pass.chunk.first + first + own_row, score, totals));
    }
    for (unsigned panel = 0; panel < columns; panel += shape.width) {
      const unsigned width = std::min(shape.width, columns - panel);
      if (columns > shape.width) {
        __syncthreads();
        copy_tile<Scalar>(pass, first, rows, panel, width, tile);
      }
      __syncthreads();
      add_columns(shape, tile, factors, rows, width, lines + panel, line_length);
    }
  }
  totals = block_reduce(totals, Merge());
  for (std::size_t i = 0; threadIdx.x == 0 && i < total_count; ++i)
    lines[columns + i] += totals.of[i];
}

/// A warp takes a row, which is still in the cache when it is added to the gradient.
__global__ void __launch_bounds__(pass_threads)
    pass_sparse_rows(const RowChunk chunk, const double* coefficients, const double* shifts,
                     double intercept, const RowTerms terms, double* line) {
  PassTotals totals;
  for (std::size_t row = own_thread() / warp_lanes; row < chunk.rows;
       row += all_threads() / warp_lanes) {
    const auto for_each_entry = [&](const auto& visit) {
      chunk.for_each_stored(row, own_lane(), warp_lanes, [&](std::uint32_t column, double value) {
        visit(column, shifts != nullptr ? value - shifts[column] : value);
      });
    };
    double product = 0;
    for_each_entry(
        [&](std::uint32_t column, double value) { product += value * coefficients[column]; });
    product = warp_reduce(product);
    double factor = own_lane() == 0 ? terms(chunk.first + row, product + intercept, totals) : 0;
    factor = cub::ShuffleIndex<warp_lanes>(factor, 0, ~0U);
    if (factor == 0) continue;
    for_each_entry(
        [&](std::uint32_t column, double value) { atomicAdd(&line[column], factor * value); });
  }
  totals = block_reduce(totals, Merge());
  for (std::size_t i = 0; threadIdx.x == 0 && i < total_count; ++i)
    atomicAdd(&line[chunk.columns + i], totals.of[i]);
}

}  // namespace

template <class Real>
const Real* FusedPass::send(const Model& model) {
  std::vector<Real> both(model.coefficients.begin(), model.coefficients.end());
  both.insert(both.end(), model.shifts.begin(), model.shifts.end());
  return reinterpret_cast<const Real*>(vectors_.upload(std::as_bytes(std::span(both))));
}

template <class Scalar, class Real>
void FusedPass::run_dense(RowSource& source, const Model& model, const RowTerms& terms) {
  const std::size_t columns = source.columns();
  const TileShape shape(columns, sizeof(Real));
  if (most_lines_ == 0)
    most_lines_ = rows_in_workspace(gpu_, (columns + total_count) * sizeof(double));
  const std::size_t blocks = std::clamp<std::size_t>(gpu_.blocks_for(source.rows(), shape.rows), 1,
                                                     divide_up(most_lines_, shape.groups()));
  double* lines = sums_.start(blocks * shape.groups(), columns + total_count);
  const Real* vectors = send<Real>(model);
  const std::size_t shared_bytes = tile_offset<Real> + shape.rows * shape.pitch() * sizeof(Real);
  source.for_each_chunk([&](const RowChunk& chunk) {
    gpu_.launch(
        {std::min(blocks, divide_up(chunk.rows, shape.rows)), pass_threads, shared_bytes},
        pass_dense_rows<Scalar, Real>,
        DensePass<Real>{chunk, shape, vectors, vectors + columns, model.intercept, terms, lines});
  });
}

void FusedPass::run_sparse(RowSource& source, const Model& model, const RowTerms& terms) {
  double* line = sums_.start(1, source.columns() + total_count);
  const double* vectors = send<double>(model);
  const double* shifts = model.shifts.empty() ? nullptr : vectors + source.columns();
  source.for_each_chunk([&](const RowChunk& chunk) {
    gpu_.launch(shape_for(gpu_, chunk.rows * warp_lanes), pass_sparse_rows, chunk, vectors, shifts,
                model.intercept, terms, line);
  });
}

PassTotals FusedPass::run(RowSource& source, const Model& model, const RowTerms& terms,
                          std::span<double> gradient) {
  if (source.is_sparse()) {
    run_sparse(source, model, terms);
  } else if (source.kept().holds_doubles) {
    run_dense<double, double>(source, model, terms);
  } else {
    model.precise ? run_dense<float, double>(source, model, terms)
                  : run_dense<float, float>(source, model, terms);
  }
  const Vector sums = sums_.totals();
  std::copy_n(sums.begin(), gradient.size(), gradient.begin());
  PassTotals totals;
  std::copy_n(&sums[source.columns()], total_count, totals.of.begin());
  return totals;
}

}  // namespace snapml::detail::cuda
