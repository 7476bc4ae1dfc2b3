// What the rows of one node add to its ladders.
#pragma once

#include <numbers>

#include "trees/cart_ladder.hpp"

namespace snapml::detail::cuda {

/// For the whole block.
__device__ __forceinline__ NodeSurvey survey_rows(const CartView& all, const DrawnRow* rows,
                                                  RowRange range) {
  NodeSurvey survey;
  for (std::size_t i = std::size_t{range.begin} + threadIdx.x; i < range.end; i += blockDim.x) {
    const DrawnRow drawn = rows[i];
    const double target = all.target_of(drawn);
    survey.merge({target, target, all.weights.factor(drawn.row),
                  Word{drawn.draws} * all.weights.repeat(drawn.row)});
  }
  return block_reduce(survey, Merge());
}

/// The most channels that a node of this many rows has.
inline std::uint32_t most_channels(const CartView& all, const CartCriterion& criterion,
                                   std::uint32_t rows) {
  const std::uint32_t classes = rows <= warp_lanes ? std::min(all.classes, rows) : all.classes;
  return std::max(classes, 2U) + (criterion.min_leaf_rows > 1 ? 1 : 0);
}

struct RowAmounts {
  Word weight;
  Word target;
};

struct NodeTerms {
  const CartView& all;
  NodeScale scale;
  /// The classes from this one to the node's last have a channel each.
  std::uint32_t first_label;
  LadderRules rules{};

  __device__ __forceinline__ NodeTerms(const CartView& rows, const CartCriterion& criterion,
                                       const NodeSurvey& survey)
      : all(rows),
        scale(survey),
        first_label(all.classes > 0 ? static_cast<std::uint32_t>(survey.lowest) : 0) {
    rules.is_regression = all.classes == 0;
    rules.is_entropy = criterion.impurity == Criterion::entropy;
    // Small counts take one atomic each, as they never reach the high half of a word.
    if (!rules.is_regression && all.has_whole_weights) scale.steps = 1;
    // The slack is for weights that were rounded down.
    const double least =
        std::ceil((1 - 1e-6) * criterion.min_leaf_weight / all.weight_unit * scale.steps);
    rules.min_leaf_weight = static_cast<Word>(std::min(std::max(least, 1.0), 0x1p62));
    rules.min_leaf_rows = criterion.min_leaf_rows > 1 ? criterion.min_leaf_rows : 0;
    set_weight_channels(
        rules.is_regression ? 1 : static_cast<std::uint32_t>(survey.highest) - first_label + 1);
  }

  __device__ __forceinline__ void set_weight_channels(std::uint32_t count) {
    rules.weight_channels = count;
    rules.channels = count + (rules.is_regression ? 1 : 0) + (rules.min_leaf_rows > 0 ? 1 : 0);
  }

  /// Repeats are applied after rounding, so that they equal repeated rows to the bit.
  __device__ __forceinline__ RowAmounts amounts_of(DrawnRow drawn) const {
    const Word times = Word{drawn.draws} * all.weights.repeat(drawn.row);
    if (!rules.is_regression && all.has_whole_weights) return {times, 0};
    const double factor = all.weights.factor(drawn.row);
    return {times * scale.weight(factor),
            rules.is_regression ? times * scale.target(factor, all.targets.values[drawn.row]) : 0};
  }

  /// Adds a row to one rung, whose channels lie `rungs` apart.
  __device__ __forceinline__ void add(RowAmounts amounts, std::size_t channel, Word* rung,
                                      std::size_t rungs) const {
    add_by_halves(rung + channel * rungs, amounts.weight);
    if (rules.is_regression) add_by_halves(rung + rungs, amounts.target);
    if (rules.min_leaf_rows > 0) add_by_halves(rung + (rules.channels - 1) * rungs, 1);
  }

  __device__ __forceinline__ double gain_of(double score, const Ladder& ladder) const {
    const double divisor = rules.is_entropy ? std::numbers::ln2 : as_signed(ladder.weight());
    const double gain = score / divisor / scale.steps * all.weight_unit;
    return rules.is_regression ? gain * scale.reach * scale.reach : gain;
  }
};

}  // namespace snapml::detail::cuda
