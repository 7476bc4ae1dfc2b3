// The trainers, which are the CPU backend's own, compiled for this backend.

#include "snapml/cuda.hpp"

namespace snapml::detail {

SNAPML_CUDA_TRAINERS(template, float);
SNAPML_CUDA_TRAINERS(template, double);
SNAPML_UNSUPERVISED_TRAINERS(template, Cuda);

}  // namespace snapml::detail
