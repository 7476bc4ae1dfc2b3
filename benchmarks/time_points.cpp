// Times clusters, projections and searches for the race. It keeps its data, and answers each line
// of standard input with the seconds that the work took and a number that shows its result.
//
// A line is the work, its files, and then parameters as NAME=VALUE. Files are svmlight, or IBM's.

#include <iostream>
#include <iterator>
#include <map>
#include <numeric>
#include <sstream>

#include "snapml/io/load.hpp"
#include "snapml/unsupervised.hpp"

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

double run(const Job& job) {
  const auto& files = job.files;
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
  if (count != 2) throw Error("usage: time_points THREADS");
  std::map<std::string, Dataset<float>> loaded;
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
    const detail::Stopwatch clock;
    const double result = job.work == "peak" ? peak(job.backend) : run(job);
    std::cout << clock.seconds() << ' ' << detail::to_text(result) << std::endl;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
