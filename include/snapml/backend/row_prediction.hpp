// One row through all the trees, on the host. Once the plans are made, nothing is allocated.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "snapml/core/matrix_view.hpp"
#include "snapml/core/plan_cache.hpp"
#include "snapml/math/joint_walk.hpp"

namespace snapml::detail {

/// A row takes this many trees side by side.
inline constexpr std::size_t trees_together = 64;

/// Shallow trees in a form whose step is one comparison: a leaf steps to itself, and a tree takes
/// as many steps as it is deep.
class Lockstep {
 public:
  Lockstep() = default;

  /// It stays empty for trees that are too deep to gain by it, or that often split on categories.
  explicit Lockstep(const ForestView& forest) {
    const std::span nodes(forest.nodes, forest.root(forest.trees));
    const auto categorical =
        std::count_if(nodes.begin(), nodes.end(), [](auto node) { return node.is_categorical(); });
    if (forest.trees < 4 || nodes.size() > std::min<std::size_t>(forest.trees << 11, UINT32_MAX) ||
        static_cast<std::size_t>(categorical) > nodes.size() / 16)
      return;
    std::vector<std::size_t> depths(forest.trees);
    for (std::size_t tree = 0; tree < forest.trees; ++tree) {
      depths[tree] = depth_of(forest, tree);
      if (depths[tree] > deepest) return;
    }
    steps_.reserve(nodes.size());
    for (std::size_t tree = 0; tree < forest.trees; ++tree) add_steps(forest, tree);
    for (std::size_t first = 0; first < forest.trees; first += trees_together)
      add_group(forest, first,
                std::span(depths).subspan(first, std::min(trees_together, forest.trees - first)));
  }

  bool empty() const { return steps_.empty(); }

  /// The leaves of the trees from `first` on, which is a multiple of `trees_together`.
  template <class Row>
  void find_leaves(const ForestView& forest, std::size_t first, const Row row,
                   std::span<const TreeNode*> leaves) const {
    const Group& group = groups_[first / trees_together];
    const Step* steps = steps_.data();
    std::array<std::uint32_t, trees_together> at = group.roots;
    for (const std::uint8_t* width = group.widths.data(); *width != 0; ++width) {
      for (std::uint32_t& place : std::span(at.data(), *width)) {
        const Step& step = steps[place];
        const double value = row(step.column);
        std::uint32_t next = step.left + std::isgreater(value, step.threshold);
        if (std::isunordered(value, step.threshold)) [[unlikely]]
          next = step.left + turn_slowly(forest, forest.nodes[place], value);
        place = next;
      }
    }
    for (std::size_t i = 0; i < leaves.size(); ++i) leaves[i] = forest.nodes + at[group.places[i]];
  }

 private:
  static constexpr std::size_t deepest = 15;

  /// One for each node. A NaN threshold sends categories down the path of missing values.
  struct Step {
    double threshold;
    std::uint32_t column;
    std::uint32_t left;
  };

  /// Some trees, from the deepest to the shallowest.
  struct Group {
    std::array<std::uint32_t, trees_together> roots;
    /// Where each tree has gone in that order.
    std::array<std::uint8_t, trees_together> places;
    /// For each depth, the trees that are deeper.
    std::array<std::uint8_t, deepest + 1> widths;
  };

  void add_steps(const ForestView& forest, std::size_t tree) {
    using Limits = std::numeric_limits<double>;
    const auto start = static_cast<std::uint32_t>(steps_.size());
    for (const TreeNode& node : forest.nodes_of(tree)) {
      const auto self = static_cast<std::uint32_t>(steps_.size());
      steps_.push_back(node.is_leaf()
                           ? Step{Limits::infinity(), forest.root(tree)->column(), self}
                           : Step{node.is_categorical() ? Limits::quiet_NaN() : node.value,
                                  node.column(), start + node.left});
    }
  }

  void add_group(const ForestView& forest, std::size_t first, std::span<const std::size_t> depths) {
    Group& group = groups_.emplace_back();
    std::uint8_t next = 0;
    for (std::size_t depth = deepest + 1; depth-- > 0;) {
      group.widths[depth] = next;
      for (std::size_t i = 0; i < depths.size(); ++i) {
        if (depths[i] != depth) continue;
        group.roots[next] = static_cast<std::uint32_t>(forest.tree_starts[first + i]);
        group.places[i] = next++;
      }
    }
  }

  std::vector<Step> steps_;
  std::vector<Group> groups_;
};

/// What a finished model keeps so as to predict sooner. It holds no pointer into the model.
struct PredictionPlans {
  Lockstep lockstep;
  /// These two are for the backend.
  PlanCache batches;
  PlanCache sparse_batches{};
};

/// Calls `take(first_tree, leaves)` for one group of trees after another. `plans` may be null.
template <class Scalar, class Take>
void find_row_leaves(const ForestView& forest, const PredictionPlans* plans, RowView<Scalar> row,
                     const Take& take) {
  std::array<const TreeNode*, trees_together> leaves;
  for (std::size_t first = 0; first < forest.trees; first += trees_together) {
    const std::span at(leaves.data(), std::min(trees_together, forest.trees - first));
    with_cell_reader<Scalar>(forest, row.stride, [&](auto read) {
      const auto cell = [read, values = row.values](std::size_t column) {
        return read(values, column);
      };
      if (plans != nullptr && !plans->lockstep.empty())
        return plans->lockstep.find_leaves(forest, first, cell, at);
      if (at.size() < 4) {
        for (std::size_t i = 0; i < at.size(); ++i) at[i] = &forest.find_leaf(first + i, cell);
        return;
      }
      for (std::size_t i = 0; i < at.size(); ++i) at[i] = forest.root(first + i);
      walk_jointly(
          forest, at, [&](std::size_t i) { return forest.root(first + i); },
          [=](std::size_t, std::size_t column) { return cell(column); });
    });
    take(first, at);
  }
}

/// Adds what the trees give one row for the outputs from `first` on.
template <class Scalar>
void add_row_scores(const ForestView& forest, const PredictionPlans* plans, RowView<Scalar> row,
                    std::size_t first, std::span<double> scores) {
  std::size_t output = 0;
  find_row_leaves(forest, plans, row, [&](std::size_t, std::span<const TreeNode*> leaves) {
    if (forest.has_votes) {
      for (const TreeNode* leaf : leaves)
        forest.add_votes(*leaf, first, scores.size(), scores.data());
    } else if (forest.outputs == 1) {
      double score = scores[0];
      for (const TreeNode* leaf : leaves) score += leaf->value;
      scores[0] = score;
    } else {
      for (const TreeNode* leaf : leaves) {
        if (output - first < scores.size()) scores[output - first] += leaf->value;
        output = output + 1 == forest.outputs ? 0 : output + 1;
      }
    }
  });
}

}  // namespace snapml::detail
