// Trees that were grown on sparse rows split off a few at a time, so a row goes hundreds of steps
// the way that zeros go. Here each such path's columns lie side by side. Passing over those in
// which a row is zero is then a scan, in which no load waits for the one before.
#pragma once

#include <vector>

#include "snapml/backend/cpu/prediction/leaf_sink.hpp"
#include "snapml/core/sparse.hpp"

namespace snapml::detail::cpu {

class ZeroPaths {
 public:
  /// Whether a row of zeros goes far enough down the trees to pay for the turns off its path.
  /// Several trees can also be walked side by side, which is harder to beat.
  static bool suit(const ForestView& forest) {
    std::size_t steps = 0;
    for (std::size_t tree = 0; tree < forest.trees; ++tree) {
      forest.find_leaf(tree, [&](std::size_t) {
        ++steps;
        return 0.0;
      });
    }
    return steps > (forest.trees < 4 ? 8 : 40) * forest.trees;
  }

  /// Every node gets a place on one path, and a tree's places are those of its nodes.
  explicit ZeroPaths(const ForestView& forest)
      : columns_(forest.tree_starts[forest.trees]), stops_(columns_.size()) {
    for (std::size_t tree = 0; tree < forest.trees; ++tree) lay_out(forest, tree);
  }

  template <class Scalar>
  void predict(const ForestView& forest, const MatrixView<Scalar>& matrix, Interval rows,
               LeafSink sink) const {
    for_each_whole_row(matrix, rows, forest.columns, [&](std::size_t row, RowView<Scalar> cells) {
      for (std::size_t tree = 0; tree < forest.trees; ++tree) {
        const TreeNode* leaf = find_leaf(forest, tree, cells.values);
        sink.take(forest, tree, row, {&leaf, 1});
      }
    });
  }

 private:
  /// Both are counted from the start of the tree.
  struct Stop {
    std::uint32_t node;
    /// The first place of the path that starts the other way from zeros.
    std::uint32_t detour;
  };

  /// Stands for a leaf's column.
  static constexpr std::uint32_t end_of_path = UINT32_MAX;

  static std::uint32_t side_of_zeros(const ForestView& forest, const TreeNode& node) {
    return forest.goes_right(node, 0) ? 1 : 0;
  }

  void lay_out(const ForestView& forest, std::size_t tree) {
    const TreeNode* nodes = forest.root(tree);
    std::uint32_t* columns = &columns_[forest.tree_starts[tree]];
    Stop* stops = &stops_[forest.tree_starts[tree]];
    std::uint32_t count = 0;
    const auto add_path = [&](std::uint32_t node) {
      for (; !nodes[node].is_leaf(); node = nodes[node].left + side_of_zeros(forest, nodes[node])) {
        columns[count] = nodes[node].column();
        stops[count++].node = node;
      }
      columns[count] = end_of_path;
      stops[count++].node = node;
    };
    add_path(0);
    for (std::uint32_t place = 0; place < count; ++place) {
      const TreeNode& node = nodes[stops[place].node];
      if (node.is_leaf()) continue;
      stops[place].detour = count;
      add_path(node.left + 1 - side_of_zeros(forest, node));
    }
  }

  template <class Scalar>
  const TreeNode* find_leaf(const ForestView& forest, std::size_t tree, const Scalar* row) const {
    const std::uint32_t* columns = &columns_[forest.tree_starts[tree]];
    const Stop* stops = &stops_[forest.tree_starts[tree]];
    for (std::size_t place = 0;;) {
      while (columns[place] != end_of_path && row[columns[place]] == 0) ++place;
      const TreeNode& node = forest.root(tree)[stops[place].node];
      if (node.is_leaf()) return &node;
      const bool goes_right = forest.goes_right(node, forest.as_trained(row[node.column()]));
      place = goes_right == forest.goes_right(node, 0) ? place + 1 : stops[place].detour;
    }
  }

  std::vector<std::uint32_t> columns_;
  std::vector<Stop> stops_;
};

}  // namespace snapml::detail::cpu
