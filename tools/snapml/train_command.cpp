// train.

#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <variant>

#include "describe.hpp"
#include "device.hpp"
#include "estimators.hpp"
#include "input.hpp"
#include "launch.hpp"
#include "progress_bar.hpp"
#include "stop_signals.hpp"

namespace snapml::tool {
namespace {

template <class Estimator>
concept Linear = std::same_as<typename Estimator::Model, LinearModel>;

template <class Estimator>
concept Cart = std::same_as<typename Estimator::Model, CartModel>;

/// getrusage would include the peak of the process that started this one.
double peak_megabytes() {
  const std::string status = detail::system_file("/proc/self/status");
  constexpr std::string_view label = "VmHWM:";
  const std::size_t at = status.find(label);
  return at == status.npos ? 0 : std::strtod(&status[at + label.size()], nullptr) / 1024;
}

/// A file that goes with a model, or with a training file, has its columns settled by that.
LoadOptions validation_options(const Schema& schema, const Request& request) {
  LoadOptions options = request.reading;
  options.own_file = request.has_own_validation;
  options.like = &schema;
  options.target = options.weight = options.offset = {};
  options.drop = options.categorical = {};
  return options;
}

template <class Estimator>
typename Estimator::Parameters parameters_for(const Request& request) {
  typename Estimator::Parameters parameters;
  const std::vector<ParameterDescription> known = describe_parameters(parameters);
  for (const auto& [name, value] : request.parameters) {
    if (std::none_of(known.begin(), known.end(),
                     [&, &wanted = name](const auto& each) { return each.name == wanted; })) {
      detail::fail<ParameterError>(request.estimator, " has no parameter ", name);
    }
    set_parameter(parameters, name, value);
  }
  Estimator::check_parameters(parameters);
  if (!request.path.empty() && !Linear<Estimator>)
    detail::fail<ParameterError>("--path is for linear models");
  if (!request.continue_from.empty() && Cart<Estimator>)
    detail::fail<ParameterError>("--continue-from is for SnapBoost and linear models");
  return parameters;
}

RegularizationPath path_of(const std::string& text) {
  RegularizationPath path;
  detail::for_each_piece(text == "auto" ? "" : text, ',', [&](std::string_view piece) {
    detail::read_parameter("a regularizer in --path", path.regularizers.emplace_back(),
                           detail::Range::at_least(0), piece);
  });
  return path;
}

/// The metric that ranks linear models, with less being better. Classes weigh as in training.
template <class Estimator, class Scalar>
Metric ranking_metric(Communicator& ranks, const Estimator& estimator, Dataset<Scalar> validation) {
  detail::LabelledRows<Scalar> rows(validation, estimator.model());
  detail::weigh_classes(ranks, estimator.parameters().class_weight, estimator.model(), rows);
  validation.weights = rows.data.weights;
  const std::vector<Metric> metrics = estimator.evaluate(validation, &ranks);
  for (const char* name : {"deviance", "log_loss", "mean_squared_error"}) {
    for (const Metric& metric : metrics) {
      if (metric.name == name) return metric;
    }
  }
  return {"error", 1 - metrics[0].value};
}

void warn_of_idle_flags(const Request& request, const LinearParameters& parameters) {
  const auto warn = [&](const char* name, bool is_used, const char* needed) {
    if (is_used || !request.parameters.contains(name)) return;
    std::cerr << "snapml: warning: " << name << " does nothing without " << needed << '\n';
  };
  warn("l1_ratio", parameters.penalty == Penalty::elasticnet, "--penalty elasticnet");
  warn("power", parameters.loss == LinearLoss::tweedie, "--loss tweedie");
  warn("gamma", parameters.kernel == Kernel::rbf, "--kernel rbf");
  warn("n_components", parameters.kernel == Kernel::rbf, "--kernel rbf");
}

/// Validation data that turns out to be bad does not cost the user the model.
template <class Estimator>
void keep_if_refused(const Request& request, const Estimator& estimator,
                     detail::FunctionRef<void()> validate) {
  try {
    request.ranks().fail_together(validate);
  } catch (const DataError& error) {
    if (request.is_first_rank()) estimator.save(request.output);
    detail::fail<DataError>("in the validation data, ", error.what(),
                            ". The last model is saved all the same");
  }
}

void add_validation(Report& report, const std::vector<Metric>& metrics) {
  for (const Metric& metric : metrics) report.add("validation." + metric.name, metric.value);
}

/// Of a path, it keeps the model that does best on the validation data, or else the last.
template <Linear Estimator, class Scalar>
void fit(const Request& request, Estimator& estimator, const Dataset<Scalar>& data,
         const Dataset<Scalar>* validation, const LinearOptions& options, Report& report) {
  warn_of_idle_flags(request, estimator.parameters());
  const std::vector<Estimator> fits = fit_on_device(request, estimator, [&](auto& own) {
    return request.path.empty() ? std::vector{own.fit(data, options)}
                                : own.fit_path(data, path_of(request.path), options);
  });
  double best = std::numeric_limits<double>::infinity();
  for (const Estimator& each : fits) {
    Metric metric{};
    if (validation != nullptr)
      keep_if_refused(request, fits.back(),
                      [&] { metric = ranking_metric(request.ranks(), each, *validation); });
    if (validation == nullptr || metric.value < best || !estimator.is_fitted()) {
      estimator = each;
      best = metric.value;
    }
    if (!request.path.empty()) {
      report.append("path.regularizer", each.parameters().regularizer);
      report.append("path.nonzeros", static_cast<double>(each.model().nonzeros()));
      report.append("path.objective", each.model().outcome.objective);
      if (validation != nullptr) report.append("path.validation_" + metric.name, metric.value);
    }
    if (!each.converged())
      std::cerr << "snapml: warning: " << each.model().outcome.shortfall(each.parameters()) << '\n';
  }
  report.add("regularizer", estimator.parameters().regularizer);
  if (validation != nullptr)
    add_validation(report, estimator.evaluate(*validation, &request.ranks()));
}

template <Cart Estimator, class Scalar>
void fit(const Request& request, Estimator& estimator, const Dataset<Scalar>& data,
         const Dataset<Scalar>* validation, const CartOptions& options, Report& report) {
  fit_on_device(request, estimator, data, options);
  if (validation == nullptr) return;
  keep_if_refused(request, estimator, [&] {
    add_validation(report, estimator.evaluate(*validation, &request.ranks()));
  });
}

template <class Estimator, class Scalar>
void fit(const Request& request, Estimator& estimator, const Dataset<Scalar>& data,
         const Dataset<Scalar>* validation, SnapBoostOptions<Scalar> options, Report& /*report*/) {
  options.validation = validation;
  fit_on_device(request, estimator, data, options);
}

template <class Estimator, class Scalar>
void train_on(const Request& request, const Dataset<Scalar>& data, const ModelFile* earlier_file,
              const detail::Stopwatch& clock) {
  typename Estimator::Options options{.communicator = &request.ranks(),
                                      .checkpoint = request.checkpoint};
  const Estimator earlier = earlier_file != nullptr ? Estimator::read(*earlier_file) : Estimator();
  if constexpr (!Cart<Estimator>) {
    if (earlier.is_fitted()) options.continue_from = &earlier.model();
  }
  std::optional<Dataset<Scalar>> validation;
  if (!request.validation.empty()) {
    const Schema& schema =
        earlier.is_fitted() && !Linear<Estimator> ? earlier.model().schema : data.schema;
    validation = load<Scalar>(open_input(request.validation), validation_options(schema, request));
    require_target(request, request.validation, *validation);
  }
  const double read_by = clock.seconds();

  Report report;
  report.add("estimator", request.estimator);
  report.add("model", request.output);
  report.add("rows", request.sum_over_ranks(data.rows()));
  report.add("dropped_rows", request.sum_over_ranks(data.dropped_rows));
  report.add("columns", data.columns());
  report.add("precision", sizeof(Scalar) == 4 ? "float" : "double");
  Estimator estimator(parameters_for<Estimator>(request), backend_for(request));
  {
    ProgressBar bar(!request.quiet && request.is_first_rank());
    options.callback = [&](const Progress& progress) {
      bar.show(progress);
      return !was_told_to_stop();
    };
    fit(request, estimator, data, validation ? &*validation : nullptr, options, report);
  }
  const double trained_by = clock.seconds();
  if (request.is_first_rank()) {
    estimator.save(request.output);
    if (std::filesystem::is_regular_file(request.checkpoint.path))
      std::filesystem::remove(request.checkpoint.path);
  }
  const double peak_memory = detail::max_over(request.ranks(), peak_megabytes());
  if (request.quiet && !request.json) return;

  if (Estimator::is_classifier) report.add("classes", estimator.model().classes.size());
  add_fit(report, estimator.model(), estimator.report(), request.json);
  if (!request.checkpoint.path.empty())
    report.add("resumed_rounds", estimator.report().resumed_rounds);
  report.add("read_seconds", read_by);
  report.add("train_seconds", trained_by - read_by);
  report.add("total_seconds", clock.seconds());
  report.add("device", request.device == Device::cuda ? "cuda" : "cpu");
  add_ranks(report, request);
  report.add("threads", estimator.backend().host_team().size());
  report.add("instruction_set", to_string(estimator.backend().instruction_set_in_use()));
  report.add("peak_memory_mb", peak_memory);
  report.print(request.json);
}

void check_outputs(const Request& request) {
  namespace fs = std::filesystem;
  const std::string& checkpoint = request.checkpoint.path;
  check_output(request, request.output, {request.data, request.validation});
  check_output(request, checkpoint, {request.data, request.validation, request.continue_from});
  if (request.output == "-" || checkpoint == "-")
    detail::fail<ParameterError>("a model or checkpoint must go to a file, not to standard output");
  const auto resolved = [](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(path));
  };
  if (!checkpoint.empty() && resolved(checkpoint) == resolved(request.output))
    detail::fail<ParameterError>("the checkpoint and the model must be different files");
}

}  // namespace

std::vector<EstimatorHelp> list_estimators() {
  std::vector<EstimatorHelp> list;
  for_each_estimator<float>([&]<class Estimator>(const Estimator& estimator) {
    list.push_back({std::string(estimator.name),
                    Linear<Estimator> ? "linear models"
                    : Cart<Estimator> ? "trees and forests"
                                      : "SnapBoost",
                    describe_parameters(estimator.parameters())});
  });
  return list;
}

void train(const Request& request) {
  const detail::Stopwatch clock;
  LoadOptions reading = request.reading;
  Precision precision = request.precision;
  std::optional<ModelFile> earlier;
  Schema earlier_schema;
  bool is_linear = false;
  with_estimator<float>(request.estimator, [&]<class Estimator>(const Estimator&) {
    parameters_for<Estimator>(request);
    is_linear = Linear<Estimator>;
    if (request.continue_from.empty()) return;
    const Estimator loaded =
        Estimator::read(earlier.emplace(open_model(request, request.continue_from)));
    earlier_schema = loaded.model().schema;
    // A linear model takes only a start from it, so the flags may describe the data afresh.
    if (!is_linear || reading.target.text.empty()) reading.like = &earlier_schema;
    if constexpr (!Linear<Estimator>) {
      precision =
          loaded.model().forest.single_precision != 0 ? Precision::single : Precision::twice;
    }
  });
  path_of(request.path);
  check_device(request);
  check_outputs(request);

  FileBytes file = open_input(request.data);
  // Correlated columns magnify rounding in a linear model, and a small file costs nothing in
  // doubles.
  if (is_linear && precision == Precision::automatic && total_bytes(request, file) < 8 << 20)
    precision = Precision::twice;
  // Text that has been parsed is let go.
  const AnyDataset any_data = read_data(std::exchange(file, {}), reading, precision);
  std::visit(
      [&]<class Scalar>(const Dataset<Scalar>& data) {
        require_target(request, request.data, data);
        with_estimator<Scalar>(request.estimator, [&]<class Estimator>(const Estimator&) {
          train_on<Estimator>(request, data, earlier ? &*earlier : nullptr, clock);
        });
      },
      any_data);
}

}  // namespace snapml::tool
