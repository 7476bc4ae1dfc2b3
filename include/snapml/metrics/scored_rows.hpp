// Measures a model's raw scores against targets.
#pragma once

#include <cmath>
#include <vector>

#include "snapml/math/losses.hpp"
#include "snapml/metrics/weighted_rows.hpp"

namespace snapml::detail {

class ScoredRows {
 public:
  /// For the caller to keep up to date.
  Table scores;

  /// A classifier's targets are class numbers.
  ScoredRows(const ThreadTeam& team, Communicator& ranks, const Loss& loss,
             std::vector<double> targets, Values weights, Table first_scores)
      : scores(std::move(first_scores)),
        loss_(loss),
        targets_(std::move(targets)),
        rows_(team, ranks, targets_.size(), std::move(weights)) {
    if (rows_.total_weight() == 0) fail<DataError>("there are no rows with weight to evaluate on");
  }

  const std::vector<double>& targets() const { return targets_; }
  const WeightedRows& rows() const { return rows_; }

  double loss_of(std::size_t row) const {
    return loss_.value(targets_[row], scores.row(row).data());
  }

  double loss() const {
    return rows_.mean([&](std::size_t row) { return loss_of(row); });
  }

  double error_rate() const {
    return rows_.mean([&](std::size_t row) {
      const auto label = static_cast<std::size_t>(targets_[row]);
      return loss_.likeliest_class(scores.row(row).data()) == label ? 0.0 : 1.0;
    });
  }

  double roc_auc() const {
    return rows_.roc_auc([&](std::size_t row) { return targets_[row] > 0; },
                         [&](std::size_t row) { return scores.values[row]; });
  }

  /// With more than two classes, a row's margin is its label's lead over the best other class.
  double hinge_loss() const {
    return rows_.mean([&](std::size_t row) {
      const std::span<const double> own = scores.row(row);
      const auto label = static_cast<std::size_t>(targets_[row]);
      if (own.size() == 1) return std::max(0.0, 1 - (label == 1 ? own[0] : -own[0]));
      double worst = 0;
      for (std::size_t k = 0; k < own.size(); ++k) {
        if (k != label) worst = std::max(worst, 1 - (own[label] - own[k]));
      }
      return worst;
    });
  }

  double mean_squared_error() const {
    return rows_.mean([&](std::size_t row) { return residual(row) * residual(row); });
  }

  /// NaN if the targets do not vary.
  double r2() const {
    const double mean = rows_.mean([&](std::size_t row) { return targets_[row]; });
    const double variance =
        rows_.mean([&](std::size_t row) { return std::pow(targets_[row] - mean, 2); });
    const double squared = mean_squared_error();
    // The mean of equal numbers may be rounded.
    return variance > 1e-31 * mean * mean ? 1 - squared / variance : std::nan("");
  }

  /// The usual metrics for the kind of model. A classifier's scores are logits unless
  /// `are_margins`.
  [[gnu::cold]] std::vector<Metric> summary(bool are_margins) const {
    if (loss_.objective == Objective::logloss) {
      std::vector<Metric> metrics{{"accuracy", 1 - error_rate()}};
      metrics.push_back(are_margins ? Metric{"hinge_loss", hinge_loss()}
                                    : Metric{"log_loss", loss()});
      if (loss_.outputs == 1) metrics.push_back({"roc_auc", roc_auc()});
      return metrics;
    }
    const double squared = mean_squared_error();
    std::vector<Metric> metrics{{"mean_squared_error", squared},
                                {"root_mean_squared_error", std::sqrt(squared)},
                                {"mean_absolute_error", rows_.mean([&](std::size_t row) {
                                   return std::abs(residual(row));
                                 })},
                                {"r2", r2()}};
    if (loss_.link() == Link::log) metrics.push_back({"deviance", loss()});
    if (loss_.link() == Link::logit) metrics.push_back({"cross_entropy", loss()});
    if (loss_.objective == Objective::quantile) metrics.push_back({"pinball_loss", loss()});
    return metrics;
  }

 private:
  double residual(std::size_t row) const {
    double prediction = scores.values[row];
    loss_.apply_link(&prediction);
    return prediction - targets_[row];
  }

  Loss loss_;
  std::vector<double> targets_;
  WeightedRows rows_;
};

}  // namespace snapml::detail
