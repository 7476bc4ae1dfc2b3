// Reading and writing each format, in memory.

#include <benchmark/benchmark.h>

#include "generated.hpp"
#include "snapml/io/load.hpp"
#include "snapml/io/save.hpp"

namespace snapml::benchmarks {
namespace {

Dataset<float> data_for(FileFormat format) {
  return format == FileFormat::svmlight ? sparse_task(100'000, 100'000)
                                        : dense_task(200'000, 28, 2);
}

void read_file(benchmark::State& state, FileFormat format) {
  std::string bytes;
  write(data_for(format), [&](std::string_view part) { bytes += part; }, format, 0);
  const FileBytes file = FileBytes::from_string(std::move(bytes), "generated");
  for ([[maybe_unused]] auto step : state) benchmark::DoNotOptimize(load<float>(file));
  state.SetBytesProcessed(static_cast<std::int64_t>(state.iterations()) * std::ssize(file.bytes));
}

void write_file(benchmark::State& state, FileFormat format) {
  const Dataset<float> data = data_for(format);
  std::int64_t bytes = 0;
  for ([[maybe_unused]] auto step : state)
    write(data, [&](std::string_view part) { bytes += std::ssize(part); }, format, 0);
  state.SetBytesProcessed(bytes);
}

BENCHMARK_CAPTURE(read_file, csv, FileFormat::csv)->Unit(benchmark::kMillisecond)->UseRealTime();
BENCHMARK_CAPTURE(read_file, svmlight, FileFormat::svmlight)
    ->Unit(benchmark::kMillisecond)
    ->UseRealTime();
BENCHMARK_CAPTURE(read_file, snap, FileFormat::snap)->Unit(benchmark::kMillisecond)->UseRealTime();
BENCHMARK_CAPTURE(write_file, csv, FileFormat::csv)->Unit(benchmark::kMillisecond)->UseRealTime();
BENCHMARK_CAPTURE(write_file, svmlight, FileFormat::svmlight)
    ->Unit(benchmark::kMillisecond)
    ->UseRealTime();
BENCHMARK_CAPTURE(write_file, snap, FileFormat::snap)->Unit(benchmark::kMillisecond)->UseRealTime();

}  // namespace
}  // namespace snapml::benchmarks
