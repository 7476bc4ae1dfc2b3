// Least squares and ridge regression without iterating towards them.
#pragma once

#include "snapml/linear/newton_solver.hpp"
#include "snapml/linear/qr_solver.hpp"
#include "snapml/linear/quasi_newton_steps.hpp"

namespace snapml::detail {

/// Plain conjugate gradients for least squares without a penalty, which lead from a constant model
/// to the shortest of the best. Unless the gradient all but vanishes within `passes`, they change
/// nothing and return false. So only well-conditioned columns are trusted to them.
template <class Backend>
bool solve_if_well_conditioned(LinearProblem<Backend>& problem, double passes, Vector& coefficients,
                               Convergence& convergence) {
  PrimalObjective<Backend> objective{problem, {}, {}, {true}};
  Point point = objective.move_to(coefficients);
  // What steps along each column alone would gain, whatever its scale.
  const auto promise = [&] {
    double sum = 0;
    for (std::size_t j = 0; j < problem.columns; ++j) {
      if (problem.variances[j] > 0)
        sum += point.gradient[j] * point.gradient[j] / problem.variances[j];
    }
    return sum / problem.weight;
  };
  const double goal = 1e-16 * point.value;
  Vector direction(coefficients.size());
  double step = 1 / (problem.weight + problem.weight * problem.total_variance);
  for (double earlier = 1; !(promise() <= goal);) {
    if (objective.passes > passes) return false;
    const double length = dot(point.gradient, point.gradient);
    for (std::size_t i = 0; i < direction.size(); ++i)
      direction[i] = length / earlier * direction[i] - point.gradient[i];
    earlier = length;
    // The gradient is linear along a line, so a trial gives it at the line's minimum.
    Vector trial = point.coefficients;
    add_scaled(step, direction, trial);
    Vector change = objective.move_to(std::move(trial)).gradient;
    add_scaled(-1, point.gradient, change);
    const double share = length / dot(change, direction);
    if (!(share > 0 && std::isfinite(share))) return false;
    step *= share;
    add_scaled(step, direction, point.coefficients);
    add_scaled(share, change, point.gradient);
  }
  // Rounding may have led the gradient that was carried along away from the true one.
  point = objective.move_to(std::move(point.coefficients));
  if (!(promise() <= 10 * goal)) return false;
  coefficients = std::move(point.coefficients);
  convergence.goes_on(coefficients, point.objective(), 0);
  return true;
}

/// Solves normal equations and refines the answer, or uses QR if that is cheap or they are
/// singular. Unless it `insists`, a QR that would be slow is left out. `coefficients` starts as a
/// constant model.
template <class Backend>
void solve_directly(LinearProblem<Backend>& problem, double l2, bool insists, Vector& coefficients,
                    Convergence& convergence) {
  const auto unknowns = static_cast<double>(coefficients.size());
  const double qr_cost = (problem.rows + 3 * unknowns) * unknowns * unknowns;
  if (qr_cost > 1e7) {
    PrimalObjective<Backend> objective{
        problem, {}, {0, l2}, {problem.needs_doubles(convergence.aim()) || !problem.holds_floats}};
    QuasiNewtonSteps<Backend> steps(objective, true, 0);
    Point start = objective.move_to(coefficients);
    Step step;
    steps.propose(start, 0, step);
    if (step.needs_doubles != 0 && !objective.pass.precise) {
      objective.pass.precise = true;
      start = objective.move_to(coefficients);
      steps.forget();
      steps.propose(start, 0, step);
    }
    if (steps.pivot() > 1e-9 || (qr_cost > 2e10 && !insists)) {
      problem.keep_gram_root(steps.factor(), 0);
      coefficients = NewtonSolver<Backend>(objective, steps, convergence).solve(std::move(start));
      return;
    }
  }
  const double objective = solve_by_qr(problem, l2, coefficients);
  convergence.goes_on(coefficients, objective, 0);
}

}  // namespace snapml::detail
