// predict and evaluate.

#include <iostream>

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
      visitor(estimator, load<Scalar>(file, options));
    });
  };
  // Doubles hold any text exactly as the model needs it; a file of floats is used where it lies.
  const bool holds_floats =
      !detail::on_any_rank(request.ranks(), detail::snap_scalar_bytes(file) != 4);
  holds_floats ? run(0.0F) : run(0.0);
}

/// The rows of all ranks, in order.
void write_csv(const Request& request, const std::string& header, std::size_t rows,
               std::size_t columns,
               detail::FunctionRef<void(std::string&, std::size_t)> append_line) {
  write_output(request, [&](const ByteSink& sink) {
    // Nothing is written unless every rank has its predictions.
    request.ranks().sum({});
    sink(header + '\n');
    detail::write_in_turn(request.ranks(), sink, [&](const ByteSink& own) {
      detail::write_lines(own, backend_for(request).host_team(), rows, columns, append_line);
    });
  });
}

void write_predictions(const Request& request, const detail::SupervisedModel& model,
                       const Table& table) {
  std::vector<std::string> labels(model.classes.size());
  for (std::size_t k = 0; k < labels.size(); ++k)
    detail::append_cell(labels[k], model.class_list().label(k), ',');
  std::string header = request.probabilities ? labels[0] : "prediction";
  for (std::size_t k = 1; k < table.columns; ++k) header.append(",").append(labels[k]);
  const bool has_labels = model.is_classifier() && !request.probabilities;

  write_csv(request, header, table.rows, table.columns, [&](std::string& line, std::size_t row) {
    if (has_labels) {
      line += labels[*detail::find_sorted(model.classes, table(row, 0))];
      return;
    }
    for (const double value : table.row(row)) {
      detail::append_number(line, value);
      line += ',';
    }
    line.pop_back();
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

}  // namespace

void predict(const Request& request) {
  check_output(request, request.output, {request.data, request.model});
  with_model_and_data(
      request, true, [&]<class Estimator>(const Estimator& estimator, const auto& data) {
        if (const std::size_t empty_rows = request.sum_over_ranks(data.empty_rows); empty_rows > 0)
          std::cerr << "snapml: " << request.data
                    << " has rows with no value at all, which get no prediction: " << empty_rows
                    << '\n';
        if constexpr (requires { estimator.apply(data); }) {
          if (request.leaves) return write_leaves(request, estimator.apply(data));
        }
        if (request.leaves)
          detail::fail<ParameterError>(request.model, " is a linear model, which has no leaves");
        if (!request.probabilities)
          return write_predictions(request, estimator.model(),
                                   {data.rows(), 1, estimator.predict(data)});
        if constexpr (requires { estimator.predict_proba(data); }) {
          write_predictions(request, estimator.model(), estimator.predict_proba(data));
        } else {
          detail::fail<ParameterError>("--proba needs a classifier with probabilities, but ",
                                       request.model, " is ",
                                       Estimator::is_classifier ? "an SVM" : "a regressor");
        }
      });
}

void evaluate(const Request& request) {
  with_model_and_data(request, false, [&](const auto& estimator, const auto& data) {
    const std::size_t dropped_rows = require_target(request, request.data, data);
    Report report;
    report.add("rows", request.sum_over_ranks(data.rows()));
    report.add("dropped_rows", dropped_rows);
    for (const Metric& metric : estimator.evaluate(data, &request.ranks()))
      report.add(metric.name, metric.value);
    report.print(request.json);
  });
}

}  // namespace snapml::tool
