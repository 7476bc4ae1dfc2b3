// Keys from products in doubles: the way of sparse rows, and of a GPU.
#pragma once

#include "snapml/backend/host/space.hpp"
#include "snapml/backend/points.hpp"

namespace snapml::detail {

/// Rows about an origin, each times its factor.
struct Expansion {
  Space space;
  /// Zeros unless it can be taken from both sides' cells without changing any key.
  Vector origin;
  /// Squared. For the cosine all are 1, which puts a row of zeros at right angles to the rest.
  Vector lengths;
  /// The most entries in a row.
  std::size_t longest = 0;

  static Vector origin_for(const Space& space) {
    const bool is_moved = space.distance() == Distance::euclidean && !space.is_sparse();
    return is_moved ? space.middle() : Vector(space.columns());
  }

  Expansion(const Host& host, Space rows, Vector given_origin)
      : space(std::move(rows)), origin(std::move(given_origin)), lengths(space.rows(), 1) {
    space.visit([&](const auto& matrix) {
      for (std::size_t row = 0; row < matrix.rows; ++row)
        longest = std::max(longest, matrix.is_sparse() ? matrix.line(row).size() : matrix.columns);
    });
    if (space.distance() == Distance::cosine) return;
    const bool must_spread = space.is_sparse() && dot(origin, origin) > 0;
    host.run_by_cost(
        space.rows(), must_spread ? space.columns() : longest, [&](Interval some, std::size_t) {
          Vector cells(must_spread ? space.columns() : 0);
          for (std::size_t row = some.begin; row < some.end; ++row) {
            if (must_spread) {
              space.read_row(row, cells.data());
              add_scaled(-1, origin, cells);
            }
            lengths[row] =
                must_spread ? dot(cells, cells) : space.squared_length(row, origin.data());
          }
        });
  }

  /// Some rows as the coefficients of linear functions: a line for each column, and one of zeros.
  /// `stride` is the length of a line.
  template <class Real = double>
  Buffer<Real> coefficients(const Host& host, Interval rows, std::size_t stride) const {
    Buffer<Real> lines((space.columns() + 1) * stride);
    const auto add = [&](std::size_t row, std::size_t j, double value) {
      lines[j * stride + row - rows.begin] += static_cast<Real>(value * space.factor(row));
    };
    host.run_by_cost(space.columns() + 1, stride, [&](Interval some, std::size_t) {
      for (std::size_t j = some.begin; j < some.end; ++j)
        std::fill_n(&lines[j * stride], stride,
                    static_cast<Real>(j < origin.size() ? 0 - origin[j] : 0));
      if (space.is_sparse()) return;
      space.visit([&](const auto& matrix) {
        matrix.for_each_stored(rows, {some.begin, std::min(some.end, space.columns())}, add);
      });
    });
    for (std::size_t row = rows.begin; space.is_sparse() && row < rows.end; ++row) {
      space.for_each_entry(row, [&](std::size_t j, double value) { add(row, j, value); });
    }
    return lines;
  }

  /// Returns the sieve's limit.
  double offer(Sieve& sieve, std::size_t slot, std::size_t row, ExpandedKey found) const {
    // Sparse rows that share no column with a query may all tie, and are too many to check.
    const bool is_trusted =
        space.is_very_sparse() &&
        (!found.is_doubtful() || (space.distance() == Distance::inner_product && found.key == 0));
    const double slack = is_trusted ? 0 : found.slack;
    return sieve.offer(slot, row, found.key - slack, found.key + slack);
  }

  /// From a sparse row to a dense target, with no origin or factors.
  double key_to_dense(std::size_t row, const Expansion& targets, std::size_t target,
                      Probe& probe) const {
    double product = 0;
    targets.space.visit([&](const auto& matrix) {
      const auto* cells = matrix.cell(target, 0);
      space.for_each_entry(row, [&](std::size_t j, double value) { product += value * cells[j]; });
    });
    const auto found =
        ExpandedKey::of(space.distance(), lengths[row] + targets.lengths[target], product, longest);
    return found.is_doubtful() ? probe.key(row, target) : found.key;
  }

  /// Fills in a row's keys. `products` are with the tile's targets, and lack the row's factor.
  void fill(const PairTile& tile, std::size_t row, const Expansion& targets, const double* products,
            Probe& probe) const {
    for (std::size_t target = tile.targets.begin; target < tile.targets.end; ++target) {
      const auto found = ExpandedKey::of(space.distance(), lengths[row] + targets.lengths[target],
                                         *products++ * space.factor(row), longest);
      tile.of_target(target)[row - tile.rows.begin] =
          found.is_doubtful() ? probe.key(row, target) : found.key;
    }
  }

  /// Hands over the tiles of some targets. `products_of(row)` is as `fill` takes them.
  void read_tiles(const Host& host, const Expansion& targets, Interval wanted,
                  FunctionRef<const double*(std::size_t row, std::size_t thread)> products_of,
                  TileReader read) const {
    host.team.run_blocks(space.rows(), 4 * PairTile::length, [&](Interval run, std::size_t thread) {
      Probe probe(space, targets.space);
      Vector keys(wanted.size() * PairTile::length);
      for (std::size_t first = run.begin; first < run.end; first += PairTile::length) {
        const PairTile tile{
            {first, std::min(run.end, first + PairTile::length)}, wanted, keys.data()};
        if (tile.rows.size() < PairTile::length) std::fill(keys.begin(), keys.end(), 0.0);
        for (std::size_t row = tile.rows.begin; row < tile.rows.end; ++row)
          fill(tile, row, targets, products_of(row, thread), probe);
        read(tile, thread);
      }
    });
  }
};

}  // namespace snapml::detail
