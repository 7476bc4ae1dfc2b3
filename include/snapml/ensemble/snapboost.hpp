// SnapBoost: Newton boosting in which every round draws its learner.
#pragma once

#include "snapml/backend/cpu/cpu.hpp"
#include "snapml/ensemble/snapboost_trainer.hpp"
#include "snapml/estimator/predictors.hpp"
#include "snapml/estimator/supervised.hpp"
#include "snapml/tree/tree_inspector.hpp"

namespace snapml {
namespace detail {

#ifdef SNAPML_PRECOMPILED
extern template SnapBoostModel train_snapboost(const Cpu&, const Dataset<float>&,
                                               const SnapBoostParameters&,
                                               const SnapBoostOptions<float>&, bool, FitReport&);
extern template SnapBoostModel train_snapboost(const Cpu&, const Dataset<double>&,
                                               const SnapBoostParameters&,
                                               const SnapBoostOptions<double>&, bool, FitReport&);
#endif

struct SnapBoostTypes {
  using Model = SnapBoostModel;
  using Parameters = SnapBoostParameters;
  template <class Scalar>
  using Options = SnapBoostOptions<Scalar>;
};

template <class Derived, class Scalar, class Backend>
class SnapBoostEstimator
    : public TreeInspector<Supervised<Derived, SnapBoostTypes, Scalar, Backend>> {
  friend Estimator<Derived, SnapBoostTypes, Scalar, Backend>;

 public:
  using SnapBoostEstimator::TreeInspector::TreeInspector;

  /// Throws the ParameterError that `fit` would, as far as that can be told without data.
  static void check_parameters(const SnapBoostParameters& parameters) {
    check_snapboost_parameters(parameters, Derived::is_classifier);
  }

  std::size_t rounds() const { return this->model().rounds; }

 private:
  SnapBoostModel train(const Dataset<Scalar>& data, const SnapBoostOptions<Scalar>& options,
                       FitReport& report) const {
    return train_snapboost(this->backend(), data, this->parameters(), options,
                           Derived::is_classifier, report);
  }
};

}  // namespace detail

template <class Scalar = float, class Backend = Cpu>
class SnapBoostRegressor
    : public detail::Regressor<
          detail::SnapBoostEstimator<SnapBoostRegressor<Scalar, Backend>, Scalar, Backend>> {
 public:
  static constexpr std::string_view name = "snapboost-regressor";
  using SnapBoostRegressor::Regressor::Regressor;
};

template <class Scalar = float, class Backend = Cpu>
class SnapBoostClassifier
    : public detail::ProbabilisticClassifier<
          detail::SnapBoostEstimator<SnapBoostClassifier<Scalar, Backend>, Scalar, Backend>> {
 public:
  static constexpr std::string_view name = "snapboost-classifier";
  using SnapBoostClassifier::ProbabilisticClassifier::ProbabilisticClassifier;
};

}  // namespace snapml
