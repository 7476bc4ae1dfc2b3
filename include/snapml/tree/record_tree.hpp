#pragma once

#include <utility>
#include <vector>

#include "snapml/backend/binning.hpp"
#include "snapml/backend/growing_tree.hpp"
#include "snapml/tree/forest.hpp"

namespace snapml::detail {

template <class Sum>
TreeNode record_split(Forest& forest, const Split<Sum>& split, const Binning& binning,
                      std::uint32_t left) {
  const FeatureBins& feature = binning.features[split.feature];
  const bool missing_right = split.missing == MissingRoute::right;
  const std::uint32_t column = feature.column | (missing_right ? TreeNode::missing_goes_right : 0);
  if (!feature.categorical)
    return {binning.threshold(feature, split.first_right_bin, split.empty_bins), left, column};
  const auto& listed = missing_right ? split.left_categories : split.right_categories;
  std::vector<std::uint32_t>& lists = forest.category_lists;
  const auto start = static_cast<double>(lists.size());
  lists.push_back(static_cast<std::uint32_t>(listed.size()));
  lists.insert(lists.end(), listed.begin(), listed.end());
  return {start, left, column | TreeNode::categorical};
}

/// Appends a grown tree, with its splits in terms of raw values. Whatever order it grew in, pairs
/// of siblings are laid out depth first. `note(node, position)` is called for every node, and
/// returns a leaf's value.
template <class Sum, class Note>
void record_tree(Forest& forest, const GrowingTree<Sum>& tree, const Binning& binning,
                 const Note& note) {
  const std::size_t start = forest.nodes.size();
  forest.nodes.resize(start + tree.size());
  std::uint32_t next = 1;
  for (std::vector<std::pair<std::uint32_t, std::uint32_t>> pending(1); !pending.empty();) {
    const auto [node, position] = pending.back();
    pending.pop_back();
    TreeNode& recorded = forest.nodes[start + position];
    recorded.value = note(node, start + position);
    if (tree[node].left == 0) continue;
    recorded = record_split(forest, tree[node].split, binning, next);
    pending.emplace_back(tree[node].left + 1, next + 1);
    pending.emplace_back(tree[node].left, next);
    next += 2;
  }
  forest.tree_starts.push_back(forest.nodes.size());
}

}  // namespace snapml::detail
