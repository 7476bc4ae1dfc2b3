// One kernel's threads, each on a fiber.
#pragma once

#include <cuda_runtime.h>

#include <random>

namespace emulator {

struct GridRun {
  const cudaLaunchConfig_t& config;
  const std::function<void()>& thread;
  std::mt19937_64& random;
  const Settings& settings;
  /// Gets the places of the barriers that were reached.
  std::set<std::string>& barriers;
};

/// Returns what went wrong, or nothing. Only one may run at a time.
std::string run_grid(const GridRun& run);

}  // namespace emulator
