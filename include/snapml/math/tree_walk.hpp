// Trained trees as flat arrays, and the plain walk that defines what they predict.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "snapml/core/portability.hpp"

namespace snapml::detail {

struct TreeNode {
  static constexpr std::uint32_t missing_goes_right = 1U << 31;
  static constexpr std::uint32_t categorical = 1U << 30;
  static constexpr std::uint32_t column_mask = categorical - 1;

  /// A leaf's value, or the largest value that goes left, or where a list of categories starts.
  double value;
  /// The left child's position in its tree, with the right child next to it. 0 marks a leaf.
  std::uint32_t left;
  std::uint32_t column_and_flags;

  SNAPML_SHARED bool is_leaf() const { return left == 0; }
  SNAPML_SHARED bool is_categorical() const { return (column_and_flags & categorical) != 0; }
  SNAPML_SHARED bool sends_missing_right() const { return column_and_flags >= missing_goes_right; }
  SNAPML_SHARED std::uint32_t column() const { return column_and_flags & column_mask; }
};

/// Borrowed trees. Tree t adds its leaf's value to output t % outputs, unless the leaves are votes.
struct ForestView {
  const TreeNode* nodes;
  /// Where each tree starts, and where the last ends.
  const std::uint64_t* tree_starts;
  /// Lists, each a count and then the sorted categories that go the other way from a missing value.
  const std::uint32_t* category_lists;
  std::size_t trees;
  std::size_t columns;
  std::size_t outputs;
  /// Trained on floats, so values are rounded to float before they are compared.
  bool single_precision;
  /// A vote below `outputs` is all for that output. Any other, less `outputs`, is a row of shares.
  bool has_votes = false;
  const double* class_shares = nullptr;

  SNAPML_SHARED const TreeNode* root(std::size_t tree) const { return nodes + tree_starts[tree]; }

  std::span<const TreeNode> nodes_of(std::size_t tree) const {
    return {root(tree), root(tree + 1)};
  }

  SNAPML_SHARED ForestView only(std::size_t tree) const {
    ForestView one = *this;
    one.tree_starts += tree;
    one.trees = 1;
    return one;
  }

  /// Adds a leaf's vote to the `count` outputs from `first` on.
  SNAPML_SHARED void add_votes(const TreeNode& leaf, std::size_t first, std::size_t count,
                               double* __restrict sums) const {
    const auto vote = static_cast<std::size_t>(static_cast<std::int64_t>(leaf.value));
    if (vote < outputs) {
      if (vote - first < count) sums[vote - first] += 1;
      return;
    }
    const double* shares = class_shares + (vote - outputs) * outputs + first;
    std::size_t k = 0;
    for (; k + 2 <= count; k += 2) {
      sums[k] += shares[k];
      sums[k + 1] += shares[k + 1];
    }
    if (k < count) sums[k] += shares[k];
  }

  template <class Scalar>
  SNAPML_SHARED double as_trained(Scalar value) const {
    return single_precision ? static_cast<float>(value) : value;
  }

  SNAPML_SHARED bool is_listed(const TreeNode& node, double value) const {
    const std::uint32_t* list = category_lists + static_cast<std::size_t>(node.value);
    std::uint32_t count = *list++;
    while (count > 1) {
      const std::uint32_t half = count / 2;
      list += list[half] <= value ? half : 0;
      count -= half;
    }
    return count == 1 && *list == value;
  }

  SNAPML_SHARED bool goes_right(const TreeNode& node, double value) const {
    if (node.is_categorical()) return is_listed(node, value) != node.sends_missing_right();
    return (static_cast<int>(value > node.value) |
            (static_cast<int>(value != value) & static_cast<int>(node.sends_missing_right()))) != 0;
  }

  /// `row(column)` gives a cell, as trained.
  template <class Row>
  constexpr const TreeNode& find_leaf(std::size_t tree, const Row& row) const {
    const TreeNode* first = root(tree);
    const TreeNode* node = first;
    while (!node->is_leaf())
      node = first + node->left + (goes_right(*node, row(node->column())) ? 1 : 0);
    return *node;
  }
};

/// The most splits on the way to one of a tree's leaves.
inline std::size_t depth_of(const ForestView& forest, std::size_t tree) {
  const std::span nodes = forest.nodes_of(tree);
  std::vector<std::uint32_t> below(nodes.size());
  for (std::size_t i = nodes.size(); i-- > 0;) {
    if (!nodes[i].is_leaf())
      below[i] = 1 + std::max(below[nodes[i].left], below[nodes[i].left + 1]);
  }
  return below[0];
}

}  // namespace snapml::detail
