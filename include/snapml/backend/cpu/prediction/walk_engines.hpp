// The engines that walk down the trees.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "snapml/backend/cpu/prediction/leaf_sink.hpp"
#include "snapml/backend/row_prediction.hpp"
#include "snapml/core/sparse.hpp"

namespace snapml::detail::cpu {

/// Takes dense rows, from `first_row` on, from the nodes where they are `at` to their leaves.
template <class Scalar>
void finish_walks(const ForestView& forest, std::size_t tree, const MatrixView<Scalar>& matrix,
                  std::size_t first_row, std::span<const TreeNode*> at) {
  with_cell_reader<Scalar>(forest, matrix.column_stride, [&](auto read) {
    walk_jointly(
        forest, at, [root = forest.root(tree)](std::size_t) { return root; },
        [read, cells = matrix.cell(first_row, 0), stride = matrix.row_stride](
            std::uint32_t row, std::size_t column) { return read(cells + row * stride, column); });
  });
}

/// For wide rows, whose values are too many to rank: takes up to `most_joint_walks` dense rows
/// through one tree after another.
template <class Scalar>
void predict_tree_by_tree(const ForestView& forest, const MatrixView<Scalar>& matrix, Interval rows,
                          LeafSink sink) {
  std::array<const TreeNode*, most_joint_walks> leaves;
  const std::span at(leaves.data(), rows.size());
  for (std::size_t tree = 0; tree < forest.trees; ++tree) {
    std::fill(at.begin(), at.end(), forest.root(tree));
    finish_walks(forest, tree, matrix, rows.begin, at);
    sink.take(forest, tree, rows.begin, at);
  }
}

/// For a few rows, and for sparse ones: takes one row at a time through several trees at once.
template <class Scalar>
void predict_row_by_row(const ForestView& forest, const PredictionPlans* plans,
                        const MatrixView<Scalar>& matrix, Interval rows, LeafSink sink) {
  for_each_whole_row(matrix, rows, forest.columns, [&](std::size_t row, RowView<Scalar> cells) {
    if (sink.scores != nullptr)
      return add_row_scores(forest, plans, cells, 0,
                            {sink.scores + row * forest.outputs, forest.outputs});
    find_row_leaves(forest, plans, cells,
                    [&](std::size_t first, std::span<const TreeNode*> leaves) {
                      for (std::size_t i = 0; i < leaves.size(); ++i)
                        sink.take(forest, first + i, row, leaves.subspan(i, 1));
                    });
  });
}

}  // namespace snapml::detail::cpu
