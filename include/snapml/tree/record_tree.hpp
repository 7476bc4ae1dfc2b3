#pragma once

#include <limits>
#include <span>

#include "snapml/backend/binning.hpp"
#include "snapml/backend/growing_tree.hpp"
#include "snapml/tree/forest.hpp"

namespace snapml::detail {

/// Appends a grown tree, with its splits in terms of raw values. `leaf_values` has one for each
/// node.
template <class Sum>
void record_tree(Forest& forest, const GrowingTree<Sum>& tree, const Binning& binning,
                 std::span<const double> leaf_values, double gain_unit) {
  for (std::size_t i = 0; i < tree.size(); ++i) {
    forest.gains.push_back(tree[i].gain * gain_unit);
    if (tree[i].left == 0) {
      forest.nodes.push_back({leaf_values[i], 0, 0});
      continue;
    }
    const Split<Sum>& split = tree[i].split;
    const FeatureBins& feature = binning.features[split.feature];
    const bool missing_right = split.missing == MissingRoute::right;
    TreeNode node{std::numeric_limits<double>::infinity(), tree[i].left,
                  feature.column | (missing_right ? TreeNode::missing_goes_right : 0)};
    if (feature.categorical) {
      const auto& listed = missing_right ? split.left_categories : split.right_categories;
      node.column_and_flags |= TreeNode::categorical;
      node.value = static_cast<double>(forest.category_lists.size());
      forest.category_lists.push_back(static_cast<std::uint32_t>(listed.size()));
      forest.category_lists.insert(forest.category_lists.end(), listed.begin(), listed.end());
    } else if (split.first_right_bin < feature.bins) {
      node.value = binning.edges(feature)[split.first_right_bin - 1];
    }
    forest.nodes.push_back(node);
  }
  forest.tree_starts.push_back(forest.nodes.size());
}

}  // namespace snapml::detail
