#pragma once

#include <cstdint>
#include <span>

#include "snapml/math/tree_walk.hpp"

namespace snapml::detail::cpu {

/// What becomes of the leaves that rows reach. One of the two is null; both are row by row.
struct LeafSink {
  double* scores = nullptr;
  /// The leaves' positions in their trees.
  std::uint32_t* positions = nullptr;

  bool sums_values(const ForestView& forest) const {
    return scores != nullptr && !forest.has_votes;
  }

  /// One tree's leaves for the rows from `first_row` on. An output's trees must come in order.
  void take(const ForestView& forest, std::size_t tree, std::size_t first_row,
            std::span<const TreeNode* const> leaves) const {
    if (scores == nullptr) {
      std::uint32_t* own = positions + first_row * forest.trees + tree;
      for (std::size_t i = 0; i < leaves.size(); ++i)
        own[i * forest.trees] = static_cast<std::uint32_t>(leaves[i] - forest.root(tree));
      return;
    }
    const std::size_t outputs = forest.outputs;
    double* own = scores + first_row * outputs;
    if (forest.has_votes) {
      for (std::size_t i = 0; i < leaves.size(); ++i)
        forest.add_votes(*leaves[i], 0, outputs, own + i * outputs);
      return;
    }
    own += tree % outputs;
    for (std::size_t i = 0; i < leaves.size(); ++i) own[i * outputs] += leaves[i]->value;
  }
};

}  // namespace snapml::detail::cpu
