#pragma once

#include "snapml/linear/active_set.hpp"
#include "snapml/linear/step_source.hpp"

namespace snapml::detail {

/// Proximal Newton steps under an L1 penalty, for so few columns that the Hessian is held whole.
template <class Backend>
class ProximalSteps final : public StepSource {
 public:
  ProximalSteps(PrimalObjective<Backend>& objective, bool takes_all_rows, std::int64_t seed)
      : objective_(objective), sampler_(objective, takes_all_rows, seed) {}

  void propose(const Point& point, double allowance, Step& step) override {
    is_fresh_ = sampler_.is_due() || hessian_.size() == 0;
    if (is_fresh_) {
      hessian_ = std::move(sampler_.sample(HessianShape::whole, point)[0]);
      hessian_.mirror();
      sampled_at_ = point.value;
    }
    Vector l1(point.gradient.size());
    std::fill_n(l1.begin(), objective_.penalised(), objective_.penalty.l1);
    ActiveSet model(objective_.problem.backend, hessian_, objective_.pass.precise,
                    point.coefficients, point.gradient, std::move(l1));
    const bool is_solved = model.minimise(allowance);
    step.direction = model.values();
    add_scaled(-1, point.coefficients, step.direction);
    step.decrease = model.decrease();
    step.gap = is_solved && !sampler_.is_damped()
                   ? gap_by_hessian(objective_.loss, step.decrease, sampled_at_ - point.value)
                   : unknown_gap;
    step.is_fresh = is_fresh_ ? 1 : 0;
    step.needs_doubles = model.pivot() < 1e-5 ? 1 : 0;
  }

  /// A BFGS update mends a Hessian that is sampled or old, along the last step.
  void learn(const Point& from, const Point& to) override {
    const std::size_t size = hessian_.size();
    Vector move = to.coefficients;
    Vector change = to.gradient;
    add_scaled(-1, from.coefficients, move);
    add_scaled(-1, from.gradient, change);
    Vector expected(size);
    for (std::size_t i = 0; i < size; ++i) expected[i] = dot(hessian_[i], move.data(), size);
    const double found = dot(move, change);
    const double modelled = dot(move, expected);
    if (!(found > 0.1 * modelled && modelled > 1e-10 * to.value)) return;
    for (std::size_t i = 0; i < size; ++i) {
      add_scaled(change[i] / found, change.data(), size, hessian_[i]);
      add_scaled(-expected[i] / modelled, expected.data(), size, hessian_[i]);
    }
  }

  void forget() override { hessian_ = SquareMatrix(); }
  bool improve() override { return !is_fresh_ || sampler_.improve(); }

 private:
  PrimalObjective<Backend>& objective_;
  HessianSampler<Backend> sampler_;
  SquareMatrix hessian_;
  double sampled_at_ = 0;
  bool is_fresh_ = false;
};

}  // namespace snapml::detail
