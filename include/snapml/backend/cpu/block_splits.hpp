// The best split within one block of one node's histogram.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "snapml/backend/cpu/kernels.hpp"
#include "snapml/backend/growing_tree.hpp"

namespace snapml::detail::cpu {

struct ScoredSplit {
  double score = 0;
  Split<GradientSum> split;

  /// Ties go to the lowest feature, so the order of the offers does not matter.
  void keep_better(ScoredSplit&& other) {
    if (other.score > score || (other.score == score && other.split.feature < split.feature)) {
      *this = std::move(other);
    }
  }
};

/// Completes what a scan found.
template <class Cell>
ScoredSplit numeric_split(const StripSearch& found, const FeatureBins& feature, const Slot& slot,
                          const Cell* histogram) {
  const auto sum_at = [&](std::size_t code) { return widen(histogram[slot.cell(code)]); };
  ScoredSplit result{found.best_score, {}};
  Split<GradientSum>& split = result.split;
  split.feature = found.best_feature;
  Cell right{};
  for (std::size_t code = found.first_right_code; code < feature.codes(); ++code) {
    right += histogram[slot.cell(code)];
  }
  split.right = widen(right);
  const GradientSum missing = feature.has_missing ? sum_at(0) : GradientSum{};
  if (missing.hessian > 0) {
    split.missing = found.missing_goes_right ? MissingRoute::right : MissingRoute::left;
    if (split.right.hessian == 0 || split.right.hessian + missing.hessian == found.total.hessian) {
      // Missing values against all others, even those beyond the ones seen.
      split.first_right_bin = feature.bins;
      split.missing = MissingRoute::right;
      split.right = missing;
      return result;
    }
    if (found.missing_goes_right) split.right += missing;
  }
  // Empty bins between the two sides are shared evenly, for the sake of unseen rows.
  std::uint32_t gap_start = found.first_right_code;
  while (gap_start > 1 && sum_at(gap_start - 1).hessian == 0) --gap_start;
  split.first_right_bin = (gap_start + found.first_right_code) / 2 - feature.first_bin_code();
  return result;
}

/// Orders categories by their mean gradient and cuts the order, which finds the best of all
/// subsets. So many subsets would always fit noise, so each category's difference from the node is
/// first shrunk as a random-effects model would, by how much of the spread noise explains.
template <class Cell>
class CategorySearch {
 public:
  ScoredSplit best(const Cell* cells, std::uint32_t codes, GradientSum total,
                   const NewtonCriterion& criterion) {
    const double mean = static_cast<double>(total.gradient) / static_cast<double>(total.hessian);
    const double prior = gather(cells, codes, total, mean, criterion.category_noise);
    if (groups_.size() < 2) return {};
    for (Group& group : groups_) {
      group.effect /= static_cast<double>(widen(cells[group.code]).hessian) + prior;
    }
    std::sort(groups_.begin(), groups_.end(), [](const Group& a, const Group& b) {
      return a.effect < b.effect || (a.effect == b.effect && a.code < b.code);
    });
    // Shrinking moves the sum of the differences off zero.
    double drift = 0;
    for (const Group& group : groups_) {
      drift += group.effect * static_cast<double>(widen(cells[group.code]).hessian);
    }
    const double level = mean - drift / static_cast<double>(total.hessian);

    double best_score = 0;
    std::size_t first_right = 0;
    double gradient = 0;
    std::int64_t hessian = 0;
    for (std::size_t i = groups_.size() - 1; i > 0; --i) {
      const std::int64_t added = widen(cells[groups_[i].code]).hessian;
      hessian += added;
      gradient += (level + groups_[i].effect) * static_cast<double>(added);
      if (std::min(hessian, total.hessian - hessian) < criterion.min_hessian) continue;
      const double score = criterion.score(total, gradient, hessian);
      if (score <= best_score) continue;
      best_score = score;
      first_right = i;
    }
    return best_score > 0 ? ScoredSplit{best_score, cut(cells, codes, first_right)} : ScoredSplit{};
  }

 private:
  struct Group {
    double effect;
    std::uint32_t code;
  };

  /// Lists the categories present, unless noise explains all their differences. Returns the hessian
  /// at which one is shrunk by half.
  double gather(const Cell* cells, std::uint32_t codes, GradientSum total, double mean,
                double noise) {
    groups_.clear();
    double spread = 0;
    double squared_hessians = 0;
    for (std::uint32_t code = 0; code < codes; ++code) {
      const GradientSum sum = widen(cells[code]);
      if (sum.hessian == 0) continue;
      const auto hessian = static_cast<double>(sum.hessian);
      const double difference = static_cast<double>(sum.gradient) - mean * hessian;
      groups_.push_back({difference, code});
      spread += difference * difference / hessian;
      squared_hessians += hessian * hessian;
    }
    // A numeric feature's thresholds fit about as much noise as this many categories do. Far past
    // it the noise is doubled, because training residuals understate it.
    constexpr double free_groups = 14;
    const double excess = 1 - free_groups / static_cast<double>(groups_.size());
    if (spread == 0 || excess <= 0) return 0;
    const auto freedom = static_cast<double>(groups_.size() - 1);
    if (spread < noise * excess * (freedom + 2 * std::sqrt(2 * freedom))) {
      groups_.clear();
      return 0;
    }
    noise *= 2 * excess * excess;
    const double signal = std::max(spread - freedom * noise, 0.05 * spread);
    const auto all = static_cast<double>(total.hessian);
    return noise * std::max(0.0, all - squared_hessians / all) / signal;
  }

  Split<GradientSum> cut(const Cell* cells, std::uint32_t codes, std::size_t first_right) {
    sides_.assign(codes, MissingRoute::undecided);
    Split<GradientSum> split;
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      sides_[groups_[i].code] = i < first_right ? MissingRoute::left : MissingRoute::right;
      if (i >= first_right) split.right += widen(cells[groups_[i].code]);
    }
    split.missing = sides_[0];
    for (std::uint32_t code = 1; code < codes; ++code) {
      if (sides_[code] == MissingRoute::left) split.left_categories.push_back(code - 1);
      if (sides_[code] == MissingRoute::right) split.right_categories.push_back(code - 1);
    }
    return split;
  }

  std::vector<Group> groups_;
  std::vector<MissingRoute> sides_;
};

/// Sparse features do not store their zeros, whose sum is what the other cells leave of the total.
template <class Cell>
void fill_zero_cells(const Binning& binning, const HistogramLayout& layout, const Block& block,
                     GradientSum total, Cell* histogram) {
  Cell whole{};
  if constexpr (std::is_same_v<Cell, PackedSum>) {
    whole = pack_sum(static_cast<std::uint32_t>(total.gradient),
                     static_cast<std::uint32_t>(total.hessian));
  } else {
    whole = total;
  }
  for (const std::uint32_t feature : block.needs_zero_cell) {
    const Slot slot = layout.slots[feature];
    Cell rest = whole;
    for (std::size_t code = 0; code < binning.features[feature].codes(); ++code) {
      rest -= histogram[slot.cell(code)];
    }
    histogram[slot.cell(slot.zero_code)] = rest;
  }
}

}  // namespace snapml::detail::cpu
