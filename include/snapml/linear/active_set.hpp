#pragma once

#include <tuple>

#include "snapml/linear/hessian_sampler.hpp"
#include "snapml/math/householder.hpp"

namespace snapml::detail {

/// Minimises a quadratic with a dense Hessian plus an L1 penalty. Coordinate descent finds which
/// unknowns are not zero, and a Cholesky solve on those ends what correlated columns would make
/// slow.
template <class Backend>
class ActiveSet {
 public:
  /// `hessian` is symmetric, and `slopes` are at `values`.
  ActiveSet(const Backend& backend, const SquareMatrix& hessian, bool is_precise, Vector values,
            Vector slopes, Vector l1)
      : backend_(backend),
        hessian_(hessian),
        is_precise_(is_precise),
        values_(std::move(values)),
        slopes_(std::move(slopes)),
        l1_(std::move(l1)) {}

  /// It is thorough only if the decrease is so small that it may end the fit, which takes a gap of
  /// `allowance`. Returns whether it then found the minimum.
  bool minimise(double allowance) {
    for (int round = 0; round < 100; ++round) {
      const double before = decrease_;
      // As many epochs as one factorisation costs.
      const std::size_t support = values_.size() - static_cast<std::size_t>(std::count(
                                                       values_.begin(), values_.end(), 0.0));
      for (std::size_t epoch = 0; epoch < 2 + support * support / (8 * values_.size()); ++epoch) {
        if (descend() <= 1e-3 * decrease_) break;
      }
      solve_on_support();
      const double lately = decrease_ - before;
      if (descend() <= 1e-10 * std::max(decrease_, allowance) || lately <= 1e-3 * allowance)
        return true;
      if (4 * decrease_ > allowance && lately <= 0.02 * decrease_) break;
    }
    return false;
  }

  const Vector& values() const { return values_; }
  double decrease() const { return decrease_; }
  double pivot() const { return pivot_; }

 private:
  void assign(std::size_t i, double value) {
    if (value == values_[i]) return;
    decrease_ += gain_of_step(values_[i], value, slopes_[i], hessian_[i][i], l1_[i]);
    add_scaled(value - values_[i], hessian_[i], values_.size(), slopes_.data());
    values_[i] = value;
  }

  /// Returns the epoch's gain.
  double descend() {
    const double before = decrease_;
    for (std::size_t i = 0; i < values_.size(); ++i)
      assign(i, shrunk_step(values_[i], slopes_[i], hessian_[i][i], l1_[i]));
    return decrease_ - before;
  }

  /// Goes to the best point with the present signs. An unknown that reaches zero on the way stays
  /// there, and leaves the factorisation.
  void solve_on_support() {
    std::vector<std::size_t> support;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (values_[i] != 0 || l1_[i] == 0) support.push_back(i);
    }
    const std::size_t size = support.size();
    SquareMatrix factor(size);
    Vector ends(size);
    Vector pulls(size);
    for (std::size_t a = 0; a < size; ++a) {
      const std::size_t i = support[a];
      for (std::size_t b = a; b < size; ++b) factor[a][b] = hessian_[i][support[b]];
      ends[a] = values_[i];
      pulls[a] = -slopes_[i] - std::copysign(l1_[i], values_[i]);
    }
    pivot_ = factorise_safely(backend_, factor, is_precise_);

    for (std::size_t blocked = 0; blocked < size;) {
      Vector steps = pulls;
      factor.solve_factored(steps.data());
      double length = 1;
      blocked = size;
      for (std::size_t a = 0; a < size; ++a) {
        if (l1_[support[a]] == 0 ||
            !(std::copysign(1.0, values_[support[a]]) * (ends[a] + length * steps[a]) < 0) ||
            steps[a] == 0)
          continue;
        length = std::max(-ends[a] / steps[a], 0.0);
        blocked = a;
      }
      add_scaled(length, steps, ends);
      for (double& pull : pulls) pull *= 1 - length;
      if (blocked == size) break;
      ends[blocked] = 0;
      drop_column(factor, blocked);
    }

    // Rounding errors in a singular Hessian can make all that a loss.
    const auto earlier = std::tuple(values_, slopes_, decrease_);
    for (std::size_t a = 0; a < size; ++a) assign(support[a], ends[a]);
    if (!(decrease_ >= std::get<double>(earlier))) std::tie(values_, slopes_, decrease_) = earlier;
  }

  const Backend& backend_;
  const SquareMatrix& hessian_;
  bool is_precise_;
  Vector values_;
  Vector slopes_;
  Vector l1_;
  double decrease_ = 0;
  double pivot_ = 1;
};

}  // namespace snapml::detail
