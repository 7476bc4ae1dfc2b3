#pragma once

#include "snapml/backend/cpu/cholesky.hpp"
#include "snapml/backend/host/products.hpp"
#include "snapml/core/random.hpp"

namespace snapml::detail {

inline double random_cell(RandomKey key, std::size_t row, std::size_t column) {
  return static_cast<double>(static_cast<std::int64_t>(key.bits(row << 32 | column))) * 0x1p-63;
}

inline Tall inverse_of_upper(const Host& host, const SquareMatrix& upper) {
  const std::size_t size = upper.size();
  Tall inverse(size, size);
  host.team.run_blocks(size, 128, [&](Interval strip, std::size_t) {
    for (std::size_t i = strip.end; i-- > 0;) {
      double* row = inverse[i] + strip.begin;
      if (strip.contains(i)) inverse[i][i] = -1;
      if (i + 1 < strip.end)
        multiply_add<double>(host.set, {upper[i] + i + 1, 1, 0, strip.end - i - 1, 1},
                             {inverse[i + 1] + strip.begin, inverse.stride()}, strip.size(),
                             {row, 0});
      for_each_index(strip.size(),
                     [=, scale = -1 / upper[i][i]](std::size_t j) { row[j] *= scale; });
    }
  });
  return inverse;
}

/// Makes the columns orthonormal, each within the span of itself and those before, by Cholesky
/// factors of their products. One that adds nothing is drawn afresh. Returns about how many times
/// longer the longest was than the least that one added.
inline double orthonormalise(const Host& host, Tall& basis, RandomKey key) {
  double condition = 0;
  for (std::size_t pass = 0; pass < 12; ++pass) {
    SquareMatrix products = cross(host, basis, basis);
    bool has_drawn = false;
    for (std::size_t k = 0; k < basis.columns(); ++k) {
      if (products[k][k] > (pass == 0 ? 1e-280 : 1e-10)) continue;
      has_drawn = true;
      for (std::size_t i = 0; i < basis.rows(); ++i)
        basis[i][k] = random_cell(key.child(pass), i, k);
    }
    if (has_drawn) products = cross(host, basis, basis);
    SquareMatrix factor = products;
    double share = cpu::factorise(host.team, host.set, factor);
    // A little more on the diagonal lets nearly dependent columns be pulled apart over a few
    // passes.
    for (double ridge = 1e-13; share < 1e-14; ridge *= 100) {
      factor = products;
      for (std::size_t k = 0; k < basis.columns(); ++k) factor[k][k] *= 1 + ridge;
      share = std::min(cpu::factorise(host.team, host.set, factor), 1e-13);
    }
    for (std::size_t k = 0; pass == 0 && k < basis.columns(); ++k)
      condition = std::max(condition, has_drawn ? 1e300 : factor[0][0] / factor[k][k]);
    multiply(host, basis, inverse_of_upper(host, factor), basis, true);
    if (share > 1e-3) break;
  }
  return condition;
}

}  // namespace snapml::detail
