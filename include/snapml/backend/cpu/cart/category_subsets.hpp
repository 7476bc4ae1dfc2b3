// Orders a node's categories by their mean and cuts the order. For regression and for two classes,
// that finds the best of all subsets. With more, the shares of the heaviest few are tried in turn.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "snapml/backend/cpu/cart/code_table.hpp"
#include "snapml/backend/cpu/cart/rung_queue.hpp"

namespace snapml::detail::cpu {

template <class Cell>
class CategorySubsets {
 public:
  CategorySubsets(const CodeTable& table, const LadderSteps<Cell>& steps)
      : table_(table), queue_(steps) {}

  /// If it finds a better split than `best`, it fills the lists and the missing route of `split`.
  void search(NodeTerms<Cell>& node, Drawn drawn, std::span<const CodeAt> entries, Candidate& best,
              CartSplit& split) {
    const std::uint32_t codes = table_.features[drawn.feature].codes;
    sum_groups(node, codes, entries);
    if (groups_.size() < 2) return;
    const double handicap = codes - 1 > CartCriterion::few_categories
                                ? CartCriterion::explained_by_chance(node.impurity_score(),
                                                                     groups_.size(), entries.size())
                                : 0;
    if (!node.is_entropy && std::max(0.0, 1.001 * score_bound(node) - handicap) < best.score)
      return;
    list_leading_channels(node);
    for (const std::size_t channel : leading_) {
      Candidate found = best_cut(node, drawn, channel);
      if (found.exists()) found.score = std::max(0.0, found.score - handicap);
      if (best.keep_better(found)) list_sides(found.last_left_code, split);
    }
  }

 private:
  /// The rows that share a code.
  struct Group {
    std::uint32_t code;
    std::size_t first_sum;
    double mean = 0;
  };

  void sum_groups(const NodeTerms<Cell>& node, std::size_t codes, std::span<const CodeAt> entries) {
    if (numbers_.size() < codes) numbers_.resize(codes);
    const std::size_t channels = node.channels.size();
    groups_.clear();
    for (const CodeAt entry : entries) {
      if (numbers_[entry.code] != 0) continue;
      groups_.push_back({entry.code, groups_.size() * channels});
      numbers_[entry.code] = static_cast<std::uint32_t>(groups_.size());
    }
    sums_.assign(groups_.size() * channels, 0);
    for (const CodeAt entry : entries)
      node.add_row(entry.position, &sums_[(numbers_[entry.code] - 1) * channels]);
    for (const Group& group : groups_) numbers_[group.code] = 0;
  }

  double weight_of(const NodeTerms<Cell>& node, const Group& group) const {
    const Cell* sums = &sums_[group.first_sum];
    return std::accumulate(sums, sums + node.weight_channels, Cell{0});
  }

  /// The squared contrasts of keeping all the groups apart, which no cut exceeds.
  double score_bound(const NodeTerms<Cell>& node) const {
    const double all = node.weight;
    double bound = 0;
    for (const Group& group : groups_) {
      const double weight = weight_of(node, group);
      double contrasts = 0;
      for (std::size_t k = node.scored.begin; k < node.scored.end; ++k)
        add_squared_contrast<double>(sums_[group.first_sum + k], weight, node.channels[k].total,
                                     all, contrasts);
      bound += contrasts / weight;
    }
    return bound / all;
  }

  void list_leading_channels(const NodeTerms<Cell>& node) {
    leading_.assign(1, 1);
    if (node.weight_channels <= 2) return;
    leading_.resize(node.weight_channels);
    std::iota(leading_.begin(), leading_.end(), 0);
    std::sort(leading_.begin(), leading_.end(), [&](std::size_t a, std::size_t b) {
      return std::pair(-node.channels[a].total, a) < std::pair(-node.channels[b].total, b);
    });
    leading_.resize(std::min<std::size_t>(leading_.size(), 4));
  }

  Candidate best_cut(const NodeTerms<Cell>& node, Drawn drawn, std::size_t channel) {
    for (Group& group : groups_)
      group.mean = sums_[group.first_sum + channel] / weight_of(node, group);
    std::sort(groups_.begin(), groups_.end(), [](const Group& a, const Group& b) {
      return a.mean < b.mean || (a.mean == b.mean && a.code < b.code);
    });
    Candidate found;
    left_.assign(node.channels.size(), 0);
    for (const Group& group : groups_) {
      for (std::size_t k = 0; k < left_.size(); ++k) left_[k] += sums_[group.first_sum + k];
      queue_.push(node, left_.data(), {0, drawn.place, drawn.feature, group.code}, found);
    }
    queue_.flush(node, found);
    return found;
  }

  void list_sides(std::uint32_t last_left_code, CartSplit& split) const {
    split = {};
    MissingRoute side = MissingRoute::left;
    for (const Group& group : groups_) {
      if (group.code == 0) {
        split.missing = side;
      } else {
        (side == MissingRoute::left ? split.left_categories : split.right_categories)
            .push_back(group.code - 1);
      }
      if (group.code == last_left_code) side = MissingRoute::right;
    }
    std::sort(split.left_categories.begin(), split.left_categories.end());
    std::sort(split.right_categories.begin(), split.right_categories.end());
  }

  const CodeTable& table_;
  RungQueue<Cell> queue_;
  /// For each code, 1 more than its group's number. All zero between searches.
  std::vector<std::uint32_t> numbers_;
  std::vector<Group> groups_;
  /// [group][channel]
  std::vector<Cell> sums_;
  std::vector<Cell> left_;
  std::vector<std::size_t> leading_;
};

}  // namespace snapml::detail::cpu
