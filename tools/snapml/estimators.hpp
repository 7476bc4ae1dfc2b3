// The estimators that the program offers.
#pragma once

#include "commands.hpp"
#include "snapml/ensemble/random_forest.hpp"
#include "snapml/ensemble/snapboost.hpp"
#include "snapml/linear/linear.hpp"
#include "snapml/unsupervised.hpp"

namespace snapml::tool {

template <class Estimator>
concept Supervised = std::derived_from<typename Estimator::Model, detail::SupervisedModel>;

template <class Estimator>
concept Linear = std::same_as<typename Estimator::Model, LinearModel>;

template <class Estimator>
concept Cart = std::same_as<typename Estimator::Model, CartModel>;

inline Cpu backend_for(const Request& request) {
  return {request.reading.threads, request.instruction_set};
}

/// These two call `visitor` with an unfitted estimator of each kind.
template <class Scalar, class Visitor>
void for_each_supervised(const Visitor& visitor) {
  visitor(SnapBoostClassifier<Scalar>());
  visitor(SnapBoostRegressor<Scalar>());
  visitor(LogisticRegression<Scalar>());
  visitor(LinearRegression<Scalar>());
  visitor(SupportVectorMachine<Scalar>());
  visitor(DecisionTreeClassifier<Scalar>());
  visitor(DecisionTreeRegressor<Scalar>());
  visitor(RandomForestClassifier<Scalar>());
  visitor(RandomForestRegressor<Scalar>());
}

template <class Scalar, class Visitor>
void for_each_unsupervised(const Visitor& visitor) {
  visitor(KMeans<Scalar>());
  visitor(DBSCAN<Scalar>());
  visitor(PCA<Scalar>());
  visitor(TruncatedSVD<Scalar>());
}

/// Passes on only the estimator of the kind that is named.
template <class Visitor>
auto if_named(const std::string& name, const Visitor& visitor) {
  return [&]<class Estimator>(Estimator&& estimator) {
    if (estimator.name == name) visitor(std::forward<Estimator>(estimator));
  };
}

template <class Scalar, class Visitor>
void with_supervised(const std::string& name, const Visitor& visitor) {
  for_each_supervised<Scalar>(if_named(name, visitor));
}

template <class Scalar, class Visitor>
void with_unsupervised(const std::string& name, const Visitor& visitor) {
  for_each_unsupervised<Scalar>(if_named(name, visitor));
}

inline bool is_unsupervised(const std::string& name) {
  bool found = false;
  with_unsupervised<float>(name, [&](const auto&) { found = true; });
  return found;
}

/// Calls `visitor` with the estimator in a file. A model of either scalar takes data of both.
template <class Scalar, class Visitor>
void with_model(const ModelFile& file, const Cpu& backend, const Visitor& visitor) {
  bool found = false;
  const auto read = [&](const auto& kind) {
    found = true;
    visitor(kind.read(file, backend));
  };
  with_supervised<Scalar>(file.estimator(), read);
  with_unsupervised<Scalar>(file.estimator(), read);
  if (!found)
    detail::fail<FileError>("this snapml has no estimator ", detail::quote(file.estimator()));
}

}  // namespace snapml::tool
