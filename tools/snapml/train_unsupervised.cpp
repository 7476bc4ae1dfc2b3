// train, for the estimators that have no target.

#include <iostream>
#include <variant>

#include "describe.hpp"
#include "device.hpp"
#include "training.hpp"

namespace snapml::tool {
namespace {

template <class Estimator>
concept Clustering = requires(const Estimator& estimator) { estimator.labels(); };

template <class Estimator>
concept HasCentres = std::same_as<typename Estimator::Model, KMeansModel>;

template <class Estimator>
void check_unsupervised_flags(const Request& request) {
  const auto refuse = [&](bool is_given, const char* flag) {
    if (is_given) detail::fail<ParameterError>(request.estimator, " does not take ", flag);
  };
  refuse(!request.validation.empty(), "--validation");
  refuse(!request.path.empty(), "--path");
  refuse(!request.checkpoint.path.empty(), "--checkpoint");
  refuse(!request.reading.offset.empty(), "--offset");
  refuse(!request.reading.weight.empty() && !Clustering<Estimator>, "--weight");
  refuse(!request.labels.empty() && !Clustering<Estimator>, "--labels");
  refuse(!request.centers.empty() && !HasCentres<Estimator>, "--centers");
  refuse(!request.continue_from.empty() && !HasCentres<Estimator>, "--continue-from");
  if constexpr (!requires(Estimator::Options options) { options.communicator; }) {
    if (request.ranks().size() > 1)
      detail::fail<ParameterError>(request.estimator, " runs in one process, not over ranks");
  }
}

/// The centres to start from, as a model that has nothing else.
std::optional<KMeansModel> read_start(const Request& request, const Schema& schema) {
  if (!request.continue_from.empty())
    return KMeans<double>::read(ModelFile(open_model(request, request.continue_from))).model();
  if (request.centers.empty()) return std::nullopt;
  LoadOptions options = options_like(schema, request);
  options.communicator = nullptr;
  options.features_only = true;
  const Dataset<double> rows = load<double>(open_model(request, request.centers), options);
  KMeansModel start{schema, {}};
  naming_file(request, request.centers, [&] {
    if (rows.rows() == 0) detail::fail<DataError>("there are no centres");
    start.centres = detail::points_in(Cpu{}, rows, schema).table();
  });
  return start;
}

void warn_of_shortfalls(const Request& request, const KMeansModel& model, const FitReport& fit) {
  std::vector<std::uint64_t> sizes(model.centres.rows);
  for (const std::int64_t label : model.labels) ++sizes[static_cast<std::size_t>(label)];
  request.ranks().sum(sizes);
  if (const auto empty = std::count(sizes.begin(), sizes.end(), 0); empty > 0)
    std::cerr << "snapml: warning: " << empty
              << " of the clusters have no rows; there may be too few different ones\n";
  if (fit.stop_reason == StopReason::last_round && !request.parameters.contains("max_iter"))
    std::cerr << "snapml: warning: the centres were still moving after " << fit.rounds_kept
              << " steps; raise max_iter or tol\n";
}

template <class Estimator, class Scalar>
void train_without_target(const Request& request, const Dataset<Scalar>& data,
                          const detail::Stopwatch& clock) {
  typename Estimator::Parameters parameters = parameters_for<Estimator>(request);
  typename Estimator::Options options;
  const std::optional<KMeansModel> start = read_start(request, data.schema);
  if constexpr (HasCentres<Estimator>) {
    if (start) options.continue_from = &*start;
    if (start && !request.parameters.contains("n_clusters"))
      parameters.n_clusters = static_cast<int>(start->centres.rows);
  }
  Training training(request, clock, data);
  Estimator estimator(parameters, backend_for(request));
  training.fit([&](const Callback& callback) {
    if constexpr (requires { options.communicator; }) {
      options.communicator = &request.ranks();
      options.callback = callback;
    }
    fit_on_device(request, estimator, data, options);
  });
  if constexpr (HasCentres<Estimator>)
    warn_of_shortfalls(request, estimator.model(), estimator.report());
  if (request.is_first_rank()) estimator.save(request.output);
  if constexpr (Clustering<Estimator>) {
    Request to_labels = request;
    to_labels.output = request.labels;
    if (!request.labels.empty()) write_clusters(to_labels, estimator.labels());
  }
  add_fit(training.report, estimator.model(), estimator.report(), request.json);
  training.finish();
}

}  // namespace

void train_unsupervised(const Request& request) {
  const detail::Stopwatch clock;
  with_unsupervised<float>(request.estimator, [&]<class Estimator>(const Estimator&) {
    parameters_for<Estimator>(request);
    check_unsupervised_flags<Estimator>(request);
  });
  check_device(request);
  check_outputs(request);
  FileBytes file = open_input(request.data);
  const LoadOptions reading = options_without_target(request, file);
  const Precision precision = precision_for_arithmetic(request, file);
  const AnyDataset any_data = read_data(std::exchange(file, {}), reading, precision);
  std::visit(
      [&]<class Scalar>(const Dataset<Scalar>& data) {
        note_empty_rows(request, request.data, data.empty_rows);
        with_unsupervised<Scalar>(request.estimator, [&]<class Estimator>(const Estimator&) {
          train_without_target<Estimator>(request, data, clock);
        });
      },
      any_data);
}

}  // namespace snapml::tool
