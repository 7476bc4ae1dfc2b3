// The estimators with the CUDA backend. It needs no CUDA headers: their trainers and kernels are in
// the library snapml::cuda.
#pragma once

#include "snapml/backend/cuda/cuda.hpp"
#include "snapml/ensemble/random_forest.hpp"
#include "snapml/ensemble/snapboost.hpp"
#include "snapml/linear/linear.hpp"
#include "snapml/unsupervised.hpp"

#define SNAPML_CUDA_TRAINERS(prefix, Scalar)                                                      \
  prefix CartModel train_cart(const Cuda&, const Dataset<Scalar>&, const RandomForestParameters&, \
                              const CartOptions&, bool, FitReport&);                              \
  prefix SnapBoostModel train_snapboost(const Cuda&, const Dataset<Scalar>&,                      \
                                        const SnapBoostParameters&,                               \
                                        const SnapBoostOptions<Scalar>&, bool, FitReport&);       \
  prefix std::vector<LinearFit> train_linear(const Cuda&, const Dataset<Scalar>&,                 \
                                             const LinearParameters&, const LinearOptions&,       \
                                             LinearFamily, const RegularizationPath*)

namespace snapml::detail {

SNAPML_CUDA_TRAINERS(extern template, float);
SNAPML_CUDA_TRAINERS(extern template, double);
SNAPML_UNSUPERVISED_TRAINERS(extern template, Cuda);

}  // namespace snapml::detail
