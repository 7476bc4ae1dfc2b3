#pragma once

#include "snapml/backend/host/space.hpp"
#include "snapml/backend/points.hpp"

namespace snapml::detail {

/// The distance from each row to each target.
template <class Backend>
Table all_distances(const Backend& backend, const Points& given_rows, const Points& given_targets,
                    Distance distance, const Schema& schema) {
  const Space rows(backend.host(), given_rows, distance, schema);
  const Space targets(backend.host(), given_targets, distance, schema);
  Table table{rows.rows(), targets.rows(), Vector(rows.rows() * targets.rows())};
  if (table.values.empty()) return table;
  const Accuracy accuracy = rows.holds_floats() ? Accuracy::single : Accuracy::twice;
  backend.make_point_set(rows).measure(
      backend.host(), targets, accuracy, [&](const PairTile& tile, std::size_t) {
        for (std::size_t row = tile.rows.begin; row < tile.rows.end; ++row) {
          double* own = table.row(row).data();
          for (std::size_t target = tile.targets.begin; target < tile.targets.end; ++target)
            own[target] = distance_of_key(distance, tile.of_target(target)[row - tile.rows.begin]);
        }
      });
  return table;
}

}  // namespace snapml::detail
