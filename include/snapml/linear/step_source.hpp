#pragma once

#include "snapml/linear/primal_objective.hpp"

namespace snapml::detail {

/// A quadratic model of the objective, which the Newton solver asks for its steps.
class StepSource {
 public:
  StepSource() = default;
  StepSource(const StepSource&) = delete;
  StepSource& operator=(const StepSource&) = delete;
  virtual ~StepSource() = default;

  /// `point` is the last that was evaluated. A gap of `allowance` would end the solve.
  virtual void propose(const Point& point, double allowance, Step& step) = 0;

  virtual void learn(const Point& /*from*/, const Point& /*to*/) {}

  /// Makes the next model afresh.
  virtual void forget() {}

  /// After a step has failed. Returns false if a fresh model would be no better than the last.
  virtual bool improve() = 0;
};

/// The gap that a whole Hessian shows. It is four times what the model expects to gain, which
/// covers sampling and a loss's exponential tail. A curvature may also have fallen since the
/// Hessian was taken, by about as much as the objective has: that is `drop`.
inline double gap_by_hessian(const RowLoss& loss, double decrease, double drop) {
  if (loss.is_quadratic() || drop <= 0) return 4 * decrease;
  return loss.has_jump() ? unknown_gap : 4 * decrease + 2 * std::sqrt(drop * decrease);
}

/// Without a whole Hessian, the gap is taken to be a multiple of what was lately gained.
class RecentProgress {
 public:
  /// `shortest` is the fewest iterations to judge by.
  explicit RecentProgress(std::size_t shortest) : shortest_(shortest) {}

  bool empty() const { return values_.empty(); }
  void clear() { values_.clear(); }
  void record(double objective) { values_.push_back(objective); }

  /// `next_gain` is what one more iteration expects. The longer a solve has taken, the more a slow
  /// patch may hide; and the guess may not stray far below a duality gap.
  double gap(double next_gain, const Point& point) const {
    const std::size_t window = std::max(shortest_, values_.size() / 4);
    if (values_.size() <= window) return unknown_gap;
    const double lately = std::abs(values_[values_.size() - 1 - window] - values_.back());
    const double doubt =
        std::clamp(std::pow(static_cast<double>(values_.size()) / 30, 2), 1.0, 50.0);
    const double floor = point.duality_gap == unknown_gap
                             ? 0
                             : 1e-3 * doubt * std::min(point.duality_gap, point.value);
    return std::max(doubt * (100 * next_gain + 4 * lately), floor);
  }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.values_);
  }

 private:
  std::size_t shortest_;
  Vector values_;
};

}  // namespace snapml::detail
