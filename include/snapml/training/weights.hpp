#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "snapml/backend/row_weights.hpp"
#include "snapml/comm/collectives.hpp"
#include "snapml/core/values.hpp"

namespace snapml::detail {

/// Over all ranks.
struct WeightTotals {
  /// The rows that have weight.
  std::uint64_t rows = 0;
  /// The same, with each counted as often as it is repeated.
  std::uint64_t repeats = 0;
  /// Their geometric mean, which a few heavy rows do not sway.
  double typical_weight = 1;
};

inline void check_heaviest(double weight) {
  if (weight == 0) fail<DataError>("every weight is zero");
  if (weight > 1e100 || weight < 1e-100) {
    fail<DataError>("the largest weight is ", weight, "; it must be from 1e-100 to 1e100");
  }
}

/// `weights` is empty if this rank's rows all weigh 1. What comes out is the same for any sharding.
inline RowWeights make_row_weights(Communicator& ranks, std::size_t rows, const Values& weights,
                                   WeightTotals& totals) {
  RowWeights result;
  if (sum_count(ranks, weights.size()) == 0) {
    totals.rows = totals.repeats = sum_count(ranks, rows);
    return result;
  }
  ExactSum sum;
  ExactSum logarithms;
  double heaviest = 0;
  std::uint64_t fractional = 0;
  std::uint64_t with_weight = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    const double weight = weights.at_or(row, 1);
    sum.add(weight);
    if (weight > 0) logarithms.add(std::log2(weight));
    heaviest = std::max(heaviest, weight);
    fractional += weight != std::floor(weight) ? 1U : 0U;
    with_weight += weight > 0 ? 1 : 0;
  }
  heaviest = max_over(ranks, heaviest);
  const double total = sum_exactly(ranks, sum);
  totals.rows = sum_count(ranks, with_weight);
  check_heaviest(heaviest);
  // Each repeat takes its share of a packed sum's 31 bits, so there must not be too many.
  const bool as_repeats = sum_count(ranks, fractional) == 0 && total <= 1 << 24;
  totals.repeats = as_repeats ? static_cast<std::uint64_t>(total) : totals.rows;
  result.unit = as_repeats ? 1 : std::ldexp(1, std::ilogb(heaviest) - 23);
  result.fineness = std::ldexp(1, 50 - std::ilogb(total));
  totals.typical_weight =
      std::exp2(sum_exactly(ranks, logarithms) / static_cast<double>(totals.rows));
  result.factors.resize(rows);
  result.repeats.resize(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    const double weight = weights.at_or(row, 1);
    if (weight == 0) continue;
    const auto factor = static_cast<float>(as_repeats ? 1 : weight / result.unit);
    result.factors[row] = std::max(factor, std::numeric_limits<float>::min());
    result.repeats[row] = as_repeats ? static_cast<std::uint32_t>(weight) : 1;
  }
  return result;
}

}  // namespace snapml::detail
