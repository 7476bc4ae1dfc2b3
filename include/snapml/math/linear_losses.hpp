// The losses of linear models, as their primal and dual solvers see them.
//
// A row's dual variable is minus its loss's slope at the optimum. `dual_value` is the row's term in
// the dual objective, and `dual_step` the variable that maximises that term less
// `score * change + stiffness * change^2 / 2`. A classifier's target is 0 or 1.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "snapml/math/losses.hpp"

namespace snapml {

enum class LinearLoss { squared_error, poisson, gamma, tweedie, logistic, hinge, squared_hinge };

constexpr auto choices(LinearLoss /*tag*/) {
  using Choice = detail::Choice<LinearLoss>;
  return std::array{Choice{"squared_error", LinearLoss::squared_error},
                    Choice{"poisson", LinearLoss::poisson},
                    Choice{"gamma", LinearLoss::gamma},
                    Choice{"tweedie", LinearLoss::tweedie},
                    Choice{"logistic", LinearLoss::logistic},
                    Choice{"hinge", LinearLoss::hinge},
                    Choice{"squared_hinge", LinearLoss::squared_hinge}};
}

namespace detail {

SNAPML_SHARED double sign_of_class(double target) { return 2 * target - 1; }
SNAPML_SHARED double positive_part(double value) { return choose(value > 0, value, 0.0); }

/// How far a row is on the wrong side of its margin.
SNAPML_SHARED double shortfall(double target, double score) {
  return 1 - sign_of_class(target) * score;
}

struct HalfSquaredLoss : SquaredLoss {
  SNAPML_SHARED static double value(double target, double score) {
    return SquaredLoss::value(target, score) / 2;
  }
  SNAPML_SHARED static double dual_value(double target, double dual) {
    return dual * (target - dual / 2);
  }
  SNAPML_SHARED static double dual_step(double target, double score, double dual,
                                        double stiffness) {
    return dual + (target - score - dual) / (1 + stiffness);
  }
};

struct HalfTweedieLoss : TweedieLoss {
  SNAPML_SHARED double value(double target, double score) const {
    return TweedieLoss::value(target, score) / 2;
  }
};

struct BinaryLogisticLoss : LogisticLoss {
  SNAPML_SHARED static Derivatives<double> derivatives(double target, double score) {
    return LogisticLoss::derivatives<double>(target, score);
  }
  SNAPML_SHARED static double dual_value(double /*target*/, double dual) {
    const double share = std::abs(dual);
    if (share == 0 || share >= 1) return 0;
    return -share * std::log(share) - (1 - share) * std::log1p(-share);
  }
  /// Newton's method on the variable's logit. It cannot overshoot while it keeps to the root's side
  /// of zero, where the equation does not change its convexity.
  SNAPML_SHARED static double dual_step(double target, double score, double dual,
                                        double stiffness) {
    const double sign = sign_of_class(target);
    const double constant = sign * score - stiffness * sign * dual;
    const double side = constant + stiffness / 2 > 0 ? -1 : 1;
    double logit = -sign * score;
    for (int iteration = 0; iteration < 100; ++iteration) {
      logit = side * positive_part(side * logit);
      const Derivatives<double> sigmoid = derivatives(0, logit);
      const double step =
          (logit + constant + stiffness * sigmoid.gradient) / (1 + stiffness * sigmoid.hessian);
      logit -= step;
      if (std::abs(step) < 1e-4) break;
    }
    return sign * derivatives(0, logit).gradient;
  }
};

struct SquaredHingeLoss {
  SNAPML_SHARED static double value(double target, double score) {
    const double excess = positive_part(shortfall(target, score));
    return excess * excess;
  }
  SNAPML_SHARED static Derivatives<double> derivatives(double target, double score) {
    const double excess = positive_part(shortfall(target, score));
    return {-2 * sign_of_class(target) * excess, choose(excess > 0, 2.0, 0.0)};
  }
  SNAPML_SHARED static double dual_value(double /*target*/, double dual) {
    return std::abs(dual) - dual * dual / 4;
  }
  SNAPML_SHARED static double dual_step(double target, double score, double dual,
                                        double stiffness) {
    const double size = std::abs(dual);
    const double step = (shortfall(target, score) - size / 2) / (stiffness + 0.5);
    return sign_of_class(target) * positive_part(size + step);
  }
};

/// The primal solver sees the hinge with its corner rounded: a logistic loss that is moved to the
/// margin and narrowed to `width`. Every row then has some curvature, even in separable data.
struct HingeLoss {
  double width;

  SNAPML_SHARED static double value(double target, double score) {
    return positive_part(shortfall(target, score));
  }
  SNAPML_SHARED double rounded_value(double target, double score) const {
    return width * LogisticLoss::value(target, logit(target, score));
  }
  SNAPML_SHARED Derivatives<double> derivatives(double target, double score) const {
    const Derivatives<double> own = LogisticLoss::derivatives<double>(target, logit(target, score));
    return {own.gradient, own.hessian * (1 / width)};
  }
  /// The row's share of the true hinge's duality gap, at the rounded hinge's dual variable.
  SNAPML_SHARED double rounding_gap(double target, double score) const {
    return value(target, score) +
           derivatives(target, score).gradient * (sign_of_class(target) - score);
  }
  SNAPML_SHARED double logit(double target, double score) const {
    return (score - sign_of_class(target)) * (1 / width);
  }
  SNAPML_SHARED static double dual_value(double /*target*/, double dual) { return std::abs(dual); }
  SNAPML_SHARED static double dual_step(double target, double score, double dual,
                                        double stiffness) {
    const double step = shortfall(target, score) / (stiffness + 1e-300);
    return sign_of_class(target) * clamp_magnitude(positive_part(std::abs(dual) + step), 1.0);
  }
};

/// Curvature that falls with a row's squared distance from where its loss bends, as a barrier's
/// does.
struct Caution {
  double strength;
  /// 0 gives every row the same.
  double reach;
  double margin;
  double blur;

  SNAPML_SHARED double curvature(double target, double score) const {
    const double distance = reach * (margin - sign_of_class(target) * score);
    return strength / (distance * distance + blur);
  }
};

/// The loss of one solve.
struct RowLoss {
  LinearLoss kind = LinearLoss::squared_error;
  /// The Tweedie power, or the width of the hinge's corner.
  double constant = 0;
  /// More than one makes the logistic loss a softmax.
  std::size_t outputs = 1;
  /// The class that a single output stands for.
  std::size_t positive_class = 1;
  /// A quadratic model does not see the rows that a step would wake. This gives them curvature.
  double caution = 0;

  /// Whether the loss is straight or flat on both sides of one bend.
  constexpr bool has_bend() const { return has_dual() && !is_quadratic(); }

  constexpr Caution row_caution() const {
    if (!has_bend()) return {caution, 0, 0, 1};
    const double blur = has_margin() ? 2 * constant : 2;
    return {caution, 1, has_margin() ? 1.0 : 0.0, blur * blur + caution};
  }

  constexpr bool is_quadratic() const { return kind == LinearLoss::squared_error; }
  /// Whether the curvature jumps where a row crosses its margin.
  constexpr bool has_jump() const { return kind == LinearLoss::squared_hinge; }
  constexpr bool has_margin() const {
    return kind == LinearLoss::hinge || kind == LinearLoss::squared_hinge;
  }
  constexpr bool has_log_link() const {
    return !is_quadratic() && !has_margin() && kind != LinearLoss::logistic;
  }
  constexpr bool has_dual() const { return outputs == 1 && !has_log_link(); }

  /// A dual variable on its bound may be set aside while its row is further than `slack` from the
  /// margin.
  SNAPML_SHARED bool is_settled(double target, double dual, double score, double slack) const {
    if (kind != LinearLoss::hinge && kind != LinearLoss::squared_hinge) return false;
    const double excess = shortfall(target, score);
    const bool is_capped = kind == LinearLoss::hinge && (dual == 1 || dual == -1);
    return (dual == 0 && excess < -slack) || (is_capped && excess > slack);
  }

  /// The nearest value that a row's dual variable may take.
  SNAPML_SHARED double feasible_dual(double target, double dual) const {
    if (kind == LinearLoss::squared_error) return dual;
    const double size = positive_part(sign_of_class(target) * dual);
    return sign_of_class(target) * (kind != LinearLoss::squared_hinge && size > 1 ? 1 : size);
  }

  /// Calls `visitor` with a loss that `has_dual`.
  template <class Visitor>
  constexpr void visit_dual(const Visitor& visitor) const {
    if (kind == LinearLoss::logistic) return visitor(BinaryLogisticLoss{});
    if (kind == LinearLoss::hinge) return visitor(HingeLoss{constant});
    if (kind == LinearLoss::squared_hinge) return visitor(SquaredHingeLoss{});
    visitor(HalfSquaredLoss{});
  }

  /// Calls `visitor` with the loss of a single output.
  template <class Visitor>
  constexpr void visit(const Visitor& visitor) const {
    has_log_link() ? visitor(HalfTweedieLoss{{constant}}) : visit_dual(visitor);
  }
};

}  // namespace detail
}  // namespace snapml
