// Rounds a tree's derivatives to integers, whose sums have the same bits in any order.
#pragma once

#include <algorithm>
#include <cmath>

#include "snapml/backend/gradients.hpp"
#include "snapml/comm/collectives.hpp"

namespace snapml::detail {

struct FixedPoint {
  /// Integer steps for each unit of the derivatives as they were computed.
  DerivativePair scale;
  /// The sum of squared gradients over the sum of hessians, in steps.
  double dispersion = 0;
};

/// The largest power of two that takes `amount` to at most `room`.
inline double scale_to_fit(double amount, double room) {
  return std::ldexp(1, std::ilogb(room / amount));
}

/// `compute` fills `gradients` and returns their peaks. `rows` counts every rank's, with repeats.
/// `damping` is the least that a leaf divides by.
///
/// The scale is the finest at which the sums over all rows fit a packed word. Where that leaves
/// many rows with few digits, as an outlier or uneven weights do, wide sums are used instead.
template <class Gradients>
FixedPoint round_gradients(Gradients& gradients, Communicator& ranks,
                           FunctionRef<DerivativePair()> compute, std::uint64_t rows,
                           double damping) {
  // The floor keeps every scale within the range of a float.
  DerivativePair peak{0x1p-90, 0x1p-90};
  for (const DerivativePair other : gather_values(ranks, compute())) {
    if (!std::isfinite(other.gradient) || !std::isfinite(other.hessian)) {
      fail<DataError>("the gradients overflowed; lower learning_rate, set max_delta_step, or check "
                      "the offsets and base_score");
    }
    peak = {std::max(peak.gradient, other.gradient), std::max(peak.hessian, other.hessian)};
  }
  const DerivativePair ruler{scale_to_fit(peak.gradient, GradientTotals::resolution),
                             scale_to_fit(peak.hessian, GradientTotals::resolution)};
  GradientTotals totals = gradients.measure(ruler);
  sum_counters(ranks, &totals);
  const DerivativePair sum{
      std::max(peak.gradient, static_cast<double>(totals.gradient_size) / ruler.gradient),
      std::max(peak.hessian, static_cast<double>(totals.hessian) / ruler.hessian)};
  const double squares = static_cast<double>(totals.gradient_square) * GradientTotals::resolution /
                         (ruler.gradient * ruler.gradient);
  const auto fitting = [&](double room) {
    const DerivativePair scale{scale_to_fit(sum.gradient, room), scale_to_fit(sum.hessian, room)};
    return FixedPoint{scale, squares * scale.gradient * scale.gradient / (sum.hessian * scale.hessian)};
  };

  if (rows < 1U << 28) {
    // Rounding may add a step to every row.
    const FixedPoint packed = fitting(0x1p31 - 256 - static_cast<double>(rows));
    CoarseRows coarse = gradients.pack(packed.scale, damping * packed.scale.hessian);
    sum_counters(ranks, &coarse);
    // Some gradients are always near zero, but a small hessian means a light row.
    if (coarse.in_gradient <= rows / 8 && coarse.in_hessian <= rows / 1000) return packed;
    compute();
  }
  const FixedPoint wide = fitting(0x1p61);
  gradients.widen(wide.scale);
  return wide;
}

}  // namespace snapml::detail
