#pragma once

#include <algorithm>

#include "snapml/comm/collectives.hpp"
#include "snapml/core/progress.hpp"
#include "snapml/core/vector_algebra.hpp"
#include "snapml/training/cancellation.hpp"

namespace snapml::detail {

/// Is told of each round of a solve, and may ask for the coefficients.
using SolveKeeper =
    std::function<void(std::size_t round, bool is_cancelled, FunctionRef<Vector()> coefficients)>;

/// Decides when a solve ends, and keeps its history.
class Convergence {
 public:
  /// The solve goes on to `aim`, but has succeeded if it reaches `tolerance`.
  Convergence(Communicator& ranks, double tolerance, double aim, Progress first,
              const Callback& callback, const Stopwatch& clock, SolveKeeper keeper = {})
      : ranks_(ranks),
        tolerance_(tolerance),
        aim_(aim),
        progress_(first),
        callback_(callback),
        clock_(clock),
        keeper_(std::move(keeper)) {}

  double aim() const { return aim_; }
  std::size_t rounds_left() const { return progress_.most_rounds - progress_.round; }
  const Stopwatch& clock() const { return clock_; }

  /// The gap that would end the solve. Coefficients that do little for the objective are still
  /// found to a digit or so. An objective that tends to zero is given up on near there.
  double allowance(double objective) const {
    return std::max(std::min(aim_ * objective, std::max(1e-7 * objective, 0.01 * effect_)), floor_);
  }

  /// Says about how much the coefficients lower the objective.
  void set_effect(double effect) { effect_ = effect; }

  /// Says what an objective of the usual size is.
  void set_scale(double objective) { floor_ = std::max(floor_, 1e-24 * objective); }

  /// Records that `rounds` more have led here. Returns false once the solve is over.
  bool goes_on(const Vector& coefficients, double objective, double gap, std::size_t rounds = 1) {
    gap = std::clamp(std::isnan(gap) ? objective : gap, 0.0, std::max(objective, 0.0));
    progress_.round += rounds;
    progress_.objective = objective;
    progress_.gap = gap;
    progress_.seconds = clock_.seconds();
    if (rounds == 0 && !report_.history.empty()) report_.history.pop_back();
    report_.history.push_back(progress_);
    const bool cancelled = is_cancelled(ranks_, callback_, progress_);
    if (keeper_) keeper_(progress_.round, cancelled, [&] { return coefficients; });
    if (cancelled) return end(StopReason::cancelled);
    if (gap <= tolerance_ * objective) lower_bound_ = objective - gap;
    const bool has_lingered = lower_bound_ > 0 && progress_.round >= 300;
    if (gap <= allowance(objective) || has_lingered) return end(StopReason::converged);
    return rounds_left() > 0 || end(StopReason::last_round);
  }

  /// No further step helps. `gap` is what is known now.
  void stall(double gap) {
    progress_.gap = report_.history.back().gap = std::min(gap, *progress_.gap);
    end(StopReason::stalled);
  }

  FitReport take_report() { return std::move(report_); }

 private:
  bool end(StopReason reason) {
    // A solve that went on past its tolerance may have lost sight of its gap.
    if (lower_bound_ > 0) {
      progress_.gap = report_.history.back().gap =
          std::clamp(*progress_.objective - lower_bound_, 0.0, *progress_.gap);
    }
    const bool is_close = *progress_.gap <= std::max(tolerance_ * *progress_.objective, floor_);
    report_.stop_reason =
        is_close && reason != StopReason::cancelled ? StopReason::converged : reason;
    report_.rounds_kept = progress_.round;
    return false;
  }

  Communicator& ranks_;
  double tolerance_;
  double aim_;
  double floor_ = 0;
  double effect_ = 0;
  /// From the last gap that was within the tolerance.
  double lower_bound_ = 0;
  Progress progress_;
  const Callback& callback_;
  const Stopwatch& clock_;
  SolveKeeper keeper_;
  FitReport report_;
};

}  // namespace snapml::detail
