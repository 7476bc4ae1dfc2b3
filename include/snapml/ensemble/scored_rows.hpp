// Measures raw scores against targets.
#pragma once

#include <cmath>
#include <vector>

#include "snapml/ensemble/snapboost_options.hpp"
#include "snapml/ensemble/snapboost_parameters.hpp"
#include "snapml/metrics/metrics.hpp"

namespace snapml::detail {

class ScoredRows {
 public:
  /// For the caller to keep up to date.
  Table scores;

  /// A classifier's targets are class numbers.
  ScoredRows(const ThreadTeam& team, Communicator& ranks, const Loss& loss,
             std::vector<double> targets, Values weights, Table first_scores)
      : scores(std::move(first_scores)),
        ranks_(&ranks),
        loss_(loss),
        targets_(std::move(targets)),
        rows_(team, ranks, targets_.size(), std::move(weights)) {
    if (rows_.total_weight() == 0) fail<DataError>("there are no rows with weight to evaluate on");
  }

  double measure(EvalMetric metric, const CustomLoss& custom = {}) const {
    if (metric == EvalMetric::auc) {
      return rows_.roc_auc([&](std::size_t row) { return targets_[row] > 0; },
                           [&](std::size_t row) { return scores.values[row]; });
    }
    if (metric == EvalMetric::error) {
      return rows_.mean([&](std::size_t row) {
        return loss_.likeliest_class(scores.row(row).data()) ==
                       static_cast<std::size_t>(targets_[row])
                   ? 0.0
                   : 1.0;
      });
    }
    if (!custom) {
      return rows_.mean([&](std::size_t row) { return loss_of(row); });
    }
    std::vector<double> losses(targets_.size());
    fail_together(*ranks_, [&] {
      if (!custom.value) {
        fail<ParameterError>(
            "the custom loss has no value function to measure with; give it one, "
            "or set num_round and pass no validation data");
      }
      custom.value(targets_, scores.values, losses);
    });
    return rows_.mean([&](std::size_t row) { return losses[row]; });
  }

  /// The loss, averaged on a scale that a few rows cannot dominate.
  double robust_loss() const {
    return std::pow(
        rows_.mean([&](std::size_t row) { return std::pow(std::abs(loss_of(row)), 0.125); }), 8);
  }

  /// The usual metrics for the kind of model.
  [[gnu::cold]] std::vector<Metric> summary() const {
    const double own_loss = measure(EvalMetric::loss);
    if (loss_.objective == Objective::logloss) {
      std::vector<Metric> metrics{{"accuracy", 1 - measure(EvalMetric::error)},
                                  {"log_loss", own_loss}};
      if (loss_.outputs == 1) metrics.push_back({"roc_auc", measure(EvalMetric::auc)});
      return metrics;
    }
    const auto error = [&](std::size_t row) {
      double prediction = scores.values[row];
      loss_.apply_link(&prediction);
      return prediction - targets_[row];
    };
    const double mean = rows_.mean([&](std::size_t row) { return targets_[row]; });
    const double variance =
        rows_.mean([&](std::size_t row) { return std::pow(targets_[row] - mean, 2); });
    const double squared = rows_.mean([&](std::size_t row) { return std::pow(error(row), 2); });
    std::vector<Metric> metrics{
        {"mean_squared_error", squared},
        {"root_mean_squared_error", std::sqrt(squared)},
        {"mean_absolute_error", rows_.mean([&](std::size_t row) { return std::abs(error(row)); })},
        {"r2", variance > 0 ? 1 - squared / variance : std::nan("")}};
    if (loss_.link() == Link::log) metrics.push_back({"deviance", own_loss});
    if (loss_.link() == Link::logit) metrics.push_back({"cross_entropy", own_loss});
    if (loss_.objective == Objective::quantile) metrics.push_back({"pinball_loss", own_loss});
    return metrics;
  }

 private:
  double loss_of(std::size_t row) const {
    return loss_.value(targets_[row], scores.row(row).data());
  }

  Communicator* ranks_;
  Loss loss_;
  std::vector<double> targets_;
  WeightedRows rows_;
};

}  // namespace snapml::detail
