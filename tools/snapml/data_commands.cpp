// convert and info.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <variant>

#include "estimators.hpp"
#include "input.hpp"
#include "report.hpp"
#include "snapml/io/save.hpp"

namespace snapml::tool {
namespace {

std::string column_name(const Schema& schema, std::size_t column) {
  if (!schema.column_names.empty()) return schema.column_names[column];
  return detail::to_text(column + (schema.index_base == 1 ? 1 : 0));
}

void add_schema(Report& report, const Schema& schema) {
  report.add("columns", schema.columns);
  if (!schema.column_names.empty()) report.add("column_names", schema.column_names);
  if (!schema.target.name.empty()) report.add("target", schema.target.name);
  if (schema.index_base != Schema::none)
    report.add("index_base", static_cast<std::size_t>(schema.index_base));
  for (std::size_t column = 0; column < schema.categories.size(); ++column) {
    if (schema.is_categorical(column))
      report.add("categories." + column_name(schema, column), schema.categories[column]);
  }
}

template <class Scalar>
void add_data(Report& report, const Dataset<Scalar>& data) {
  std::size_t not_zero = 0;
  std::size_t missing = 0;
  data.features.for_each_stored([&](std::size_t, std::size_t, Scalar value) {
    not_zero += value != 0 && !std::isnan(value) ? 1U : 0U;
    missing += std::isnan(value) ? 1U : 0U;
  });
  report.add("layout", data.features.implicit_values ? "implicit"
                       : data.features.is_sparse()   ? "sparse"
                                                     : "dense");
  report.add("precision", sizeof(Scalar) == 4 ? "float" : "double");
  report.add("rows", data.rows());
  report.add("dropped_rows", data.dropped_rows);
  report.add("nonzeros", not_zero);
  report.add("missing", missing);
  report.add("targets", data.targets.size());
  report.add("weights", data.weights.size());
  if (!data.schema.class_names.empty()) report.add("classes", data.schema.class_names);
  add_schema(report, data.schema);
}

/// JSON lists every column's in order. Text shows the largest.
void add_importances(Report& report, const SnapBoostModel& model, bool as_json) {
  const std::vector<double> importances = model.feature_importances();
  if (as_json) return report.add("feature_importances", importances);
  std::vector<std::size_t> order(importances.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return importances[a] > importances[b]; });
  order.resize(std::min<std::size_t>(order.size(), 20));
  for (const std::size_t column : order) {
    report.add("feature_importances." + column_name(model.schema, column), importances[column]);
  }
}

void add_model(Report& report, const SnapBoostModel& model) {
  report.add("objective", detail::Codec<Objective>::write(model.loss.objective));
  report.add("precision", model.forest.single_precision != 0 ? "float" : "double");
  report.add("rounds", model.rounds);
  report.add("trees", model.forest.trees());
  report.add("nodes", model.forest.nodes.size());
  std::vector<std::string> labels;
  for (std::size_t k = 0; k < model.classes.size(); ++k)
    labels.push_back(model.class_list().label(k));
  if (model.is_classifier()) report.add("classes", labels);
  add_schema(report, model.schema);
}

}  // namespace

void convert(const Request& request) {
  check_output(request.output, {request.data});
  const std::optional<FileFormat> format = request.output_format ? request.output_format
                                           : request.output == "-"
                                               ? FileFormat::csv
                                               : format_of_extension(request.output);
  if (!format) {
    detail::fail<ParameterError>("the extension of ", request.output, " must be ",
                                 detail::Codec<FileFormat>::allowed({}), ", unless --to is given");
  }
  const FileBytes file = open_input(request.data);
  // From text to text there is no reason to round.
  const auto is_text = [](FileFormat kind) {
    return kind != FileFormat::snap && kind != FileFormat::ibm_snap;
  };
  const bool keeps_digits =
      request.precision == Precision::automatic && is_text(*format) &&
      is_text(request.reading.format ? *request.reading.format : detect_format(file));
  std::visit(
      [&](const auto& data) {
        note_dropped_rows(request.data, data.dropped_rows);
        write_output(request.output, [&](const ByteSink& sink) {
          write(data, sink, *format, request.reading.threads);
        });
      },
      read_data(file, request.reading, keeps_digits ? Precision::twice : request.precision));
}

void info(const Request& request) {
  const FileBytes file = open_input(request.data);
  Report report;
  if (ModelFile::recognises(file)) {
    with_model<float>(ModelFile(file), {}, [&](const auto& estimator) {
      report.add("format", "model");
      report.add("estimator", std::string(estimator.name));
      add_model(report, estimator.model());
      for (const ParameterDescription& parameter : describe_parameters(estimator.parameters())) {
        report.add("parameters." + parameter.name, parameter.value);
      }
      add_importances(report, estimator.model(), request.json);
    });
  } else {
    report.add("format",
               to_string(request.reading.format ? *request.reading.format : detect_format(file)));
    std::visit([&](const auto& data) { add_data(report, data); },
               read_data(file, request.reading, request.precision));
  }
  report.print(request.json);
}

}  // namespace snapml::tool
