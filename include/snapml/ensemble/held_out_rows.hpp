// The rows that SnapBoost holds out when it has no validation data.
#pragma once

#include <vector>

#include "snapml/ensemble/base_scores.hpp"
#include "snapml/ensemble/snapboost_settings.hpp"
#include "snapml/training/folds.hpp"

namespace snapml::detail {

struct HeldOutRows {
  /// For each fold, this rank's rows in it.
  std::vector<std::vector<std::uint32_t>> of_fold;
  /// The few held-out rows that share its leaves would otherwise stop training at once.
  bool has_outlier = false;

  HeldOutRows() = default;

  HeldOutRows(Communicator& ranks, const SnapBoostPlan& plan, const SnapBoostModel& model,
              const TrainingTargets& training, std::int64_t seed)
      : of_fold(plan.folds) {
    if (plan.folds == 0) return;
    const auto weight = [&](std::size_t row) { return training.given_weights.at_or(row, 1); };
    const auto first_loss = [&](std::size_t row) {
      const double score = model.base_scores[0] + training.offsets.at_or(row, 0);
      return weight(row) > 0 ? weight(row) * model.loss.value(training.targets[row], &score) : 0;
    };
    const auto classes = training.targets.classes;
    std::vector<bool> is_dominant(training.rows);
    mark_dominant_rows(ranks, classes, model.classes.size(), weight, is_dominant);
    has_outlier =
        !model.is_classifier() && mark_dominant_rows(ranks, {}, 0, first_loss, is_dominant) > 0.8;
    const std::vector<std::uint8_t> folds = deal_folds(
        ranks, training.rows, classes, model.classes.size(),
        [&](std::size_t row) { return weight(row) > 0 && !is_dominant[row]; }, plan.fold_parts,
        RandomKey(seed, Draw::fold));
    for (std::uint32_t row = 0; row < folds.size(); ++row) {
      if (folds[row] < plan.folds) of_fold[folds[row]].push_back(row);
    }
  }

  /// The models that are trained side by side.
  std::size_t members() const { return std::max<std::size_t>(of_fold.size(), 1); }
};

}  // namespace snapml::detail
