// Chooses a solver for a problem, and runs it.
#pragma once

#include <memory>

#include "snapml/linear/coordinate_steps.hpp"
#include "snapml/linear/direct_solver.hpp"
#include "snapml/linear/dual_solver.hpp"
#include "snapml/linear/linear_settings.hpp"
#include "snapml/linear/newton_solver.hpp"
#include "snapml/linear/proximal_steps.hpp"
#include "snapml/linear/quasi_newton_steps.hpp"
#include "snapml/linear/row_products.hpp"

namespace snapml::detail {

template <class Backend>
class LinearSolver {
 public:
  LinearSolver(LinearProblem<Backend>& problem, const LinearParameters& parameters,
               const RowLoss& loss)
      : problem_(problem),
        parameters_(parameters),
        loss_(loss),
        penalty_(penalty_of(parameters, problem.weight)),
        costs_(problem.costs(loss.outputs)),
        unknowns_(static_cast<double>((problem.columns + 1) * loss.outputs)),
        solver_(parameters.solver.value_or(choose_solver())) {
    check_solver(parameters, loss);
    if (problem.columns >= largest_hessian * 4 && solver_ == Solver::direct) {
      fail<ParameterError>("solver is direct, which takes under ", largest_hessian * 4,
                           " columns; there are ", problem.columns);
    }
  }

  /// The one that found the answer.
  Solver solver() const { return solver_; }

  /// `coefficients` is empty, or a warm start. It is for the features as they were given.
  FitReport solve(Vector& coefficients, Progress progress, const Callback& callback,
                  const Stopwatch& clock, const SolveKeeper& keeper) {
    // Where further digits cost next to nothing, they are found too.
    const double aim = costs_.pass < 5e4 ? std::min(parameters_.tol, 1e-9) : parameters_.tol;
    progress.most_rounds = static_cast<std::size_t>(parameters_.max_iter);
    const auto keep = [&](std::size_t round, bool is_cancelled, FunctionRef<Vector()> current) {
      keeper(round, is_cancelled, [&] {
        Vector as_given = current();
        if (!is_uncentred_) problem_.shift_intercepts(as_given, -1);
        return as_given;
      });
    };
    Convergence convergence(problem_.ranks, parameters_.tol, aim, progress, callback, clock, keep);
    const bool is_warm = !coefficients.empty() && solver_ != Solver::direct;
    if (is_warm) {
      problem_.shift_intercepts(coefficients, 1);
      problem_.pin(coefficients);
    } else {
      coefficients = problem_.constant_model(loss_);
    }
    if (loss_.outputs > 1 && penalty_.l1 == 0) centre_classes(coefficients, loss_.outputs);
    if (loss_.kind == LinearLoss::hinge) loss_.constant = is_warm ? 0.05 : 0.4;

    if (solver_ == Solver::direct) {
      solve_least_squares(coefficients, convergence);
    } else if (!is_warm && suits_row_products(aim) &&
               solve_by_row_products(problem_, penalty_.l2, coefficients)) {
      solver_ = Solver::newton;
      solve_primal(coefficients, true, convergence);
    } else if (!is_dual()) {
      solve_primal(coefficients, is_warm, convergence);
    } else if (!solve_dual(coefficients, is_warm, convergence)) {
      solve_primal(coefficients, true, convergence);
    }
    problem_.shift_intercepts(coefficients, -1);
    if (loss_.outputs > 1)
      centre_classes(std::span(coefficients).last(loss_.outputs), loss_.outputs);
    adopt_first(problem_.ranks, coefficients);
    return convergence.take_report();
  }

 private:
  double gram_cost(double rows) const {
    return rows * costs_.hessian_row + costs_.factorisation * unknowns_ * unknowns_ * unknowns_;
  }

  /// Without a Hessian, nothing does better on a hinge while the dual is getting anywhere.
  bool needs_dual() const { return loss_.kind == LinearLoss::hinge && unknowns_ > largest_hessian; }

  Solver choose_solver() const {
    if (parameters_.dual.value_or(false)) return Solver::coordinate_descent;
    if (loss_.is_quadratic() && penalty_.l1 == 0) {
      // Without a penalty, users want the one exact answer, and no duality gap can vouch for it.
      const bool is_cheap =
          gram_cost(problem_.rows) < std::max(2 * costs_.pass, penalty_.is_none() ? 5e9 : 1e7);
      // With too few rows that takes QR, and conjugate gradients soon find the same answer for
      // less.
      const bool is_wide = penalty_.is_none() && problem_.is_wide() && unknowns_ > 300;
      if (is_cheap && !is_wide && unknowns_ <= largest_hessian) return Solver::direct;
    }
    const double hessian_cost = gram_cost(std::min(problem_.rows, 8 * unknowns_));
    const bool is_narrow = unknowns_ <= largest_hessian &&
                           hessian_cost < 30 * costs_.pass + (penalty_.l1 > 0 ? 2e7 : 1e6);
    if (penalty_.l1 > 0) return is_narrow ? Solver::newton : Solver::coordinate_descent;
    // The dual has an unknown for each row. Its epochs grow with the ranks; Newton's steps do not.
    const bool suits_dual =
        problem_.ranks.size() > 1
            ? needs_dual()
            : !is_narrow && (loss_.kind == LinearLoss::hinge || problem_.rows < unknowns_);
    const bool may_be_dual = parameters_.dual.value_or(true) && has_dual_solver(loss_, penalty_);
    return suits_dual && may_be_dual ? Solver::coordinate_descent : Solver::newton;
  }

  /// Where the Gram matrix of sparse rows costs many passes, a few are first spent without it.
  void solve_least_squares(Vector& coefficients, Convergence& convergence) {
    const bool insists = parameters_.solver.has_value();
    const double passes = gram_cost(problem_.rows) / costs_.pass / 4;
    if (!insists && problem_.is_sparse && penalty_.is_none() && passes > 20 &&
        solve_if_well_conditioned(problem_, std::min(passes, 60.0), coefficients, convergence))
      return;
    solve_directly(problem_, penalty_.l2, insists, coefficients, convergence);
  }

  /// The products cost a pass for every 18 rows, and iterating some 30 passes for each digit.
  bool suits_row_products(double aim) const {
    const double most_rows = std::min<double>(largest_hessian, -18 * 30 * std::log10(aim));
    return loss_.is_quadratic() && penalty_.l1 == 0 && !parameters_.solver && !parameters_.dual &&
           problem_.ranks.size() == 1 && !problem_.is_sparse && problem_.is_wide() &&
           problem_.rows < most_rows;
  }

  bool is_dual() const {
    return solver_ == Solver::coordinate_descent && parameters_.dual.value_or(true) &&
           has_dual_solver(loss_, penalty_);
  }

  /// Unscaled or correlated columns make it slow. Unless it was asked for, it then gives way.
  bool solve_dual(Vector& coefficients, bool is_warm, Convergence& convergence) {
    const bool was_named = parameters_.solver || parameters_.dual;
    const bool is_best = needs_dual();
    const double passes = was_named ? unknown_gap : is_best ? 500 : 60;
    // Steps see sparse rows as each rank stores them, so ranks can agree only on no centring.
    is_uncentred_ = problem_.is_sparse && problem_.ranks.size() > 1;
    if (is_uncentred_) problem_.uncentre(coefficients);
    DualSolver<Backend> solver(problem_, loss_, penalty_.l2, parameters_.random_state);
    const bool has_ended =
        solver.solve(coefficients, is_warm, {passes, is_best ? 0.5 : 0}, convergence);
    if (std::exchange(is_uncentred_, false)) problem_.recentre(coefficients);
    if (!has_ended) solver_ = Solver::newton;
    return has_ended;
  }

  PrimalObjective<Backend> make_objective(double aim, std::size_t thinning = 1) const {
    const auto share = 1 / static_cast<double>(thinning);
    return {problem_,
            loss_,
            {penalty_.l1 * share, penalty_.l2 * share},
            {problem_.needs_doubles(aim), thinning}};
  }

  std::unique_ptr<StepSource> make_steps(PrimalObjective<Backend>& objective) const {
    const std::int64_t seed = parameters_.random_state;
    if (solver_ == Solver::coordinate_descent || (penalty_.l1 > 0 && unknowns_ > largest_hessian)) {
      return std::make_unique<CoordinateSteps<Backend>>(
          objective, parameters_.solver == Solver::coordinate_descent, seed);
    }
    if (penalty_.l1 > 0) return std::make_unique<ProximalSteps<Backend>>(objective, false, seed);
    return std::make_unique<QuasiNewtonSteps<Backend>>(objective, false, seed);
  }

  void solve_primal(Vector& coefficients, bool is_warm, Convergence& convergence) {
    double null_value = is_warm ? unknown_gap : start_on_sample(coefficients, convergence);
    PrimalObjective<Backend> objective = make_objective(convergence.aim());
    const std::unique_ptr<StepSource> steps = make_steps(objective);
    // A start from other data may be far worse than none.
    if (is_warm) {
      null_value = objective.move_to(problem_.constant_model(loss_)).value;
      if (!loss_.has_log_link()) convergence.set_scale(null_value);
    }
    Point start = objective.move_to(std::move(coefficients));
    if (!(start.value < null_value)) start = objective.move_to(problem_.constant_model(loss_));
    coefficients = NewtonSolver<Backend>(objective, *steps, convergence).solve(std::move(start));
  }

  /// If there are rows to spare, solves on runs of them from all over the data. Returns about what
  /// the objective was before, which a sample that misleads will fail to beat.
  double start_on_sample(Vector& coefficients, const Convergence& convergence) {
    const double sample_rows = std::max(20'000.0, 100 * unknowns_);
    const auto thinning = static_cast<std::size_t>(problem_.rows / sample_rows);
    if (thinning < 5 || solver_ != Solver::newton || unknowns_ > largest_hessian)
      return unknown_gap;
    const double aim = 0.2 * unknowns_ / sample_rows;
    const Callback silent;
    Convergence rough(problem_.ranks, aim, aim, {.most_rounds = 25}, silent, convergence.clock());
    PrimalObjective<Backend> objective = make_objective(aim, thinning);
    const std::unique_ptr<StepSource> steps = make_steps(objective);
    Point start = objective.move_to(coefficients);
    const double null_value = start.value * static_cast<double>(thinning);
    coefficients = NewtonSolver<Backend>(objective, *steps, rough).solve(std::move(start));
    if (loss_.kind == LinearLoss::hinge) loss_.constant = std::max(objective.loss.constant, 0.1);
    return 1.1 * null_value;
  }

  LinearProblem<Backend>& problem_;
  const LinearParameters& parameters_;
  RowLoss loss_;
  ElasticNet penalty_;
  LinearCosts costs_;
  double unknowns_;
  Solver solver_;
  bool is_uncentred_ = false;
};

}  // namespace snapml::detail
