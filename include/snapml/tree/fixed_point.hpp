// Rounds a tree's derivatives to integers, whose sums have the same bits in any order.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "snapml/backend/gradients.hpp"
#include "snapml/comm/collectives.hpp"
#include "snapml/math/elementary.hpp"

namespace snapml::detail {

struct FixedPoint {
  /// Steps for each unit of the derivatives as they were computed.
  DerivativePair scale;
  /// The sum of squared gradients over the sum of hessians, in steps.
  double dispersion = 0;
};

/// The largest powers of two that take `amounts` to at most `room`.
inline DerivativePair scale_to_fit(DerivativePair amounts, double room) {
  return {std::ldexp(1, std::ilogb(room / amounts.gradient)),
          std::ldexp(1, std::ilogb(room / amounts.hessian))};
}

/// The scale is the finest at which the sums over all rows fit a packed word. Where that leaves
/// many rows with few digits, as an outlier or uneven weights do, wide sums are used instead.
///
/// `pass` computes, surveys and rounds this rank's derivatives in one go. `rounding` is a guess,
/// and the pass is repeated until it is the right one, so the result does not depend on it. The
/// last round's is nearly always right. `rows` counts those of all ranks, with their repeats.
inline FixedPoint round_gradients(Communicator& ranks, std::uint64_t rows, Rounding& rounding,
                                  FunctionRef<GradientSurvey(const Rounding&)> pass) {
  for (;;) {
    GradientSurvey survey;
    for (const GradientSurvey& part : gather_values(ranks, pass(rounding))) survey.merge(part);
    if (!std::isfinite(from_bits<float>(std::max(survey.gradient_peak, survey.hessian_peak)))) {
      fail<DataError>(
          "the gradients overflowed; lower learning_rate, set max_delta_step, or check "
          "the offsets and base_score");
    }
    // The floor keeps every scale within the range of a float.
    const DerivativePair peak{std::max(0x1p-90F, from_bits<float>(survey.gradient_peak)),
                              std::max(0x1p-90F, from_bits<float>(survey.hessian_peak))};
    const DerivativePair ruler = scale_to_fit(peak, Rounding::resolution);
    if (ruler != std::exchange(rounding.ruler, ruler)) continue;

    const DerivativePair sum{
        std::max(peak.gradient, static_cast<double>(survey.gradient_sizes) / ruler.gradient),
        std::max(peak.hessian, static_cast<double>(survey.hessians) / ruler.hessian)};
    // Rounding may add a step to every row.
    const std::uint64_t margin = std::min<std::uint64_t>(rows + 256, 1U << 30);
    const DerivativePair packed = scale_to_fit(sum, 0x1p31 - static_cast<double>(margin));
    if (packed != std::exchange(rounding.packed, packed)) continue;

    // Some gradients are always near zero, but a small hessian means a light row.
    const bool is_wide =
        survey.coarse_gradients > rows / 8 || survey.coarse_hessians > rows / 1000 || margin < rows;
    if (is_wide != std::exchange(rounding.is_wide, is_wide)) continue;

    const double finer = is_wide ? Rounding::widening : 1;
    const DerivativePair scale{packed.gradient * finer, packed.hessian * finer};
    const double squares = static_cast<double>(survey.gradient_squares) * Rounding::resolution *
                           (scale.gradient / ruler.gradient) * (scale.gradient / ruler.gradient);
    return {scale, squares / (sum.hessian * scale.hessian)};
  }
}

}  // namespace snapml::detail
