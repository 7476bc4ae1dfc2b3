// Learns one decision tree after another, each from its own draw of the rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "snapml/tree/bagger.hpp"
#include "snapml/tree/cart_model.hpp"
#include "snapml/tree/grower.hpp"
#include "snapml/tree/record_tree.hpp"

namespace snapml {

/// For each leaf, from left to right and tree by tree.
struct LeafSurvey {
  /// Its training rows, each counted once.
  std::vector<std::uint32_t> rows;
  /// For regression, the standard deviation of their targets.
  std::vector<float> deviations;

  void append(const LeafSurvey& other) {
    rows.insert(rows.end(), other.rows.begin(), other.rows.end());
    deviations.insert(deviations.end(), other.deviations.begin(), other.deviations.end());
  }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.rows, self.deviations);
  }
};

namespace detail {

/// What all the trees of a fit share.
struct CartTask {
  const RandomForestParameters& parameters;
  const Binning& binning;
  const CartRows& rows;
  const Bagger& bagger;
  CartCriterion criterion;
  std::uint32_t features_per_node;
  bool surveys_leaves;
};

struct LearntCart {
  CartTrees tree;
  /// The columns that it splits on, each with its share of the gains.
  std::vector<std::uint32_t> columns;
  std::vector<double> importances;
  LeafSurvey leaves;

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.tree, self.columns, self.importances, self.leaves);
  }
};

template <class Backend>
class CartLearner {
 public:
  CartLearner(const Backend& backend, const CartTask& task, const Backend::CodeTable& table)
      : task_(task),
        builder_(backend.make_cart_builder(table, task.rows)),
        gains_(task.binning.features.size()) {}

  LearntCart learn(std::size_t index) {
    const RandomForestParameters& parameters = task_.parameters;
    const Bag bag = task_.bagger.bag(index);
    CartCriterion criterion = task_.criterion;
    if (parameters.min_impurity_decrease > 0 || parameters.min_weight_fraction_leaf > 0) {
      const double weight = weight_of(bag);
      criterion.min_gain = parameters.min_impurity_decrease * weight;
      criterion.min_leaf_weight = parameters.min_weight_fraction_leaf * weight;
    }
    const auto features = static_cast<std::uint32_t>(task_.binning.features.size());
    const RandomKey key = RandomKey(parameters.random_state, Draw::node_columns).child(index);
    grow_tree(builder_, or_self(nullptr), builder_.begin_tree(bag), criterion,
              FeatureOrders(key, features, task_.features_per_node),
              parameters.max_depth.value_or(-1), nodes_);
    return record();
  }

 private:
  double weight_of(const Bag& bag) const {
    double weight = 0;
    for (std::size_t i = 0; i < bag.picks(); ++i)
      weight += task_.rows.given_weights.at_or(bag.pick(i), 1);
    return weight;
  }

  LearntCart record() {
    LearntCart learnt;
    CartTrees& tree = learnt.tree;
    tree.leaf_weights.resize(nodes_.size());
    double all_gains = 0;
    std::vector<std::uint32_t> used;
    record_tree(tree.forest, nodes_, task_.binning, [&](std::size_t node, std::size_t position) {
      if (nodes_[node].left == 0) return record_leaf(node, position, learnt);
      const CartSplit& split = nodes_[node].split;
      if (split.gain > 0 && gains_[split.feature] == 0) used.push_back(split.feature);
      gains_[split.feature] += split.gain;
      all_gains += split.gain;
      return 0.0;
    });
    for (const std::uint32_t feature : used) {
      learnt.columns.push_back(task_.binning.features[feature].column);
      learnt.importances.push_back(std::exchange(gains_[feature], 0) / all_gains);
    }
    return learnt;
  }

  /// Returns its value. `ForestView` says what a vote is.
  double record_leaf(std::size_t node, std::size_t position, LearntCart& learnt) {
    const auto as_float = [](double size) {
      return static_cast<float>(std::min<double>(size, std::numeric_limits<float>::max()));
    };
    CartTrees& tree = learnt.tree;
    builder_.read_leaf(node, leaf_);
    tree.leaf_weights[position] = as_float(leaf_.weight);
    const std::size_t classes = task_.rows.classes;
    if (task_.surveys_leaves) {
      learnt.leaves.rows.push_back(static_cast<std::uint32_t>(nodes_[node].size.rows));
      if (classes == 0)
        learnt.leaves.deviations.push_back(as_float(std::sqrt(std::max(0.0, leaf_.variance))));
    }
    if (classes == 0) return leaf_.mean;
    if (leaf_.classes.size() == 1) return leaf_.classes[0].first;
    if (classes == 2) return leaf_.classes[1].second / leaf_.weight;
    const std::size_t start = tree.class_shares.size();
    tree.class_shares.resize(start + classes);
    for (const auto& [label, weight] : leaf_.classes)
      tree.class_shares[start + label] = weight / leaf_.weight;
    const std::size_t vote = classes + start / classes;
    return static_cast<double>(vote);
  }

  const CartTask& task_;
  Backend::CartBuilder builder_;
  CartTree nodes_;
  LeafContents leaf_;
  /// For each feature. All zero between trees.
  std::vector<double> gains_;
};

}  // namespace detail
}  // namespace snapml
