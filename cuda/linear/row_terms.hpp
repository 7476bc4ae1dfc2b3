// What a pass does with each row's score.
#pragma once

#include "runtime/loops.hpp"

namespace snapml::detail::cuda {

/// A thinned pass takes one run of this many rows in every few.
inline constexpr std::size_t thinned_run = 256;

/// The responses of the rows that a pass takes, by their positions in it. All are device memory.
struct PassRows {
  Responses responses;
  RowLoss loss;
  std::size_t thinning = 1;

  constexpr std::size_t row(std::size_t i) const {
    return i / thinned_run * thinned_run * thinning + i % thinned_run;
  }
  constexpr double weight(std::size_t i) const { return responses.weight(row(i)); }
  constexpr double target(std::size_t i) const { return responses.target(loss, row(i)); }
  constexpr std::size_t label(std::size_t i) const { return responses.targets.classes[row(i)]; }
  constexpr double offset(std::size_t i, std::size_t output = 0) const {
    return responses.offset(loss, row(i), output);
  }

  /// For a single output, without the weight.
  __device__ Derivatives<double> derivatives(std::size_t i, double score) const {
    Derivatives<double> result{};
    loss.visit([&](auto single) { result = single.derivatives(target(i), score); });
    return result;
  }
};

/// The sum of the rows' factors, which is the intercept's gradient, and then `LossSums`.
inline constexpr std::size_t pass_total_count = 6;
using PassTotals = Sums<pass_total_count>;

inline LossSums loss_sums_of(const PassTotals& totals) {
  LossSums sums(1);
  sums.value = totals.of[1];
  sums.rounding_error = totals.of[2];
  sums.rounding_gap = totals.of[3];
  sums.curvatures[0] = totals.of[4];
  sums.curvature_squares[0] = totals.of[5];
  return sums;
}

/// Turns a row's product with the coefficients into the factor by which it joins the gradient.
struct RowTerms {
  PassRows rows;
  /// Gets the products plus the offsets, unless it is null.
  double* scores;
  /// If set, these are the factors, and no loss is taken.
  const double* given_factors = nullptr;

  __device__ __forceinline__ double operator()(std::size_t i, double product,
                                               PassTotals& totals) const {
    const double score = product + rows.offset(i);
    if (scores != nullptr) scores[i] = score;
    const double weight = rows.weight(i);
    double factor = given_factors != nullptr ? given_factors[i] : 0;
    // A row without weight adds nothing, even if its loss overflows.
    if (given_factors == nullptr && weight > 0) {
      const double target = rows.target(i);
      rows.loss.visit([&](auto loss) {
        const Derivatives<double> own = loss.derivatives(target, score);
        double value = loss.value(target, score);
        if constexpr (std::is_same_v<decltype(loss), HingeLoss>) {
          const double rounded = loss.rounded_value(target, score);
          totals.of[2] += weight * (value - rounded);
          totals.of[3] += weight * loss.rounding_gap(target, score);
          value = rounded;
        }
        totals.of[1] += weight * value;
        totals.of[4] += weight * own.hessian;
        totals.of[5] += weight * own.hessian * own.hessian;
        factor = weight * own.gradient;
      });
    }
    totals.of[0] += factor;
    return factor;
  }
};

/// One row's softmax. The label's term is kept apart, so that a tiny loss keeps its digits.
struct RowSoftmax {
  double peak;
  double scale;
  /// The probability of all classes but the label.
  double others = 0;
  double loss;
  std::size_t label;

  template <class ScoreOf>
  __device__ RowSoftmax(std::size_t classes, std::size_t own_label, const ScoreOf& score_of)
      : peak(score_of(0)), label(own_label) {
    for (std::size_t k = 1; k < classes; ++k) peak = std::max(peak, score_of(k));
    for (std::size_t k = 0; k < classes; ++k)
      others += k == label ? 0 : exponential(score_of(k) - peak);
    const double own = exponential(score_of(label) - peak);
    loss = logarithm_1p(others + (own - 1)) + (peak - score_of(label));
    scale = 1 / (others + own);
    others *= scale;
  }

  __device__ double probability(double score) const { return exponential(score - peak) * scale; }

  __device__ double slope(std::size_t k, double score) const {
    return k == label ? -others : probability(score);
  }
};

}  // namespace snapml::detail::cuda
