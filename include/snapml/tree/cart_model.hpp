#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "snapml/backend/row_prediction.hpp"
#include "snapml/training/supervised_model.hpp"
#include "snapml/tree/forest.hpp"

namespace snapml {
namespace detail {

/// Decision trees. A leaf's value is a mean, the share of the second of two classes, or a vote.
struct CartTrees {
  Forest forest;
  /// With more than two classes, the shares of the leaves that hold several.
  std::vector<double> class_shares;
  /// For each node that is a leaf, the weight of its rows.
  std::vector<float> leaf_weights;

  /// `outputs` is the number of classes if there are more than two, and otherwise 1.
  void append(const CartTrees& other, std::size_t outputs) {
    forest.append(other.forest);
    leaf_weights.insert(leaf_weights.end(), other.leaf_weights.begin(), other.leaf_weights.end());
    if (other.class_shares.empty()) return;
    const std::size_t earlier = class_shares.size() / outputs;
    for (TreeNode& node : std::span(forest.nodes).last(other.forest.nodes.size())) {
      if (node.is_leaf() && node.value >= static_cast<double>(outputs))
        node.value += static_cast<double>(earlier);
    }
    class_shares.insert(class_shares.end(), other.class_shares.begin(), other.class_shares.end());
  }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.forest, self.class_shares, self.leaf_weights);
  }
};

}  // namespace detail

/// A trained decision tree or random forest: plain host data, wherever it was trained. Its raw
/// scores are the means of its trees' predictions, which for a classifier are probabilities.
struct CartModel : detail::SupervisedModel, detail::CartTrees {
  /// Each column's share of a tree's gains, averaged over the trees.
  std::vector<double> importances;
  /// NaN unless it was asked for.
  double oob_score = std::numeric_limits<double>::quiet_NaN();
  detail::PredictionPlans plans;

  /// Called once the trees are final.
  void make_plans() { plans = {detail::Lockstep(view()), {}}; }

  detail::ForestView view() const {
    detail::ForestView trees = forest.view(schema.columns);
    trees.outputs = loss.outputs;
    trees.has_votes = loss.outputs > 1;
    trees.class_shares = class_shares.data();
    return trees;
  }

  /// The raw scores of rows that are in the model's terms. `scores` starts as zeros.
  template <class Backend, class Scalar>
  void add_scores(const Backend& backend, const Dataset<Scalar>& rows, Table& scores) const {
    refuse_offsets(rows.offsets);
    backend.add_trees(rows.with_whole_rows().features, view(), scores.values, &plans);
    average(scores.values);
  }

  /// One row's raw scores, for the outputs from `first` on.
  template <class Scalar>
  void write_scores(const RowView<Scalar>& row, std::size_t first, std::span<double> scores) const {
    std::fill(scores.begin(), scores.end(), 0);
    detail::add_row_scores(view(), &plans, row, first, scores);
    average(scores);
  }

  const std::vector<double>& feature_importances() const { return importances; }

  static void refuse_offsets(const Values& offsets) {
    if (!offsets.empty())
      detail::fail<DataError>("decision trees and random forests take no offsets");
  }

  /// Whether a model read from a file is safe to use.
  [[gnu::cold]] bool is_sound() const {
    if (!SupervisedModel::is_sound() || !forest.is_sound(schema.columns)) return false;
    const std::size_t votes = loss.outputs + class_shares.size() / loss.outputs;
    const auto is_vote_or_share = [&](const detail::TreeNode& node) {
      const auto highest = static_cast<double>(loss.outputs == 1 ? 1 : votes - 1);
      return !node.is_leaf() || (node.value >= 0 && node.value <= highest);
    };
    return forest.outputs == 1 && forest.trees() > 0 &&
           leaf_weights.size() == forest.nodes.size() && importances.size() == schema.columns &&
           detail::all_finite(importances) && detail::all_finite(class_shares) &&
           (is_classifier()
                ? std::all_of(forest.nodes.begin(), forest.nodes.end(), is_vote_or_share)
                : loss.objective == Objective::squared_error);
  }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    SupervisedModel::transfer(archive, self);
    CartTrees::transfer(archive, self);
    archive(self.importances, self.oob_score);
    if constexpr (!std::is_const_v<Self>) self.loss.on_probabilities = self.is_classifier();
  }

 private:
  void average(std::span<double> sums) const {
    const auto trees = static_cast<double>(forest.trees());
    if (trees > 1) detail::for_each_index(sums.size(), [=](std::size_t i) { sums[i] /= trees; });
  }
};

}  // namespace snapml
