// What a linear estimator's parameters mean, and which of them contradict each other.
#pragma once

#include "snapml/linear/linear_parameters.hpp"
#include "snapml/math/penalty.hpp"

namespace snapml::detail {

enum class LinearFamily { regression, logistic, svm };

inline LinearFamily family_of(LinearLoss loss) {
  if (loss == LinearLoss::logistic) return LinearFamily::logistic;
  return RowLoss{loss}.has_margin() ? LinearFamily::svm : LinearFamily::regression;
}

/// With more than two classes, a logistic loss is a softmax and a hinge is solved for each in turn.
inline RowLoss row_loss(const LinearParameters& given, LinearFamily family,
                        std::size_t classes = 2) {
  constexpr std::array usual{LinearLoss::squared_error, LinearLoss::logistic, LinearLoss::hinge};
  const LinearLoss kind = given.loss.value_or(usual.at(static_cast<std::size_t>(family)));
  const double power = kind == LinearLoss::poisson ? 1
                       : kind == LinearLoss::gamma ? 2
                                                   : given.power;
  return {kind, RowLoss{kind}.has_log_link() ? power : 0,
          kind == LinearLoss::logistic && classes > 2 ? classes : 1};
}

/// Beside the summed losses of rows that have this weight in all.
inline ElasticNet penalty_of(const LinearParameters& given, double weight = 1) {
  if (given.penalty == Penalty::none) return {};
  const double strength = given.regularizer * (given.mean_loss ? weight : 1);
  const double share = given.penalty == Penalty::elasticnet ? given.l1_ratio
                       : given.penalty == Penalty::l1       ? 1
                                                            : 0;
  return {strength * share, strength * (1 - share)};
}

inline bool has_dual_solver(const RowLoss& loss, ElasticNet penalty) {
  return loss.has_dual() && penalty.l1 == 0 && penalty.l2 > 0;
}

[[gnu::cold]] inline void check_solver(const LinearParameters& given, const RowLoss& loss) {
  const ElasticNet penalty = penalty_of(given);
  if (given.solver == Solver::direct && (!loss.is_quadratic() || penalty.l1 > 0)) {
    fail<ParameterError>("solver is direct, which needs the squared_error loss and no L1 penalty");
  }
  if (!given.dual.value_or(false)) return;
  if (given.solver.value_or(Solver::coordinate_descent) != Solver::coordinate_descent) {
    fail<ParameterError>("dual is true, which needs the coordinate_descent solver");
  }
  if (!has_dual_solver(loss, penalty)) {
    fail<ParameterError>(
        "dual is true, which needs an L2 penalty above 0, and a squared_error, hinge, "
        "squared_hinge or two-class logistic loss");
  }
}

/// Refuses parameters that contradict each other or the kind of estimator.
[[gnu::cold]] inline void check_linear_parameters(const LinearParameters& given,
                                                  LinearFamily family) {
  validate_parameters(given);
  const RowLoss loss = row_loss(given, family);
  if (family_of(loss.kind) != family) {
    constexpr std::array allowed{"squared_error, poisson, gamma or tweedie", "logistic",
                                 "hinge or squared_hinge"};
    fail<ParameterError>("loss is ", Codec<LinearLoss>::write(loss.kind),
                         "; for this estimator it must be ",
                         allowed.at(static_cast<std::size_t>(family)));
  }
  if (family == LinearFamily::regression && !given.class_weight.empty()) {
    fail<ParameterError>("class_weight is set, but a regressor has no classes");
  }
  if (loss.kind == LinearLoss::hinge && !has_dual_solver(loss, penalty_of(given))) {
    fail<ParameterError>(
        "the hinge loss needs the l2 penalty and a regularizer above 0; squared_hinge takes any");
  }
  check_solver(given, loss);
}

}  // namespace snapml::detail
