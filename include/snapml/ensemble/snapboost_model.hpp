#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "snapml/backend/row_prediction.hpp"
#include "snapml/linear/linear_function.hpp"
#include "snapml/training/supervised_model.hpp"
#include "snapml/tree/forest.hpp"

namespace snapml {

/// A trained SnapBoost ensemble: plain host data, wherever it was trained.
struct SnapBoostModel : detail::SupervisedModel {
  /// Raw scores start from these, one for each output.
  std::vector<double> base_scores;
  std::uint64_t rounds = 0;
  detail::Forest forest;
  /// The sum of the rounds that fitted a ridge model. It has no coefficients if none could.
  detail::LinearFunction ridges;
  detail::PredictionPlans plans;

  /// Called once the trees are final.
  void make_plans() { plans = {detail::Lockstep(view()), {}}; }

  detail::ForestView view() const { return forest.view(schema.columns); }

  /// The raw scores of rows that are in the model's terms, added to `scores` row by row.
  template <class Backend, class Scalar>
  void add_scores(const Backend& backend, const Dataset<Scalar>& rows, Table& scores) const {
    add_tree_scores(backend, rows, scores);
    if (!ridges.coefficients.empty()) ridges.add_scores(backend, schema, rows, scores);
  }

  /// The same without the ridge models.
  template <class Backend, class Scalar>
  void add_tree_scores(const Backend& backend, const Dataset<Scalar>& rows, Table& scores) const {
    const std::size_t outputs = loss.outputs;
    for (std::size_t k = 0; k < outputs; ++k) {
      const double base = base_scores[k];
      for (std::size_t i = k; i < scores.values.size(); i += outputs) scores.values[i] += base;
    }
    if (forest.trees() > 0)
      backend.add_trees(rows.with_whole_rows().features, view(), scores.values, &plans);
  }

  /// One row's raw scores, for the outputs from `first` on.
  template <class Scalar>
  void write_scores(const RowView<Scalar>& row, std::size_t first, std::span<double> scores) const {
    for (std::size_t k = 0; k < scores.size(); ++k) scores[k] = base_scores[first + k];
    detail::add_row_scores(view(), &plans, row, first, scores);
    if (!ridges.coefficients.empty()) ridges.add_scores(schema, row, first, scores);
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
    const bool has_ridges = !ridges.coefficients.empty();
    return SupervisedModel::is_sound() && forest.is_sound(schema.columns) &&
           forest.gains.size() == forest.nodes.size() && forest.outputs == loss.outputs &&
           base_scores.size() == loss.outputs && detail::all_finite(base_scores) &&
           (!has_ridges || (ridges.map.components > 0 && ridges.is_sound(schema, loss.outputs)));
  }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    SupervisedModel::transfer(archive, self);
    archive(self.base_scores, self.rounds, self.forest);
    if (archive.has_version(2)) archive(self.ridges);
  }
};

}  // namespace snapml
