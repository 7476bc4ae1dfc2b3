// Ends the program before any test if there is no GPU. CTest reports that status as skipped.

#include <cstdio>
#include <cstdlib>

#include "snapml/backend/cuda/cuda.hpp"

namespace {

[[maybe_unused]] const bool has_gpu = [] {
  if (snapml::Cuda::device_count() > 0) return true;
  std::puts("SKIPPED: there is no GPU");
  std::exit(77);
}();

}  // namespace
