#pragma once

#include <functional>
#include <print>
#include <snapml/snapml.hpp>

#include "../generated.hpp"

namespace snapml::benchmarks {

/// The least of a few runs.
inline double seconds_of(int runs, const std::function<void()>& work) {
  double least = std::numeric_limits<double>::infinity();
  for (int run = 0; run < runs; ++run) {
    const detail::Stopwatch clock;
    work();
    least = std::min(least, clock.seconds());
  }
  return least;
}

/// The first call to CUDA, and to cuBLAS, is paid once by a process.
inline void start_cuda() {
  const Dataset<float> data = dense_task(5000, 28, 2);
  const double seconds = seconds_of(1, [&] { LogisticRegression<float, Cuda>().fit(data); });
  std::println("Starting CUDA and cuBLAS: {:.2f} s, not counted below", seconds);
}

/// Scales rows and trees down, for a trial run.
struct Share {
  double fraction;

  std::size_t of(double count) const {
    return static_cast<std::size_t>(std::ceil(count * fraction));
  }
};

}  // namespace snapml::benchmarks
