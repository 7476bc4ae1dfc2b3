#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "snapml/core/parameters.hpp"
#include "snapml/math/linear_losses.hpp"

namespace snapml {

enum class Penalty { l2, l1, elasticnet, none };
enum class Solver { newton, coordinate_descent, direct };
enum class Kernel { linear, rbf };

constexpr auto choices(Penalty /*tag*/) {
  using Choice = detail::Choice<Penalty>;
  return std::array{Choice{"l2", Penalty::l2}, Choice{"l1", Penalty::l1},
                    Choice{"elasticnet", Penalty::elasticnet}, Choice{"none", Penalty::none}};
}

constexpr auto choices(Solver /*tag*/) {
  using Choice = detail::Choice<Solver>;
  return std::array{Choice{"newton", Solver::newton},
                    Choice{"coordinate_descent", Solver::coordinate_descent},
                    Choice{"direct", Solver::direct}};
}

constexpr auto choices(Kernel /*tag*/) {
  using Choice = detail::Choice<Kernel>;
  return std::array{Choice{"linear", Kernel::linear}, Choice{"rbf", Kernel::rbf}};
}

// clang-format off
#define SNAPML_LINEAR_PARAMETERS(P)                                                               \
  P(double, regularizer, 1, from_to(0, 1e200),                                                    \
    "The strength of the penalty, beside a loss that is summed over the rows.")                   \
  P(Penalty, penalty, Penalty::l2, any(),                                                         \
    "What is added for the coefficients. The intercept is never penalised.")                      \
  P(double, l1_ratio, 0.5, from_to(0, 1),                                                         \
    "The L1 share of the elasticnet penalty.")                                                    \
  P(bool, mean_loss, false, any(),                                                                \
    "Whether the regularizer stands beside the mean loss, and so grows with the rows' weight.")   \
  P(std::optional<LinearLoss>, loss, {}, any(),                                                   \
    "If auto, squared_error for regression, logistic, or hinge for an SVM.")                      \
  P(double, power, 1.5, from_to(1, 2),                                                            \
    "The variance power of the tweedie loss.")                                                    \
  P(std::optional<Solver>, solver, {}, any(),                                                     \
    "If auto, the data's shape decides.")                                                         \
  P(std::optional<bool>, dual, {}, any(),                                                         \
    "Whether to run coordinate descent on the dual, a row at a time.")                            \
  P(int, max_iter, 10'000, at_least(1),                                                           \
    "The most Newton steps, or epochs of dual coordinate descent.")                               \
  P(double, tol, 1e-4, from_to(1e-15, 1),                                                         \
    "How far above its least value the objective may end, as a share of itself.")                 \
  P(bool, fit_intercept, true, any(),                                                             \
    "Whether there is an intercept.")                                                             \
  P(std::string, class_weight, {}, any(),                                                         \
    "'balanced', or a weight for some labels, as in 'no:1,yes:5'.")                               \
  P(bool, normalize, false, any(),                                                                \
    "Whether each row is scaled to length 1, in training and in prediction.")                     \
  P(std::int64_t, random_state, 0, at_least(0),                                                   \
    "The seed of all sampling.")                                                                  \
  P(Kernel, kernel, Kernel::linear, any(),                                                        \
    "With rbf, the model is linear in random Fourier features.")                                  \
  P(std::optional<double>, gamma, {}, above(0),                                                   \
    "The kernel is exp(-gamma d^2). If auto, 1 over the sum of the columns' variances.")          \
  P(int, n_components, 256, from_to(1, 1'000'000),                                                \
    "The number of random Fourier features.")
// clang-format on

/// Of LinearRegression, LogisticRegression and SupportVectorMachine; see docs/linear-models.md.
struct LinearParameters {
  SNAPML_DECLARE_PARAMETERS(SNAPML_LINEAR_PARAMETERS)
};

}  // namespace snapml
