// Meets dense rows with a few targets, in doubles, in one pass. Preparing the rows for a backend's
// kernels would take longer than that.
#pragma once

#include <atomic>
#include <cstring>

#include "snapml/backend/host/host.hpp"
#include "snapml/core/points.hpp"
#include "snapml/math/elementary.hpp"

namespace snapml::detail {

#define SNAPML_KERNELS FewTargetKernels
#define SNAPML_KERNELS_FILE "snapml/backend/host/few_target_kernels.inl"
#include "snapml/backend/cpu/for_each_instruction_set.inl"

/// Calls `meet(kernels, tile, block)` for tiles of the rows less the origin, which may be null. If
/// that ever returns false, the cells are checked.
template <class Meet>
void for_each_tile(const Host& host, const Points& rows, const Schema& schema, const double* origin,
                   std::size_t targets, const Meet& meet) {
  std::atomic<bool> is_doubtful = false;
  const std::size_t length = round_up(divide_up(200'000, (rows.columns() + 2) * (targets + 4)), 64);
  cpu::dispatch<FewTargetKernels>(host.set, [&](auto kernels) {
    host.team.run_blocks(rows.rows(), length, [&](Interval some, std::size_t) {
      Buffer<double> tile(kernels.group * rows.columns(), 0);
      for (std::size_t first = some.begin; first < some.end; first += kernels.group) {
        const Interval block{first, std::min(first + kernels.group, some.end)};
        rows.visit([&](const auto& matrix) { kernels.fill(matrix, block, origin, tile.data()); });
        if (!meet(kernels, tile.data(), block)) is_doubtful = true;
      }
    });
  });
  if (is_doubtful) rows.check_cells(schema);
}

inline bool suits_few_distances(const Host& host, const Points& rows, const Table& targets) {
  // In products for each row. Beyond this, codes pay for their making.
  const std::size_t most = (400 + 6 * rows.columns()) << static_cast<int>(host.set);
  return !rows.is_sparse() && targets.values.size() <= most;
}

/// For each row, the first of the nearest targets.
inline std::vector<std::int64_t> nearest_of_few(const Host& host, const Points& rows,
                                                const Schema& schema, const Table& targets) {
  auto nearest = zeroed_vector<std::int64_t>(rows.rows());
  for_each_tile(host, rows, schema, nullptr, targets.rows,
                [&](auto kernels, const double* tile, Interval block) {
                  return kernels.find_nearest(tile, targets, block.size(), &nearest[block.begin]);
                });
  return nearest;
}

inline bool suits_few_products(const Points& rows, const Table& targets) {
  return !rows.is_sparse() && rows.columns() <= 48 && targets.rows <= 12;
}

/// The product of each row, less the origin, with each target.
inline Table products_with_few(const Host& host, const Points& rows, const Schema& schema,
                               const Vector& origin, const Table& targets) {
  Table products{rows.rows(), targets.rows, zeroed_vector<double>(rows.rows() * targets.rows)};
  for_each_tile(host, rows, schema, origin.data(), targets.rows,
                [&](auto kernels, const double* tile, Interval block) {
                  return kernels.multiply(tile, targets, block.size(),
                                          products.row(block.begin).data());
                });
  return products;
}

}  // namespace snapml::detail
