// Keeps threads and ranks of coordinate descent, which step at once, from overshooting together.
#pragma once

#include <algorithm>
#include <array>

#include "snapml/comm/collectives.hpp"
#include "snapml/core/vector_algebra.hpp"

namespace snapml::detail {

/// Threads of coordinate descent cannot see each other's steps, so each takes its own as `factor`
/// times larger than they are. Snap ML's CoCoA sets that to the number of threads, which is safe
/// and slow; this follows how much the threads' changes really reinforce each other.
class Damping {
 public:
  explicit Damping(double threads) : threads_(threads), factor_(threads) {}

  double threads() const { return threads_; }
  double factor() const { return factor_; }

  /// Takes the squared length of the sum of the changes, and the sum of their squared lengths.
  /// Returns false if the epoch may have done harm, and is to be undone.
  bool observe(double joint_squares, double separate_squares) {
    const double needed = separate_squares > 0 ? joint_squares / separate_squares : 1;
    const bool is_safe = needed <= 2 * factor_ || factor_ == threads_;
    factor_ = std::clamp(is_safe ? (factor_ + needed) / 2 : needed, 1.0, threads_);
    return is_safe;
  }

 private:
  double threads_;
  double factor_;
};

/// Ranks that each descend on their own columns do to each other what threads do. Each takes its
/// steps as `stiffness` times larger than they are, in its copy of the vector that they share.
class RankSteps {
 public:
  explicit RankSteps(Communicator& ranks)
      : ranks_(ranks), damping_(static_cast<double>(ranks.size())) {}

  double stiffness() const { return damping_.factor(); }
  bool were_undone() const { return were_undone_; }

  /// Takes the shared vector before and after this rank's epoch, and returns it with all ranks'
  /// steps, unless those are to be undone. `form` is the model's quadratic form.
  Vector join(Vector before, Vector after, FunctionRef<double(const Vector&)> form) {
    const double per_step = 1 / stiffness();
    add_scaled(-1, before, after);
    const double own = form(after);
    ranks_.sum_reals(after);
    std::array squares{form(after) / damping_.threads(), own};
    ranks_.sum_reals(squares);
    were_undone_ = !damping_.observe(squares[0], squares[1]);
    if (!were_undone_) add_scaled(per_step, after, before);
    return before;
  }

  /// A sum of a term that all ranks have, to within rounding, and of each one's own.
  double total(double shared, double own) const {
    return sum_real(ranks_, shared / damping_.threads() + own);
  }

 private:
  Communicator& ranks_;
  Damping damping_;
  bool were_undone_ = false;
};

}  // namespace snapml::detail
