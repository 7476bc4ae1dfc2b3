// What trainers and backends tell each other about decision trees.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "snapml/backend/gradients.hpp"
#include "snapml/backend/growing_tree.hpp"
#include "snapml/backend/row_weights.hpp"
#include "snapml/core/values.hpp"
#include "snapml/math/impurity.hpp"

namespace snapml::detail {

using CartSplit = Split<CartCriterion::Sum>;
using CartTree = GrowingTree<CartCriterion::Sum>;

/// What all the trees of one fit learn from.
struct CartRows {
  Targets targets;
  /// 0 for regression.
  std::size_t classes;
  /// Splits are chosen by `weights`, and leaves' values by the weights as they were given.
  const RowWeights& weights;
  const Values& given_weights;
};

/// For each row, how often one tree has drawn it.
using Bag = std::span<const std::uint16_t>;

/// The rows of a leaf, with their weights.
struct LeafContents {
  double weight = 0;
  /// For regression.
  double mean = 0;
  /// Each class that is present, in order, with its weight.
  std::vector<std::pair<std::uint32_t, double>> classes;
};

}  // namespace snapml::detail
