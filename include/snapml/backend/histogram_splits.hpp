// Boosting's splits of one feature, from its histogram, as every backend takes them.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "snapml/backend/binning.hpp"
#include "snapml/backend/growing_tree.hpp"
#include "snapml/math/split_gain.hpp"

namespace snapml::detail {

struct ScoredSplit {
  double score = 0;
  Split<GradientSum> split;

  /// Ties go to the lowest feature, so the order of the offers does not matter.
  void keep_better(ScoredSplit&& other) {
    if (other.score > score || (other.score == score && other.split.feature < split.feature)) {
      *this = std::move(other);
    }
  }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.score, self.split);
  }
};

/// What a scan of a numeric feature's codes finds.
struct CodeCut {
  std::uint32_t first_right_code = 0;
  bool missing_goes_right = false;
};

struct NumericSplit {
  std::uint32_t first_right_bin;
  MissingRoute missing;
  GradientSum right;

  Split<GradientSum> of(std::uint32_t feature) const {
    return {feature, first_right_bin, 0, missing, 0, right, {}, {}};
  }
};

/// `cell_at(code)` gives the histogram, whose cells add up to `total`.
template <class CellAt>
constexpr NumericSplit complete_cut(CodeCut cut, const FeatureBins& feature, GradientSum total,
                                    const CellAt& cell_at) {
  auto cells = cell_at(cut.first_right_code);
  for (std::uint32_t code = cut.first_right_code + 1; code < feature.codes(); ++code)
    cells += cell_at(code);
  GradientSum right = widen(cells);
  MissingRoute route = MissingRoute::undecided;
  const GradientSum missing = feature.has_missing ? widen(cell_at(0)) : GradientSum{};
  if (missing.hessian > 0) {
    // Missing values against all others, even those beyond the ones seen.
    if (right.hessian == 0 || right.hessian + missing.hessian == total.hessian)
      return {feature.bins, MissingRoute::right, missing};
    route = cut.missing_goes_right ? MissingRoute::right : MissingRoute::left;
    if (cut.missing_goes_right) right += missing;
  }
  // Empty bins between the two sides are shared evenly, for the sake of unseen rows.
  std::uint32_t gap_start = cut.first_right_code;
  while (gap_start > 1 && widen(cell_at(gap_start - 1)).hessian == 0) --gap_start;
  return {(gap_start + cut.first_right_code) / 2 - feature.first_bin_code(), route, right};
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

}  // namespace snapml::detail
