// Times the CUDA backend beside its targets, and leaves the data in a folder for the peers.
//
// time_gpu FOLDER [SHARE]    SHARE scales the rows and the trees down, for a trial run.

#include <cuda_runtime.h>

#include <cstdio>
#include <fstream>
#include <print>

#include "timing.hpp"

namespace snapml::benchmarks {
namespace {

void must(cudaError_t status) {
  if (status != cudaSuccess) throw Error(cudaGetErrorString(status));
}

/// Bytes read and written in a second.
double copy_bandwidth(std::size_t bytes) {
  void* block = nullptr;
  must(cudaMalloc(&block, 2 * bytes));
  const std::unique_ptr<void, cudaError_t (*)(void*)> owner(block, cudaFree);
  const double seconds = seconds_of(10, [&] {
    must(cudaMemcpy(static_cast<char*>(block) + bytes, block, bytes, cudaMemcpyDefault));
    must(cudaDeviceSynchronize());
  });
  return 2 * static_cast<double>(bytes) / seconds;
}

class Suite {
 public:
  Suite(std::string folder, Share share)
      : folder_(std::move(folder)), share_(share), results_(folder_ + "/ours.txt") {
    results_.precision(17);
  }

  void run() {
    const Dataset<float> tall = dense_task(share_.of(11e6), 28, 2);
    const double bandwidth = copy_bandwidth(tall.rows() * tall.columns() * sizeof(float));
    std::println("Copy bandwidth: {:.0f} GB/s", bandwidth / 1e9);
    time_boosting(tall);
    time_logistic("tall", correlated_task(share_.of(11e6), 28), bandwidth);
    time_logistic("wide", correlated_task(share_.of(4e5), 784), bandwidth);
    time_forest(tall.slice(0, share_.of(4e6)), 8);
    time_forest(tall.slice(0, share_.of(1e6)), std::nullopt);
  }

 private:
  void time_boosting(const Dataset<float>& data) {
    const auto rounds = static_cast<int>(share_.of(500));
    SnapBoostClassifier<float, Cuda> model({.num_round = rounds,
                                            .max_depth = 8,
                                            .learning_rate = 0.1,
                                            .lambda_l2 = 1,
                                            .subsample = 1,
                                            .colsample_bynode = 1,
                                            .min_child_weight = 1});
    const double seconds = seconds_of(2, [&] { model.fit(data); });
    const double loss = model.evaluate(data)[1].value;
    std::println(
        "SnapBoost, {} x {}, {} trees of depth 8: {:.2f} s (target 2.5), of which {:.2f} s "
        "before the first tree; training log loss {:.4f}",
        data.rows(), data.columns(), rounds, seconds, model.report().preparation_seconds, loss);
    results_ << "boosting waves " << data.columns() << ' ' << seconds << ' ' << rounds << '\n';
    write("waves", data);
  }

  void time_logistic(const std::string& name, const Dataset<float>& data, double bandwidth) {
    const std::vector<std::uint16_t> labels(data.targets.begin(), data.targets.end());
    const std::size_t bytes = data.rows() * data.columns() * sizeof(float);
    Cuda::Design design = Cuda().make_design(data.features, data.columns(), {{{}, labels}, {}, {}});
    const detail::Vector coefficients(data.columns() + 1, 0.01);
    detail::Vector gradient(coefficients.size());
    const double pass = seconds_of(10, [&] {
      design.evaluate({LinearLoss::logistic}, coefficients, {.precise = false}, gradient);
    });
    std::println(
        "Logistic, {} x {}: a pass takes {:.3f} ms, and reads the features at {:.0f}% of the "
        "copy bandwidth (target 80%)",
        data.rows(), data.columns(), 1e3 * pass,
        100 * static_cast<double>(bytes) / pass / bandwidth);
    const double least =
        LogisticRegression<float, Cuda>({.tol = 1e-8}).fit(data).model().outcome.objective;
    LogisticRegression<float, Cuda> model;
    const Dataset<float> resident = model.backend().keep_near(data);
    const double without_transfer = seconds_of(3, [&] { model.fit(resident); });
    const double fit = seconds_of(3, [&] { model.fit(data); });
    std::println(
        "  a fit to within {:.0e} takes {:.3f} s, or {:.3f} s from device memory, and {:.3f} s on "
        "the CPU",
        model.model().outcome.objective / least - 1, fit, without_transfer,
        seconds_of(2, [&] { LogisticRegression<float>().fit(data); }));
    results_ << "logistic " << name << ' ' << data.columns() << ' ' << fit << ' ' << least << '\n';
    write(name, data);
  }

  void time_forest(const Dataset<float>& data, std::optional<int> depth) const {
    const RandomForestParameters parameters{.n_estimators = static_cast<int>(share_.of(128)),
                                            .max_depth = depth};
    const double gpu =
        seconds_of(2, [&] { RandomForestClassifier<float, Cuda>(parameters).fit(data); });
    const double cpu = seconds_of(1, [&] { RandomForestClassifier<float>(parameters).fit(data); });
    std::println(
        "Forest, {} x {}, {} {} trees: {:.2f} s, {:.1f}x the CPU's {} threads (target 10x)",
        data.rows(), data.columns(), parameters.n_estimators, depth ? "depth-8" : "full", gpu,
        cpu / gpu, Cpu().host_team().size());
  }

  template <class T>
  void write(const std::string& name, const T* items, std::size_t count) const {
    std::ofstream file(folder_ + "/" + name, std::ios::binary);
    file.write(reinterpret_cast<const char*>(items),
               static_cast<std::streamsize>(count * sizeof(T)));
    if (!file.flush()) throw FileError("cannot write " + folder_ + "/" + name);
  }

  void write(const std::string& name, const Dataset<float>& data) const {
    write(name + ".x", data.features.values, data.rows() * data.columns());
    write(name + ".y", data.targets.data(), data.rows());
  }

  std::string folder_;
  Share share_;
  std::ofstream results_;
};

}  // namespace
}  // namespace snapml::benchmarks

int main(int count, char** arguments) try {
  if (count < 2) throw snapml::ParameterError("usage: time_gpu FOLDER [SHARE]");
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  snapml::benchmarks::start_cuda();
  snapml::benchmarks::Suite(arguments[1], {count > 2 ? std::stod(arguments[2]) : 1}).run();
} catch (const std::exception& error) {
  std::println(stderr, "{}", error.what());
  return 1;
}
