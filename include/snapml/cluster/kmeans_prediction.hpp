// Applies trained centres to other rows.
#pragma once

#include "snapml/backend/host/expansion.hpp"
#include "snapml/backend/host/few_targets.hpp"
#include "snapml/cluster/kmeans_model.hpp"

namespace snapml::detail {

/// Each row's squared distance to its centre.
inline Buffer<double> keys_to_centres(const Host& host, const Space& space, const Space& centres,
                                      std::span<const std::uint32_t> labels) {
  Buffer<double> keys(space.rows());
  const std::size_t cost = 10 + space.entries() / (space.rows() + 1);
  if (space.is_sparse()) {
    const Expansion own(host, space, Vector(space.columns()));
    const Expansion theirs(host, centres, own.origin);
    host.run_by_cost(space.rows(), cost, [&](Interval some, std::size_t) {
      Probe probe(space, centres);
      for (std::size_t row = some.begin; row < some.end; ++row)
        keys[row] = own.key_to_dense(row, theirs, labels[row], probe);
    });
    return keys;
  }
  const auto& cells = std::get<MatrixView<double>>(centres.matrix());
  host.run_by_cost(space.rows(), cost, [&](Interval some, std::size_t) {
    for (std::size_t row = some.begin; row < some.end; ++row)
      keys[row] = space.squared_length(row, cells.cell(labels[row], 0));
  });
  return keys;
}

inline double weighted_sum(const Buffer<double>& values, const Values& weights) {
  if (!weights.empty()) return dot(values.data(), weights.data(), weights.size());
  return std::reduce(values.data(), values.data() + values.size());
}

/// `number` is the row's, for an error message.
template <class Scalar>
std::int64_t nearest_centre(const KMeansModel& model, const RowView<Scalar>& row,
                            std::optional<std::size_t> number = {}) {
  std::pair best{no_limit, std::size_t{0}};
  const std::size_t columns = model.centres.columns;
  for (std::size_t centre = 0; centre < model.centres.rows; ++centre) {
    const double* cells = model.centres.row(centre).data();
    double key = 0;
    if (row.stride == 1) {
      static const InstructionSet set = best_instruction_set();
      cpu::dispatch<RowKernels>(set, [&](auto kernels) {
        key = kernels.template compare<true>(row.values, 1, cells, columns);
      });
    }
    for (std::size_t j = 0; row.stride != 1 && j < columns; ++j)
      key += (row[j] - cells[j]) * (row[j] - cells[j]);
    if (key < best.first) best = {key, centre};
  }
  for (std::size_t j = 0; best.first > limits::cell_size && j < columns; ++j)
    Points::check_cell(model.schema, number, j, row[j]);
  return static_cast<std::int64_t>(best.second);
}

inline bool suits_few_distances(const Host& host, const Points& rows, const Table& centres) {
  // In products for each row. Beyond this, codes pay for their making.
  const std::size_t most = (1200 + 16 * rows.columns()) << static_cast<int>(host.set);
  return !rows.is_sparse() && centres.values.size() <= most;
}

/// The nearest centre c has the greatest x.c - c.c / 2. Both are taken from the centres' mean.
inline std::vector<std::int64_t> nearest_of_few(const Host& host, const KMeansModel& model,
                                                const Points& rows) {
  const Table& centres = model.centres;
  Vector mean(centres.columns);
  for (std::size_t k = 0; k < centres.rows; ++k)
    add_scaled(1 / static_cast<double>(centres.rows), centres.row(k), mean);
  std::vector<float> origin(mean.size());
  std::transform(mean.begin(), mean.end(), origin.begin(), FloatLines::narrowed);
  const auto slope_of = [&](std::size_t k, std::size_t j) { return centres(k, j) - origin[j]; };
  Vector constants(centres.rows);
  for (std::size_t j = 0; j < centres.columns; ++j) {
    for (std::size_t k = 0; k < centres.rows; ++k)
      constants[k] -= slope_of(k, j) * slope_of(k, j) / 2;
  }
  const auto settle = [&](std::size_t row) {
    return static_cast<std::size_t>(rows.visit(
        [&](const auto& matrix) { return nearest_centre(model, RowView(matrix, row), row); }));
  };
  return greatest_lines<std::int64_t>(host, rows, {origin, constants, slope_of}, settle);
}

struct Predicted {
  std::vector<std::int64_t> labels;
  /// Only if it is asked for.
  double inertia = 0;
};

/// With `weights`, which may be empty, it finds the inertia too.
template <class Backend>
Predicted predict_clusters(const Backend& backend, const KMeansModel& model, const Points& rows,
                           const Values* weights) {
  const Host host = backend.host();
  if (weights == nullptr && suits_few_distances(host, rows, model.centres))
    return {nearest_of_few(host, model, rows)};
  const Space space(host, rows, Distance::euclidean, model.schema);
  const Space centres(host, Points(model.centres));
  Assignment assignment{std::vector<std::uint32_t>(space.rows())};
  if (space.rows() > 0) backend.make_point_set(space).label(host, centres, assignment);
  return {{assignment.labels.begin(), assignment.labels.end()},
          weights != nullptr
              ? weighted_sum(keys_to_centres(host, space, centres, assignment.labels), *weights)
              : 0};
}

}  // namespace snapml::detail
