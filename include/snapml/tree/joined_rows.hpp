#pragma once

#include <vector>

#include "snapml/comm/joining.hpp"
#include "snapml/training/labelled_rows.hpp"

namespace snapml::detail {

/// The targets and weights of all ranks' rows, in order.
class JoinedRows {
 public:
  std::size_t rows;
  Targets targets;
  Values weights;

  /// A single rank's are borrowed.
  template <class Scalar>
  JoinedRows(Communicator& ranks, const LabelledRows<Scalar>& own)
      : rows(sum_count(ranks, own.data.rows())), targets(own.targets()), weights(own.data.weights) {
    if (ranks.size() == 1) return;
    if (rows > limits::rows_per_rank) {
      fail<DataError>("the ranks have ", rows, " rows; for trees and forests the limit is ",
                      limits::rows_per_rank);
    }
    classes_ = joined(ranks, targets.classes);
    values_ = joined(ranks, targets.values);
    targets = {{values_.data(), values_.size()}, {classes_.data(), classes_.size()}};
    if (!on_any_rank(ranks, !weights.empty())) return;
    std::vector<double> given(own.data.rows());
    for (std::size_t row = 0; row < given.size(); ++row) given[row] = weights.at_or(row, 1);
    weights = gather_items(ranks, std::move(given));
  }

 private:
  Buffer<std::uint16_t> classes_;
  Buffer<double> values_;
};

}  // namespace snapml::detail
