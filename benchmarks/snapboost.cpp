// Training, with binning, and prediction.

#include <benchmark/benchmark.h>

#include "generated.hpp"
#include "snapml/ensemble/snapboost.hpp"

namespace snapml::benchmarks {
namespace {

constexpr int rounds = 100;

SnapBoostClassifier<float> depth_six(Cpu backend = {}) {
  return SnapBoostClassifier<float>(
      {.num_round = rounds, .max_depth = 6, .subsample = 1, .colsample_bynode = 1}, backend);
}

void time_fit(benchmark::State& state, const Dataset<float>& data, Cpu backend = {}) {
  for ([[maybe_unused]] auto step : state) depth_six(backend).fit(data);
  state.SetLabel(to_string(backend.instruction_set_in_use()));
  state.SetItemsProcessed(static_cast<std::int64_t>(state.iterations()) * state.range(0) * rounds);
}

void fit_dense(benchmark::State& state) {
  time_fit(state, dense_task(size_at(state, 0), size_at(state, 1), size_at(state, 2)));
}

void fit_sparse(benchmark::State& state) {
  time_fit(state, sparse_task(size_at(state, 0), size_at(state, 1)));
}

void fit_without_wide_vectors(benchmark::State& state) {
  time_fit(state, dense_task(size_at(state, 0), 28, 2),
           {.instruction_set = InstructionSet::baseline});
}

void predict_batch(benchmark::State& state) {
  const Dataset<float> data = dense_task(size_at(state, 0), 28, 2);
  const auto model = depth_six().fit(data.slice(0, 20'000));
  for ([[maybe_unused]] auto step : state) benchmark::DoNotOptimize(model.predict_proba(data));
  state.SetItemsProcessed(static_cast<std::int64_t>(state.iterations()) * state.range(0));
}

void predict_row(benchmark::State& state) {
  const Dataset<float> data = dense_task(20'000, 28, 2);
  const auto model = depth_six().fit(data);
  std::size_t row = 0;
  for ([[maybe_unused]] auto step : state)
    benchmark::DoNotOptimize(model.predict_row(data.features.cell(row++ % data.rows(), 0)));
}

BENCHMARK(fit_dense)
    ->ArgNames({"rows", "columns", "classes"})
    ->Args({5000, 28, 2})
    ->Args({1'000'000, 28, 2})
    ->Args({60'000, 784, 2})
    ->Args({100'000, 28, 7})
    ->Unit(benchmark::kMillisecond)
    ->UseRealTime();
BENCHMARK(fit_sparse)
    ->ArgNames({"rows", "columns"})
    ->Args({100'000, 100'000})
    ->Unit(benchmark::kMillisecond)
    ->UseRealTime();
BENCHMARK(fit_without_wide_vectors)
    ->Arg(5000)
    ->Arg(1'000'000)
    ->Unit(benchmark::kMillisecond)
    ->UseRealTime();
BENCHMARK(predict_batch)->Arg(250'000)->Unit(benchmark::kMillisecond)->UseRealTime();
BENCHMARK(predict_row);

}  // namespace
}  // namespace snapml::benchmarks
