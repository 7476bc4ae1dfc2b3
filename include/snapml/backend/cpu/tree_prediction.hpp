// Trees applied to many rows.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "snapml/core/buffer.hpp"
#include "snapml/core/matrix_view.hpp"
#include "snapml/core/threads.hpp"
#include "snapml/math/tree_walk.hpp"

namespace snapml::detail::cpu {

/// Takes a block of rows through one tree after another, so that each tree is fetched once a block.
/// The block is first copied into a small table of just the columns that the trees use.
class BlockPredictor {
 public:
  static constexpr std::size_t lanes = 8;

  BlockPredictor(const ForestView& forest, std::size_t matrix_columns)
      : forest_(forest), place_of_column_(matrix_columns, unused) {
    const std::span all(forest.root(0), forest.root(forest.trees));
    places_.reserve(all.size());
    for (const TreeNode& node : all) places_.push_back(node.is_leaf() ? 0 : place(node.column()));
    width_ = used_columns_.size() + 1;
    block_rows = std::clamp<std::size_t>(32'768 / width_ / lanes, 1, 32) * lanes;
  }

  std::size_t block_rows;

  /// `table` is zeros, and is left so if the matrix is sparse.
  template <class Scalar>
  void add_block(const MatrixView<Scalar>& matrix, Interval rows, std::vector<double>& table,
                 double* scores) const {
    table.resize(block_rows * width_);
    const auto copy_entries = [&](bool clear) {
      matrix.for_each_stored(rows, {0, matrix.columns}, [&](std::size_t row, std::size_t column, Scalar value) {
        const std::uint32_t place = place_of_column_[column];
        if (place == unused) return;
        table[(row - rows.begin) * width_ + place] = clear ? 0 : forest_.as_trained(value);
      });
    };
    if (matrix.is_sparse()) copy_entries(false);
    for (std::size_t i = 0; !matrix.is_sparse() && i < rows.size(); ++i) {
      for (std::size_t used = 0; used < used_columns_.size(); ++used) {
        table[i * width_ + used + 1] = forest_.as_trained(*matrix.cell(rows.begin + i, used_columns_[used]));
      }
    }
    for (std::size_t tree = 0; tree < forest_.trees; ++tree) {
      add_tree(tree, table.data(), rows.size(), scores + rows.begin * forest_.outputs + tree % forest_.outputs);
    }
    if (matrix.is_sparse()) copy_entries(true);
  }

 private:
  // The table's first column stays zero, for leaves and for columns beyond a narrow sparse matrix.
  static constexpr std::uint32_t unused = 0;

  std::uint32_t place(std::uint32_t column) {
    if (column >= place_of_column_.size()) return unused;
    if (place_of_column_[column] == unused) {
      used_columns_.push_back(column);
      place_of_column_[column] = static_cast<std::uint32_t>(used_columns_.size());
    }
    return place_of_column_[column];
  }

  // Several rows walk side by side, without branches, and wait at their leaves for the rest.
  void add_tree(std::size_t tree, const double* table, std::size_t rows, double* scores) const {
    const TreeNode* nodes = forest_.root(tree);
    const std::uint32_t* places = &places_[static_cast<std::size_t>(nodes - forest_.root(0))];
    for (std::size_t first = 0; first < rows; first += lanes) {
      std::array<std::uint32_t, lanes> at{};
      for (std::uint32_t walking = 1; walking != 0;) {
        walking = 0;
        SNAPML_UNROLL
        for (std::size_t lane = 0; lane < lanes; ++lane) {
          const TreeNode& node = nodes[at[lane]];
          const double value = table[(first + lane) * width_ + places[at[lane]]];
          // A child follows its parent, and a leaf's `left` is 0, so a leaf keeps its row.
          const std::uint32_t side = forest_.goes_right(node, value) ? 1 : 0;
          at[lane] = std::max(at[lane], node.left + std::min(side, node.left));
          walking |= node.left;
        }
      }
      for (std::size_t lane = 0; lane < std::min(lanes, rows - first); ++lane) {
        scores[(first + lane) * forest_.outputs] += nodes[at[lane]].value;
      }
    }
  }

  ForestView forest_;
  std::vector<std::uint32_t> place_of_column_;
  std::vector<std::uint32_t> used_columns_;
  /// For each node, where its column is in the table.
  std::vector<std::uint32_t> places_;
  std::size_t width_;
};

/// Adds every tree's leaf value to the scores, which are row by row. The matrix is not CSC.
template <class Scalar>
void add_trees(const ThreadTeam& team, const MatrixView<Scalar>& matrix, const ForestView& forest,
               std::span<double> scores) {
  const BlockPredictor predictor(forest, matrix.columns);
  std::vector<std::vector<double>> tables(team.size());
  team.run_blocks(matrix.rows, predictor.block_rows, [&](Interval rows, std::size_t thread) {
    predictor.add_block(matrix, rows, tables[thread], scores.data());
  });
}

}  // namespace snapml::detail::cpu
