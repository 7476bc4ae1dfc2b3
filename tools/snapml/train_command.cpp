// train.

#include <cstdlib>
#include <filesystem>

#include "launch.hpp"
#include "progress_bar.hpp"
#include "stop_signals.hpp"
#include "training.hpp"

namespace snapml::tool {
namespace {

/// getrusage would include the peak of the process that started this one.
double peak_megabytes() {
  const std::string status = detail::system_file("/proc/self/status");
  constexpr std::string_view label = "VmHWM:";
  const std::size_t at = status.find(label);
  return at == status.npos ? 0 : std::strtod(&status[at + label.size()], nullptr) / 1024;
}

}  // namespace

void check_outputs(const Request& request) {
  namespace fs = std::filesystem;
  const std::string& checkpoint = request.checkpoint.path;
  check_output(request, request.output, {request.data, request.validation, request.centers});
  check_output(request, request.labels, {request.data, request.centers, request.continue_from});
  check_output(request, checkpoint, {request.data, request.validation, request.continue_from});
  if (request.output == "-" || checkpoint == "-")
    detail::fail<ParameterError>("a model or checkpoint must go to a file, not to standard output");
  const auto resolved = [](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(path));
  };
  for (const auto& [path, name] :
       {std::pair{checkpoint, "checkpoint"}, {request.labels, "labels"}}) {
    if (!path.empty() && resolved(path) == resolved(request.output))
      detail::fail<ParameterError>("the ", name, " and the model must be different files");
  }
}

void Training::fit(detail::FunctionRef<void(const Callback&)> work) {
  ProgressBar bar(!request_.quiet && request_.is_first_rank());
  work([&](const Progress& progress) {
    bar.show(progress);
    return !was_told_to_stop();
  });
  trained_by_ = clock_.seconds();
}

void Training::finish() {
  const double peak_memory = detail::max_over(request_.ranks(), peak_megabytes());
  // Labels on standard output are not mixed with a report.
  if ((request_.quiet && !request_.json) || request_.labels == "-") return;
  report.add("read_seconds", read_by_);
  report.add("train_seconds", trained_by_ - read_by_);
  report.add("total_seconds", clock_.seconds());
  report.add("device", request_.device == Device::cuda ? "cuda" : "cpu");
  add_ranks(report, request_);
  report.add("threads", backend_for(request_).host_team().size());
  report.add("instruction_set", to_string(backend_for(request_).instruction_set_in_use()));
  report.add("peak_memory_mb", peak_memory);
  report.print(request_.json);
}

std::vector<EstimatorHelp> list_estimators() {
  std::vector<EstimatorHelp> list;
  const auto add = [&]<class Estimator>(const Estimator& estimator) {
    const std::string name(estimator.name);
    list.push_back({name,
                    !Supervised<Estimator> ? name
                    : Linear<Estimator>    ? "linear models"
                    : Cart<Estimator>      ? "trees and forests"
                                           : "SnapBoost",
                    describe_parameters(estimator.parameters())});
  };
  for_each_supervised<float>(add);
  for_each_unsupervised<float>(add);
  return list;
}

void train(const Request& request) {
  is_unsupervised(request.estimator) ? train_unsupervised(request) : train_supervised(request);
}

}  // namespace snapml::tool
