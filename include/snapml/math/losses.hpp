// Losses as functions of a raw score, with their first two derivatives in it.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>

#include "snapml/core/parameters.hpp"
#include "snapml/math/elementary.hpp"

namespace snapml {

enum class Objective { squared_error, poisson, gamma, tweedie, quantile, cross_entropy, logloss };

constexpr auto choices(Objective /*tag*/) {
  using Choice = detail::Choice<Objective>;
  return std::array{Choice{"squared_error", Objective::squared_error},
                    Choice{"mse", Objective::squared_error},
                    Choice{"poisson", Objective::poisson},
                    Choice{"gamma", Objective::gamma},
                    Choice{"tweedie", Objective::tweedie},
                    Choice{"quantile", Objective::quantile},
                    Choice{"cross_entropy", Objective::cross_entropy},
                    Choice{"logloss", Objective::logloss}};
}

namespace detail {

template <class Real>
struct Derivatives {
  Real gradient;
  Real hessian;
};

/// The derivatives are those of half the squared error, as is the custom.
struct SquaredLoss {
  SNAPML_SHARED static double value(double target, double score) {
    return (score - target) * (score - target);
  }
  SNAPML_SHARED static Derivatives<double> derivatives(double target, double score) {
    return {score - target, 1};
  }
};

/// Cross-entropy between a target from 0 to 1 and the sigmoid of the score.
struct LogisticLoss {
  SNAPML_SHARED static double value(double target, double score) {
    return logarithm_1p(exponential(-from_bits<double>(magnitude_bits(score)))) +
           choose(score > 0, 1 - target, -target) * score;
  }
  template <class Real = float>
  SNAPML_SHARED static Derivatives<Real> derivatives(double target, double score) {
    // Working from the smaller of the two probabilities keeps its digits.
    const auto logit = static_cast<Real>(score);
    const auto label = static_cast<Real>(target);
    const Real odds = exponential(-from_bits<Real>(magnitude_bits(logit)));
    const Real larger = 1 / (1 + odds);
    const Real smaller = odds * larger;
    return {choose(bits_of(logit) < 0, smaller - label, (1 - label) - smaller), smaller * larger};
  }
};

/// Tweedie deviance with a log link. Power 1 is Poisson and power 2 is gamma.
struct TweedieLoss {
  double power;

  SNAPML_SHARED double value(double target, double score) const {
    const double mean = std::exp(score);
    if (power == 1)
      return 2 * ((target > 0 ? target * (std::log(target) - score) : 0) + mean - target);
    if (power == 2) return 2 * (score - std::log(target) + target / mean - 1);
    const double scaled = std::exp((1 - power) * score);
    return 2 * (std::pow(target, 2 - power) / ((1 - power) * (2 - power)) -
                target * scaled / (1 - power) + mean * scaled / (2 - power));
  }
  SNAPML_SHARED Derivatives<double> derivatives(double target, double score) const {
    const double pull_up = target * exponential((1 - power) * score);
    const double pull_down = exponential((2 - power) * score);
    return {pull_down - pull_up, (2 - power) * pull_down + (power - 1) * pull_up};
  }
};

/// The pinball loss. It has no curvature, so a Newton step only orders the rows.
struct QuantileLoss {
  double alpha;

  SNAPML_SHARED double value(double target, double score) const {
    return (target - score) * (target > score ? alpha : alpha - 1);
  }
  SNAPML_SHARED Derivatives<double> derivatives(double target, double score) const {
    return {choose(score > target, 1 - alpha, 0.0) - choose(score < target, alpha, 0.0), 1};
  }
};

struct SoftmaxLoss {
  SNAPML_SHARED static double value(std::size_t label, const double* scores, std::size_t classes) {
    double peak = scores[0];
    for (std::size_t k = 1; k < classes; ++k) peak = scores[k] > peak ? scores[k] : peak;
    double total = 0;
    for (std::size_t k = 0; k < classes; ++k) total += exponential(scores[k] - peak);
    return std::log(total) + (peak - scores[label]);
  }
  /// All classes step at once, so the diagonal of the hessian is raised by this, which makes the
  /// step exact when the classes are equally likely.
  SNAPML_SHARED static float coupling_for(std::size_t classes) {
    return classes > 1 ? static_cast<float>(classes) / static_cast<float>(classes - 1) : 1;
  }
  SNAPML_SHARED static Derivatives<float> derivatives(bool is_label, float probability,
                                                      float coupling) {
    const float rest = from_bits<float>(magnitude_bits(1 - probability));
    return {choose(is_label, -rest, probability), coupling * probability * rest};
  }
};

/// A single probability is that of class 1. A probability of zero counts as 2^-52.
inline double log_loss_of(std::size_t label, const double* probabilities, std::size_t count) {
  const double first = probabilities[0];
  const double own = count > 1 ? probabilities[label] : label == 1 ? first : 1 - first;
  return -std::log(own > 0x1p-52 ? own : 0x1p-52);
}

inline double sigmoid(double logit) { return 1 / (1 + std::exp(-logit)); }

enum class Link { identity, log, logit, softmax };

/// An objective with its one constant: the Tweedie power or the quantile.
struct Loss {
  Objective objective = Objective::squared_error;
  double constant = 0;
  /// Raw scores for each row: the classes if there are more than two, and otherwise 1.
  std::size_t outputs = 1;
  /// A classifier's raw scores are probabilities already, as those of decision trees are.
  bool on_probabilities = false;

  constexpr Link link() const {
    if (on_probabilities) return Link::identity;
    if (outputs > 1) return Link::softmax;
    if (objective == Objective::squared_error || objective == Objective::quantile) {
      return Link::identity;
    }
    const bool logistic = objective == Objective::logloss || objective == Objective::cross_entropy;
    return logistic ? Link::logit : Link::log;
  }

  /// Calls `visitor` with the loss of a single output.
  template <class Visitor>
  constexpr auto visit(const Visitor& visitor) const {
    if (link() == Link::logit) return visitor(LogisticLoss{});
    if (link() == Link::log) return visitor(TweedieLoss{constant});
    if (objective == Objective::quantile) return visitor(QuantileLoss{constant});
    return visitor(SquaredLoss{});
  }

  double value(double target, const double* scores) const {
    if (on_probabilities) return log_loss_of(static_cast<std::size_t>(target), scores, outputs);
    if (outputs > 1) return SoftmaxLoss::value(static_cast<std::size_t>(target), scores, outputs);
    return visit([&](auto loss) { return loss.value(target, *scores); });
  }

  /// Turns a row's raw scores into its mean or its probabilities.
  void apply_link(double* scores) const {
    if (link() == Link::log) *scores = std::exp(*scores);
    if (link() == Link::logit) *scores = sigmoid(*scores);
    if (link() != Link::softmax) return;
    double peak = scores[0];
    for (std::size_t k = 1; k < outputs; ++k) peak = scores[k] > peak ? scores[k] : peak;
    double total = 0;
    for (std::size_t k = 0; k < outputs; ++k) total += scores[k] = exponential(scores[k] - peak);
    for (std::size_t k = 0; k < outputs; ++k) scores[k] /= total;
  }

  /// The class that a row's raw scores favour. The first wins a tie.
  std::size_t likeliest_class(const double* scores) const {
    if (outputs == 1) return *scores > (on_probabilities ? 0.5 : 0) ? 1 : 0;
    std::size_t best = 0;
    double greatest = scores[0];
    for (std::size_t k = 1; k < outputs; ++k) {
      best = scores[k] > greatest ? k : best;
      greatest = std::max(greatest, scores[k]);
    }
    return best;
  }

  bool operator==(const Loss&) const = default;
};

}  // namespace detail
}  // namespace snapml
