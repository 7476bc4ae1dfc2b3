#include "linear/features.hpp"

namespace snapml::detail::cuda {
namespace {

/// A line has the columns' sums, their squares and the weight. A thread takes one column.
void add_dense_moments(const Gpu& gpu, const RowChunk& chunk, const double* shifts,
                       const double* weights, std::size_t lines, double* cells) {
  const std::size_t columns = chunk.columns;
  for_each(gpu, lines * columns, [=] __device__(std::size_t i) {
    const auto column = static_cast<std::uint32_t>(i % columns);
    Sums<3> own;
    for (std::size_t row = i / columns; row < chunk.rows; row += lines) {
      const double weight = weights != nullptr ? weights[chunk.first + row] : 1;
      const double value = chunk.value_at(chunk.offset_of(row, column)) - shifts[column];
      own.merge({{weight * value, weight * value * value, weight}});
    }
    double* line = cells + i / columns * (2 * columns + 1);
    line[column] += own.of[0];
    line[columns + column] += own.of[1];
    if (column == 0) line[2 * columns] += own.of[2];
  });
}

void add_sparse_moments(const Gpu& gpu, const RowChunk& chunk, const double* shifts,
                        const double* weights, double* line) {
  for_each_by_warp(gpu, chunk.rows, [=] __device__(std::size_t row) {
    const double weight = weights != nullptr ? weights[chunk.first + row] : 1;
    if (own_lane() == 0) atomicAdd(&line[2 * std::size_t{chunk.columns}], weight);
    chunk.for_each_stored(row, own_lane(), warp_lanes, [&](std::uint32_t column, double value) {
      value -= shifts != nullptr ? shifts[column] : 0;
      atomicAdd(&line[column], weight * value);
      atomicAdd(&line[chunk.columns + column], weight * value * value);
    });
  });
}

/// Writes centred rows, each with a 1 after it. `listed` and `factors` may be null; a row is
/// multiplied by its factor's root.
void pack_rows(const Gpu& gpu, const RowChunk& chunk, const std::uint32_t* listed,
               std::size_t count, const double* centres, const double* factors, double* packed) {
  for_each_by_warp(gpu, count, [=] __device__(std::size_t i) {
    const std::size_t row = listed != nullptr ? listed[i] - chunk.first : i;
    const double root = factors != nullptr ? std::sqrt(factors[chunk.first + row]) : 1;
    double* cells = packed + i * (chunk.columns + 1);
    if (own_lane() == 0) cells[chunk.columns] = root;
    if (chunk.is_sparse()) {
      for (std::uint32_t j = own_lane(); j < chunk.columns; j += warp_lanes)
        cells[j] = -centres[j] * root;
      __syncwarp();
    }
    chunk.for_each_stored(row, own_lane(), warp_lanes, [&](std::uint32_t column, double value) {
      cells[column] = (value - centres[column]) * root;
    });
  });
}

/// A warp takes a row. Its lanes take the outputs in turn, or the cells if there is one output.
void multiply_rows(const Gpu& gpu, const RowChunk& chunk, const double* shifts,
                   const double* coefficients, std::size_t outputs, double* products) {
  for_each_by_warp(gpu, chunk.rows, [=] __device__(std::size_t row) {
    const bool is_single = outputs == 1;
    for (std::size_t k = is_single ? 0 : own_lane(); k < outputs; k += warp_lanes) {
      double sum = 0;
      chunk.for_each_stored(row, is_single ? own_lane() : 0, is_single ? warp_lanes : 1,
                            [&](std::size_t column, double value) {
                              value -= shifts != nullptr ? shifts[column] : 0;
                              sum += value * coefficients[column * outputs + k];
                            });
      if (is_single) sum = warp_reduce(sum);
      if (!is_single || own_lane() == 0)
        products[row * outputs + k] = sum + coefficients[chunk.columns * outputs + k];
    }
  });
}

void add_rows(const Gpu& gpu, const RowChunk& chunk, const double* shifts, const double* factors,
              std::size_t outputs, double* gradient) {
  for_each(gpu, chunk.rows * outputs, [=] __device__(std::size_t i) {
    const std::size_t k = i % outputs;
    atomicAdd(&gradient[chunk.columns * outputs + k], factors[i]);
    chunk.for_each_stored(i / outputs, 0, 1, [&](std::size_t column, double value) {
      value -= shifts != nullptr ? shifts[column] : 0;
      atomicAdd(&gradient[column * outputs + k], factors[i] * value);
    });
  });
}

void sum_squares(const Gpu& gpu, const RowChunk& chunk, const double* shifts, const double* ruler,
                 double* sums) {
  for_each_by_warp(gpu, chunk.rows, [=] __device__(std::size_t row) {
    double sum = 0;
    chunk.for_each_stored(row, own_lane(), warp_lanes, [&](std::uint32_t column, double value) {
      value -= shifts != nullptr ? shifts[column] : 0;
      sum += value * value * (ruler != nullptr ? ruler[column] : 1);
    });
    sum = warp_reduce(sum);
    if (own_lane() == 0) sums[chunk.first + row] = sum;
  });
}

}  // namespace

Features::Features(const Gpu& gpu, const ThreadTeam& team, const AnyMatrix& matrix,
                   std::size_t columns, Residence residence)
    : gpu_(gpu), source_(gpu, team, matrix, columns, residence) {
  centre(Vector(columns), {});
}

ColumnMoments Features::moments(const Vector& shifts, const double* weights) {
  const std::size_t width = 2 * columns() + 1;
  const std::size_t lines = source_.is_sparse() ? 1 : sums_.lines_for(rows(), width);
  double* cells = sums_.start(lines, width);
  const double* own = coefficients_.upload(shifts);
  source_.for_each_chunk([&](const RowChunk& chunk) {
    chunk.is_sparse() ? add_sparse_moments(gpu_, chunk, own, weights, cells)
                      : add_dense_moments(gpu_, chunk, own, weights, lines, cells);
  });
  const Vector totals = sums_.totals();
  const double* sums = totals.data();
  return ColumnMoments::from_sums(totals.back(), shifts, {sums, sums + columns()},
                                  {sums + columns(), sums + 2 * columns()});
}

void Features::centre(const Vector& centres, const Vector& full_columns) {
  centres_ = centres;
  unshifted_ = source_.is_sparse() ? centres : Vector();
  shifts_ = source_.is_sparse() ? Vector(full_columns.size()) : centres;
  for (std::size_t j = 0; source_.is_sparse() && j < full_columns.size(); ++j) {
    if (full_columns[j] != 0) std::swap(shifts_[j], unshifted_[j]);
  }
  device_centres_.upload(centres_);
  device_shifts_.upload(shifts_);
}

PassTotals Features::sweep(std::span<const double> coefficients, bool precise,
                           const RowTerms& terms, std::span<double> gradient) {
  const double intercept = fold_intercepts(coefficients, 1, unshifted_)[0];
  const PassTotals totals =
      fused_.run(source_, {coefficients.first(columns()), intercept, shifts_, shifts(), precise},
                 terms, gradient);
  fold_gradient(gradient, 1, unshifted_);
  return totals;
}

void Features::sweep_outputs(std::span<const double> coefficients, std::size_t outputs,
                             FunctionRef<void(Interval, double*)> on_products,
                             std::span<double> gradient) {
  const std::size_t width = columns() + 1;
  const double* model = coefficients_.upload(coefficients);
  gpu_.copy(coefficients_.data() + columns() * outputs,
            fold_intercepts(coefficients, outputs, unshifted_).data(), outputs * sizeof(double));
  double* sums = sums_.start(1, gradient.size());
  const bool uses_blas = outputs > 1 && !source_.is_sparse();
  const std::size_t row_bytes = ((uses_blas ? width : 0) + outputs) * sizeof(double);
  const std::size_t held_bytes = (packed_.capacity() + products_.capacity()) * sizeof(double);
  source_.for_each_piece(
      rows_in_workspace(gpu_, row_bytes, held_bytes), [&](const RowChunk& piece) {
        double* products = products_.resize(piece.rows * outputs);
        const BlasMatrix rows{packed_.resize(uses_blas ? piece.rows * width : 0), width,
                              piece.rows};
        if (uses_blas) {
          pack_rows(gpu_, piece, nullptr, piece.rows, device_centres_.data(), nullptr,
                    packed_.data());
          blas_.multiply({model, outputs, width}, rows, 0, products, outputs);
        } else {
          multiply_rows(gpu_, piece, shifts(), model, outputs, products);
        }
        on_products({piece.first, piece.first + piece.rows}, products);
        if (gradient.empty()) return;
        uses_blas
            ? blas_.multiply({products, outputs, piece.rows}, rows.transposed(), 1, sums, outputs)
            : add_rows(gpu_, piece, shifts(), products, outputs, sums);
      });
  if (gradient.empty()) return;
  gpu_.download(gradient.data(), sums, gradient.size_bytes());
  fold_gradient(gradient, outputs, unshifted_);
}

void Features::weigh_squares(std::span<const double> ruler, double* sums) {
  const double* own = coefficients_.upload(ruler);
  source_.for_each_chunk(
      [&](const RowChunk& chunk) { sum_squares(gpu_, chunk, shifts(), own, sums); });
}

SquareMatrix Features::gram(const DeviceArray<std::uint32_t>& listed, const double* factors) {
  const std::size_t width = columns() + 1;
  SquareMatrix matrix(width);
  double* sums = sums_.start(1, matrix.cells().size());
  const std::vector<std::uint32_t> on_host =
      source_.streams() ? listed.download() : std::vector<std::uint32_t>();
  const auto listed_before = [&](std::size_t row) {
    if (!source_.streams()) return row == 0 ? 0 : listed.size();
    return count_below(on_host.data(), on_host.size(), static_cast<std::uint32_t>(row));
  };
  const std::size_t most =
      rows_in_workspace(gpu_, width * sizeof(double), packed_.capacity() * sizeof(double));
  source_.for_each_chunk([&](const RowChunk& chunk) {
    const std::size_t end = listed_before(chunk.first + chunk.rows);
    for (std::size_t first = listed_before(chunk.first); first < end; first += most) {
      const std::size_t count = std::min(most, end - first);
      double* packed = packed_.resize(count * width);
      pack_rows(gpu_, chunk, listed.data() + first, count, device_centres_.data(), factors, packed);
      const BlasMatrix rows{packed, width, count};
      blas_.multiply(rows, rows.transposed(), 1, sums, matrix.stride());
    }
  });
  gpu_.download(matrix.cells().data(), sums, matrix.cells().size_bytes());
  return matrix;
}

}  // namespace snapml::detail::cuda
