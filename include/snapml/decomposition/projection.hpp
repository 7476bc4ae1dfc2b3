// Applies trained components to other rows, and takes the results back.
#pragma once

#include "snapml/backend/host/few_targets.hpp"
#include "snapml/backend/projection.hpp"
#include "snapml/core/points.hpp"
#include "snapml/decomposition/projection_model.hpp"

namespace snapml::detail {

/// A bad cell spoils its row's products, and is then looked for.
template <class Backend>
Table project_checked(const Backend& backend, const Points& rows, const Schema& schema,
                      Centring centring, const Tall& basis) {
  if (rows.rows() == 0) return {0, basis.columns(), {}};
  auto projector = backend.make_projector(rows);
  for (;; centring.precise = true) {
    Table table = projector.project(centring, basis);
    if (dot(table.values, table.values) < 1e200) return table;
    rows.check_cells(schema);
    if (centring.precise) return table;
  }
}

inline double inverse_spread(const ProjectionModel& model, std::size_t component) {
  return model.spread(component) > 0 ? 1 / model.spread(component) : 0;
}

template <class Backend>
Table transform_rows(const Backend& backend, const ProjectionModel& model, const Points& rows) {
  const Table& components = model.components;
  Vector scales(components.rows);
  for (std::size_t k = 0; k < scales.size(); ++k) scales[k] = inverse_spread(model, k);
  if (suits_few_products(rows, components)) {
    Table scaled = components;
    for (std::size_t i = 0; i < scaled.values.size(); ++i)
      scaled.values[i] *= scales[i / scaled.columns];
    return products_with_few(backend.host(), rows, model.schema, model.mean, scaled);
  }
  Tall basis(components.columns, components.rows);
  backend.host().run_by_cost(basis.rows(), 2 * scales.size(), [&](Interval some, std::size_t) {
    for (std::size_t j = some.begin; j < some.end; ++j) {
      for (std::size_t k = 0; k < scales.size(); ++k) basis[j][k] = components(k, j) * scales[k];
    }
  });
  // Floats would round the mean, or the rest of a row beside a large first component.
  const double least =
      *std::min_element(model.explained_variance.begin(), model.explained_variance.end());
  const double offset = dot(model.mean, model.mean) / static_cast<double>(model.mean.size());
  const bool is_far =
      offset > 1e3 * least || model.singular_values[0] > 1e3 * model.singular_values.back();
  const bool is_small = rows.rows() * rows.columns() < 100'000;
  return project_checked(
      backend, rows, model.schema,
      {model.mean, !rows.holds_floats() || model.needs_doubles != 0 || is_far || is_small}, basis);
}

template <class Backend>
Table restore_rows(const Backend& backend, const ProjectionModel& model,
                   const Points& transformed) {
  const Table& components = model.components;
  Tall basis(components.rows, components.columns);
  for (std::size_t k = 0; k < basis.rows(); ++k)
    add_scaled(model.spread(k), components.row(k).data(), basis.columns(), basis[k]);
  Table table = project_checked(backend, transformed, {}, {Vector(basis.rows())}, basis);
  backend.host().run_by_cost(table.rows, table.columns, [&](Interval some, std::size_t) {
    for (std::size_t row = some.begin; row < some.end; ++row)
      add_scaled(1, model.mean, table.row(row));
  });
  return table;
}

template <class Scalar>
void transform_row(const ProjectionModel& model, const RowView<Scalar>& row,
                   std::span<double> values) {
  const Table& components = model.components;
  if (values.size() != components.rows)
    fail<DataError>("there is room for ", values.size(), " values, but ", components.rows,
                    " components");
  std::fill(values.begin(), values.end(), 0.0);
  std::array<double, 256> centred;
  for (std::size_t first = 0; first < components.columns; first += centred.size()) {
    const std::size_t count = std::min(centred.size(), components.columns - first);
    for (std::size_t j = 0; j < count; ++j) centred[j] = row[first + j] - model.mean[first + j];
    for (std::size_t k = 0; k < values.size(); ++k)
      values[k] += dot(centred.data(), &components.row(k)[first], count);
  }
  for (std::size_t j = 0; !(std::abs(values[0]) < 1e100) && j < components.columns; ++j)
    Points::check_cell(model.schema, std::nullopt, j, row[j]);
  for (std::size_t k = 0; k < values.size(); ++k) values[k] *= inverse_spread(model, k);
}

}  // namespace snapml::detail
