// What SnapBoost measures after each round.
#pragma once

#include "snapml/ensemble/snapboost_options.hpp"
#include "snapml/ensemble/snapboost_parameters.hpp"
#include "snapml/metrics/scored_rows.hpp"

namespace snapml::detail {

inline double measure_by(const ScoredRows& rows, EvalMetric metric, const CustomLoss& custom) {
  if (metric == EvalMetric::auc) return rows.roc_auc();
  if (metric == EvalMetric::error) return rows.error_rate();
  if (!custom) return rows.loss();
  std::vector<double> losses(rows.targets().size());
  if (!custom.value) {
    fail<ParameterError>(
        "the custom loss has no value function to measure with; give it one, "
        "or set num_round and pass no validation data");
  }
  custom.value(rows.targets(), rows.scores.values, losses);
  return rows.rows().mean([&](std::size_t row) { return losses[row]; });
}

/// The loss, averaged on a scale that a few rows cannot dominate.
inline double robust_loss(const ScoredRows& rows) {
  const auto root = [&](std::size_t row) { return std::pow(std::abs(rows.loss_of(row)), 0.125); };
  return std::pow(rows.rows().mean(root), 8);
}

}  // namespace snapml::detail
