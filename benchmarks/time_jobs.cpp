// Times work in C++ for the races. It keeps its data, and answers each line of standard input with
// the seconds that the work took and a number that shows its result.
//
// A line is the work, its files, and then parameters as NAME=VALUE. Files are svmlight, or IBM's.
// The work fit:NAME trains any estimator, and apply then predicts or transforms with it.

#include <iostream>
#include <iterator>
#include <map>
#include <numeric>
#include <sstream>

#include "snapml/snapml.hpp"

namespace {

using namespace snapml;

struct Job {
  std::string work;
  std::vector<Dataset<float>> files;
  std::map<std::string, std::string> settings;
  Cpu backend;

  template <class Estimator>
  Estimator make() const {
    typename Estimator::Parameters parameters;
    for (const auto& [name, value] : settings) set_parameter(parameters, name, value);
    return Estimator(parameters, backend);
  }
};

double sum(const std::vector<double>& values) { return std::reduce(values.begin(), values.end()); }

/// Gives the size of its result.
using Application = std::function<std::size_t(const Dataset<float>&)>;

template <class Estimator>
Application fit(const Job& job) {
  auto estimator = job.make<Estimator>();
  estimator.fit(job.files[0]);
  return [fitted = std::move(estimator)](const Dataset<float>& rows) {
    if constexpr (requires { fitted.predict(rows); }) {
      return fitted.predict(rows).size();
    } else if constexpr (requires { fitted.transform(rows); }) {
      return fitted.transform(rows).rows;
    } else if constexpr (requires { fitted.kneighbors(rows); }) {
      return fitted.kneighbors(rows).queries();
    } else {
      return fitted.labels().size();
    }
  };
}

template <class... Estimators>
Application fit_named(const Job& job, std::string_view name) {
  const std::map<std::string_view, Application (*)(const Job&)> fits{
      {Estimators::name, fit<Estimators>}..., {"neighbors", fit<NearestNeighbors<>>}};
  return fits.at(name)(job);
}

double run(const Job& job, Application& latest) {
  const auto& files = job.files;
  if (job.work == "apply") return static_cast<double>(latest(files[0]));
  if (job.work.starts_with("fit:")) {
    latest =
        fit_named<LogisticRegression<>, LinearRegression<>, SupportVectorMachine<>,
                  DecisionTreeClassifier<>, DecisionTreeRegressor<>, RandomForestClassifier<>,
                  RandomForestRegressor<>, SnapBoostClassifier<>, SnapBoostRegressor<>, KMeans<>,
                  DBSCAN<>, PCA<>, TruncatedSVD<>>(job, std::string_view(job.work).substr(4));
    return 0;
  }
  if (job.work == "kmeans") {
    const auto start = files.size() > 1 ? files[1].features : MatrixView<float>();
    return job.make<KMeans<>>().fit(files[0], {.initial_centers = start}).inertia();
  }
  if (job.work == "dbscan")
    return static_cast<double>(job.make<DBSCAN<>>().fit(files[0]).core_sample_indices().size());
  if (job.work == "pca") return sum(job.make<PCA<>>().fit(files[0]).explained_variance());
  if (job.work == "truncated-svd")
    return sum(job.make<TruncatedSVD<>>().fit(files[0]).singular_values());
  if (job.work == "neighbors")
    return sum(job.make<NearestNeighbors<>>().fit(files[0]).kneighbors(files.at(1)).distances);
  if (job.work != "movers") throw Error("there is no work " + job.work);
  const Neighbors found = word_movers_neighbors(
      files.at(2), files[0], files[1], 10, {.act = std::stoi(job.settings.at("act"))}, job.backend);
  return precision_at_k(found, files[0].targets, files[1].targets, 10);
}

#define SNAPML_KERNELS PeakKernels
#define SNAPML_KERNELS_FILE "peak_kernels.inl"
#include "snapml/backend/cpu/for_each_instruction_set.inl"

/// The float operations a second of threads that do nothing but multiply and add.
double peak(const Cpu& backend) {
  const detail::Host host = backend.host();
  double operations = 0;
  const detail::Stopwatch clock;
  detail::cpu::dispatch<PeakKernels>(host.set, [&](auto kernels) {
    operations = static_cast<double>(host.team.size() * kernels.operations);
    host.team.run(host.team.size(), [&](std::size_t, std::size_t) { kernels.spin(); });
  });
  return operations / clock.seconds();
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 2) throw Error("usage: time_jobs THREADS");
  std::map<std::string, Dataset<float>> loaded;
  Application latest;
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    Job job{.work = *std::istream_iterator<std::string>(words),
            .files = {},
            .settings = {},
            .backend = {std::stoi(arguments[1])}};
    for (std::string word; words >> word;) {
      if (const std::size_t at = word.find('='); at != word.npos) {
        job.settings[word.substr(0, at)] = word.substr(at + 1);
        continue;
      }
      if (!loaded.contains(word)) loaded[word] = load<float>(word);
      job.files.push_back(loaded[word]);
    }
    if (job.work.starts_with("fit:")) latest = nullptr;
    const detail::Stopwatch clock;
    const double result = job.work == "peak" ? peak(job.backend) : run(job, latest);
    std::cout << clock.seconds() << ' ' << detail::to_text(result) << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
