// Settles the parameters that were left to SnapBoost.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "snapml/ensemble/snapboost_parameters.hpp"
#include "snapml/training/supervised_model.hpp"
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
  if (given.tree_select_probability < 1 && given.objective == Objective::quantile) {
    fail<ParameterError>("tree_select_probability is ", given.tree_select_probability,
                         "; for the quantile objective, which has no Newton step, it must be 1");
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
  if (classes > 0) return classification_loss(classes);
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

/// How one attempt at a model is made.
struct SnapBoostSettings {
  int least_depth;
  int greatest_depth;
  double learning_rate;
  double lambda;
  double subsample;
  double colsample_bynode;
  std::size_t most_rounds;
  /// 0 never stops early.
  std::size_t patience = 0;
  double tolerance = 0;
  /// 0 is no cap.
  double max_step = 0;
};

struct SnapBoostPlan {
  /// Models trained side by side, each without one of `fold_parts` parts of the rows; or 0.
  std::size_t folds = 0;
  std::uint32_t fold_parts = 0;
  /// The one that does best on the held-out rows is kept.
  std::vector<SnapBoostSettings> trials;

  /// `typical_hessian` is that of a row of weight 1, where the loss gives it the targets' unit.
  [[gnu::cold]] SnapBoostPlan(const SnapBoostParameters& given, const Loss& loss,
                              const WeightTotals& totals, bool has_validation,
                              double typical_hessian) {
    const std::uint64_t rows = totals.rows;
    const bool holds_out = !given.num_round && !has_validation && rows >= fewest_to_hold_out;
    const bool sets_depth = given.max_depth || given.min_max_depth || given.max_max_depth;
    if (holds_out) {
      // The fewer the rows, the more an average helps, and the more of them it takes to judge one.
      const int affordable = rows < 5000                    ? 6
                             : rows < 10'000                ? 4
                             : rows * loss.outputs < 50'000 ? 2
                                                            : 1;
      folds = static_cast<std::size_t>(given.num_folds.value_or(affordable));
      const std::uint64_t parts =
          rows < 5000 ? 6 : std::clamp<std::uint64_t>(rows / 10'000, 10, 50);
      fold_parts = static_cast<std::uint32_t>(std::max<std::uint64_t>(folds, parts));
    }
    // Noisy tables want shallow trees held back hard, and clean ones want deep trees. Nothing short
    // of trying both tells them apart. With many rows, deep trees are never far behind.
    if (given.num_round || !(holds_out || has_validation)) {
      trials = {{3, 8, 0.1, 1, 0.8, 0.5, 100}};
    } else if (!holds_out || sets_depth) {
      trials = {{3, 8, 0.08, 1, 0.8, 0.5, 2000}};
    } else if (rows < 100'000) {
      trials = {{1, 3, 0.15, 3, 0.6, 0.3, 500}, {4, 10, 0.08, 1, 0.8, 0.5, 1000}};
    } else {
      trials = {{4, 10, 0.1, 1, 0.8, 0.7, 500}};
    }
    for (SnapBoostSettings& trial : trials) {
      // Weights that were scaled down, to sum to 1 say, must not make the penalty stronger.
      trial.lambda *= std::min(1.0, totals.typical_weight) * typical_hessian;
      trial.max_step = safe_step(loss);
      if (rows < fewest_to_hold_out) trial.subsample = 1;
      apply(given, trial);
    }
  }

 private:
  static constexpr std::uint64_t fewest_to_hold_out = 30;

  /// Where the curvature vanishes, a Newton step overshoots without bound.
  static double safe_step(const Loss& loss) {
    if (loss.link() == Link::identity) return 0;
    return loss.link() == Link::log ? 1 : std::max(10.0, 2 * static_cast<double>(loss.outputs));
  }

  /// What the user set wins.
  static void apply(const SnapBoostParameters& given, SnapBoostSettings& trial) {
    const auto least = given.max_depth ? given.max_depth : given.min_max_depth;
    const auto greatest = given.max_depth ? given.max_depth : given.max_max_depth;
    trial.least_depth =
        least.value_or(std::min(trial.least_depth, greatest.value_or(trial.least_depth)));
    trial.greatest_depth = greatest.value_or(std::max(trial.greatest_depth, trial.least_depth));
    trial.lambda = given.lambda_l2.value_or(trial.lambda);
    trial.subsample = given.subsample.value_or(trial.subsample);
    trial.colsample_bynode = given.colsample_bynode.value_or(trial.colsample_bynode);
    trial.max_step = given.max_delta_step.value_or(trial.max_step);

    // Smaller steps need more rounds, and more of them to show a gain.
    const double slower = std::clamp(
        trial.learning_rate / given.learning_rate.value_or(trial.learning_rate), 1.0, 100.0);
    trial.learning_rate = given.learning_rate.value_or(trial.learning_rate);
    trial.most_rounds =
        static_cast<std::size_t>(given.num_round.value_or(given.max_num_round.value_or(
            static_cast<int>(static_cast<double>(trial.most_rounds) * slower))));
    trial.patience = static_cast<std::size_t>(
        given.early_stopping_rounds.value_or(static_cast<int>(25 * slower)));
    trial.tolerance = given.num_round || given.early_stopping_rounds ? 0 : 0.001;
  }
};

}  // namespace snapml::detail
