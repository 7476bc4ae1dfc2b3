#include "linear/fused_pass.hpp"

#include "linear/dense_pass.hpp"

namespace snapml::detail::cuda {
namespace {

/// A warp takes a row, which is still in the cache when it is added to the gradient.
__global__ void __launch_bounds__(pass_threads, 2)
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
  for (std::size_t i = 0; threadIdx.x == 0 && i < pass_total_count; ++i)
    atomicAdd(&line[chunk.columns + i], totals.of[i]);
}

}  // namespace

template <class Scalar, class Real>
void FusedPass::run_dense(RowSource& source, const Model& model, const RowTerms& terms) {
  const std::size_t line_length = source.columns() + pass_total_count;
  const TileShape shape(source.columns(), sizeof(Scalar), gpu_.shared_bytes());
  if (most_lines_ == 0) most_lines_ = rows_in_workspace(gpu_, 4 * line_length * sizeof(double));
  // Whether one, two or three blocks fit a processor, this many make whole waves.
  const std::size_t blocks =
      std::min({6 * gpu_.processors(), divide_up(source.rows() + 1, shape.rows),
                divide_up(most_lines_, shape.groups())});
  double* lines = sums_.start(blocks * shape.groups(), line_length);
  std::vector<ColumnTerms<Real>> columns(source.columns());
  for (std::size_t j = 0; j < columns.size(); ++j)
    columns[j] = {static_cast<Real>(model.coefficients[j]), static_cast<Real>(model.shifts[j])};
  const auto* sent = reinterpret_cast<const ColumnTerms<Real>*>(
      columns_.upload(std::as_bytes(std::span(columns))));
  const std::size_t shared_bytes = TileShape::first_tile + 2 * sizeof(Scalar) * shape.cells();
  source.for_each_chunk([&](const RowChunk& chunk) {
    gpu_.launch({std::min(blocks, divide_up(chunk.rows, shape.rows)), pass_threads, shared_bytes},
                pass_dense_rows<Scalar, Real>,
                DensePass<Scalar, Real>{chunk, shape, sent, model.intercept, terms, lines});
  });
}

void FusedPass::run_sparse(RowSource& source, const Model& model, const RowTerms& terms) {
  double* line = sums_.start(1, source.columns() + pass_total_count);
  const auto* coefficients =
      reinterpret_cast<const double*>(columns_.upload(std::as_bytes(model.coefficients)));
  source.for_each_chunk([&](const RowChunk& chunk) {
    gpu_.launch(shape_for(gpu_, chunk.rows * warp_lanes), pass_sparse_rows, chunk, coefficients,
                model.device_shifts, model.intercept, terms, line);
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
  std::copy_n(&sums[source.columns()], pass_total_count, totals.of.begin());
  return totals;
}

}  // namespace snapml::detail::cuda
