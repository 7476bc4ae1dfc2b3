// The primal solver: a quadratic model proposes a step, and a line search takes it.
#pragma once

#include "snapml/linear/convergence.hpp"
#include "snapml/linear/step_source.hpp"

namespace snapml::detail {

template <class Backend>
class NewtonSolver {
 public:
  NewtonSolver(PrimalObjective<Backend>& objective, StepSource& steps, Convergence& convergence)
      : objective_(objective), steps_(steps), convergence_(convergence) {}

  /// `start` is the last point that was evaluated.
  Vector solve(Point start) {
    point_ = std::move(start);
    if (!std::isfinite(point_.value) && !objective_.pass.precise) use_doubles();
    if (!std::isfinite(point_.value))
      fail<DataError>("the objective overflowed; check the targets, weights and offsets");
    // Under a log link, one bad offset makes the first objective as large as it likes.
    const double usual =
        objective_.loss.has_log_link() ? 1e3 * objective_.problem.weight : unknown_gap;
    convergence_.set_scale(std::min(point_.objective(), usual));
    for (std::size_t rounds = 0;; rounds = 1) {
      // This may evaluate the point again, and so comes before its objective is read.
      const double gap = bound_gap();
      if (!convergence_.goes_on(point_.coefficients, point_.objective(), gap, rounds)) break;
      if (has_outgrown_corner()) {
        sharpen_corner();
      } else if (!advance() && !recover()) {
        // Doubles show no descent, so the gradient is as small as rounding lets it be.
        convergence_.stall(1e4 * std::abs(step_.decrease) + point_.sums.rounding_gap);
        break;
      }
    }
    return std::move(point_.coefficients);
  }

 private:
  double allowance() const { return convergence_.allowance(point_.objective()); }

  /// The gap at the point. Unless the duality gap ends the solve, the next step is found too.
  double bound_gap() {
    // A rounded hinge's own curvature would make a model that does nothing seem to do much.
    const LinearProblem<Backend>& problem = objective_.problem;
    const double curvature = objective_.loss.has_margin()
                                 ? problem.weight / static_cast<double>(objective_.pass.thinning)
                                 : point_.sums.curvatures[0];
    convergence_.set_effect(
        problem.effect_of(point_.coefficients, curvature, objective_.penalty.l2));
    if (!objective_.pass.precise && objective_.outgrows_floats(point_, allowance())) use_doubles();
    while (true) {
      point_.duality_gap = objective_.duality_gap(point_);
      const double duality_gap = point_.duality_gap + point_.sums.rounding_gap;
      if (std::min(duality_gap, point_.objective()) <= allowance()) return duality_gap;
      steps_.propose(point_, allowance(), step_);
      adopt_first(objective_.problem.ranks, step_);
      if (step_.needs_doubles == 0 || objective_.pass.precise) {
        return std::min(duality_gap, trusted_gap() + 1.4 * point_.sums.rounding_gap);
      }
      use_doubles();
    }
  }

  /// A row that is about to leave its margin makes the model look better than it is. The next model
  /// then lacks that row and expects more, so under such a loss two in a row must agree.
  double trusted_gap() {
    if (!objective_.loss.has_jump() || step_.gap == unknown_gap) return step_.gap;
    const double gap =
        step_.decrease <= last_decrease_ ? std::max(step_.gap, last_gap_) : unknown_gap;
    last_gap_ = step_.gap;
    last_decrease_ = step_.decrease;
    return gap;
  }

  bool advance() {
    if (!objective_.search(point_, step_.direction, next_)) return false;
    adjust_caution();
    steps_.learn(point_, next_);
    std::swap(point_, next_);
    return true;
  }

  /// As in a trust region: caution rises after a fresh model overshoots, and falls after it does
  /// not.
  void adjust_caution() {
    RowLoss& loss = objective_.loss;
    if (loss.is_quadratic() || (step_.is_fresh == 0 && step_.decrease > allowance())) return;
    const LinearProblem<Backend>& problem = objective_.problem;
    const double rows = problem.rows / static_cast<double>(objective_.pass.thinning);
    const double weight = problem.weight / problem.rows;
    const double rows_in_the_way = std::min(rows, static_cast<double>(problem.columns));
    const double usual =
        loss.has_bend() ? 0.03 * std::min(step_.decrease, point_.value) / (rows_in_the_way * weight)
                        : 0.05 * point_.sums.curvatures[0] / (rows * weight);
    if (objective_.last_step < (loss.has_bend() ? 0.12 : 0.4)) {
      loss.caution = std::max(8 * loss.caution, usual);
    } else {
      const bool is_over = loss.caution < usual / 30 || 8 * step_.decrease < allowance();
      loss.caution = is_over ? 0 : loss.caution / (objective_.last_step < 1 ? 1 : 3);
    }
  }

  /// After a failed step, tries what is left: doubles, a fresh model, a sharper corner.
  bool recover() {
    if (!objective_.pass.precise) {
      use_doubles();
      return true;
    }
    point_ = objective_.move_to(std::move(point_.coefficients));
    objective_.loss.caution = 0;
    const bool may_improve = steps_.improve();
    steps_.forget();
    if (may_improve) return true;
    if (!may_sharpen()) return false;
    sharpen_corner();
    return true;
  }

  void use_doubles() {
    objective_.pass.precise = true;
    point_ = objective_.move_to(std::move(point_.coefficients));
    steps_.forget();
  }

  bool may_sharpen() const {
    return objective_.loss.kind == LinearLoss::hinge && objective_.loss.constant > 1e-13 &&
           point_.sums.rounding_gap > 0.55 * allowance();
  }

  /// One model that is stale or cautious may expect too little, so several must agree.
  bool has_outgrown_corner() {
    const bool is_near =
        step_.decrease < 0.2 * std::min(point_.sums.rounding_gap, 0.1 * point_.value);
    const bool is_reliable = step_.is_fresh != 0 && objective_.loss.caution == 0;
    agreeing_steps_ = is_near ? agreeing_steps_ + 1 : 0;
    return may_sharpen() && agreeing_steps_ >= (is_reliable ? 1 : step_.is_fresh != 0 ? 3 : 8);
  }

  /// The optimum is piecewise linear in the corner's width, so the last two predict the next.
  void sharpen_corner() {
    double& width = objective_.loss.constant;
    const double needed = 0.4 * allowance() / point_.sums.rounding_gap;
    const double narrower = width * std::clamp(std::sqrt(needed), 0.25, 0.8);
    Vector direction(point_.coefficients.size());
    if (!wider_optimum_.empty()) {
      const double reach = (width - narrower) / (wider_ - width);
      add_scaled(reach, point_.coefficients, direction);
      add_scaled(-reach, wider_optimum_, direction);
    }
    wider_optimum_ = point_.coefficients;
    wider_ = std::exchange(width, narrower);
    point_ = objective_.move_to(std::move(point_.coefficients));
    if (objective_.search(point_, direction, next_)) {
      std::swap(point_, next_);
    } else if (dot(direction, point_.gradient) < 0) {
      point_ = objective_.move_to(std::move(point_.coefficients));
    }
    steps_.forget();
    agreeing_steps_ = 0;
  }

  PrimalObjective<Backend>& objective_;
  StepSource& steps_;
  Convergence& convergence_;
  Point point_;
  Point next_;
  Step step_;
  double last_gap_ = unknown_gap;
  double last_decrease_ = 0;
  /// The hinge's last width, and the coefficients that were found for it.
  double wider_ = 0;
  Vector wider_optimum_;
  int agreeing_steps_ = 0;
};

}  // namespace snapml::detail
