#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "snapml/core/amount.hpp"
#include "snapml/math/impurity.hpp"

namespace snapml {

// clang-format off
#define SNAPML_DECISION_TREE_PARAMETERS(P)                                                        \
  P(std::optional<Criterion>, criterion, {}, any(),                                               \
    "The impurity that splits reduce. If auto, gini for classes and squared_error otherwise.")    \
  P(std::optional<int>, max_depth, {}, at_least(1),                                               \
    "The most splits on the way to a leaf. If auto, there is no limit.")                          \
  P(Amount, min_samples_split, 2, at_least(2),                                                    \
    "The fewest rows in a node that is split.")                                                   \
  P(Amount, min_samples_leaf, 1, at_least(1),                                                     \
    "The fewest rows in a leaf.")                                                                 \
  P(double, min_weight_fraction_leaf, 0, from_to(0, 0.5),                                         \
    "The least share of its tree's weight that a leaf has.")                                      \
  P(std::optional<Amount>, max_features, {}, at_least(1),                                         \
    "The features that a node tries. If auto, sqrt in a forest of classes and otherwise all.")    \
  P(double, min_impurity_decrease, 0, at_least(0),                                                \
    "The least that a split must take off the whole tree's impurity.")                            \
  P(bool, use_histograms, true, any(),                                                            \
    "Whether splits fall between bins. If not, they may fall between any two values.")            \
  P(int, hist_nbins, 256, from_to(2, 256),                                                        \
    "The most bins for a numeric feature. Missing values take one.")                              \
  P(std::string, class_weight, {}, any(),                                                         \
    "'balanced', or a weight for some labels, as in 'no:1,yes:5'.")                               \
  P(std::vector<int>, categorical_features, {}, at_least(0),                                      \
    "Feature positions, from 0, whose numbers are categories. Text columns always are.")          \
  P(std::int64_t, random_state, 0, at_least(0),                                                   \
    "The seed of all sampling.")

#define SNAPML_RANDOM_FOREST_PARAMETERS(P)                                                        \
  P(int, n_estimators, 100, from_to(1, 1'000'000),                                                \
    "The number of trees.")                                                                       \
  SNAPML_DECISION_TREE_PARAMETERS(P)                                                              \
  P(bool, bootstrap, true, any(),                                                                 \
    "Whether each tree learns from rows drawn with replacement, and not from all.")               \
  P(std::optional<Amount>, max_samples, {}, at_least(1),                                          \
    "The rows that each tree draws. If auto, as many as there are.")                              \
  P(bool, weighted_bootstrap, false, any(),                                                       \
    "Whether weights are the rows' chances of being drawn, and not what they count for.")         \
  P(bool, oob_score, false, any(),                                                                \
    "Whether to score each row by the trees that did not draw it.")
// clang-format on

struct DecisionTreeParameters {
  SNAPML_DECLARE_PARAMETERS(SNAPML_DECISION_TREE_PARAMETERS)
};

struct RandomForestParameters {
  SNAPML_DECLARE_PARAMETERS(SNAPML_RANDOM_FOREST_PARAMETERS)
};

namespace detail {

inline const RandomForestParameters& as_forest(const RandomForestParameters& parameters) {
  return parameters;
}

/// A decision tree is a forest of one, which sees every row.
inline RandomForestParameters as_forest(const DecisionTreeParameters& tree) {
  RandomForestParameters forest{.n_estimators = 1, .bootstrap = false};
#define SNAPML_COPY_PARAMETER(type, name, initial, range, help) forest.name = tree.name;
  SNAPML_DECISION_TREE_PARAMETERS(SNAPML_COPY_PARAMETER)
#undef SNAPML_COPY_PARAMETER
  forest.max_features = tree.max_features.value_or(1.0);
  return forest;
}

[[gnu::cold]] inline void check_forest_parameters(const RandomForestParameters& parameters,
                                                  bool classifier) {
  validate_parameters(parameters);
  if (parameters.criterion && (parameters.criterion == Criterion::squared_error) == classifier) {
    fail<ParameterError>("criterion is ", Codec<Criterion>::write(*parameters.criterion),
                         classifier ? "; for a classifier it must be gini or entropy"
                                    : "; for a regressor it must be squared_error");
  }
  if (!classifier && !parameters.class_weight.empty())
    fail<ParameterError>("class_weight is set, but a regressor has no classes");
  if (!parameters.bootstrap && (parameters.max_samples || parameters.oob_score)) {
    fail<ParameterError>(parameters.oob_score ? "oob_score" : "max_samples",
                         " is set, but it needs bootstrap to be true");
  }
}

}  // namespace detail
}  // namespace snapml
