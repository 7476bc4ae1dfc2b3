// train, for the estimators that have a target.

#include <filesystem>
#include <iostream>
#include <variant>

#include "describe.hpp"
#include "device.hpp"
#include "training.hpp"

namespace snapml::tool {
namespace {

template <class Estimator>
void check_flags(const Request& request) {
  if (!request.labels.empty() || !request.centers.empty())
    detail::fail<ParameterError>("--labels and --centers are for clusterings");
  if (!request.path.empty() && !Linear<Estimator>)
    detail::fail<ParameterError>("--path is for linear models");
  if (!request.continue_from.empty() && Cart<Estimator>)
    detail::fail<ParameterError>("--continue-from is for SnapBoost and linear models");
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
    validation = load<Scalar>(open_input(request.validation), options_like(schema, request));
    require_target(request, request.validation, *validation);
  }
  Training training(request, clock, data);
  Report& report = training.report;
  Estimator estimator(parameters_for<Estimator>(request), backend_for(request));
  training.fit([&](const Callback& callback) {
    options.callback = callback;
    fit(request, estimator, data, validation ? &*validation : nullptr, options, report);
  });
  if (request.is_first_rank()) {
    estimator.save(request.output);
    if (std::filesystem::is_regular_file(request.checkpoint.path))
      std::filesystem::remove(request.checkpoint.path);
  }
  if (Estimator::is_classifier) report.add("classes", estimator.model().classes.size());
  add_fit(report, estimator.model(), estimator.report(), request.json);
  if (!request.checkpoint.path.empty())
    report.add("resumed_rounds", estimator.report().resumed_rounds);
  training.finish();
}

}  // namespace

void train_supervised(const Request& request) {
  const detail::Stopwatch clock;
  LoadOptions reading = request.reading;
  Precision precision = request.precision;
  std::optional<ModelFile> earlier;
  Schema earlier_schema;
  bool is_linear = false;
  with_supervised<float>(request.estimator, [&]<class Estimator>(const Estimator&) {
    parameters_for<Estimator>(request);
    check_flags<Estimator>(request);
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
  if (is_linear) precision = precision_for_arithmetic(request, file);
  // Text that has been parsed is let go.
  const AnyDataset any_data = read_data(std::exchange(file, {}), reading, precision);
  std::visit(
      [&]<class Scalar>(const Dataset<Scalar>& data) {
        require_target(request, request.data, data);
        with_supervised<Scalar>(request.estimator, [&]<class Estimator>(const Estimator&) {
          train_on<Estimator>(request, data, earlier ? &*earlier : nullptr, clock);
        });
      },
      any_data);
}

}  // namespace snapml::tool
