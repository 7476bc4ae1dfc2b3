// Random forests: the average of decision trees, each grown on its own draw of rows and features.
#pragma once

#include "snapml/tree/decision_tree.hpp"

namespace snapml {

template <class Scalar = float, class Backend = Cpu>
class RandomForestRegressor
    : public detail::Regressor<detail::CartEstimator<RandomForestRegressor<Scalar, Backend>,
                                                     RandomForestParameters, Scalar, Backend>> {
 public:
  static constexpr std::string_view name = "random-forest-regressor";
  using RandomForestRegressor::Regressor::Regressor;
};

template <class Scalar = float, class Backend = Cpu>
class RandomForestClassifier
    : public detail::ProbabilisticClassifier<detail::CartEstimator<
          RandomForestClassifier<Scalar, Backend>, RandomForestParameters, Scalar, Backend>> {
 public:
  static constexpr std::string_view name = "random-forest-classifier";
  using RandomForestClassifier::ProbabilisticClassifier::ProbabilisticClassifier;
};

}  // namespace snapml
