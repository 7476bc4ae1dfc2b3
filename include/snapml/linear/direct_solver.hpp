// Least squares and ridge regression without iterating towards them.
#pragma once

#include "snapml/linear/newton_solver.hpp"
#include "snapml/linear/qr_solver.hpp"
#include "snapml/linear/quasi_newton_steps.hpp"

namespace snapml::detail {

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
