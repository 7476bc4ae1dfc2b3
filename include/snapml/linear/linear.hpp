// Linear regression, logistic regression and support vector machines.
#pragma once

#include <vector>

#include "snapml/backend/cpu/cpu.hpp"
#include "snapml/estimator/predictors.hpp"
#include "snapml/estimator/supervised.hpp"
#include "snapml/linear/linear_trainer.hpp"

namespace snapml {
namespace detail {

#ifdef SNAPML_PRECOMPILED
extern template std::vector<LinearFit> train_linear(const Cpu&, const Dataset<float>&,
                                                    const LinearParameters&, const LinearOptions&,
                                                    LinearFamily, const RegularizationPath*);
extern template std::vector<LinearFit> train_linear(const Cpu&, const Dataset<double>&,
                                                    const LinearParameters&, const LinearOptions&,
                                                    LinearFamily, const RegularizationPath*);
#endif

struct LinearTypes {
  using Model = LinearModel;
  using Parameters = LinearParameters;
  template <class Scalar>
  using Options = LinearOptions;
};

template <class Derived, LinearFamily family, class Scalar, class Backend>
class LinearEstimator : public Supervised<Derived, LinearTypes, Scalar, Backend> {
  using Base = Supervised<Derived, LinearTypes, Scalar, Backend>;
  friend Estimator<Derived, LinearTypes, Scalar, Backend>;

 public:
  using Base::Base;

  /// Throws the ParameterError that `fit` would, as far as that can be told without data.
  static void check_parameters(const LinearParameters& parameters) {
    check_linear_parameters(parameters, family);
  }

  /// A row for each output, and a column for each of `feature_names()`.
  Table coef() const { return this->model().coef(); }
  std::vector<double> intercept() const { return this->model().intercept(); }
  std::vector<std::string> feature_names() const { return this->model().feature_names(); }

  /// False if the fit ended before it could show its objective to be within `tol` of the least.
  bool converged() const { return this->model().outcome.converged != 0; }

  /// Fitted copies of this estimator, one for each `regularizer` on the path.
  std::vector<Derived> fit_path(const Dataset<Scalar>& data, const RegularizationPath& path = {},
                                const LinearOptions& options = {}) const {
    std::vector<Derived> estimators;
    LinearParameters own = this->parameters();
    for (LinearFit& fit : train_linear(this->backend(), data, own, options, family, &path)) {
      own.regularizer = fit.regularizer;
      estimators.emplace_back(own, this->backend())
          .adopt(std::move(fit.model), std::move(fit.report));
    }
    return estimators;
  }

 private:
  LinearModel train(const Dataset<Scalar>& data, const LinearOptions& options,
                    FitReport& report) const {
    LinearFit fit = std::move(
        train_linear(this->backend(), data, this->parameters(), options, family, nullptr)[0]);
    report = std::move(fit.report);
    return std::move(fit.model);
  }
};

}  // namespace detail

/// Ridge, lasso, elastic net and plain least squares; Poisson, gamma and Tweedie regression.
template <class Scalar = float, class Backend = Cpu>
class LinearRegression
    : public detail::Regressor<detail::LinearEstimator<
          LinearRegression<Scalar, Backend>, detail::LinearFamily::regression, Scalar, Backend>> {
 public:
  static constexpr std::string_view name = "linear-regression";
  using LinearRegression::Regressor::Regressor;
};

/// With more than two classes it is multinomial.
template <class Scalar = float, class Backend = Cpu>
class LogisticRegression
    : public detail::ProbabilisticClassifier<detail::LinearEstimator<
          LogisticRegression<Scalar, Backend>, detail::LinearFamily::logistic, Scalar, Backend>> {
 public:
  static constexpr std::string_view name = "logistic-regression";
  using LogisticRegression::ProbabilisticClassifier::ProbabilisticClassifier;
};

/// With more than two classes, each is trained against the rest.
template <class Scalar = float, class Backend = Cpu>
class SupportVectorMachine
    : public detail::Classifier<detail::LinearEstimator<
          SupportVectorMachine<Scalar, Backend>, detail::LinearFamily::svm, Scalar, Backend>> {
 public:
  static constexpr std::string_view name = "svm";
  static constexpr bool has_margins = true;
  using SupportVectorMachine::Classifier::Classifier;
};

}  // namespace snapml
