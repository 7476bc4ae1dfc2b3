#pragma once

#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>

namespace snapml::detail {

/// Follows a validation metric, and knows the best round so far.
class EarlyStopping {
 public:
  /// It stops after `patience` rounds that together gained no more than `tolerance` of the metric
  /// or, if that is less, of all that has been gained. With no patience it never stops, and the
  /// last round counts as the best.
  EarlyStopping(std::size_t patience, double tolerance, bool higher_is_better)
      : patience_(patience), tolerance_(tolerance), sign_(higher_is_better ? -1 : 1) {}

  /// Returns whether to stop.
  bool observe(std::size_t round, std::optional<double> metric) {
    const double cost = sign_ * metric.value_or(std::nan(""));
    const bool watches = patience_ > 0 && !std::isnan(cost);
    if (cost < best_ || !watches || std::isnan(best_)) {
      best_ = cost;
      best_round_ = round;
    }
    if (cost < bar_) {
      if (progress_round_ == 0) first_ = cost;
      bar_ = cost - tolerance_ * std::min(std::abs(cost), first_ - cost);
      progress_round_ = round;
    }
    return watches && round - progress_round_ >= patience_;
  }

  std::size_t best_round() const { return best_round_; }
  /// That round's metric, signed so that less is better.
  double best_cost() const { return best_; }

 private:
  std::size_t patience_;
  double tolerance_;
  double sign_;
  double best_ = std::numeric_limits<double>::infinity();
  double bar_ = best_;
  double first_ = 0;
  std::size_t best_round_ = 1;
  std::size_t progress_round_ = 0;
};

}  // namespace snapml::detail
