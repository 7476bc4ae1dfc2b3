// Linear functions of the rows, in doubles whatever the scalar.

#include "linear/features.hpp"

namespace snapml {
namespace detail::cuda {
namespace {

/// A product that is not finite gives NaN.
void take_cosines(const Gpu& gpu, double scale, std::size_t count, double* turns) {
  for_each(gpu, count, [=] __device__(std::size_t i) {
    turns[i] = scale * cosine_of_turns(turns[i]) + 0 * turns[i];
  });
}

/// Calls `take(place, value)` for each row and output. The values are the products, or their
/// cosines if there is a scale.
template <class Take>
void read_products(const Cuda& backend, const AnyMatrix& matrix,
                   std::span<const double> coefficients, std::size_t outputs,
                   std::optional<double> scale, const Take& take) {
  const Gpu gpu(backend);
  Features features(gpu, backend.host_team(), matrix, coefficients.size() / outputs - 1, {});
  Buffer<double> values;
  features.sweep_outputs(coefficients, outputs, [&](Interval rows, double* products) {
    const std::size_t count = rows.size() * outputs;
    if (scale) take_cosines(gpu, *scale, count, products);
    values.make_room(count);
    gpu.download(values.data(), products, count * sizeof(double));
    for (std::size_t i = 0; i < count; ++i) take(rows.begin * outputs + i, values[i]);
  });
}

}  // namespace
}  // namespace detail::cuda

void Cuda::add_products(const AnyMatrix& matrix, std::span<const double> coefficients,
                        std::size_t outputs, std::span<double> scores) const {
  detail::cuda::read_products(*this, matrix, coefficients, outputs, std::nullopt,
                              [&](std::size_t at, double value) { scores[at] += value; });
}

template <class Cell>
void Cuda::write_cosines(const AnyMatrix& matrix, std::span<const double> frequencies,
                         std::size_t outputs, double scale, Cell* cells) const {
  detail::cuda::read_products(
      *this, matrix, frequencies, outputs, scale,
      [&](std::size_t at, double value) { cells[at] = static_cast<Cell>(value); });
}

template void Cuda::write_cosines(const AnyMatrix&, std::span<const double>, std::size_t, double,
                                  float*) const;
template void Cuda::write_cosines(const AnyMatrix&, std::span<const double>, std::size_t, double,
                                  double*) const;

}  // namespace snapml
