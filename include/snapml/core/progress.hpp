#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace snapml {

/// Where a fit stands after a round.
struct Progress {
  /// When it chooses for itself, an estimator may try several settings in turn, counted from 1.
  /// A one-against-the-rest classifier has a trial for each class.
  std::size_t trial = 1;
  std::size_t trials = 1;
  /// Counted from 1 in each trial.
  std::size_t round = 0;
  /// Early stopping may end the fit sooner.
  std::size_t most_rounds = 0;
  double seconds = 0;
  std::optional<double> training_loss{};
  /// The metric on the validation data or on the held-out rows.
  std::optional<double> validation{};
  /// Of a linear model: the sum of the losses and the penalty.
  std::optional<double> objective{};
  /// How far above its least value the objective may still be.
  std::optional<double> gap{};
};

/// Called on the thread that called `fit`. Returning false ends the fit and keeps what it has
/// learnt.
using Callback = std::function<bool(const Progress&)>;

/// A file in which a fit keeps its work, and from which the same fit goes on. It is saved at
/// intervals, and when the callback ends the fit.
struct Checkpoint {
  /// Empty for none.
  std::string path{};
  /// The least time between two saves. By default it grows with their cost and with the fit.
  std::optional<double> every_seconds{};
};

/// A solver has `stalled` if rounding errors stop it short of its tolerance.
enum class StopReason { last_round, early_stopping, cancelled, converged, stalled };

struct FitReport {
  /// Of the trials that were kept.
  std::vector<Progress> history;
  /// The rounds of this fit that are in the model.
  std::size_t rounds_kept = 0;
  /// The rounds of all trials that came from a checkpoint.
  std::size_t resumed_rounds = 0;
  StopReason stop_reason = StopReason::last_round;
  /// The parts of the training rows that were held out in turn, or 0.
  std::size_t folds = 0;
  double preparation_seconds = 0;
};

namespace detail {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace detail
}  // namespace snapml
