#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "snapml/core/parameters.hpp"
#include "snapml/math/losses.hpp"

namespace snapml {

enum class EvalMetric { loss, error, auc };

constexpr auto choices(EvalMetric /*tag*/) {
  using Choice = detail::Choice<EvalMetric>;
  return std::array{Choice{"loss", EvalMetric::loss}, Choice{"error", EvalMetric::error},
                    Choice{"auc", EvalMetric::auc}};
}

// clang-format off
#define SNAPML_SNAPBOOST_PARAMETERS(P)                                                            \
  P(std::optional<int>, num_round, {}, from_to(1, 10'000'000),                                    \
    "Boosting rounds. If auto, validation data or held-out rows decide.")                         \
  P(std::optional<Objective>, objective, {}, any(),                                               \
    "The loss. If auto, logloss for classes and squared_error otherwise.")                        \
  P(std::optional<int>, max_depth, {}, from_to(1, 30),                                            \
    "One depth for every tree, in place of min_max_depth and max_max_depth.")                     \
  P(std::optional<int>, min_max_depth, {}, from_to(1, 30),                                        \
    "The least depth that a round may draw for its trees.")                                       \
  P(std::optional<int>, max_max_depth, {}, from_to(1, 30),                                        \
    "The greatest depth that a round may draw for its trees.")                                    \
  P(std::optional<double>, learning_rate, {}, above(0),                                           \
    "What each tree is multiplied by. If auto, 0.1 when num_round is set.")                       \
  P(std::optional<double>, lambda_l2, {}, at_least(0),                                            \
    "L2 penalty on leaf values.")                                                                 \
  P(std::optional<double>, subsample, {}, fraction(),                                             \
    "The share of the rows that a round learns from.")                                            \
  P(double, colsample_bytree, 1, fraction(),                                                      \
    "The share of the features that a tree may split on.")                                        \
  P(std::optional<double>, colsample_bynode, {}, fraction(),                                      \
    "The share of its tree's features that a node may split on.")                                 \
  P(int, hist_nbins, 256, from_to(2, 256),                                                        \
    "The most bins for a numeric feature. Missing values take one.")                              \
  P(double, min_child_weight, 0, at_least(0),                                                     \
    "The least sum of hessians in a leaf.")                                                       \
  P(std::optional<double>, max_delta_step, {}, at_least(0),                                       \
    "A cap on leaf values before the learning rate; 0 for none.")                                 \
  P(std::optional<double>, base_score, {}, any(),                                                 \
    "The prediction before any tree: a mean or a probability. If auto, the best constant.")       \
  P(std::optional<int>, early_stopping_rounds, {}, at_least(0),                                   \
    "Rounds without a better validation metric before stopping; 0 never stops early.")            \
  P(EvalMetric, eval_metric, EvalMetric::loss, any(),                                             \
    "What is measured on validation data and held-out rows.")                                     \
  P(std::optional<int>, max_num_round, {}, from_to(1, 10'000'000),                                \
    "The most rounds to try when num_round is auto.")                                             \
  P(std::optional<int>, num_folds, {}, from_to(1, 20),                                            \
    "Models to average, each with other rows held out, when there is no num_round or validation.") \
  P(std::string, class_weight, {}, any(),                                                         \
    "'balanced', or a weight for some labels, as in 'no:1,yes:5'.")                               \
  P(double, alpha, 0.5, between(0, 1),                                                            \
    "The quantile that the quantile objective predicts.")                                         \
  P(double, power, 1.5, from_to(1, 2),                                                            \
    "The variance power of the tweedie objective.")                                               \
  P(std::vector<int>, categorical_features, {}, at_least(0),                                      \
    "Feature positions, from 0, whose numbers are categories. Text columns always are.")          \
  P(double, category_smoothing, 1, at_least(0),                                                   \
    "How strongly splits discount what noise explains in categories; 0 for not at all.")          \
  P(double, tree_select_probability, 1, from_to(0, 1),                                            \
    "The chance that a round grows trees, and not a ridge model on random Fourier features.")     \
  P(double, regularizer, 1, from_to(0, 1e200),                                                    \
    "L2 penalty on SnapBoost's ridge models.")                                                    \
  P(std::optional<double>, gamma, {}, above(0),                                                   \
    "The ridge models' kernel is exp(-gamma d^2). If auto, each column counts by its spread.")    \
  P(int, n_components, 64, from_to(1, 4000),                                                      \
    "The number of the ridge models' features.")                                                  \
  P(std::int64_t, random_state, 0, at_least(0),                                                   \
    "The seed of all sampling.")
// clang-format on

/// A parameter that is left empty ("auto") is chosen from the data; docs/snapboost.md says how.
struct SnapBoostParameters {
  SNAPML_DECLARE_PARAMETERS(SNAPML_SNAPBOOST_PARAMETERS)
};

}  // namespace snapml
