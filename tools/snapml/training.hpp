// What training has in common, with or without a target.
#pragma once

#include "estimators.hpp"
#include "input.hpp"
#include "report.hpp"

namespace snapml::tool {

void train_supervised(const Request& request);
void train_unsupervised(const Request& request);

template <class Estimator>
Estimator::Parameters parameters_for(const Request& request) {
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
  return parameters;
}

/// Refuses outputs that cannot be written, or that would replace an input or each other.
void check_outputs(const Request& request);

/// Times a fit, shows its progress, and reports it.
class Training {
 public:
  Report report;

  /// The data has just been read.
  template <class Scalar>
  Training(const Request& request, const detail::Stopwatch& clock, const Dataset<Scalar>& data)
      : request_(request), clock_(clock), read_by_(clock.seconds()) {
    report.add("estimator", request.estimator);
    report.add("model", request.output);
    report.add("rows", request.sum_over_ranks(data.rows()));
    report.add("dropped_rows", request.sum_over_ranks(data.dropped_rows));
    report.add("columns", data.columns());
    report.add("precision", sizeof(Scalar) == 4 ? "float" : "double");
  }

  /// `work` is given the callback for its fit.
  void fit(detail::FunctionRef<void(const Callback&)> work);

  /// Prints the report, unless none is wanted.
  void finish();

 private:
  const Request& request_;
  const detail::Stopwatch& clock_;
  double read_by_;
  double trained_by_ = 0;
};

}  // namespace snapml::tool
