#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "snapml/core/classes.hpp"
#include "snapml/core/schema.hpp"
#include "snapml/core/values.hpp"
#include "snapml/math/losses.hpp"
#include "snapml/tree/forest.hpp"

namespace snapml {

/// A trained SnapBoost ensemble: plain host data, wherever it was trained.
struct SnapBoostModel {
  Schema schema;
  /// Sorted labels, or positions among `schema.class_names`. Empty for regression.
  std::vector<double> classes;
  detail::Loss loss;
  /// Raw scores start from these, one for each output.
  std::vector<double> base_scores;
  std::uint64_t rounds = 0;
  detail::Forest forest;

  bool is_classifier() const { return !classes.empty(); }
  detail::ClassList class_list() const { return {classes, schema.class_names}; }

  /// The scores that trees are added to. `offsets` is empty, or has one for each row and output.
  Table starting_scores(std::size_t rows, const Values& offsets) const {
    Table scores{rows, loss.outputs, std::vector<double>(rows * loss.outputs)};
    for (std::size_t i = 0; i < scores.values.size();) {
      for (const double base : base_scores) {
        scores.values[i] = base + offsets.at_or(i, 0);
        ++i;
      }
    }
    return scores;
  }

  /// `row[column]` gives a cell.
  template <class Row>
  double raw_score(const Row& row, std::size_t output) const {
    const detail::ForestView trees = forest.view();
    double score = base_scores[output];
    for (std::size_t tree = output; tree < trees.trees; tree += trees.outputs) {
      score += trees.leaf_value(tree, row);
    }
    return score;
  }

  /// Each column's share of the gain of all splits. They are all zero if there is no split.
  std::vector<double> feature_importances() const {
    std::vector<double> gains(schema.columns);
    for (std::size_t i = 0; i < forest.nodes.size(); ++i) {
      if (!forest.nodes[i].is_leaf()) gains[forest.nodes[i].column()] += forest.gains[i];
    }
    const double total = std::accumulate(gains.begin(), gains.end(), 0.0);
    for (double& gain : gains) gain = total > 0 ? gain / total : 0;
    return gains;
  }

  /// Whether a model read from a file is safe to use.
  [[gnu::cold]] bool is_sound() const {
    const auto is_finite = [](double value) { return std::isfinite(value); };
    return schema.is_consistent() && forest.is_sound(schema.columns) && classes.size() != 1 &&
           classes.size() <= limits::classes &&
           detail::Codec<Objective>::is_within(loss.objective, {}) &&
           is_classifier() == (loss.objective == Objective::logloss) &&
           (schema.class_names.empty() || schema.class_names.size() == classes.size()) &&
           forest.outputs == (classes.size() > 2 ? classes.size() : 1) &&
           loss.outputs == forest.outputs && base_scores.size() == forest.outputs &&
           std::all_of(base_scores.begin(), base_scores.end(), is_finite) &&
           std::all_of(classes.begin(), classes.end(), is_finite);
  }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.schema, self.classes, self.loss.objective, self.loss.constant, self.loss.outputs,
            self.base_scores, self.rounds, self.forest);
  }
};

}  // namespace snapml
