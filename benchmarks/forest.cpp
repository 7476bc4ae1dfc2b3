// Random forests: training, with binning, and prediction.

#include <benchmark/benchmark.h>

#include "generated.hpp"
#include "snapml/ensemble/random_forest.hpp"

namespace snapml::benchmarks {
namespace {

void fit_dense(benchmark::State& state) {
  const Dataset<float> data = dense_task(size_at(state, 0), size_at(state, 1), size_at(state, 2));
  RandomForestClassifier<float> forest({.n_estimators = 30, .use_histograms = state.range(3) == 0});
  for ([[maybe_unused]] auto step : state) forest.fit(data);
}

void fit_sparse(benchmark::State& state) {
  const Dataset<float> data = sparse_task(size_at(state, 0), size_at(state, 1));
  RandomForestClassifier<float> forest({.n_estimators = 30});
  for ([[maybe_unused]] auto step : state) forest.fit(data);
}

void predict_batch(benchmark::State& state) {
  const Dataset<float> data = dense_task(200'000, 28, 2);
  const auto forest = RandomForestClassifier<float>({.n_estimators = 30}).fit(data);
  const Dataset<float> rows = data.slice(0, size_at(state, 0));
  for ([[maybe_unused]] auto step : state) benchmark::DoNotOptimize(forest.predict_proba(rows));
  state.SetItemsProcessed(static_cast<std::int64_t>(state.iterations()) * state.range(0));
}

BENCHMARK(fit_dense)
    ->ArgNames({"rows", "columns", "classes", "exact"})
    ->Args({200, 28, 2, 0})
    ->Args({200'000, 28, 2, 0})
    ->Args({200'000, 28, 2, 1})
    ->Args({60'000, 784, 10, 0})
    ->Unit(benchmark::kMillisecond)
    ->UseRealTime();
BENCHMARK(fit_sparse)->Args({20'000, 60'000})->Unit(benchmark::kMillisecond)->UseRealTime();
BENCHMARK(predict_batch)
    ->Arg(4)
    ->Arg(100)
    ->Arg(50'000)
    ->Unit(benchmark::kMicrosecond)
    ->UseRealTime();

}  // namespace
}  // namespace snapml::benchmarks
