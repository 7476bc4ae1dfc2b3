// A decision tree as scikit-learn lays one out. The model has only the leaves' contents, so those
// of the other nodes are summed from them.
#pragma once

#include <cmath>
#include <numeric>

#include "snapml/math/impurity.hpp"
#include "snapml/tree/cart_model.hpp"

namespace snapml::python {

/// For each of a tree's nodes, its place if every node comes just before its left subtree.
inline std::vector<std::uint32_t> preorder_numbers(std::span<const detail::TreeNode> nodes) {
  std::vector<std::uint32_t> numbers(nodes.size());
  std::uint32_t next = 0;
  for (std::vector<std::uint32_t> pending{0}; !pending.empty();) {
    const std::uint32_t node = pending.back();
    pending.pop_back();
    numbers[node] = next++;
    if (!nodes[node].is_leaf())
      pending.insert(pending.end(), {nodes[node].left + 1, nodes[node].left});
  }
  return numbers;
}

/// The layout of scikit-learn's struct Node.
struct TableNode {
  std::int64_t left_child = -1;
  std::int64_t right_child = -1;
  std::int64_t feature = -2;
  double threshold = -2;
  double impurity = 0;
  std::int64_t rows = 0;
  double weight = 0;
  std::uint64_t missing_goes_left = 0;
};

class TreeTable {
 public:
  std::vector<TableNode> nodes;
  /// For each node, its mean or its classes' shares.
  Table values;

  /// Of a model's first tree. The spans are as in a `LeafSurvey`; what they lack counts as zero.
  TreeTable(const CartModel& model, Criterion criterion, std::span<const std::uint32_t> rows,
            std::span<const float> deviations)
      : model_(model), criterion_(criterion) {
    const std::span tree = model.view().nodes_of(0);
    const std::vector<std::uint32_t> numbers = preorder_numbers(tree);
    const std::size_t width = std::max<std::size_t>(model.classes.size(), 1);
    nodes.resize(tree.size());
    values = {tree.size(), width, std::vector<double>(tree.size() * width)};
    for (std::size_t i = 0; i < tree.size(); ++i) {
      TableNode& node = nodes[numbers[i]];
      if (tree[i].is_leaf()) {
        node.weight = model.leaf_weights[i];
        write_leaf(tree[i], values.row(numbers[i]));
      } else {
        node = {numbers[tree[i].left], numbers[tree[i].left + 1], tree[i].column(), tree[i].value};
        node.missing_goes_left = tree[i].sends_missing_right() ? 0 : 1;
      }
    }
    std::size_t leaf = tree.size() / 2 + 1;
    for (std::size_t i = nodes.size(); i-- > 0;) {
      if (nodes[i].left_child >= 0) {
        sum_children(i);
      } else {
        if (--leaf < rows.size()) nodes[i].rows = rows[leaf];
        if (leaf < deviations.size()) nodes[i].impurity = std::pow(double{deviations[leaf]}, 2);
      }
      if (model.is_classifier()) nodes[i].impurity = impurity_of(values.row(i));
    }
  }

  /// Each column's share of what the splits take off the impurity.
  std::vector<double> importances() const {
    std::vector<double> shares(model_.schema.columns);
    const auto mass = [&](std::int64_t index) {
      const TableNode& node = nodes[static_cast<std::size_t>(index)];
      return node.weight * node.impurity;
    };
    for (const TableNode& node : nodes) {
      if (node.left_child < 0) continue;
      shares[static_cast<std::size_t>(node.feature)] += std::max(
          node.weight * node.impurity - mass(node.left_child) - mass(node.right_child), 0.0);
    }
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    for (double& share : shares) share = total > 0 ? share / total : 0;
    return shares;
  }

 private:
  void write_leaf(const detail::TreeNode& leaf, std::span<double> own) const {
    if (own.size() > 2) return model_.view().add_votes(leaf, 0, own.size(), own.data());
    own.front() = 1 - leaf.value;
    own.back() = leaf.value;
  }

  void sum_children(std::size_t parent) {
    TableNode& node = nodes[parent];
    const auto left = static_cast<std::size_t>(node.left_child);
    const auto right = static_cast<std::size_t>(node.right_child);
    node.rows = nodes[left].rows + nodes[right].rows;
    node.weight = nodes[left].weight + nodes[right].weight;
    const double share = node.weight > 0 ? nodes[right].weight / node.weight : 0.5;
    for (std::size_t k = 0; k < values.columns; ++k)
      values.row(parent)[k] = std::lerp(values(left, k), values(right, k), share);
    node.impurity = std::lerp(nodes[left].impurity, nodes[right].impurity, share) +
                    share * (1 - share) * std::pow(values(left, 0) - values(right, 0), 2);
  }

  double impurity_of(std::span<const double> shares) const {
    double impurity = 0;
    for (const double share : shares) {
      if (share > 0)
        impurity += share * (criterion_ == Criterion::gini ? 1 - share : -std::log2(share));
    }
    return impurity;
  }

  const CartModel& model_;
  Criterion criterion_;
};

}  // namespace snapml::python
