#pragma once

#include <deque>

#include "snapml/linear/hessian_sampler.hpp"
#include "snapml/linear/step_source.hpp"

namespace snapml::detail {

/// L-BFGS that starts each product from the best Hessian it can afford. With a fresh whole one that
/// is Newton's method; with only a diagonal, on a quadratic, it is conjugate gradients.
template <class Backend>
class QuasiNewtonSteps final : public StepSource {
 public:
  QuasiNewtonSteps(PrimalObjective<Backend>& objective, bool takes_all_rows, std::int64_t seed)
      : objective_(objective),
        problem_(objective.problem),
        sampler_(objective, takes_all_rows, seed) {}

  void propose(const Point& point, double /*allowance*/, Step& step) override {
    if (sampler_.is_due() || (is_spoilt_ && shape_ != HessianShape::none)) refresh(point);
    if (shape_ == HessianShape::none && pairs_.empty()) estimate_diagonal(point);
    is_spoilt_ = false;
    progress_.record(point.value);

    Vector& direction = step.direction;
    direction.assign(point.gradient.size(), 0);
    add_scaled(-1, point.gradient, direction);
    for (auto pair = pairs_.rbegin(); pair != pairs_.rend(); ++pair) {
      pair->share = dot(pair->move, direction) / pair->product;
      add_scaled(-pair->share, pair->change, direction);
    }
    precondition(direction, scale_);
    for (const Pair& pair : pairs_) {
      add_scaled(pair.share - dot(pair.change, direction) / pair.product, pair.move, direction);
    }
    step.decrease = -dot(point.gradient, direction) / 2;
    step.is_fresh = shape_ != HessianShape::none && pairs_.empty() ? 1 : 0;
    step.needs_doubles = pivot_ < 1e-5 ? 1 : 0;
    // Where a whole Hessian could settle the matter, a guess has to be far surer.
    step.gap = progress_.gap(step.decrease, point) * (sampler_.fits(HessianShape::whole) ? 10 : 1);
    if (shape_ == HessianShape::whole && pivot_ > 1e-11 && !sampler_.is_damped()) {
      step.gap = std::min(
          step.gap, gap_by_hessian(objective_.loss, step.decrease, sampled_at_ - point.value));
    }
  }

  void learn(const Point& from, const Point& to) override {
    // Long vectors cost as much as a pass over sparse rows.
    const bool is_long = shape_ == HessianShape::none && to.gradient.size() > 20'000;
    const std::size_t memory = !is_long ? 30 : objective_.loss.is_quadratic() ? 1 : 5;
    Pair pair;
    if (pairs_.size() >= memory) {
      pair = std::move(pairs_.front());
      pairs_.pop_front();
    }
    pair.move = to.coefficients;
    pair.change = to.gradient;
    add_scaled(-1, from.coefficients, pair.move);
    add_scaled(-1, from.gradient, pair.change);
    pair.product = dot(pair.move, pair.change);
    if (!(pair.product > 0)) return;
    if (shape_ != HessianShape::whole) {
      scratch_ = pair.change;
      precondition(scratch_, 1);
      scale_ = pair.product / dot(scratch_, pair.change);
    }
    pairs_.push_back(std::move(pair));
  }

  void forget() override {
    pairs_.clear();
    progress_.clear();
    scale_ = 1;
    is_spoilt_ = true;
  }

  bool improve() override { return !pairs_.empty() || sampler_.improve(); }

  /// The smallest pivot of the last Hessian, as a share of its diagonal entry.
  double pivot() const { return pivot_; }
  /// The triangle of the last whole Hessian.
  const SquareMatrix& factor() const { return factors_[0]; }

 private:
  struct Pair {
    Vector move;
    /// Of the gradient.
    Vector change;
    double product = 0;
    double share = 0;
  };

  void refresh(const Point& point) {
    shape_ = sampler_.best_shape();
    factors_.clear();
    factors_ = sampler_.sample(shape_, point);
    Vector pivots(factors_.size());
    problem_.backend.host_team().run(factors_.size(), [&](std::size_t k, std::size_t) {
      pivots[k] = factorise_safely(problem_.backend, factors_[k], objective_.pass.precise);
    });
    pivot_ = *std::min_element(pivots.begin(), pivots.end());
    adopt_first(problem_.ranks, pivot_);
    sampled_at_ = point.value;
    pairs_.clear();
    scale_ = 1;
  }

  /// With fewer rows than columns, most of the Hessian is the penalty alone. Scaling every column
  /// by its own variance would scatter those equal eigenvalues, so only the largest are scaled.
  /// Least squares scales none, which leads it to the shortest of its many solutions.
  double least_variance() const {
    if (!problem_.is_wide()) return 0;
    Vector variances = problem_.variances;
    if (objective_.penalty.l2 == 0) {
      return objective_.loss.is_quadratic() ? *std::max_element(variances.begin(), variances.end())
                                            : 0;
    }
    const auto place =
        variances.begin() + static_cast<std::ptrdiff_t>(std::min(problem_.rows / 8, 1000.0));
    std::nth_element(variances.begin(), place, variances.end(), std::greater<>());
    return *place;
  }

  /// As if every row had the mean curvature.
  void estimate_diagonal(const Point& point) {
    const std::size_t outputs = objective_.loss.outputs;
    const double least = least_variance();
    inverse_diagonal_.resize(point.gradient.size());
    for (std::size_t k = 0; k < outputs; ++k) {
      const double curvature =
          std::max(point.sums.curvatures[k],
                   1e-3 * point.sums.value * (objective_.loss.has_jump() ? 1 : 0)) +
          1e-30 * problem_.weight;
      for (std::size_t j = 0; j < problem_.columns; ++j) {
        inverse_diagonal_[j * outputs + k] =
            1 /
            (objective_.penalty.l2 + curvature * std::max(problem_.variances[j], least) + 1e-300);
      }
      inverse_diagonal_[problem_.columns * outputs + k] = 1 / curvature;
    }
    problem_.pin(inverse_diagonal_);
  }

  void precondition(Vector& values, double scale) const {
    const std::size_t outputs = objective_.loss.outputs;
    if (shape_ == HessianShape::none) {
      for_each_index(values.size(),
                     [scale, own = values.data(), inverse = inverse_diagonal_.data()](
                         std::size_t i) { own[i] *= scale * inverse[i]; });
    } else if (shape_ == HessianShape::whole) {
      factors_[0].solve_factored(values.data());
    } else {
      problem_.backend.host_team().run(outputs, [&](std::size_t k, std::size_t) {
        Vector own(factors_[k].size());
        for (std::size_t j = 0; j < own.size(); ++j) own[j] = values[j * outputs + k];
        factors_[k].solve_factored(own.data());
        for (std::size_t j = 0; j < own.size(); ++j) values[j * outputs + k] = scale * own[j];
      });
    }
    if (outputs > 1) centre_classes(values, outputs);
  }

  PrimalObjective<Backend>& objective_;
  LinearProblem<Backend>& problem_;
  HessianSampler<Backend> sampler_;
  HessianShape shape_ = HessianShape::none;
  std::vector<SquareMatrix> factors_;
  Vector inverse_diagonal_;
  double pivot_ = 1;
  double sampled_at_ = 0;
  bool is_spoilt_ = false;
  std::deque<Pair> pairs_;
  double scale_ = 1;
  RecentProgress progress_{8};
  Vector scratch_;
};

}  // namespace snapml::detail
