// Products of large matrices, summed in doubles.
#pragma once

#include "snapml/backend/cpu/csr_entries.hpp"
#include "snapml/backend/cpu/kernels.hpp"

namespace snapml::detail::cpu {

/// The left side of a product: `items` lines of `depth` numbers, in any layout.
template <class Real>
struct Factors {
  const Real* cells;
  std::size_t items;
  std::size_t item_step;
  std::size_t depth;
  std::size_t depth_step;

  Factors transposed() const { return {cells, depth, depth_step, items, item_step}; }
};

#define SNAPML_KERNELS ProductKernels
#define SNAPML_KERNELS_FILE "snapml/backend/cpu/product_kernels.inl"
#include "snapml/backend/cpu/for_each_instruction_set.inl"

template <class Real, class Visitor>
void with_products(InstructionSet set, const Visitor& visitor) {
  dispatch<ProductKernels>(
      set, [&]<class Kernels>(Kernels) { visitor(typename Kernels::template Products<Real>{}); });
}

/// A caller that makes many large products lends them `scratch`.
template <class Real>
void multiply_add(InstructionSet set, Factors<Real> factors, Tile<const Real> rows,
                  std::size_t width, Tile<double> sums, bool upper = false,
                  Buffer<Real>* scratch = nullptr) {
  Buffer<Real> own;
  constexpr std::size_t most = 1024 / sizeof(Real);
  const std::size_t step = divide_up(factors.depth, divide_up(factors.depth, most));
  for (std::size_t first = 0; first < factors.depth; first += step) {
    Factors<Real> some = factors;
    some.cells += first * factors.depth_step;
    some.depth = std::min(step, factors.depth - first);
    with_products<Real>(set, [&](auto kernels) {
      kernels.multiply_add(some, {rows.row(first), rows.stride},
                           round_up(width, cache_line / sizeof(Real)), sums, upper,
                           scratch != nullptr ? *scratch : own);
    });
  }
}

}  // namespace snapml::detail::cpu
