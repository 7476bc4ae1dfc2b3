// Trees applied to many rows.
#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <span>
#include <vector>

#include "snapml/core/matrix_view.hpp"
#include "snapml/core/threads.hpp"
#include "snapml/math/elementary.hpp"
#include "snapml/math/tree_walk.hpp"

namespace snapml::detail::cpu {

/// Takes a block of rows through one tree after another, so that each tree is fetched once a block.
/// The cells that the trees use are first turned into integer keys that order as they do, with a
/// missing value lowest or highest as the node wants it. A step is then one comparison.
class BlockPredictor {
 public:
  using Key = std::uint64_t;

  BlockPredictor(const ForestView& forest, std::size_t matrix_columns)
      : forest_(forest), first_use_(matrix_columns, absent) {
    steps_.reserve(static_cast<std::size_t>(forest.root(forest.trees) - forest.root(0)));
    for (std::size_t tree = 0; tree < forest.trees; ++tree) {
      std::uint32_t position = 0;
      for (const TreeNode& node : std::span(forest.root(tree), forest.root(tree + 1))) {
        const bool compares = !node.is_leaf() && !node.is_categorical();
        steps_.push_back({compares ? ordered_bits(node.value + 0.0) : highest,
                          node.is_leaf() ? position : node.left,
                          node.is_leaf() ? absent : use(node)});
        has_categories_ |= node.is_categorical();
        ++position;
      }
    }
  }

  std::size_t block_rows() const {
    return std::clamp<std::size_t>(16'384 / uses_.size() / lanes, 1, 32) * lanes;
  }

  /// `keys` is one thread's scratch, and starts empty.
  template <class Scalar>
  void add_block(const MatrixView<Scalar>& matrix, Interval rows, std::vector<Key>& keys,
                 double* scores) const {
    keys.resize(block_rows() * uses_.size(), ordered_bits(0.0));
    const auto set_entries = [&](bool to_zero) {
      matrix.for_each_stored(
          rows, {0, matrix.columns}, [&](std::size_t row, std::size_t column, Scalar value) {
            for (std::uint32_t use = first_use_[column]; use != absent; use = uses_[use].next) {
              keys[key_index(row - rows.begin, use)] =
                  key(to_zero ? 0 : forest_.as_trained(value), use);
            }
          });
    };
    if (matrix.is_sparse()) set_entries(false);
    for (std::size_t row = 0; !matrix.is_sparse() && row < rows.size(); ++row) {
      for (std::uint32_t use = 1; use < uses_.size(); ++use) {
        keys[key_index(row, use)] =
            key(forest_.as_trained(*matrix.cell(rows.begin + row, uses_[use].column)), use);
      }
    }
    for (std::size_t tree = 0; tree < forest_.trees; ++tree) {
      double* own = scores + rows.begin * forest_.outputs + tree % forest_.outputs;
      has_categories_ ? add_tree<true>(tree, keys.data(), rows.size(), own)
                      : add_tree<false>(tree, keys.data(), rows.size(), own);
    }
    if (matrix.is_sparse()) set_entries(true);
  }

 private:
  static constexpr std::size_t lanes = 8;
  static constexpr Key highest = std::numeric_limits<Key>::max();
  /// This use stays zero, for leaves and for the columns beyond a narrow sparse matrix.
  static constexpr std::uint32_t absent = 0;

  /// A column as some nodes read it.
  struct Use {
    std::uint32_t column;
    std::uint32_t next;
    Key missing;
  };

  /// A leaf steps to itself.
  struct Step {
    Key threshold;
    std::uint32_t left;
    std::uint32_t use;
  };

  std::uint32_t use(const TreeNode& node) {
    if (node.column() >= first_use_.size()) return absent;
    const Key missing = node.sends_missing_right() ? highest : 0;
    std::uint32_t& first = first_use_[node.column()];
    for (std::uint32_t known = first; known != absent; known = uses_[known].next) {
      if (uses_[known].missing == missing) return known;
    }
    uses_.push_back({node.column(), first, missing});
    return first = static_cast<std::uint32_t>(uses_.size() - 1);
  }

  Key key(double value, std::uint32_t use) const {
    return std::isnan(value) ? uses_[use].missing : ordered_bits(value + 0.0);
  }

  std::size_t key_index(std::size_t row, std::size_t use) const {
    return (row / lanes * uses_.size() + use) * lanes + row % lanes;
  }

  // Several rows walk side by side, without branches, and wait at their leaves for the rest.
  template <bool has_categories>
  void add_tree(std::size_t tree, const Key* keys, std::size_t rows, double* scores) const {
    const TreeNode* nodes = forest_.root(tree);
    const Step* steps = &steps_[static_cast<std::size_t>(nodes - forest_.root(0))];
    for (std::size_t first = 0; first < rows; first += lanes, keys += uses_.size() * lanes) {
      std::array<std::size_t, lanes> at{};
      for (std::uint32_t walking = nodes->left; walking != 0;) {
        walking = 0;
        SNAPML_UNROLL
        for (std::size_t lane = 0; lane < lanes; ++lane) {
          const Step& step = steps[at[lane]];
          const Key cell = keys[step.use * lanes + lane];
          bool right = cell > step.threshold;
          if (has_categories && nodes[at[lane]].is_categorical()) {
            right = forest_.goes_right(nodes[at[lane]], from_ordered_bits(cell));
          }
          at[lane] = step.left + static_cast<std::size_t>(right);
          walking |= nodes[at[lane]].left;
        }
      }
      SNAPML_UNROLL
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        if (first + lane < rows) scores[(first + lane) * forest_.outputs] += nodes[at[lane]].value;
      }
    }
  }

  ForestView forest_;
  std::vector<std::uint32_t> first_use_;
  std::vector<Use> uses_{1};
  std::vector<Step> steps_;
  bool has_categories_ = false;
};

/// Adds every tree's leaf value to the scores, which are row by row. The matrix is not CSC.
template <class Scalar>
void add_trees(const ThreadTeam& team, const MatrixView<Scalar>& matrix, const ForestView& forest,
               std::span<double> scores) {
  // A few rows are done sooner than the trees could be prepared.
  if (!matrix.is_sparse() && matrix.rows < 32) {
    for (std::size_t row = 0; row < matrix.rows; ++row) {
      RowView<Scalar> cells(matrix.cell(row, 0));
      cells.stride = matrix.column_stride;
      for (std::size_t tree = 0; tree < forest.trees; ++tree) {
        scores[row * forest.outputs + tree % forest.outputs] += forest.leaf_value(tree, cells);
      }
    }
    return;
  }
  const BlockPredictor predictor(forest, matrix.columns);
  std::vector<std::vector<BlockPredictor::Key>> keys(team.size());
  team.run_blocks(matrix.rows, predictor.block_rows(), [&](Interval rows, std::size_t thread) {
    predictor.add_block(matrix, rows, keys[thread], scores.data());
  });
}

}  // namespace snapml::detail::cpu
