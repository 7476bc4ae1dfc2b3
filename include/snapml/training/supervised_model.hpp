#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "snapml/core/classes.hpp"
#include "snapml/core/dataset.hpp"
#include "snapml/math/losses.hpp"

namespace snapml::detail {

/// What every trained classifier and regressor knows of its columns and targets.
struct SupervisedModel {
  Schema schema;
  /// Sorted labels, or positions among `schema.class_names`. Empty for regression.
  std::vector<double> classes;
  /// It says how many raw scores a row has, and what they mean.
  Loss loss;

  bool is_classifier() const { return !classes.empty(); }
  ClassList class_list() const { return {classes, schema.class_names}; }

  /// Whether a model read from a file is safe to use.
  [[gnu::cold]] bool is_sound() const {
    return schema.is_consistent() && schema.columns > 0 && classes.size() != 1 &&
           classes.size() <= limits::classes && Codec<Objective>::is_within(loss.objective, {}) &&
           is_classifier() == (loss.objective == Objective::logloss) &&
           (schema.class_names.empty() || schema.class_names.size() == classes.size()) &&
           loss.outputs == (classes.size() > 2 ? classes.size() : 1) && all_finite(classes) &&
           std::adjacent_find(classes.begin(), classes.end(), std::greater_equal<>()) ==
               classes.end();
  }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.schema, self.classes, self.loss.objective, self.loss.constant, self.loss.outputs);
  }
};

/// A model's raw scores for rows that are in its terms, with their offsets.
template <class Backend, class Model, class Scalar>
Table raw_scores(const Backend& backend, const Model& model, const Dataset<Scalar>& rows) {
  Table scores{rows.rows(), model.loss.outputs,
               zeroed_vector<double>(rows.rows() * model.loss.outputs)};
  std::copy(rows.offsets.begin(), rows.offsets.end(), scores.values.begin());
  model.add_scores(backend, rows, scores);
  return scores;
}

inline Loss classification_loss(std::size_t classes) {
  return {Objective::logloss, 0, classes > 2 ? classes : 1};
}

}  // namespace snapml::detail
