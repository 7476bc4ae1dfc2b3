// Weighted metrics over the rows of all ranks. Their bits do not depend on threads or sharding.
#pragma once

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include "snapml/comm/collectives.hpp"
#include "snapml/core/threads.hpp"
#include "snapml/core/values.hpp"

namespace snapml {

struct Metric {
  std::string name;
  double value;
};

namespace detail {

/// Rows to take means over.
class WeightedRows {
 public:
  WeightedRows(const ThreadTeam& team, Communicator& ranks, std::size_t rows, Values weights)
      : team_(team), ranks_(&ranks), rows_(rows), weights_(std::move(weights)) {
    total_weight_ = sum([](std::size_t) { return 1.0; });
  }

  double total_weight() const { return total_weight_; }

  double mean(FunctionRef<double(std::size_t)> of_row) const { return sum(of_row) / total_weight_; }

  /// The chance that a positive row outscores a negative one, with ties counting half.
  /// It is NaN if either kind is absent.
  double roc_auc(FunctionRef<bool(std::size_t)> is_positive,
                 FunctionRef<double(std::size_t)> score_of) const {
    // A negative row's weight is negated.
    std::vector<std::array<double, 2>> scored(rows_);
    for (std::size_t row = 0; row < rows_; ++row) {
      scored[row] = {score_of(row), weights_.at_or(row, 1) * (is_positive(row) ? 1 : -1)};
    }
    double positives = 0;
    double negatives = 0;
    double area = 0;
    // The positive and the negative weight at the latest score.
    std::array<double, 2> tied{};
    double latest = 0;
    const auto end_tie = [&] {
      area += tied[0] * (negatives + tied[1] / 2);
      positives += std::exchange(tied[0], 0);
      negatives += std::exchange(tied[1], 0);
    };
    for_each_in_order(*ranks_, std::move(scored), [&](std::array<double, 2> row) {
      if (std::exchange(latest, row[0]) != row[0]) end_tie();
      tied[row[1] > 0 ? 0 : 1] += std::abs(row[1]);
    });
    end_tie();
    return positives > 0 && negatives > 0 ? area / positives / negatives
                                          : std::numeric_limits<double>::quiet_NaN();
  }

 private:
  double sum(FunctionRef<double(std::size_t)> of_row) const {
    std::vector<ExactSum> sums(team_.size());
    team_.run_blocks(rows_, 1024, [&](Interval rows, std::size_t thread) {
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        const double weight = weights_.at_or(row, 1);
        if (weight > 0) sums[thread].add(weight * of_row(row));
      }
    });
    for (std::size_t thread = 1; thread < sums.size(); ++thread) sums[0] += sums[thread];
    return sum_exactly(*ranks_, sums[0]);
  }

  ThreadTeam team_;
  Communicator* ranks_;
  std::size_t rows_;
  Values weights_;
  double total_weight_;
};

}  // namespace detail
}  // namespace snapml
