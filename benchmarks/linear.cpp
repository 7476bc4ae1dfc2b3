// Linear models, from the data to the default tolerance, and prediction.

#include <benchmark/benchmark.h>

#include "generated.hpp"
#include "snapml/linear/linear.hpp"

namespace snapml::benchmarks {
namespace {

template <class Estimator>
void time_fit(benchmark::State& state, Estimator estimator, const Dataset<float>& data) {
  for ([[maybe_unused]] auto step : state) estimator.fit(data);
  if (!estimator.converged()) state.SkipWithError("it did not converge");
  state.counters["iterations"] = static_cast<double>(estimator.model().outcome.iterations);
}

template <class Estimator>
void dense(benchmark::State& state, const Estimator& estimator) {
  time_fit(state, estimator, dense_task(size_at(state, 0), size_at(state, 1), size_at(state, 2)));
}

template <class Estimator>
void sparse(benchmark::State& state, const Estimator& estimator) {
  time_fit(state, estimator, sparse_task(size_at(state, 0), size_at(state, 1)));
}

void predict_batch(benchmark::State& state) {
  const Dataset<float> data = dense_task(size_at(state, 0), 28, 2);
  const auto model = LogisticRegression<float>().fit(data);
  for ([[maybe_unused]] auto step : state) benchmark::DoNotOptimize(model.predict_raw(data));
  state.SetItemsProcessed(static_cast<std::int64_t>(state.iterations()) * state.range(0));
}

void predict_row(benchmark::State& state) {
  const Dataset<float> data = dense_task(20'000, 28, 2);
  const auto model = LogisticRegression<float>().fit(data);
  std::size_t row = 0;
  for ([[maybe_unused]] auto step : state) {
    benchmark::DoNotOptimize(model.predict_row(data.features.cell(row++ % data.rows(), 0)));
  }
}

void dense_shapes(benchmark::internal::Benchmark* each) {
  each->ArgNames({"rows", "columns", "classes"})->Unit(benchmark::kMillisecond)->UseRealTime();
  each->Args({200, 10, 2})
      ->Args({1'000'000, 28, 2})
      ->Args({60'000, 784, 2})
      ->Args({100'000, 28, 7});
}

void sparse_shapes(benchmark::internal::Benchmark* each) {
  each->ArgNames({"rows", "columns"})
      ->Unit(benchmark::kMillisecond)
      ->UseRealTime()
      ->Args({100'000, 100'000});
}

BENCHMARK_CAPTURE(dense, logistic, LogisticRegression<float>())->Apply(dense_shapes);
BENCHMARK_CAPTURE(dense, hinge, SupportVectorMachine<float>())->Apply(dense_shapes);
BENCHMARK_CAPTURE(dense, ridge, LinearRegression<float>())->Apply(dense_shapes);
BENCHMARK_CAPTURE(sparse, logistic, LogisticRegression<float>({.regularizer = 100}))
    ->Apply(sparse_shapes);
BENCHMARK_CAPTURE(sparse, hinge, SupportVectorMachine<float>({.regularizer = 100}))
    ->Apply(sparse_shapes);
BENCHMARK_CAPTURE(sparse, lasso,
                  LinearRegression<float>({.regularizer = 30, .penalty = Penalty::l1}))
    ->Apply(sparse_shapes);
BENCHMARK(predict_batch)->Arg(1'000'000)->Unit(benchmark::kMillisecond)->UseRealTime();
BENCHMARK(predict_row);

}  // namespace
}  // namespace snapml::benchmarks
