// Checks the rows that are given to an estimator without targets, and makes points of them.
#pragma once

#include "snapml/comm/shared_schema.hpp"
#include "snapml/core/conform.hpp"
#include "snapml/core/points.hpp"

namespace snapml::detail {

/// The rows in the terms of a schema, where the host can read them.
template <class Backend, class Scalar>
Points points_in(const Backend& backend, const Dataset<Scalar>& data, const Schema& schema) {
  if (data.rows() == 0) return {Dataset<Scalar>({nullptr, 0, schema.columns}), schema.columns};
  return {conform(backend.admit(data), schema, backend.host_team()), schema.columns};
}

/// They borrow the given ones, unless those are on a device.
template <class Backend>
Values checked_weights(const Backend& backend, std::size_t rows, const Values& given) {
  if (given.empty()) return {};
  Values weights = backend.admit(std::span(given.data(), given.size()));
  check_weights(rows, weights);
  return weights;
}

inline void refuse_text(const Schema& schema) {
  for (std::size_t column = 0; column < schema.categories.size(); ++column) {
    if (!schema.is_categorical(column)) continue;
    fail<DataError>("column ", schema.column_label(column), " holds text, such as ",
                    quote(schema.categories[column][0]),
                    ", but distances and projections need numbers. Leave it out, as with --drop");
  }
}

/// The schema of all ranks' rows.
template <class Scalar>
Schema agree_on_columns(Communicator& ranks, const Dataset<Scalar>& data) {
  Schema schema = data.schema;
  schema.columns = data.columns();
  if (!schema.is_consistent()) fail<DataError>("the schema does not describe the features");
  if (sum_count(ranks, data.rows()) == 0) fail<DataError>("there are no rows");
  schema = agree_on_schema(ranks, std::move(schema), data.rows());
  if (schema.columns == 0) fail<DataError>("there are no feature columns");
  refuse_text(schema);
  schema.class_names.clear();
  return schema;
}

/// What a trainer is given, whatever the scalar.
struct UnlabelledRows {
  Schema schema;
  Points points;
  Values weights;
  /// Over the ranks before this one, and over all.
  std::size_t first_row = 0;
  std::size_t all_rows = 0;

  /// `own_weights` take the place of the data's.
  template <class Backend, class Scalar>
  UnlabelledRows(const Backend& backend, Communicator& ranks, const Dataset<Scalar>& data,
                 const Values& own_weights = {})
      : schema(agree_on_columns(ranks, data)), points(points_in(backend, data, schema)) {
    weights =
        checked_weights(backend, points.rows(), own_weights.empty() ? data.weights : own_weights);
    first_row = sum_before(ranks, points.rows());
    all_rows = sum_count(ranks, points.rows());
  }
};

/// A point among the rows that is the same on all ranks: the middle of the rank that has most.
inline Vector shared_middle(Communicator& ranks, const Points& points) {
  const auto counts = gather_values(ranks, points.rows());
  const bool has_most =
      std::cmp_equal(std::max_element(counts.begin(), counts.end()) - counts.begin(), ranks.rank());
  Vector middle = has_most ? points.middle() : Vector(points.columns());
  ranks.sum_reals(middle);
  return middle;
}

}  // namespace snapml::detail
