// The criteria of decision trees. Each split's score is a sum over classes, or a single term.
#pragma once

#include <array>
#include <cstdint>

#include "snapml/core/parameters.hpp"
#include "snapml/math/elementary.hpp"

namespace snapml {

enum class Criterion { gini, entropy, squared_error };

constexpr auto choices(Criterion /*tag*/) {
  using Choice = detail::Choice<Criterion>;
  return std::array{Choice{"gini", Criterion::gini}, Choice{"entropy", Criterion::entropy},
                    Choice{"log_loss", Criterion::entropy},
                    Choice{"squared_error", Criterion::squared_error},
                    Choice{"mse", Criterion::squared_error}};
}

namespace detail {

/// Gini impurity is the squared error of the classes' indicators, so one formula serves both: a
/// split gains the sum of these terms over the product of the left, right and whole weights. It
/// stays accurate in single precision. `Real` may be a vector, so nothing is passed by value.
template <class Real>
SNAPML_SHARED void add_squared_contrast(const Real& left, const Real& left_weight,
                                        const Real& right, const Real& right_weight, Real& sum) {
  const Real contrast = left * right_weight - right * left_weight;
  sum += contrast * contrast;
}

/// What one class on one side adds to a split's gain in entropy, in nats. `expected` is the weight
/// that it would have there if the split told nothing.
template <class Real>
SNAPML_SHARED Real information(Real weight, Real expected) {
  return weight * logarithm(choose(weight > 0, weight / expected, Real{1}));
}

/// When a node of a decision tree is split.
struct CartCriterion {
  /// Where missing values go if a node saw none, and its children weigh the same. As in
  /// scikit-learn.
  static constexpr bool ties_go_right = true;

  /// The grower keeps nothing of a node's targets: its builder sums the classes that are in it.
  struct Sum {
    std::uint64_t unused = 0;
    SNAPML_SHARED Sum operator-(Sum /*other*/) const { return {}; }
  };

  Criterion impurity = Criterion::gini;
  std::uint64_t min_leaf_rows = 1;
  std::uint64_t min_split_rows = 2;
  double min_leaf_weight = 0;
  /// A gain is the fall in impurity times the node's weight.
  double min_gain = 0;

  /// A column with more categories than this can be made to fit any noise. So its splits lose as
  /// much of a node's impurity as its groups of rows would explain by chance.
  static constexpr std::uint32_t few_categories = 8;

  SNAPML_SHARED static double explained_by_chance(double impurity, std::uint64_t groups,
                                                  std::uint64_t rows) {
    return impurity * static_cast<double>(groups - 1) / static_cast<double>(rows - 1);
  }

  SNAPML_SHARED bool may_split(Sum /*node*/, std::uint64_t rows) const {
    return rows >= min_split_rows && rows >= 2 * min_leaf_rows;
  }

  /// A split that gains nothing may still open the way for one that does, as in exclusive or.
  SNAPML_SHARED bool accepts(Sum /*node*/, Sum /*right*/, double gain) const {
    return gain >= min_gain;
  }
};

}  // namespace detail
}  // namespace snapml
