// The estimators that the program offers.
#pragma once

#include "commands.hpp"
#include "snapml/ensemble/random_forest.hpp"
#include "snapml/ensemble/snapboost.hpp"
#include "snapml/linear/linear.hpp"

namespace snapml::tool {

inline Cpu backend_for(const Request& request) {
  return {request.reading.threads, request.instruction_set};
}

/// Calls `visitor` with an unfitted estimator of each kind.
template <class Scalar, class Visitor>
void for_each_estimator(const Visitor& visitor) {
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

/// Calls `visitor` with an unfitted estimator of the kind that is named.
template <class Scalar, class Visitor>
void with_estimator(const std::string& name, const Visitor& visitor) {
  bool found = false;
  for_each_estimator<Scalar>([&](auto estimator) {
    if (estimator.name != name) return;
    found = true;
    visitor(std::move(estimator));
  });
  if (!found) detail::fail<FileError>("this snapml has no estimator ", detail::quote(name));
}

/// Calls `visitor` with the estimator in a file. A model of either scalar takes data of both.
template <class Scalar, class Visitor>
void with_model(const ModelFile& file, const Cpu& backend, const Visitor& visitor) {
  with_estimator<Scalar>(file.estimator(), [&](auto kind) { visitor(kind.read(file, backend)); });
}

}  // namespace snapml::tool
