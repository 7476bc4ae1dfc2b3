// Learns one decision tree after another, each from its own draw of the rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "snapml/backend/cart.hpp"
#include "snapml/tree/cart_model.hpp"
#include "snapml/tree/cart_parameters.hpp"
#include "snapml/tree/grower.hpp"
#include "snapml/tree/record_tree.hpp"

namespace snapml::detail {

/// Draws each tree's rows. Rows without weight are as if they were not there.
class Bagger {
 public:
  Bagger(const RandomForestParameters& parameters, const RowWeights& weights, std::size_t rows)
      : key_(parameters.random_state, Draw::bootstrap), rows_(rows) {
    for (std::uint32_t row = 0; row < rows; ++row) {
      if (weights.has_weight(row)) with_weight_.push_back(row);
    }
    if (!parameters.bootstrap) return;
    const double draws = std::floor(parameters.max_samples.value_or(1.0).of(with_weight_.size()));
    if (draws > static_cast<double>(with_weight_.size())) {
      fail<ParameterError>("max_samples is ", draws, "; it must be at most the ",
                           with_weight_.size(), " rows");
    }
    draws_ = std::max<std::size_t>(1, static_cast<std::size_t>(draws));
  }

  Bag bag(std::size_t tree) const { return {key_.child(tree), rows_, with_weight_, draws_}; }

 private:
  RandomKey key_;
  std::size_t rows_;
  std::vector<std::uint32_t> with_weight_;
  /// 0 if every tree takes every row.
  std::size_t draws_ = 0;
};

/// What all the trees of a fit share.
struct CartTask {
  const RandomForestParameters& parameters;
  const Binning& binning;
  const CartRows& rows;
  const Bagger& bagger;
  CartCriterion criterion;
  std::uint32_t features_per_node;
};

struct LearntCart {
  CartTrees tree;
  /// The columns that it splits on, each with its share of the gains.
  std::vector<std::uint32_t> columns;
  std::vector<double> importances;

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.tree, self.columns, self.importances);
  }
};

template <class Backend>
class CartLearner {
 public:
  CartLearner(const Backend& backend, const CartTask& task,
              const typename Backend::CodeTable& table)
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
      if (nodes_[node].left == 0) return record_leaf(node, position, tree);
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
  double record_leaf(std::size_t node, std::size_t position, CartTrees& tree) {
    builder_.read_leaf(node, leaf_);
    tree.leaf_weights[position] =
        static_cast<float>(std::min<double>(leaf_.weight, std::numeric_limits<float>::max()));
    const std::size_t classes = task_.rows.classes;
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
  typename Backend::CartBuilder builder_;
  CartTree nodes_;
  LeafContents leaf_;
  /// For each feature. All zero between trees.
  std::vector<double> gains_;
};

}  // namespace snapml::detail
