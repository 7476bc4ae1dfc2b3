// train, predict and evaluate.

#include <sys/resource.h>

#include <iostream>
#include <variant>

#include "estimators.hpp"
#include "input.hpp"
#include "progress_bar.hpp"
#include "report.hpp"
#include "snapml/io/text_writers.hpp"

namespace snapml::tool {
namespace {

Cpu backend_for(const Request& request) {
  return {request.reading.threads, request.instruction_set};
}

double peak_megabytes() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

/// A file that goes with a model, or with a training file, has its columns settled by that.
LoadOptions reading_like(const Schema& schema, LoadOptions options) {
  options.like = &schema;
  options.target = options.weight = options.offset = {};
  options.drop = options.categorical = {};
  return options;
}

template <class Scalar>
void require_target(const std::string& file, const Dataset<Scalar>& data) {
  note_dropped_rows(file, data.dropped_rows);
  if (!data.targets.empty() || data.rows() == 0) return;
  detail::fail<DataError>(file,
                          " has no target. In a table, give its column with --target NAME, "
                          "--target POSITION or --target last");
}

template <class Estimator>
typename Estimator::Parameters parameters_for(const Request& request) {
  typename Estimator::Parameters parameters;
  for (const auto& [name, value] : request.parameters) set_parameter(parameters, name, value);
  Estimator::check_parameters(parameters);
  return parameters;
}

void add_fit(Report& report, const FitReport& fit, bool with_history) {
  constexpr std::array reasons{"last round", "early stopping", "cancelled"};
  report.add("rounds", fit.rounds_kept);
  report.add("stopped_by", reasons.at(static_cast<std::size_t>(fit.stop_reason)));
  if (fit.folds > 0) report.add("folds", fit.folds);
  if (!fit.history[0].validation) return;
  std::vector<double> metrics;
  for (const Progress& progress : fit.history) metrics.push_back(*progress.validation);
  report.add(fit.folds > 0 ? "held_out_metric" : "validation_metric", metrics[fit.rounds_kept - 1]);
  if (with_history) report.add("history", metrics);
}

template <class Estimator, class Scalar>
void train_on(const Request& request, const Dataset<Scalar>& data, const SnapBoostModel* earlier,
              const detail::Stopwatch& clock) {
  typename Estimator::Options options;
  options.continue_from = earlier;
  Dataset<Scalar> validation;
  if (!request.validation.empty()) {
    const Schema& schema = earlier != nullptr ? earlier->schema : data.schema;
    validation =
        load<Scalar>(open_input(request.validation), reading_like(schema, request.reading));
    require_target(request.validation, validation);
    options.validation = &validation;
  }
  const double read_by = clock.seconds();

  Estimator estimator(parameters_for<Estimator>(request), backend_for(request));
  {
    ProgressBar bar(!request.quiet);
    options.callback = [&](const Progress& progress) {
      bar.show(progress);
      return true;
    };
    estimator.fit(data, options);
  }
  const double trained_by = clock.seconds();
  estimator.save(request.output);
  if (request.quiet && !request.json) return;

  Report report;
  report.add("estimator", request.estimator);
  report.add("model", request.output);
  report.add("rows", data.rows());
  report.add("dropped_rows", data.dropped_rows);
  report.add("columns", data.columns());
  if (Estimator::is_classifier) report.add("classes", estimator.model().classes.size());
  report.add("precision", sizeof(Scalar) == 4 ? "float" : "double");
  add_fit(report, estimator.report(), request.json);
  report.add("read_seconds", read_by);
  report.add("binning_seconds", estimator.report().preparation_seconds);
  report.add("train_seconds", trained_by - read_by);
  report.add("total_seconds", clock.seconds());
  report.add("threads", estimator.backend().host_team().size());
  report.add("instruction_set", to_string(estimator.backend().instruction_set_in_use()));
  report.add("peak_memory_mb", peak_megabytes());
  report.print(request.json);
}

SnapBoostModel read_model(const std::string& path) {
  SnapBoostModel model;
  with_model<float>(ModelFile(open_input(path)), {},
                    [&](const auto& estimator) { model = estimator.model(); });
  return model;
}

/// Calls `visitor` with the request's model and its data, read as the model's training file was.
template <class Visitor>
void with_model_and_data(const Request& request, bool features_only, const Visitor& visitor) {
  const ModelFile model(open_input(request.model));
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
  const bool holds_floats = file.bytes.starts_with(detail::data_file.magic) &&
                            detail::SnapFile(file).description.scalar_bytes == 4;
  holds_floats ? run(0.0F) : run(0.0);
}

void write_predictions(const Request& request, const SnapBoostModel& model, const Table& table) {
  std::vector<std::string> labels(model.classes.size());
  for (std::size_t k = 0; k < labels.size(); ++k)
    detail::append_cell(labels[k], model.class_list().label(k), ',');
  std::string header = request.probabilities ? labels[0] : "prediction";
  for (std::size_t k = 1; k < table.columns; ++k) header.append(",").append(labels[k]);
  const bool has_labels = model.is_classifier() && !request.probabilities;

  write_output(request.output, [&](const ByteSink& sink) {
    sink(header + '\n');
    detail::write_lines(sink, backend_for(request).host_team(), table.rows, table.columns,
                        [&](std::string& line, std::size_t row) {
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
  });
}

}  // namespace

std::vector<EstimatorHelp> list_estimators() {
  std::vector<EstimatorHelp> list;
  for_each_estimator<float>([&](const auto& estimator) {
    list.push_back({std::string(estimator.name), describe_parameters(estimator.parameters())});
  });
  return list;
}

void train(const Request& request) {
  const detail::Stopwatch clock;
  with_estimator<float>(request.estimator, [&]<class Estimator>(const Estimator&) {
    parameters_for<Estimator>(request);
  });
  check_output(request.output, {request.data, request.validation});
  if (request.output == "-")
    detail::fail<ParameterError>("the model must go to a file, not to standard output");

  LoadOptions reading = request.reading;
  Precision precision = request.precision;
  std::optional<SnapBoostModel> earlier;
  if (!request.continue_from.empty()) {
    earlier = read_model(request.continue_from);
    reading.like = &earlier->schema;
    precision = earlier->forest.single_precision != 0 ? Precision::single : Precision::twice;
  }
  const AnyDataset any_data = read_data(open_input(request.data), reading, precision);
  std::visit(
      [&]<class Scalar>(const Dataset<Scalar>& data) {
        require_target(request.data, data);
        with_estimator<Scalar>(request.estimator, [&]<class Estimator>(const Estimator&) {
          train_on<Estimator>(request, data, earlier ? &*earlier : nullptr, clock);
        });
      },
      any_data);
}

void predict(const Request& request) {
  check_output(request.output, {request.data, request.model});
  with_model_and_data(
      request, true, [&]<class Estimator>(const Estimator& estimator, const auto& data) {
        if (data.empty_rows > 0)
          std::cerr << "snapml: " << request.data
                    << " has rows with no value at all, which get no prediction: "
                    << data.empty_rows << '\n';
        if (!request.probabilities)
          return write_predictions(request, estimator.model(),
                                   {data.rows(), 1, estimator.predict(data)});
        if constexpr (Estimator::is_classifier) {
          write_predictions(request, estimator.model(), estimator.predict_proba(data));
        } else {
          detail::fail<ParameterError>("--proba needs a classifier, but ", request.model,
                                       " is a regressor");
        }
      });
}

void evaluate(const Request& request) {
  with_model_and_data(request, false, [&](const auto& estimator, const auto& data) {
    require_target(request.data, data);
    Report report;
    report.add("rows", data.rows());
    report.add("dropped_rows", data.dropped_rows);
    for (const Metric& metric : estimator.evaluate(data)) report.add(metric.name, metric.value);
    report.print(request.json);
  });
}

}  // namespace snapml::tool
