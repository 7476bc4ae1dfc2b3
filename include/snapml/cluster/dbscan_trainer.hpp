// DBSCAN's trainer. It names no backend.
#pragma once

#include "snapml/backend/host/tree_density.hpp"
#include "snapml/cluster/dbscan_model.hpp"
#include "snapml/cluster/pair_density.hpp"
#include "snapml/neighbors/choose_tree.hpp"
#include "snapml/training/unlabelled_rows.hpp"

namespace snapml::detail {

inline void check_dbscan_parameters(const DbscanParameters& parameters) {
  validate_parameters(parameters);
  if (parameters.metric == Distance::inner_product)
    fail<ParameterError>("metric is inner_product; for DBSCAN it must be euclidean or cosine");
}

/// Weights become whole numbers, so that no sum depends on its order. They are rounded up, which
/// lets ten of 0.1 make 1.
inline DensityRule density_rule(const DbscanParameters& parameters, const Values& weights) {
  DensityRule rule{key_of_radius(parameters.metric, parameters.eps),
                   static_cast<std::uint64_t>(parameters.min_samples),
                   {}};
  if (weights.empty()) return rule;
  const int bits = 52 - (64 - std::countl_zero(rule.least));
  rule.least <<= bits;
  for (const double weight : weights)
    rule.masses.push_back(static_cast<std::uint64_t>(
        std::ceil(std::ldexp(std::min<double>(weight, parameters.min_samples), bits))));
  return rule;
}

template <class Backend>
DbscanModel train_dbscan(const Backend& backend, const UnlabelledRows& rows,
                         const DbscanParameters& parameters) {
  check_dbscan_parameters(parameters);
  const Host host = backend.host();
  const Space space(host, rows.points, parameters.metric, rows.schema);
  const DensityRule rule = density_rule(parameters, rows.weights);
  Density density;
  if (const auto tree = choose_tree(host, space, parameters.algorithm)) {
    density = TreeDensity(host, *tree, rule).find();
  } else {
    const auto points = backend.make_point_set(space);
    density = PairDensity(host, space, rule).find([&](const Sifting& sifting) {
      points.sift(host, space, sifting);
    });
  }
  DbscanModel model{rows.schema, std::vector(space.rows(), DbscanModel::noise), {}};
  for (std::size_t row = 0; row < space.rows(); ++row) {
    if (density.is_core[row] != 0) model.core_sample_indices.push_back(row);
    if (density.leaders[row] == row)
      model.labels[row] = static_cast<std::int64_t>(model.clusters++);
  }
  for (std::size_t row = 0; row < space.rows(); ++row) {
    if (density.leaders[row] != Density::noise)
      model.labels[row] = model.labels[density.leaders[row]];
  }
  return model;
}

}  // namespace snapml::detail
