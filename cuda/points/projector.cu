// The products of PCA and TruncatedSVD, which are the linear models' passes. All are in doubles.

#include <numeric>

#include "linear/features.hpp"

namespace snapml {
namespace detail::cuda {

struct Projector::State {
  Gpu gpu;
  Points points;
  Features features;

  State(const Cuda& backend, Points given)
      : gpu(backend),
        points(std::move(given)),
        features(gpu, backend.host_team(), points.matrix(), points.columns(),
                 {true, gpu.free_bytes() / 4}) {}
};

namespace {

/// With intercepts of zero.
Vector as_coefficients(const Tall& basis) {
  Vector coefficients((basis.rows() + 1) * basis.columns());
  for (std::size_t j = 0; j < basis.rows(); ++j)
    std::copy_n(basis[j], basis.columns(), &coefficients[j * basis.columns()]);
  return coefficients;
}

}  // namespace

Scatter Projector::scatter(const Centring& centring) const {
  Features& features = state->features;
  features.centre(centring.centres, {});
  std::vector<std::uint32_t> rows(features.rows());
  std::iota(rows.begin(), rows.end(), 0U);
  const SquareMatrix gram = features.gram({state->gpu, rows}, nullptr);
  const std::size_t columns = features.columns();
  Scatter scatter{Vector(columns), SquareMatrix(columns)};
  for (std::size_t j = 0; j < columns; ++j) {
    std::copy(gram[j] + j, gram[j] + columns, scatter.products[j] + j);
    scatter.sums[j] = gram[j][columns];
  }
  return scatter;
}

void Projector::apply(const Centring& centring, Tall& vectors) {
  state->features.centre(centring.centres, {});
  Vector sums((vectors.rows() + 1) * vectors.columns());
  state->features.sweep_outputs(
      as_coefficients(vectors), vectors.columns(), [](Interval, double*) {}, sums);
  for (std::size_t j = 0; j < vectors.rows(); ++j)
    std::copy_n(&sums[j * vectors.columns()], vectors.columns(), vectors[j]);
}

Table Projector::project(const Centring& centring, const Tall& basis) const {
  Features& features = state->features;
  features.centre(centring.centres, {});
  Table table{features.rows(), basis.columns(), Vector(features.rows() * basis.columns())};
  features.sweep_outputs(as_coefficients(basis), table.columns,
                         [&](Interval rows, double* products) {
                           state->gpu.download(table.row(rows.begin).data(), products,
                                               rows.size() * table.columns * sizeof(double));
                         });
  return table;
}

SquareMatrix Projector::scatter_along(const Centring& centring, const Tall& basis) const {
  state->features.centre(centring.centres, {});
  SquareMatrix matrix(basis.columns());
  DeviceArray<double> sums(state->gpu);
  sums.zeros(matrix.cells().size());
  Blas blas(state->gpu);
  state->features.sweep_outputs(
      as_coefficients(basis), basis.columns(), [&](Interval rows, double* products) {
        const BlasMatrix own{products, basis.columns(), rows.size()};
        blas.multiply(own, own.transposed(), 1, sums.data(), matrix.stride());
      });
  sums.download(matrix.cells().data());
  return matrix;
}

}  // namespace detail::cuda

Cuda::Projector Cuda::make_projector(const detail::Points& points) const {
  return {std::make_shared<Projector::State>(*this, points)};
}

}  // namespace snapml
