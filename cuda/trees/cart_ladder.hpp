// A ladder holds one feature's candidate splits of one node, its rungs. For each, it has a few sums
// over the left side, its channels: one for each class, or the weight and the weighted target; and
// then, if leaves must have several rows, their count.
#pragma once

#include "trees/cart_rows.hpp"

namespace snapml::detail::cuda {

/// What all of a node's ladders have in common.
struct LadderRules {
  bool is_regression;
  bool is_entropy;
  /// The first channels, which add up to the weight.
  std::uint32_t weight_channels;
  std::uint32_t channels;
  Word min_leaf_weight;
  /// 0 if rows are not counted.
  Word min_leaf_rows;

  __device__ std::uint32_t first_scored() const { return is_regression ? 1 : 0; }
  __device__ std::uint32_t end_of_scored() const { return is_regression ? 2 : weight_channels; }
};

/// A negative score means that no rung is allowed.
struct BestRung {
  double score = -1;
  std::uint32_t rung = 0;
  std::uint32_t missing_goes_right = 0;

  /// Ties go to missing values on the left, and then to the lowest rung.
  constexpr void merge(const BestRung& other) {
    const bool is_earlier = other.missing_goes_right != missing_goes_right
                                ? other.missing_goes_right == 0
                                : other.rung < rung;
    if (other.score > score || (other.score == score && is_earlier)) *this = other;
  }
};

/// The sums run on from one channel into the next, so that one scan makes them all.
struct Ladder {
  const LadderRules& rules;
  Word* sums;
  std::uint32_t rungs;

  __device__ std::size_t size() const { return std::size_t{rules.channels} * rungs; }
  __device__ Word* channel(std::size_t index) const { return sums + index * rungs; }

  /// The sum over the rungs from `begin` up to `end`.
  __device__ Word between(std::size_t index, std::uint32_t begin, std::uint32_t end) const {
    const std::size_t first = index * rungs;
    return (first + end > 0 ? sums[first + end - 1] : 0) -
           (first + begin > 0 ? sums[first + begin - 1] : 0);
  }

  __device__ Word total(std::size_t index) const { return between(index, 0, rungs); }

  __device__ Word weight_between(std::uint32_t begin, std::uint32_t end) const {
    Word weight = 0;
    for (std::uint32_t k = 0; k < rules.weight_channels; ++k) weight += between(k, begin, end);
    return weight;
  }

  __device__ Word weight() const { return channel(rules.weight_channels)[-1]; }

  /// The first rung after this one that has rows, or `rungs`.
  __device__ std::uint32_t next_occupied(std::uint32_t rung) const {
    std::uint32_t low = rung + 1;
    for (std::uint32_t high = rungs; low < high;) {
      const std::uint32_t middle = low + (high - low) / 2;
      weight_between(rung + 1, middle + 1) > 0 ? high = middle : low = middle + 1;
    }
    return low;
  }

  /// Of the split that has the rungs from `begin` up to `end` on its left.
  __device__ double score(std::uint32_t begin, std::uint32_t end) const {
    const Word left = weight_between(begin, end);
    if (std::min(left, weight() - left) < rules.min_leaf_weight) return -1;
    if (rules.min_leaf_rows > 0) {
      const Word rows = between(rules.channels - 1, begin, end);
      if (std::min(rows, total(rules.channels - 1) - rows) < rules.min_leaf_rows) return -1;
    }
    const double left_weight = as_signed(left);
    const double right_weight = as_signed(weight() - left);
    double sum = 0;
    for (std::uint32_t k = rules.first_scored(); k < rules.end_of_scored(); ++k) {
      const Word own = between(k, begin, end);
      const double rest = as_signed(total(k) - own);
      if (rules.is_entropy) {
        const double share = as_signed(total(k)) / as_signed(weight());
        sum += information(as_signed(own), left_weight * share) +
               information(rest, right_weight * share);
      } else {
        add_squared_contrast(as_signed(own), left_weight, rest, right_weight, sum);
      }
    }
    return rules.is_entropy ? std::max(sum, 0.0) : sum / (left_weight * right_weight);
  }

  /// For the whole block. If rung 0 `is_missing`, it is tried on both sides.
  __device__ __forceinline__ BestRung best_rung(bool is_missing) const {
    BestRung best;
    for (std::uint32_t side = 0; side < (is_missing ? 2 : 1); ++side) {
      for (std::uint32_t rung = threadIdx.x; rung < rungs; rung += blockDim.x)
        best.merge({score(side, rung + 1), rung, side});
    }
    return block_reduce(best, Merge());
  }
};

}  // namespace snapml::detail::cuda
