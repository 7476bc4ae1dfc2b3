// The sum of the weighted losses and the penalty, as a function of the coefficients.
#pragma once

#include <limits>
#include <optional>

#include "snapml/linear/linear_problem.hpp"
#include "snapml/math/penalty.hpp"

namespace snapml::detail {

inline constexpr double unknown_gap = std::numeric_limits<double>::infinity();

struct Point {
  Vector coefficients;
  /// Of the loss and the L2 penalty.
  Vector gradient;
  LossSums sums;
  /// With a hinge rounded.
  double value = 0;
  /// Set by the solver, for the point that it stands on.
  double duality_gap = unknown_gap;

  double objective() const { return value + sums.rounding_error; }
};

/// A move that a quadratic model of the objective proposes.
struct Step {
  Vector direction;
  /// What the model expects it to gain.
  double decrease = 0;
  /// How far from the optimum the model shows the point to be.
  double gap = unknown_gap;
  /// The Hessian is so near to singular that floats cannot hold it.
  std::uint32_t needs_doubles = 0;
  /// The model has the curvature of this very point.
  std::uint32_t is_fresh = 0;

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.direction, self.decrease, self.gap, self.needs_doubles, self.is_fresh);
  }
};

/// A step at which a convex function is lower than at 0, and its slope at most `precision` times as
/// steep. It is given the slopes at 0 and 1.
inline double find_zero_slope(double at_zero, double at_one, double longest, double precision,
                              FunctionRef<double(double)> slope_at) {
  std::array<double, 2> steps{0, 1};
  std::array<double, 2> slopes{at_zero, at_one};
  // The function is known to have fallen by this much at the lower step.
  double fall = 0;
  while (slopes[1] < 0) {
    if (steps[1] >= longest || slopes[1] > precision * at_zero) return steps[1];
    fall -= slopes[1] * (steps[1] - steps[0]);
    steps = {steps[1], 2 * steps[1]};
    slopes = {slopes[1], slope_at(steps[1])};
  }
  for (int trial = 0; trial < 200 && steps[1] - steps[0] > 1e-12 * steps[1]; ++trial) {
    // Secants and bisections take turns, since a slope may jump. One that overflowed is NaN.
    const double secant = slopes[0] / (slopes[0] - slopes[1]);
    const double guess = secant > 0.03 ? std::min(secant, 0.97) : 0.03;
    const double share = trial % 2 == 0 ? guess : steps[0] > 0 ? 0.5 : std::min(guess, 0.2);
    const double step = steps[0] + share * (steps[1] - steps[0]);
    const double slope = slope_at(step);
    const double rise = slope * (step - steps[0]);
    if (std::abs(slope) <= -precision * at_zero && rise <= fall / 2) return step;
    if (slope < 0) fall -= rise;
    steps[slope < 0 ? 0 : 1] = step;
    slopes[slope < 0 ? 0 : 1] = slope;
  }
  return steps[0];
}

template <class Backend>
class PrimalObjective {
 public:
  LinearProblem<Backend>& problem;
  RowLoss loss;
  ElasticNet penalty;
  PassOptions pass;
  /// Passes made so far.
  double passes = 0;
  /// The share of the proposed step that the last search took.
  double last_step = 1;

  /// The number of coefficients that are not intercepts.
  std::size_t penalised() const { return problem.columns * loss.outputs; }

  /// Evaluates a point and makes it the one that searches start from.
  Point move_to(Vector coefficients) {
    Point point{std::move(coefficients), {}, LossSums()};
    evaluate(point);
    problem.design.accept();
    return point;
  }

  /// Finds a lower point along `direction` from `from`, and leaves it in `to`. The whole step is
  /// tried first. If it is too long or too short, the scores that it gave serve to find the best
  /// one.
  bool search(const Point& from, const Vector& direction, Point& to) {
    const double start_slope =
        dot(from.gradient, direction) + l1_change(from.coefficients, direction);
    if (!(start_slope < 0)) return false;
    last_step = 1;
    place(from, direction, 1, to);
    evaluate(to);
    const double end_slope =
        dot(to.gradient, direction) + l1_slope(from.coefficients, direction, 1);
    const bool is_long_enough = penalty.l1 > 0 || end_slope > 0.5 * start_slope;
    const bool is_good = to.value <= from.value + 0.1 * start_slope && is_long_enough;
    if (!is_good || (loss.is_quadratic() && penalty.l1 == 0))
      refine(from, direction, start_slope, end_slope, to);
    if (!(to.value < from.value)) return false;
    problem.design.accept();
    return true;
  }

  /// The duality gap at the dual point that the loss's slopes give. Shifting that point until it
  /// sums to zero, as an intercept demands, moves each column's gradient by at most `slack`. Under
  /// an L1 penalty it is then shrunk until it is feasible.
  double duality_gap(const Point& point) const {
    if (penalty.is_none()) return unknown_gap;
    const std::size_t outputs = loss.outputs;
    Vector slack(outputs);
    double shift_cost = 0;
    for (std::size_t k = 0; k < outputs; ++k) {
      const double imbalance = std::abs(point.gradient[penalised() + k]);
      if (imbalance == 0) continue;
      const double shift = imbalance / point.sums.curvatures[k];
      slack[k] = shift * std::sqrt(point.sums.curvature_squares[k] * problem.weight);
      shift_cost += shift * imbalance;
    }
    if (!std::isfinite(shift_cost)) return unknown_gap;
    if (penalty.l1 > 0) return shift_cost + gap_with_l1(point, slack);
    const double largest_slack = std::sqrt(dot(slack, slack) * problem.total_variance);
    const double size =
        std::sqrt(dot(point.gradient.data(), point.gradient.data(), penalised())) + largest_slack;
    return shift_cost + size * size / (2 * penalty.l2);
  }

  /// Whether rounding to floats could hide a gap of `allowance`.
  bool outgrows_floats(const Point& point, double allowance) const {
    double noise = 0;
    for (std::size_t j = 0; j < problem.columns; ++j) {
      const double size = problem.mean_square(j);
      for (std::size_t k = 0; k < loss.outputs; ++k) {
        const double coefficient = point.coefficients[j * loss.outputs + k];
        noise += 1e-14 * point.sums.curvatures[k] * size * coefficient * coefficient;
      }
    }
    const double mean_loss = point.value / problem.rows;
    return !(noise < 0.01 * allowance && mean_loss > 1e-9 && mean_loss < 1e15);
  }

 private:
  void evaluate(Point& point) {
    ++passes;
    point.gradient.resize(point.coefficients.size());
    point.sums = merged(gather_values(
        problem.ranks, problem.design.evaluate(loss, point.coefficients, pass, point.gradient)));
    problem.ranks.sum_reals(point.gradient);
    add_scaled(penalty.l2, point.coefficients.data(), penalised(), point.gradient.data());
    problem.pin(point.gradient);
    point.value = point.sums.value + penalty_at(point.coefficients);
  }

  double penalty_at(const Vector& coefficients) const {
    double sizes = 0;
    for (std::size_t i = 0; penalty.l1 > 0 && i < penalised(); ++i)
      sizes += std::abs(coefficients[i]);
    const double squares =
        penalty.l2 > 0 ? dot(coefficients.data(), coefficients.data(), penalised()) : 0;
    return penalty.l1 * sizes + penalty.l2 * squares / 2;
  }

  static void place(const Point& from, const Vector& direction, double step, Point& to) {
    to.coefficients = from.coefficients;
    add_scaled(step, direction, to.coefficients);
  }

  void refine(const Point& from, const Vector& direction, double start_slope, double end_slope,
              Point& to) {
    const Vector& start = from.coefficients;
    if (loss.is_quadratic() && penalty.l1 == 0) {
      const double step = end_slope > start_slope ? start_slope / (start_slope - end_slope) : 1;
      return interpolate(from, direction, step, start_slope, to);
    }
    const double smooth_start = dot(from.gradient, direction);
    const double smooth_end = dot(to.gradient, direction);
    const double along = penalty.l2 * dot(start.data(), direction.data(), penalised());
    const double across = penalty.l2 * dot(direction.data(), direction.data(), penalised());
    const double step = find_zero_slope(
        start_slope, end_slope, penalty.l1 > 0 ? 1 : 1024, loss.has_jump() ? 0.05 : 0.3,
        [&](double at) {
          const double smooth =
              loss.is_quadratic() ? smooth_start + at * (smooth_end - smooth_start)
                                  : sum_real(problem.ranks, problem.design.slope_along(loss, at)) +
                                        along + at * across;
          return smooth + l1_slope(start, direction, at);
        });
    last_step = step;
    if (step == 1) return;
    place(from, direction, step, to);
    evaluate(to);
  }

  /// A quadratic's value and gradient anywhere on a line follow from two points, unless so much
  /// cancels that they lose their digits.
  void interpolate(const Point& from, const Vector& direction, double step, double start_slope,
                   Point& to) {
    const double value = from.value + step * start_slope / 2;
    if (std::abs(step - 1) < 0.01) return;
    place(from, direction, step, to);
    if (step > 4 || !(value > 0.01 * std::max(from.value, to.value))) return evaluate(to);
    const double* earlier = from.gradient.data();
    for_each_index(direction.size(), [=, gradient = to.gradient.data()](std::size_t i) {
      gradient[i] = earlier[i] + step * (gradient[i] - earlier[i]);
    });
    to.value = value;
    to.sums.value = value - penalty_at(to.coefficients);
  }

  double l1_change(const Vector& start, const Vector& direction) const {
    double change = 0;
    for (std::size_t i = 0; penalty.l1 > 0 && i < penalised(); ++i) {
      change += std::abs(start[i] + direction[i]) - std::abs(start[i]);
    }
    return penalty.l1 * change;
  }

  /// Just before `step`.
  double l1_slope(const Vector& start, const Vector& direction, double step) const {
    double slope = 0;
    for (std::size_t i = 0; penalty.l1 > 0 && i < penalised(); ++i) {
      if (direction[i] == 0) continue;
      const bool grows = (start[i] + step * direction[i]) * direction[i] > 0;
      slope += grows ? std::abs(direction[i]) : -std::abs(direction[i]);
    }
    return penalty.l1 * slope;
  }

  /// Shrinking the dual point by a factor costs at most the rest of that factor times the loss.
  double gap_with_l1(const Point& point, const Vector& slack) const {
    double largest = penalty.l1;
    double against = 0;
    double conjugate = 0;
    for (std::size_t j = 0, i = 0; j < problem.columns; ++j) {
      const double spread = std::sqrt(problem.variances[j]);
      for (std::size_t k = 0; k < loss.outputs; ++k, ++i) {
        const double coefficient = point.coefficients[i];
        const double slope = point.gradient[i] - penalty.l2 * coefficient;
        const double size = std::abs(slope) + slack[k] * spread;
        const double excess = positive_part(size - penalty.l1);
        largest = std::max(largest, size);
        against += slope * coefficient + slack[k] * spread * std::abs(coefficient);
        conjugate += excess * excess;
      }
    }
    const double factor = penalty.l1 / largest;
    const double own = point.value - point.sums.value;
    const double shrunk = (1 - factor) * point.sums.value + own + factor * against;
    return penalty.l2 > 0 ? std::min(shrunk, own + against + conjugate / (2 * penalty.l2)) : shrunk;
  }
};

}  // namespace snapml::detail
