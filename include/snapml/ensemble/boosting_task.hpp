#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "snapml/backend/binning.hpp"
#include "snapml/ensemble/base_scores.hpp"
#include "snapml/ensemble/snapboost_options.hpp"
#include "snapml/ensemble/snapboost_settings.hpp"
#include "snapml/math/sampling.hpp"
#include "snapml/training/labelled_rows.hpp"

namespace snapml::detail {

/// What stays the same through all rounds.
struct BoostingTask {
  const SnapBoostParameters& parameters;
  const SnapBoostSettings& settings;
  const Loss& loss;
  const CustomLoss& custom_loss;
  const Binning& binning;
  const TrainingTargets& training;
  const WeightTotals& totals;

  /// The rows that a member learns from in a round.
  RowSampler row_sampler(std::size_t member, std::uint64_t round, std::uint64_t first_row) const {
    return {RandomKey(parameters.random_state, Draw::rows).child(member).child(round),
            settings.subsample, first_row};
  }
};

/// Derivatives pass through floats, so those in the targets' units are first brought near 1.
/// This is the power of two that does that to `size`.
inline double normalizer(double size) {
  return size > 0 ? std::ldexp(1, -std::clamp(std::ilogb(size), -900, 900)) : 1;
}

/// What the derivatives of a built-in loss are multiplied by.
inline DerivativePair choose_prescale(Communicator& ranks, const BoostingTask& task) {
  const Loss& loss = task.loss;
  if (loss.objective != Objective::squared_error && loss.link() != Link::log) return {1, 1};
  // From a given base_score, the first gradients are as large as it is.
  double largest = std::abs(task.parameters.base_score.value_or(0));
  for (std::size_t row = 0; row < task.training.rows; ++row) {
    if (!task.training.weights.has_weight(row)) continue;
    largest = std::max(largest, std::abs(task.training.targets[row]));
  }
  largest = max_over(ranks, largest);
  if (loss.link() != Link::log) return {normalizer(largest), 1};
  const double scale = normalizer(std::pow(largest, 2 - loss.constant));
  return {scale, scale};
}

/// A custom loss's derivatives at one model's scores, on the host.
struct CustomDerivatives {
  std::vector<double> gradients;
  std::vector<double> hessians;

  /// Returns what they are to be multiplied by.
  DerivativePair compute(Communicator& ranks, const BoostingTask& task,
                         const std::vector<double>& targets, const std::vector<double>& scores) {
    gradients.resize(scores.size());
    hessians.resize(scores.size());
    DerivativePair peak{0, 0};
    task.custom_loss.derivatives(targets, scores, gradients, hessians);
    for (std::size_t i = 0; i < scores.size(); ++i) {
      const std::size_t row = i / task.loss.outputs;
      if (!task.training.weights.has_weight(row)) continue;
      if (!std::isfinite(gradients[i]) || !std::isfinite(hessians[i]) || hessians[i] < 0) {
        fail<DataError>("the custom loss gave row ", row, " the gradient ", gradients[i],
                        " and the hessian ", hessians[i],
                        "; both must be finite, and the hessian not negative");
      }
      peak = {std::max(peak.gradient, std::abs(gradients[i])), std::max(peak.hessian, hessians[i])};
    }
    return {normalizer(max_over(ranks, peak.gradient)), normalizer(max_over(ranks, peak.hessian))};
  }
};

/// One of the models that are trained side by side and averaged. Most fits have just one.
template <class Backend>
struct Member {
  Backend::Scores scores;
  /// Empty, or 1 for each row that it does not learn from.
  std::vector<std::uint8_t> excluded{};
  /// For each output, that of the last round.
  std::vector<Rounding> roundings{};
  DerivativePair prescale{};
  CustomDerivatives custom{};
};

}  // namespace snapml::detail
