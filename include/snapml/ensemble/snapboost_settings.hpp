// Settles the parameters that were left to SnapBoost.
#pragma once

#include <algorithm>
#include <cmath>

#include "snapml/ensemble/snapboost_parameters.hpp"
#include "snapml/training/weights.hpp"

namespace snapml::detail {

/// Refuses parameters that contradict each other or the kind of estimator.
[[gnu::cold]] inline void check_snapboost_parameters(const SnapBoostParameters& given,
                                                     bool classifier) {
  validate_parameters(given);
  if (given.max_depth && (given.min_max_depth || given.max_max_depth)) {
    fail<ParameterError>("set max_depth, or min_max_depth and max_max_depth, but not both");
  }
  if (given.min_max_depth && given.max_max_depth && given.min_max_depth > given.max_max_depth) {
    fail<ParameterError>("min_max_depth is ", *given.min_max_depth,
                         "; it must be at most max_max_depth, which is ", *given.max_max_depth);
  }
  if (given.objective && classifier != (given.objective == Objective::logloss)) {
    fail<ParameterError>("objective is ", Codec<Objective>::write(*given.objective),
                         ", which is for a ", classifier ? "regressor" : "classifier");
  }
  if (!classifier && !given.class_weight.empty()) {
    fail<ParameterError>("class_weight is set, but a regressor has no classes");
  }
  if (!classifier && given.eval_metric != EvalMetric::loss) {
    fail<ParameterError>("eval_metric is ", Codec<EvalMetric>::write(given.eval_metric),
                         "; for a regressor it must be loss");
  }
}

inline Loss choose_loss(const SnapBoostParameters& given, std::size_t classes) {
  if (given.eval_metric == EvalMetric::auc && classes != 2) {
    fail<ParameterError>("eval_metric is auc, which needs 2 classes; there are ", classes);
  }
  if (classes > 0) return {Objective::logloss, 0, classes > 2 ? classes : 1};
  const Objective objective = given.objective.value_or(Objective::squared_error);
  switch (objective) {
    case Objective::poisson:
      return {objective, 1};
    case Objective::gamma:
      return {objective, 2};
    case Objective::tweedie:
      return {objective, given.power};
    case Objective::quantile:
      return {objective, given.alpha};
    default:
      return {objective};
  }
}

struct SnapBoostSettings {
  std::size_t most_rounds;
  /// 0 never stops early.
  std::size_t patience;
  double tolerance;
  /// Models trained side by side, each without one of `fold_parts` parts of the rows; or 0.
  std::size_t folds = 0;
  std::uint32_t fold_parts = 0;
  int least_depth;
  int greatest_depth;
  double learning_rate;
  double lambda;
  /// 0 is no cap.
  double max_step;

  /// `typical_hessian` is that of a row of weight 1, where the loss gives it the targets' unit.
  SnapBoostSettings(const SnapBoostParameters& given, const Loss& loss, const WeightTotals& totals,
                    bool has_validation, double typical_hessian) {
    const auto rows = static_cast<double>(totals.rows);
    const bool holds_out = !given.num_round && !has_validation && totals.rows >= fewest_to_hold_out;
    if (holds_out) {
      folds = static_cast<std::size_t>(given.num_folds.value_or(rows < 10'000 ? 6 : 1));
      fold_parts = static_cast<std::uint32_t>(folds > 1 ? folds : 10);
    }
    const bool searches = !given.num_round && (has_validation || holds_out);
    learning_rate = given.learning_rate.value_or(searches ? 0.05 : 0.1);
    most_rounds = static_cast<std::size_t>(
        given.num_round.value_or(given.max_num_round.value_or(searches ? 2000 : 100)));
    patience = static_cast<std::size_t>(given.early_stopping_rounds.value_or(
        static_cast<int>(std::clamp(2 / learning_rate, 10.0, 200.0))));

    tolerance = given.num_round || given.early_stopping_rounds ? 0 : 0.002;

    const auto least = given.max_depth ? given.max_depth : given.min_max_depth;
    const auto greatest = given.max_depth ? given.max_depth : given.max_max_depth;
    least_depth = least.value_or(std::min(3, greatest.value_or(3)));
    greatest_depth = greatest.value_or(std::max(8, least_depth));

    // Weights that were scaled down, to sum to 1 say, must not make the penalty stronger.
    lambda = given.lambda_l2.value_or(std::min(1.0, totals.weight / rows) * typical_hessian);
    max_step = given.max_delta_step.value_or(loss.link() == Link::log ? 1 : 0);
  }

 private:
  static constexpr std::uint64_t fewest_to_hold_out = 30;
};

}  // namespace snapml::detail
