// Searches a numeric feature by sorting its codes. It serves sparse features, and those with more
// values than a byte can number.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "snapml/backend/cpu/cart/code_table.hpp"
#include "snapml/backend/cpu/cart/rung_queue.hpp"
#include "snapml/core/radix_sort.hpp"

namespace snapml::detail::cpu {

template <class Cell>
class SortedSearch {
 public:
  SortedSearch(const CodeTable& table, const LadderSteps<Cell>& steps)
      : table_(table), queue_(steps) {}

  /// Features are offered in the node's order, and then `flush` is called. There is at least one
  /// entry, and rows that have none have the code of zero.
  void offer(const NodeTerms<Cell>& node, Drawn drawn, std::span<CodeAt> entries, Candidate& best) {
    const CodeTable::Feature& feature = table_.features[drawn.feature];
    radix_sort(entries, spare_, [](CodeAt entry) { return entry.code; });
    const bool has_zeros = entries.size() < node.rows.size();
    if (has_zeros) sum_zeros(node, entries);
    const auto first_from = [&](std::uint32_t code) {
      return std::partition_point(entries.begin(), entries.end(),
                                  [=](CodeAt entry) { return entry.code < code; });
    };
    const auto above_zero = has_zeros ? first_from(feature.zero_code) : entries.end();
    const auto climb_from = [&](auto first, bool missing_goes_right) {
      Candidate rung{0, drawn.place, drawn.feature, feature.zero_code, missing_goes_right};
      left_.assign(node.channels.size(), 0);
      climb(node, {first, above_zero}, rung, best);
      if (!has_zeros) return;
      for (std::size_t k = 0; k < left_.size(); ++k) left_[k] += zeros_[k];
      queue_.push(node, left_.data(), rung, best);
      climb(node, {above_zero, entries.end()}, rung, best);
    };
    climb_from(entries.begin(), false);
    if (feature.has_missing && entries[0].code == 0) climb_from(first_from(1), true);
  }

  void flush(const NodeTerms<Cell>& node, Candidate& best) { queue_.flush(node, best); }

 private:
  void sum_zeros(const NodeTerms<Cell>& node, std::span<const CodeAt> entries) {
    zeros_.assign(node.channels.size(), 0);
    for (const CodeAt entry : entries) node.add_row(entry.position, zeros_.data());
    for (std::size_t k = 0; k < zeros_.size(); ++k) zeros_[k] = node.channels[k].total - zeros_[k];
  }

  /// Moves the entries to the left side, with a rung after each code.
  void climb(const NodeTerms<Cell>& node, std::span<const CodeAt> entries, Candidate rung,
             Candidate& best) {
    for (std::size_t i = 0; i < entries.size(); ++i) {
      node.add_row(entries[i].position, left_.data());
      rung.last_left_code = entries[i].code;
      if (i + 1 == entries.size() || entries[i + 1].code != entries[i].code)
        queue_.push(node, left_.data(), rung, best);
    }
  }

  const CodeTable& table_;
  RungQueue<Cell> queue_;
  std::vector<CodeAt> spare_;
  std::vector<Cell> left_;
  std::vector<Cell> zeros_;
};

}  // namespace snapml::detail::cpu
