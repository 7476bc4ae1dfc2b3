// Powers of a matrix are slow to part eigenvalues that lie close together. A Chebyshev polynomial
// that stays within 1 over the unwanted ones takes about the square root of the products.
#pragma once

#include "snapml/backend/projection.hpp"
#include "snapml/comm/collectives.hpp"

namespace snapml::detail {

/// `image` comes as the matrix times the orthonormal `basis`, which is used up. It leaves as `edge`
/// times a polynomial of the matrix, for values from 0 to `edge`, times the basis. The degree stops
/// short of making the basis `most_growth` times longer, since that costs as many digits.
inline void continue_chebyshev(Communicator& ranks, Tall& basis, Tall& image, double edge,
                               double most_growth, FunctionRef<void(Tall&)> multiply) {
  constexpr int most_degree = 8;
  const std::size_t cells = image.cells().size();
  for_each_index(cells, [=, first = basis[0], second = image[0]](std::size_t i) {
    second[i] = 2 / edge * second[i] - first[i];
  });
  Tall product(image.rows(), image.columns());
  double earlier_length = std::sqrt(static_cast<double>(basis.columns()));
  for (int degree = 1; degree < most_degree; ++degree) {
    const double length = std::sqrt(dot(image.cells(), image.cells()));
    if (on_any_rank(ranks, 2 * length * length > most_growth * earlier_length)) break;
    earlier_length = length;
    std::copy_n(image[0], cells, product[0]);
    multiply(product);
    for_each_index(cells,
                   [=, older = basis[0], last = image[0], times = product[0]](std::size_t i) {
                     older[i] = 4 / edge * times[i] - 2 * last[i] - older[i];
                   });
    std::swap(basis, image);
  }
  for (double& cell : image.cells()) cell *= edge;
}

}  // namespace snapml::detail
