// Newton's criterion for splits, on fixed-point sums of gradients and hessians.
#pragma once

#include <cstdint>

#include "snapml/core/portability.hpp"

namespace snapml::detail {

/// Sums of fixed-point derivatives. Integers add up to the same bits in any order.
/// Every row has a hessian of at least 1, so only an empty set has none.
struct GradientSum {
  std::int64_t hessian;
  std::int64_t gradient;

  // These wrap around, as sums under a wrong guess at the scale may.
  SNAPML_SHARED GradientSum& operator+=(GradientSum other) {
    hessian = static_cast<std::int64_t>(wrapping(hessian) + wrapping(other.hessian));
    gradient = static_cast<std::int64_t>(wrapping(gradient) + wrapping(other.gradient));
    return *this;
  }
  SNAPML_SHARED GradientSum& operator-=(GradientSum other) { return *this = *this - other; }
  SNAPML_SHARED GradientSum operator-(GradientSum other) const {
    return {hessian - other.hessian, gradient - other.gradient};
  }
  SNAPML_SHARED static std::uint64_t wrapping(std::int64_t value) {
    return static_cast<std::uint64_t>(value);
  }
};

/// The same two sums in one word, so that one addition serves both. The scale is chosen so that
/// the sums over all rows fit in 31 bits each.
using PackedSum = std::uint64_t;

/// The gradient is in two's complement.
SNAPML_SHARED PackedSum pack_sum(std::uint32_t gradient, std::uint32_t hessian) {
  return PackedSum{gradient} << 32 | hessian;
}

SNAPML_SHARED GradientSum widen(PackedSum sum) {
  return {static_cast<std::uint32_t>(sum), static_cast<std::int32_t>(sum >> 32)};
}

SNAPML_SHARED GradientSum widen(GradientSum sum) { return sum; }

/// The inverse of `widen`.
template <class Cell>
SNAPML_SHARED Cell as_cell(GradientSum sum) {
  if constexpr (sizeof(Cell) == sizeof(PackedSum)) {
    return pack_sum(static_cast<std::uint32_t>(sum.gradient),
                    static_cast<std::uint32_t>(sum.hessian));
  } else {
    return sum;
  }
}

/// Orders the splits of one node as their gains do. A share is a side's regularised hessian over
/// that of both sides. Unlike the textbook difference of three terms, this stays accurate in
/// single precision when the node's own gradient is large.
/// `Real` may be a vector, which is why nothing is passed by value.
template <class Real>
SNAPML_SHARED void split_score(const Real& left_gradient, const Real& left_share,
                               const Real& right_gradient, const Real& right_share, Real& score) {
  const Real contrast = left_gradient * right_share - right_gradient * left_share;
  score = contrast * contrast / (left_share * right_share);
}

/// All amounts are in the fixed-point units of the tree being grown.
struct NewtonCriterion {
  /// See `CartCriterion`.
  static constexpr bool ties_go_right = false;
  using Sum = GradientSum;

  double lambda = 0;
  std::int64_t min_hessian = 1;
  /// The variance that noise alone gives a sum of gradients, for each unit of hessian.
  double category_noise = 0;

  /// A regularised hessian is `hessian * slope + intercept` as a share of a split node's.
  struct ShareLine {
    double slope;
    double intercept;
  };

  SNAPML_SHARED ShareLine share_line(Sum node) const {
    const double slope = 1 / (static_cast<double>(node.hessian) + 2 * lambda);
    return {slope, lambda * slope};
  }

  SNAPML_SHARED bool may_split(Sum node, std::uint64_t rows) const {
    return rows > 1 && node.hessian / 2 >= min_hessian;
  }

  SNAPML_SHARED double score(Sum node, double right_gradient, std::int64_t right_hessian) const {
    const ShareLine line = share_line(node);
    const auto left_hessian = static_cast<double>(node.hessian - right_hessian);
    double result = 0;
    split_score(static_cast<double>(node.gradient) - right_gradient,
                left_hessian * line.slope + line.intercept, right_gradient,
                static_cast<double>(right_hessian) * line.slope + line.intercept, result);
    return result;
  }

  /// Sets `gain` to twice the fall in the regularised loss, which must be more than rounding.
  SNAPML_SHARED bool accepts(Sum node, Sum right, double& gain) const {
    const ShareLine line = share_line(node);
    const double unsplit = -step(node) * static_cast<double>(node.gradient);
    gain = score(node, static_cast<double>(right.gradient), right.hessian) * line.slope -
           unsplit * line.intercept;
    return gain > 1e-14 * unsplit;
  }

  SNAPML_SHARED double step(Sum leaf) const {
    if (leaf.hessian == 0) return 0;
    return -static_cast<double>(leaf.gradient) / (static_cast<double>(leaf.hessian) + lambda);
  }
};

}  // namespace snapml::detail
