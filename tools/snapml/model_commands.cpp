// predict, evaluate and transform.

#include "estimators.hpp"
#include "input.hpp"
#include "report.hpp"
#include "snapml/io/text_writers.hpp"

namespace snapml::tool {
namespace {

/// Calls `visitor` with the request's model and its data, read as the model's training file was.
template <class Visitor>
void with_model_and_data(const Request& request, bool features_only, const Visitor& visitor) {
  const ModelFile model(open_model(request, request.model));
  const FileBytes file = open_input(request.data);
  const auto run = [&]<class Scalar>(Scalar /*tag*/) {
    with_model<Scalar>(model, backend_for(request), [&](const auto& estimator) {
      LoadOptions options = request.reading;
      options.like = &estimator.model().schema;
      options.features_only = features_only;
      if (request.inverts) options.like = nullptr;
      const Dataset<Scalar> data = load<Scalar>(file, options);
      if (features_only) note_empty_rows(request, request.data, data.empty_rows);
      visitor(estimator, data);
    });
  };
  // Doubles hold any text exactly as the model needs it; a file of floats is used where it lies.
  const bool holds_floats =
      !detail::on_any_rank(request.ranks(), detail::snap_scalar_bytes(file) != 4);
  holds_floats ? run(0.0F) : run(0.0);
}

void write_table(const Request& request, const std::vector<std::string>& names,
                 const Table& table) {
  std::string header;
  for (const std::string& name : names) {
    detail::append_cell(header, name, ',');
    header += ',';
  }
  header.pop_back();
  write_csv(request, header, table.rows, table.columns, [&](std::string& line, std::size_t row) {
    for (const double value : table.row(row)) {
      detail::append_number(line, value);
      line += ',';
    }
    line.pop_back();
  });
}

std::vector<std::string> list_names(std::size_t count,
                                    detail::FunctionRef<std::string(std::size_t)> name) {
  std::vector<std::string> names(count);
  for (std::size_t i = 0; i < count; ++i) names[i] = name(i);
  return names;
}

std::vector<std::string> class_labels(const detail::SupervisedModel& model) {
  return list_names(model.classes.size(),
                    [list = model.class_list()](std::size_t k) { return list.label(k); });
}

void write_predictions(const Request& request, const detail::SupervisedModel& model,
                       std::vector<double> values) {
  if (!model.is_classifier())
    return write_table(request, {"prediction"}, {values.size(), 1, std::move(values)});
  std::vector<std::string> cells;
  for (const std::string& label : class_labels(model))
    detail::append_cell(cells.emplace_back(), label, ',');
  write_csv(request, "prediction", values.size(), 1, [&](std::string& line, std::size_t row) {
    line += cells[*detail::find_sorted(model.classes, values[row])];
  });
}

void write_leaves(const Request& request, const LeafIndices& leaves) {
  if (leaves.trees == 0) detail::fail<ParameterError>(request.model, " has no trees");
  std::string header;
  for (std::size_t tree = 0; tree < leaves.trees; ++tree)
    header += detail::concat(tree == 0 ? "tree_" : ",tree_", tree);
  write_csv(request, header, leaves.rows, leaves.trees, [&](std::string& line, std::size_t row) {
    for (std::size_t tree = 0; tree < leaves.trees; ++tree)
      detail::append_number(line.append(tree == 0 ? "" : ","), leaves(row, tree));
  });
}

[[noreturn]] void refuse(const Request& request, std::string_view estimator, const char* command) {
  const char* advice =
      estimator == DBSCAN<>::name ? "; train --labels writes the clusters of its own rows" : "";
  detail::fail<ParameterError>(request.model, " is a ", std::string(estimator),
                               " model, which cannot ", command, advice);
}

template <Supervised Estimator, class Scalar>
void predict_with(const Request& request, const Estimator& estimator, const Dataset<Scalar>& data) {
  if constexpr (requires { estimator.apply(data); }) {
    if (request.leaves) return write_leaves(request, estimator.apply(data));
  }
  if (request.leaves)
    detail::fail<ParameterError>(request.model, " is a linear model, which has no leaves");
  if (!request.probabilities)
    return write_predictions(request, estimator.model(), estimator.predict(data));
  if constexpr (requires { estimator.predict_proba(data); }) {
    write_table(request, class_labels(estimator.model()), estimator.predict_proba(data));
  } else {
    detail::fail<ParameterError>("--proba needs a classifier with probabilities, but ",
                                 request.model, " is ",
                                 Estimator::is_classifier ? "an SVM" : "a regressor");
  }
}

template <class Estimator, class Scalar>
void predict_with(const Request& request, const Estimator& estimator, const Dataset<Scalar>& data) {
  if constexpr (requires { estimator.predict(data); }) {
    if (request.leaves || request.probabilities)
      refuse(request, estimator.name, "give leaves or probabilities");
    write_clusters(request, estimator.predict(data));
  } else {
    refuse(request, estimator.name, "predict");
  }
}

template <class Estimator, class Scalar>
void transform_with(const Request& request, const Estimator& estimator,
                    const Dataset<Scalar>& data) {
  if constexpr (requires { estimator.inverse_transform(data.features); }) {
    const Schema& schema = estimator.model().schema;
    detail::refuse_text(request.inverts ? data.schema : Schema());
    if (request.inverts)
      return write_table(request,
                         list_names(schema.columns,
                                    [&](std::size_t j) {
                                      return schema.column_names.empty() ? detail::concat("x", j)
                                                                         : schema.column_names[j];
                                    }),
                         estimator.inverse_transform(data.features));
  }
  if constexpr (requires { estimator.transform(data); }) {
    if (request.inverts) refuse(request, estimator.name, "undo its transform");
    const Table table = estimator.transform(data);
    const char* stem = estimator.name == KMeans<>::name ? "distance_" : "component_";
    write_table(request,
                list_names(table.columns, [&](std::size_t k) { return detail::concat(stem, k); }),
                table);
  } else {
    refuse(request, estimator.name, "transform");
  }
}

}  // namespace

void predict(const Request& request) {
  check_output(request, request.output, {request.data, request.model});
  with_model_and_data(request, true, [&](const auto& estimator, const auto& data) {
    predict_with(request, estimator, data);
  });
}

void transform(const Request& request) {
  check_output(request, request.output, {request.data, request.model});
  with_model_and_data(request, true, [&](const auto& estimator, const auto& data) {
    transform_with(request, estimator, data);
  });
}

void evaluate(const Request& request) {
  with_model_and_data(
      request, false, [&]<class Estimator>(const Estimator& estimator, const auto& data) {
        Report report;
        report.add("rows", request.sum_over_ranks(data.rows()));
        if constexpr (Supervised<Estimator>) {
          report.add("dropped_rows", require_target(request, request.data, data));
          for (const Metric& metric : estimator.evaluate(data, &request.ranks()))
            report.add(metric.name, metric.value);
        } else if constexpr (requires { estimator.score(data); }) {
          report.add("dropped_rows", note_dropped_rows(request, request.data, data.dropped_rows));
          report.add("inertia", 0 - estimator.score(data, &request.ranks()));
        } else {
          refuse(request, estimator.name, "be evaluated");
        }
        report.print(request.json);
      });
}

}  // namespace snapml::tool
