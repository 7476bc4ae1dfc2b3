// Times every estimator on the GPU beside all of the CPU's threads, from the host's memory.
//
// time_backends [PATTERN [SHARE]]    PATTERN is a regular expression for the names of the work.

#include <cstdio>
#include <numeric>
#include <print>
#include <regex>

#include "timing.hpp"

namespace snapml::benchmarks {
namespace {

using Data = Dataset<float>;

/// Predicts, transforms or searches, and gives a number on which the backends should agree.
template <class Estimator>
double apply(const Estimator& fitted, const Data& rows) {
  const auto mean = [](const auto& values) {
    return std::reduce(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  };
  if constexpr (requires { fitted.kneighbors(rows); }) {
    return mean(fitted.kneighbors(rows.slice(0, rows.rows() / 10)).distances);
  } else if constexpr (requires { fitted.singular_values(); }) {
    fitted.transform(rows);
    return mean(fitted.singular_values());
  } else if constexpr (requires { fitted.core_sample_indices(); }) {
    return static_cast<double>(fitted.core_sample_indices().size());
  } else if constexpr (requires { fitted.inertia(); }) {
    fitted.predict(rows);
    return fitted.inertia() / static_cast<double>(rows.rows());
  } else {
    return mean(fitted.predict(rows));
  }
}

struct Timing {
  double fit;
  double apply;
  double result;
};

template <class Estimator>
Timing time_estimator(const typename Estimator::Parameters& parameters, const Data& data) {
  Estimator estimator(parameters);
  Timing timing{};
  timing.fit = seconds_of(1, [&] { estimator.fit(data); });
  if (timing.fit < 1) timing.fit = seconds_of(2, [&] { estimator.fit(data); });
  timing.apply = seconds_of(2, [&] { timing.result = apply(estimator, data); });
  return timing;
}

class Comparison {
 public:
  Comparison(const std::string& pattern, Share share) : pattern_(pattern), share_(share) {}

  void run() {
    use("2M x 28", [&] { return dense_task(share_.of(2e6), 28, 2); });
    compare<SnapBoostClassifier>("SnapBoost", {.num_round = 200});
    compare<RandomForestRegressor>("regression forest", {.n_estimators = 32, .max_depth = 12});
    compare<DecisionTreeClassifier>("decision tree", {.max_depth = 12});
    compare<LinearRegression>("least squares", {});
    compare<SupportVectorMachine>("SVM", {});
    compare<KMeans>("KMeans", {.n_clusters = 100, .max_iter = 20});
    compare<PCA>("PCA", {.n_components = 8});
    use("200k x 784", [&] { return dense_task(share_.of(2e5), 784, 10); });
    compare<SnapBoostClassifier>("SnapBoost", {.num_round = 10});
    compare<RandomForestClassifier>("forest", {.n_estimators = 32});
    compare<LogisticRegression>("softmax", {});
    compare<LinearRegression>("lasso", {.regularizer = 1000, .penalty = Penalty::l1});
    compare<KMeans>("KMeans", {.n_clusters = 100, .max_iter = 20});
    compare<PCA>("PCA", {.n_components = 50});
    compare<NearestNeighbors>("neighbours", {.n_neighbors = 10});
    use("200k x 16", [&] { return dense_task(share_.of(2e5), 16, 2); });
    compare<DBSCAN>("DBSCAN", {.eps = 2, .algorithm = SearchAlgorithm::brute});
    use("sparse 500k x 100k", [&] { return sparse_task(share_.of(5e5), 100'000); });
    compare<LogisticRegression>("logistic", {});
    compare<SupportVectorMachine>("SVM", {.regularizer = 1000});
    compare<TruncatedSVD>("TruncatedSVD", {.n_components = 50});
    compare<SnapBoostClassifier>("SnapBoost", {.num_round = 20});
  }

 private:
  void use(std::string shape, std::function<Data()> make) {
    shape_ = std::move(shape);
    make_ = std::move(make);
    data_.reset();
  }

  template <template <class, class> class Estimator>
  void compare(const std::string& work, const Estimator<float, Cpu>::Parameters& parameters) {
    const std::string name = work + ", " + shape_;
    if (!std::regex_search(name, pattern_)) return;
    if (!data_) data_ = make_();
    const Timing cpu = time_estimator<Estimator<float, Cpu>>(parameters, *data_);
    std::println("{:36} CPU: fit {:7.3f} s         apply {:7.3f} s         result {:.6g}", name,
                 cpu.fit, cpu.apply, cpu.result);
    const Timing gpu = time_estimator<Estimator<float, Cuda>>(parameters, *data_);
    std::println("{:36} GPU: fit {:7.3f} s {:5.1f}x  apply {:7.3f} s {:5.1f}x  result {:.6g}", name,
                 gpu.fit, cpu.fit / gpu.fit, gpu.apply, cpu.apply / gpu.apply, gpu.result);
  }

  std::regex pattern_;
  Share share_;
  std::string shape_;
  /// The rows are made only if some work on them is wanted.
  std::function<Data()> make_;
  std::optional<Data> data_;
};

}  // namespace
}  // namespace snapml::benchmarks

int main(int count, char** arguments) try {
  using namespace snapml::benchmarks;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  start_cuda();
  Comparison(count > 1 ? arguments[1] : "", {count > 2 ? std::stod(arguments[2]) : 1}).run();
} catch (const std::exception& error) {
  std::println(stderr, "{}", error.what());
  return 1;
}
