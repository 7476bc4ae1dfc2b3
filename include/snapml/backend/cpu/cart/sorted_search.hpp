// Searches a feature of any kind by sorting its codes: categories, sparse features, and those with
// more values than a byte can number.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "snapml/backend/cpu/cart/code_table.hpp"
#include "snapml/backend/cpu/cart/ladder.hpp"
#include "snapml/core/radix_sort.hpp"

namespace snapml::detail::cpu {

/// A code, and the position in its node of the row that has it.
struct CodeAt {
  std::uint32_t code;
  std::uint32_t position;
};

template <class Cell>
class SortedSearch {
 public:
  SortedSearch(const CodeTable& table, const LadderSteps<Cell>& steps)
      : table_(table), steps_(steps) {}

  /// Features are offered in the node's order, and then `flush` is called. Rows that have no entry
  /// have the code of zero.
  void offer_numeric(const NodeTerms<Cell>& node, Drawn drawn, std::span<CodeAt> entries,
                     Candidate& best) {
    const CodeTable::Feature& feature = table_.features[drawn.feature];
    group(node, feature, entries);
    climb(node, drawn, false, best);
    if (!feature.has_missing || groups_[0].code != 0) return;
    std::rotate(groups_.begin(), groups_.begin() + 1, groups_.end());
    climb(node, drawn, true, best);
  }

  void flush(const NodeTerms<Cell>& node, Candidate& best) {
    if (count_ == 0) return;
    std::size_t padded = count_;
    for (; (padded & (steps_.lanes - 1)) != 0; ++padded) {
      for (std::size_t k = 0; k < node.channels.size(); ++k) ladder_.channel(k)[padded] = 0;
    }
    const BestRung found = steps_.score(node, ladder_, padded, best.score);
    Candidate& rung = rungs_[static_cast<std::size_t>(found.key)];
    rung.score = found.score;
    best.keep_better(rung);
    count_ = 0;
  }

  /// Ordering categories by their mean and cutting the order finds the best of all subsets, for
  /// regression and for two classes. With more, the shares of the heaviest few are tried in turn.
  /// If it finds a better split than `best`, it fills the lists and the missing route of `split`.
  void search_categories(const NodeTerms<Cell>& node, Drawn drawn, std::span<CodeAt> entries,
                         Candidate& best, CartSplit& split) {
    group(node, table_.features[drawn.feature], entries);
    if (groups_.size() < 2) return;
    for (const std::size_t channel : leading_channels(node)) {
      order_by_mean(node, channel);
      Candidate found;
      climb(node, drawn, false, found);
      flush(node, found);
      if (best.keep_better(found)) list_sides(found.last_left_code, split);
    }
  }

 private:
  static constexpr std::size_t most_rungs = 256;

  /// The entries that share a code. There are none in the group of the rows without an entry.
  struct Group {
    std::uint32_t code;
    std::uint32_t begin;
    std::uint32_t end;
    double mean = 0;
  };

  void group(const NodeTerms<Cell>& node, const CodeTable::Feature& feature,
             std::span<CodeAt> entries) {
    radix_sort(entries, spare_, [](CodeAt entry) { return entry.code; });
    entries_ = entries;
    groups_.clear();
    for (std::uint32_t i = 0; i < entries.size(); ++i) {
      if (i == 0 || entries[i].code != entries[i - 1].code)
        groups_.push_back({entries[i].code, i, i});
      ++groups_.back().end;
    }
    if (entries.size() == node.rows.size()) return;
    const auto above_zero =
        std::partition_point(groups_.begin(), groups_.end(),
                             [&](const Group& each) { return each.code < feature.zero_code; });
    groups_.insert(above_zero, {feature.zero_code, 0, 0});
  }

  void add_entries(const NodeTerms<Cell>& node, std::size_t begin, std::size_t end,
                   std::vector<Cell>& sums) const {
    for (std::size_t i = begin; i < end; ++i) node.add_row(entries_[i].position, sums.data());
  }

  /// Adds a rung after each group but the last.
  void climb(const NodeTerms<Cell>& node, Drawn drawn, bool missing_goes_right, Candidate& best) {
    const std::size_t channels = node.channels.size();
    if (ladder_.sums.size() < channels * (most_rungs + most_lanes)) {
      ladder_.make_room(channels, most_rungs);
      std::iota(ladder_.keys.data(), ladder_.keys.data() + most_rungs, 0);
    }
    left_.assign(channels, 0);
    for (const Group& each : std::span(groups_).first(groups_.size() - 1)) {
      add_entries(node, each.begin, each.end, left_);
      if (each.begin == each.end) {
        sums_.assign(channels, 0);
        add_entries(node, 0, entries_.size(), sums_);
        for (std::size_t k = 0; k < channels; ++k) left_[k] += node.channels[k].total - sums_[k];
      }
      for (std::size_t k = 0; k < channels; ++k) ladder_.channel(k)[count_] = left_[k];
      rungs_[count_++] = {0, drawn.place, drawn.feature, each.code, missing_goes_right};
      if (count_ == most_rungs) flush(node, best);
    }
  }

  static std::vector<std::size_t> leading_channels(const NodeTerms<Cell>& node) {
    if (node.weighing <= 2) return {1};
    std::vector<std::size_t> channels(node.weighing);
    std::iota(channels.begin(), channels.end(), 0);
    std::sort(channels.begin(), channels.end(), [&](std::size_t a, std::size_t b) {
      return std::pair(-node.channels[a].total, a) < std::pair(-node.channels[b].total, b);
    });
    channels.resize(std::min<std::size_t>(channels.size(), 4));
    return channels;
  }

  void order_by_mean(const NodeTerms<Cell>& node, std::size_t channel) {
    for (Group& each : groups_) {
      sums_.assign(node.channels.size(), 0);
      add_entries(node, each.begin, each.end, sums_);
      const Cell weight = std::accumulate(sums_.data(), sums_.data() + node.weighing, Cell{0});
      each.mean = static_cast<double>(sums_[channel]) / static_cast<double>(weight);
    }
    std::sort(groups_.begin(), groups_.end(), [](const Group& a, const Group& b) {
      return a.mean < b.mean || (a.mean == b.mean && a.code < b.code);
    });
  }

  void list_sides(std::uint32_t last_left_code, CartSplit& split) const {
    split = {};
    MissingRoute side = MissingRoute::left;
    for (const Group& each : groups_) {
      if (each.code == 0) {
        split.missing = side;
      } else {
        (side == MissingRoute::left ? split.left_categories : split.right_categories)
            .push_back(each.code - 1);
      }
      if (each.code == last_left_code) side = MissingRoute::right;
    }
    std::sort(split.left_categories.begin(), split.left_categories.end());
    std::sort(split.right_categories.begin(), split.right_categories.end());
  }

  const CodeTable& table_;
  const LadderSteps<Cell>& steps_;
  std::span<const CodeAt> entries_;
  std::vector<CodeAt> spare_;
  std::vector<Group> groups_;
  std::vector<Cell> left_;
  std::vector<Cell> sums_;
  Ladder<Cell> ladder_;
  std::array<Candidate, most_rungs> rungs_{};
  std::size_t count_ = 0;
};

}  // namespace snapml::detail::cpu
