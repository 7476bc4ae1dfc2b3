// Decision trees (CART).
#pragma once

#include "snapml/backend/cpu/cpu.hpp"
#include "snapml/estimator/predictors.hpp"
#include "snapml/estimator/supervised.hpp"
#include "snapml/tree/cart_trainer.hpp"
#include "snapml/tree/tree_inspector.hpp"

namespace snapml {
namespace detail {

#ifdef SNAPML_PRECOMPILED
extern template CartModel train_cart(const Cpu&, const Dataset<float>&,
                                     const RandomForestParameters&, const CartOptions&, bool,
                                     FitReport&);
extern template CartModel train_cart(const Cpu&, const Dataset<double>&,
                                     const RandomForestParameters&, const CartOptions&, bool,
                                     FitReport&);
#endif

template <class OwnParameters>
struct CartTypes {
  using Model = CartModel;
  using Parameters = OwnParameters;
  template <class Scalar>
  using Options = CartOptions;
};

template <class Derived, class Parameters, class Scalar, class Backend>
class CartEstimator
    : public TreeInspector<Supervised<Derived, CartTypes<Parameters>, Scalar, Backend>> {
  friend Estimator<Derived, CartTypes<Parameters>, Scalar, Backend>;

 public:
  using CartEstimator::TreeInspector::TreeInspector;

  /// Throws the ParameterError that `fit` would, as far as that can be told without data.
  static void check_parameters(const Parameters& parameters) {
    check_forest_parameters(as_forest(parameters), Derived::is_classifier);
  }

  /// A forest's accuracy or R^2 on the rows that its trees did not draw. NaN if there were none.
  double oob_score() const
    requires std::is_same_v<Parameters, RandomForestParameters>
  {
    const CartModel& model = this->model();
    if (!this->parameters().oob_score)
      fail<ParameterError>("the forest was trained with oob_score false");
    return model.oob_score;
  }

 private:
  CartModel train(const Dataset<Scalar>& data, const CartOptions& options,
                  FitReport& report) const {
    return train_cart(this->backend(), data, as_forest(this->parameters()), options,
                      Derived::is_classifier, report);
  }
};

}  // namespace detail

template <class Scalar = float, class Backend = Cpu>
class DecisionTreeRegressor
    : public detail::Regressor<detail::CartEstimator<DecisionTreeRegressor<Scalar, Backend>,
                                                     DecisionTreeParameters, Scalar, Backend>> {
 public:
  static constexpr std::string_view name = "decision-tree-regressor";
  using DecisionTreeRegressor::Regressor::Regressor;
};

template <class Scalar = float, class Backend = Cpu>
class DecisionTreeClassifier
    : public detail::ProbabilisticClassifier<detail::CartEstimator<
          DecisionTreeClassifier<Scalar, Backend>, DecisionTreeParameters, Scalar, Backend>> {
 public:
  static constexpr std::string_view name = "decision-tree-classifier";
  using DecisionTreeClassifier::ProbabilisticClassifier::ProbabilisticClassifier;
};

}  // namespace snapml
