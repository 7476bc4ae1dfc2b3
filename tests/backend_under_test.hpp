// Tests of estimators are written inside `snapml::test::on_backend`, where the estimators' names
// stand for those on the backend that the program was built to test.
#pragma once

#include "support.hpp"

namespace snapml::test {

#ifdef SNAPML_TEST_CUDA
using Backend = Cuda;

inline std::vector<Backend> backend_variants(int threads = 0) { return {Backend{threads}}; }

inline std::string variant_name(const Backend& /*backend*/) { return "cuda"; }
#else
using Backend = Cpu;

/// One for each instruction set that the processor has.
inline std::vector<Backend> backend_variants(int threads = 0) {
  std::vector<Backend> variants;
  for (const InstructionSet set : runnable_instruction_sets()) variants.push_back({threads, set});
  return variants;
}

inline std::string variant_name(const Backend& backend) {
  return to_string(backend.instruction_set_in_use());
}
#endif

namespace on_backend {

template <class Scalar = float>
using SnapBoostRegressor = snapml::SnapBoostRegressor<Scalar, Backend>;
template <class Scalar = float>
using SnapBoostClassifier = snapml::SnapBoostClassifier<Scalar, Backend>;
template <class Scalar = float>
using DecisionTreeRegressor = snapml::DecisionTreeRegressor<Scalar, Backend>;
template <class Scalar = float>
using DecisionTreeClassifier = snapml::DecisionTreeClassifier<Scalar, Backend>;
template <class Scalar = float>
using RandomForestRegressor = snapml::RandomForestRegressor<Scalar, Backend>;
template <class Scalar = float>
using RandomForestClassifier = snapml::RandomForestClassifier<Scalar, Backend>;
template <class Scalar = float>
using LinearRegression = snapml::LinearRegression<Scalar, Backend>;
template <class Scalar = float>
using LogisticRegression = snapml::LogisticRegression<Scalar, Backend>;
template <class Scalar = float>
using SupportVectorMachine = snapml::SupportVectorMachine<Scalar, Backend>;
template <class Scalar = float>
using KMeans = snapml::KMeans<Scalar, Backend>;
template <class Scalar = float>
using DBSCAN = snapml::DBSCAN<Scalar, Backend>;
template <class Scalar = float>
using PCA = snapml::PCA<Scalar, Backend>;
template <class Scalar = float>
using TruncatedSVD = snapml::TruncatedSVD<Scalar, Backend>;
template <class Scalar = float>
using NearestNeighbors = snapml::NearestNeighbors<Scalar, Backend>;

}  // namespace on_backend
}  // namespace snapml::test
