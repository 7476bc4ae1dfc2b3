#include "describe.hpp"

#include <algorithm>
#include <numeric>

namespace snapml::tool {
namespace {

void add_classes(Report& report, const detail::SupervisedModel& model) {
  std::vector<std::string> labels;
  for (std::size_t k = 0; k < model.classes.size(); ++k)
    labels.push_back(model.class_list().label(k));
  if (model.is_classifier()) report.add("classes", labels);
}

/// The positions of the greatest sizes, greatest first.
std::vector<std::size_t> largest(const std::vector<double>& sizes) {
  std::vector<std::size_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return sizes[a] > sizes[b]; });
  order.resize(std::min<std::size_t>(order.size(), 20));
  return order;
}

void add_outcome(Report& report, const LinearModel::Outcome& outcome) {
  report.add("loss", detail::Codec<LinearLoss>::write(outcome.loss));
  report.add("solver", detail::Codec<Solver>::write(outcome.solver));
  report.add("iterations", outcome.iterations);
  report.add_flag("converged", outcome.converged != 0);
  report.add("objective", outcome.objective);
  report.add("gap", outcome.gap);
}

void add_coefficients(Report& report, const LinearModel& model, bool as_json) {
  const Table coef = model.coef();
  const std::vector<std::string> names = model.feature_names();
  coef.rows == 1 ? report.add("intercept", model.intercept()[0])
                 : report.add("intercept", model.intercept());
  if (as_json) {
    report.add("feature_names", names);
    return coef.rows == 1 ? report.add("coef", coef.values) : report.add("coef", coef);
  }
  std::vector<double> sizes(coef.columns);
  for (std::size_t i = 0; i < coef.values.size(); ++i)
    sizes[i % coef.columns] += std::abs(coef.values[i]);
  for (const std::size_t feature : largest(sizes)) {
    std::vector<double> of_outputs;
    for (std::size_t k = 0; k < coef.rows; ++k) of_outputs.push_back(coef(k, feature));
    report.add("coef." + names[feature], of_outputs);
  }
}

void add_size(Report& report, const detail::Forest& forest) {
  report.add("trees", forest.trees());
  report.add("nodes", forest.nodes.size());
  report.add("depth", forest.depth());
}

template <class Model>
void add_tree_model(Report& report, const Model& model, bool as_json) {
  report.add("precision", model.forest.single_precision != 0 ? "float" : "double");
  add_size(report, model.forest);
  add_classes(report, model);
  add_schema(report, model.schema);
  const std::vector<double>& importances = model.feature_importances();
  if (as_json) return report.add("feature_importances", importances);
  for (const std::size_t column : largest(importances)) {
    report.add("feature_importances." + model.schema.column_name(column), importances[column]);
  }
}

void add_out_of_bag(Report& report, const CartModel& model) {
  if (!std::isnan(model.oob_score)) report.add("oob_score", model.oob_score);
}

void add_clusters(Report& report, const KMeansModel& model) {
  report.add("n_clusters", model.centres.rows);
  report.add("inertia", model.inertia);
  report.add("n_iter", model.iterations);
}

const char* describe(StopReason reason) {
  constexpr std::array reasons{"last round", "early stopping", "cancelled", "convergence",
                               "rounding errors"};
  return reasons.at(static_cast<std::size_t>(reason));
}

}  // namespace

void add_schema(Report& report, const Schema& schema) {
  report.add("columns", schema.columns);
  if (!schema.column_names.empty()) report.add("column_names", schema.column_names);
  if (!schema.target.name.empty()) report.add("target", schema.target.name);
  if (schema.index_base != Schema::none)
    report.add("index_base", static_cast<std::size_t>(schema.index_base));
  for (std::size_t column = 0; column < schema.categories.size(); ++column) {
    if (schema.is_categorical(column))
      report.add("categories." + schema.column_name(column), schema.categories[column]);
  }
}

void add_model(Report& report, const SnapBoostModel& model, bool as_json) {
  report.add("objective", detail::Codec<Objective>::write(model.loss.objective));
  report.add("rounds", model.rounds);
  add_tree_model(report, model, as_json);
}

void add_model(Report& report, const CartModel& model, bool as_json) {
  add_out_of_bag(report, model);
  add_tree_model(report, model, as_json);
}

void add_model(Report& report, const LinearModel& model, bool as_json) {
  add_outcome(report, model.outcome);
  add_classes(report, model);
  add_schema(report, model.schema);
  report.add("features", model.function.map.width(model.schema));
  report.add("nonzeros", model.nonzeros());
  add_coefficients(report, model, as_json);
}

void add_fit(Report& report, const SnapBoostModel& /*model*/, const FitReport& fit, bool as_json) {
  report.add("rounds", fit.rounds_kept);
  report.add("stopped_by", describe(fit.stop_reason));
  if (fit.folds > 0) report.add("folds", fit.folds);
  if (fit.history[0].validation) {
    std::vector<double> metrics;
    for (const Progress& progress : fit.history) metrics.push_back(*progress.validation);
    report.add(fit.folds > 0 ? "held_out_metric" : "validation_metric",
               metrics[fit.rounds_kept - 1]);
    if (as_json) report.add("history", metrics);
  }
  report.add("binning_seconds", fit.preparation_seconds);
}

void add_fit(Report& report, const CartModel& model, const FitReport& fit, bool /*as_json*/) {
  add_size(report, model.forest);
  add_out_of_bag(report, model);
  report.add("binning_seconds", fit.preparation_seconds);
}

void add_fit(Report& report, const LinearModel& model, const FitReport& fit, bool as_json) {
  report.add("features", model.function.map.width(model.schema));
  report.add("nonzeros", model.nonzeros());
  add_outcome(report, model.outcome);
  report.add("stopped_by", describe(fit.stop_reason));
  if (!as_json) return;
  for (const Progress& progress : fit.history) {
    if (progress.trials > 1)
      report.append("history.class", static_cast<double>(progress.trial - 1));
    report.append("history.iteration", static_cast<double>(progress.round));
    report.append("history.seconds", progress.seconds);
    report.append("history.objective", *progress.objective);
    report.append("history.gap", *progress.gap);
  }
}

void add_model(Report& report, const KMeansModel& model, bool as_json) {
  add_clusters(report, model);
  add_schema(report, model.schema);
  if (as_json) report.add("cluster_centers", model.centres);
}

void add_model(Report& report, const DbscanModel& model, bool as_json) {
  add_fit(report, model, {}, as_json);
  report.add("rows", model.labels.size());
  add_schema(report, model.schema);
  if (!as_json) return;
  report.add("labels", model.labels);
  report.add("core_sample_indices", std::vector<std::int64_t>(model.core_sample_indices.begin(),
                                                              model.core_sample_indices.end()));
}

void add_model(Report& report, const ProjectionModel& model, bool as_json) {
  add_fit(report, model, {}, as_json);
  add_schema(report, model.schema);
  if (!as_json) return;
  report.add("mean", model.mean);
  report.add("components", model.components);
}

void add_fit(Report& report, const KMeansModel& model, const FitReport& fit, bool /*as_json*/) {
  add_clusters(report, model);
  report.add("stopped_by", describe(fit.stop_reason));
}

void add_fit(Report& report, const DbscanModel& model, const FitReport& /*fit*/, bool /*as_json*/) {
  report.add("n_clusters", model.clusters);
  report.add("core_rows", model.core_sample_indices.size());
  report.add("noise_rows", static_cast<std::size_t>(std::count(
                               model.labels.begin(), model.labels.end(), DbscanModel::noise)));
}

void add_fit(Report& report, const ProjectionModel& model, const FitReport& /*fit*/, bool as_json) {
  const auto add = [&](const char* name, std::vector<double> values) {
    if (!as_json) values.resize(std::min<std::size_t>(values.size(), 10));
    report.add(name, values);
  };
  const std::vector<double> shares = model.explained_variance_ratio();
  report.add("n_components", shares.size());
  report.add("variance_kept", std::reduce(shares.begin(), shares.end()));
  add("explained_variance", model.explained_variance);
  add("explained_variance_ratio", shares);
  add("singular_values", model.singular_values);
}

}  // namespace snapml::tool
