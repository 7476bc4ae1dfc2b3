// The raw scores that boosting starts from.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "snapml/backend/gradients.hpp"
#include "snapml/backend/row_weights.hpp"
#include "snapml/ensemble/snapboost_model.hpp"
#include "snapml/metrics/weighted_rows.hpp"
#include "snapml/training/class_labels.hpp"
#include "snapml/training/quantiles.hpp"

namespace snapml::detail {

/// The training rows' side of a fit, without their features.
struct TrainingTargets {
  std::size_t rows;
  Targets targets;
  const Values& given_weights;
  const RowWeights& weights;
  const Values& offsets;
};

// A class that is all but absent must still have a finite score.
inline constexpr double least_probability = 1e-12;

inline double logit(double probability) {
  probability = std::clamp(probability, least_probability, 1 - least_probability);
  return std::log(probability) - std::log1p(-probability);
}

[[gnu::cold]] inline double raw_base_score(double base_score, const Loss& loss) {
  if (loss.link() == Link::identity) return base_score;
  if (loss.link() == Link::softmax) {
    fail<ParameterError>("base_score is set, but has no meaning for more than two classes");
  }
  const bool is_probability = loss.link() == Link::logit;
  check_parameter("base_score", base_score,
                  is_probability ? Range::between(0, 1) : Range::above(0));
  return is_probability ? logit(base_score) : std::log(base_score);
}

/// The constant that minimises the loss. Under a logit or softmax link with offsets there is no
/// closed form, and the mean offset is taken off instead.
inline std::vector<double> best_constant(const ThreadTeam& team, Communicator& ranks,
                                         const Loss& loss, const TrainingTargets& training) {
  const WeightedRows rows(team, ranks, training.rows, training.given_weights);
  const Targets targets = training.targets;
  const bool has_offsets = sum_count(ranks, training.offsets.size()) > 0;
  const auto offset = [&](std::size_t i) { return training.offsets.at_or(i, 0); };
  const auto mean_offset = [&](std::size_t output) {
    return has_offsets
               ? rows.mean([&](std::size_t row) { return offset(row * loss.outputs + output); })
               : 0;
  };

  if (loss.link() == Link::softmax) {
    std::vector<double> scores =
        class_totals(ranks, training.rows, targets.classes, loss.outputs,
                     [&](std::size_t row) { return training.given_weights.at_or(row, 1); });
    for (std::size_t k = 0; k < scores.size(); ++k) {
      scores[k] =
          std::log(std::max(scores[k] / rows.total_weight(), least_probability)) - mean_offset(k);
    }
    return scores;
  }
  if (loss.link() == Link::log) {
    const auto exposure = [&](std::size_t row, double power) {
      return has_offsets ? std::exp((power - loss.constant) * offset(row)) : 1;
    };
    const double observed =
        rows.mean([&](std::size_t row) { return targets[row] * exposure(row, 1); });
    const double expected = rows.mean([&](std::size_t row) { return exposure(row, 2); });
    return {std::log(observed > 0 ? observed / expected : least_probability)};
  }
  if (loss.objective == Objective::quantile) {
    std::vector<std::vector<QuantileItem>> items(1);
    for (std::size_t row = 0; row < training.rows; ++row) {
      items[0].push_back(
          {ordered_bits(targets[row] - offset(row)), training.weights.fine_mass(row)});
    }
    return weighted_quantiles(team, ranks, std::move(items), loss.constant);
  }
  const double mean = rows.mean([&](std::size_t row) { return targets[row]; });
  return {(loss.link() == Link::logit ? logit(mean) : mean) - mean_offset(0)};
}

}  // namespace snapml::detail
