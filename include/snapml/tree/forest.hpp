#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "snapml/math/tree_walk.hpp"

namespace snapml::detail {

/// Trained trees. `ForestView` says what the arrays mean.
struct Forest {
  std::vector<TreeNode> nodes{};
  /// For each node, what its split gained. Only boosting keeps them.
  std::vector<double> gains{};
  std::vector<std::uint64_t> tree_starts{0};
  std::vector<std::uint32_t> category_lists{};
  std::uint32_t outputs = 1;
  std::uint32_t single_precision = 0;

  std::size_t trees() const { return tree_starts.size() - 1; }

  /// The trees from `first` on, which must start at output 0.
  ForestView view(std::size_t columns, std::size_t first = 0) const {
    return {nodes.data(), &tree_starts[first],  category_lists.data(), trees() - first, columns,
            outputs,      single_precision != 0};
  }

  /// That of the deepest tree.
  std::size_t depth() const {
    std::size_t deepest = 0;
    for (std::size_t tree = 0; tree < trees(); ++tree)
      deepest = std::max(deepest, depth_of(view(0), tree));
    return deepest;
  }

  void keep_first(std::size_t count) {
    for (const TreeNode& node : std::span(nodes).subspan(tree_starts[count])) {
      if (node.is_categorical() && node.value < static_cast<double>(category_lists.size()))
        category_lists.resize(static_cast<std::size_t>(node.value));
    }
    nodes.resize(tree_starts[count]);
    gains.resize(nodes.size());
    tree_starts.resize(count + 1);
  }

  void append(const Forest& other) {
    for (std::size_t tree = 1; tree <= other.trees(); ++tree)
      tree_starts.push_back(nodes.size() + other.tree_starts[tree]);
    nodes.insert(nodes.end(), other.nodes.begin(), other.nodes.end());
    gains.insert(gains.end(), other.gains.begin(), other.gains.end());
    if (other.category_lists.empty()) return;
    for (TreeNode& node : std::span(nodes).last(other.nodes.size())) {
      if (node.is_categorical()) node.value += static_cast<double>(category_lists.size());
    }
    category_lists.insert(category_lists.end(), other.category_lists.begin(),
                          other.category_lists.end());
  }

  /// Whether a forest read from a file is safe to walk: every walk ends, within the arrays.
  [[gnu::cold]] bool is_sound(std::size_t columns) const {
    if (tree_starts.empty() || tree_starts[0] != 0 || tree_starts.back() != nodes.size() ||
        outputs == 0 || trees() % outputs != 0) {
      return false;
    }
    std::size_t listed = 0;
    for (std::size_t tree = 0; tree < trees(); ++tree) {
      if (tree_starts[tree] >= tree_starts[tree + 1] || tree_starts[tree + 1] > nodes.size())
        return false;
      if (!is_tree(view(columns).nodes_of(tree), columns, listed)) return false;
    }
    return true;
  }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.outputs, self.single_precision, self.tree_starts, self.nodes, self.gains,
            self.category_lists);
  }

 private:
  /// No two nodes share a child or a list of categories, whose lengths are added to `listed`.
  bool is_tree(std::span<const TreeNode> tree, std::size_t columns, std::size_t& listed) const {
    std::vector<bool> has_parent(tree.size());
    for (std::size_t i = 0; i < tree.size(); ++i) {
      const TreeNode& node = tree[i];
      if (!is_sound(node, i, tree.size(), columns) || has_parent[i] != (i > 0)) return false;
      if (node.is_leaf()) continue;
      if (has_parent[node.left] || has_parent[node.left + 1]) return false;
      has_parent[node.left] = has_parent[node.left + 1] = true;
      if (node.is_categorical()) listed += category_lists[static_cast<std::size_t>(node.value)];
    }
    return listed <= category_lists.size();
  }

  bool is_sound(const TreeNode& node, std::size_t position, std::size_t tree_size,
                std::size_t columns) const {
    if (node.is_leaf()) return node.column_and_flags == 0 && std::isfinite(node.value);
    if (node.left <= position || node.left >= tree_size - 1 || node.column() >= columns)
      return false;
    if (!node.is_categorical()) return !std::isnan(node.value);
    if (!(node.value >= 0 && node.value < static_cast<double>(category_lists.size()))) return false;
    const auto start = static_cast<std::size_t>(node.value);
    return category_lists[start] < category_lists.size() - start;
  }
};

}  // namespace snapml::detail
