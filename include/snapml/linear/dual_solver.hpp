// Dual coordinate descent over the threads of all ranks, as in Snap ML's CoCoA.
//
// A free intercept makes the dual variables sum to zero. That constraint is handled by an augmented
// Lagrangian: the intercept is its multiplier, plus the coefficient of a constant feature.
#pragma once

#include "snapml/core/random.hpp"
#include "snapml/linear/convergence.hpp"
#include "snapml/linear/primal_objective.hpp"

namespace snapml::detail {

/// Threads are dealt other rows each epoch, but ranks keep theirs, and so creep along the
/// directions in which their steps cancel. Nesterov's momentum takes a tenth of the epochs there.
class Momentum {
 public:
  double value() const { return run_ / (run_ + caution_); }

  /// It starts afresh when an epoch goes against it.
  void observe(double agreement) { run_ = agreement < 0 ? 0 : run_ + 1; }

  /// It also magnifies the noise of the rows' order, so it fades if that undoes all progress.
  void back_off() {
    run_ = 0;
    caution_ *= 2;
  }

 private:
  double run_ = 0;
  double caution_ = 4;
};

template <class Backend>
class DualSolver {
 public:
  DualSolver(LinearProblem<Backend>& problem, const RowLoss& loss, double l2, std::int64_t seed)
      : problem_(problem),
        ranks_(problem.ranks),
        l2_(l2),
        key_(RandomKey(seed, Draw::coordinates).child(ranks_.rank())),
        descent_(problem.backend.make_dual_descent(problem.design, loss, l2)),
        damping_(static_cast<double>(sum_count(ranks_, descent_.threads()))),
        correction_(loss.kind == LinearLoss::hinge ? 0.5 : 1.3) {
    // A larger feature settles the intercept sooner, and shortens every step.
    const double squared_length =
        sum_real(ranks_, descent_.sum_of_squared_lengths()) / problem.weight;
    if (problem.has_intercept)
      bias_ = std::max(0.03 * squared_length, 0.05 * l2 * problem.rows / problem.weight);
  }

  /// The solver gives up if this many passes' work leaves a gap above this share of the objective.
  struct Patience {
    double passes;
    double gap;
  };

  /// Returns false if it gave up.
  bool solve(Vector& coefficients, bool is_warm, Patience patience, Convergence& convergence) {
    best_ = coefficients;
    model_.assign(coefficients.size(), 0);
    model_.back() = coefficients.back();
    if (is_warm) start_from(coefficients);
    if (is_warm && !convergence.goes_on(best_, best_primal_, best_primal_ - best_dual_, 0))
      return true;
    bool goes_on = true;
    while (goes_on &&
           (passes_ < patience.passes || best_primal_ - best_dual_ < patience.gap * best_primal_)) {
      const std::size_t epochs = descend(convergence);
      check();
      convergence.set_scale(best_primal_);
      goes_on = convergence.goes_on(best_, best_primal_, best_primal_ - best_dual_, epochs);
    }
    coefficients = std::move(best_);
    return !goes_on;
  }

 private:
  /// A check costs a pass, so epochs go on until their own estimates make it likely to succeed.
  /// Returns how many there were.
  std::size_t descend(Convergence& convergence) {
    const double due = passes_ + std::max(12.0, passes_ / 3);
    std::size_t epochs = 0;
    while (epochs < convergence.rounds_left() && passes_ < due) {
      const double earlier = estimated_gap_;
      run_epoch();
      convergence.set_effect(problem_.effect_of(model_, problem_.weight / 4, l2_));
      ++epochs;
      // An estimate is of the point before its epoch.
      expected_gap_ = estimated_gap_ * std::clamp(estimated_gap_ / (earlier + 1e-300), 0.1, 1.0);
      if (expected_gap_ * correction_ <=
          convergence.allowance(std::max(best_dual_, estimated_objective_)))
        break;
    }
    return epochs;
  }

  void run_epoch() {
    const DualEpoch own = descent_.epoch(model_, bias_, damping_, key_.child(epochs_++), change_);
    std::array sums{own.loss, own.gap, own.separate_squares,
                    own.visited / static_cast<double>(ranks_.size())};
    sum_with_change(sums);
    estimated_objective_ = sums[0] + l2_ * squared_length(model_) / 2;
    estimated_gap_ = sums[1];
    // An epoch costs something even if it visits no row, and across ranks much more.
    passes_ += sums[3] + (ranks_.size() > 1 ? 0.2 : 0.02);
    if (!damping_.observe(squared_length(change_), sums[2])) return descent_.undo();
    take_change();
    if (ranks_.size() > 1) {
      std::array agreement{descent_.push(momentum_.value(), bias_, change_)};
      sum_with_change(agreement);
      take_change();
      momentum_.observe(agreement[0]);
    }
    // The multiplier's full step would overshoot, as the variables have had only one epoch to
    // answer. Momentum makes them slower to turn.
    model_.back() += constraint_ * (momentum_.value() > 0 ? 0.1 : 0.5);
  }

  void take_change() {
    add_scaled(1, change_, model_);
    constraint_ += change_.back();
  }

  /// Sums `change_` and a few more numbers over the ranks, in one message.
  void sum_with_change(std::span<double> more) {
    if (ranks_.size() == 1) return;
    change_.insert(change_.end(), more.begin(), more.end());
    ranks_.sum_reals(change_);
    std::copy_n(&change_[model_.size()], more.size(), more.begin());
    change_.resize(model_.size());
  }

  /// What shrinks the heavier sign of the variables until they sum to zero.
  std::array<double, 2> feasible_scales() const {
    if (!problem_.has_intercept) return {1, 1};
    std::array<double, 2> totals = descent_.signed_totals();
    ranks_.sum_reals(totals);
    const auto scale = [](double own, double other) { return own > other ? other / own : 1; };
    return {scale(totals[0], totals[1]), scale(totals[1], totals[0])};
  }

  /// Returns the dual objective, and keeps the best primal point and the best dual value so far.
  double check_at(Vector coefficients, std::array<double, 2> scales) {
    const DualCheck own = descent_.check(coefficients, scales, change_);
    std::array sums{own.loss, own.dual};
    sum_with_change(sums);
    problem_.pin(change_);
    const double primal = sums[0] + l2_ * squared_length(coefficients) / 2;
    const double dual = sums[1] - squared_length(change_) / (2 * l2_);
    best_dual_ = std::max(best_dual_, dual);
    if (primal < best_primal_) {
      best_primal_ = primal;
      best_ = std::move(coefficients);
    }
    return dual;
  }

  void check() {
    Vector coefficients = descent_.centred(model_);
    adopt_first(ranks_, coefficients.back());
    problem_.pin(coefficients);
    const double earlier_gap = best_primal_ - best_dual_;
    check_at(std::move(coefficients), feasible_scales());
    if (best_primal_ - best_dual_ > 0.999 * earlier_gap) momentum_.back_off();
    ++passes_;
    correction_ = 1.2 * (best_primal_ - best_dual_) / (expected_gap_ + 1e-300);
  }

  /// The loss's slopes at a warm start are kept as the variables if they do better than zeros.
  void start_from(const Vector& coefficients) {
    descent_.start_at(coefficients);
    const std::array<double, 2> scales = feasible_scales();
    const bool helps = check_at(coefficients, scales) > 0;
    descent_.scale(helps ? scales : std::array<double, 2>{});
    if (helps) add_scaled(1 / l2_, change_.data(), problem_.columns, model_.data());
    model_ = descent_.uncentred(std::move(model_));
  }

  LinearProblem<Backend>& problem_;
  Communicator& ranks_;
  double l2_;
  RandomKey key_;
  Backend::DualDescent descent_;
  Damping damping_;
  Momentum momentum_;
  /// The square of the constant feature.
  double bias_ = 0;
  /// Its coefficient, which is in proportion to the sum of the variables.
  double constraint_ = 0;
  Vector model_;
  Vector change_;
  Vector best_;
  double best_primal_ = unknown_gap;
  double best_dual_ = 0;
  double estimated_objective_ = 0;
  double estimated_gap_ = unknown_gap;
  double expected_gap_ = 0;
  /// How the last check compared with what was expected of it.
  double correction_;
  /// The work so far.
  double passes_ = 0;
  std::uint64_t epochs_ = 0;
};

}  // namespace snapml::detail
