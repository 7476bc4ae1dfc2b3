// Meets dense rows with a few targets in one pass. Preparing the rows for a backend's
// kernels would take longer than that.
#pragma once

#include <atomic>
#include <cstring>

#include "snapml/backend/host/float_lines.hpp"
#include "snapml/backend/host/host.hpp"
#include "snapml/core/points.hpp"
#include "snapml/math/elementary.hpp"

namespace snapml::detail {

#define SNAPML_KERNELS FewTargetKernels
#define SNAPML_KERNELS_FILE "snapml/backend/host/few_target_kernels.inl"
#include "snapml/backend/cpu/for_each_instruction_set.inl"

/// Calls `meet(kernels, tile, block)` for tiles of the rows less the origin.
template <class Real, class Meet>
void for_each_tile(const Host& host, const Points& rows, const std::vector<Real>& origin,
                   std::size_t targets, const Meet& meet) {
  const std::size_t length = round_up(divide_up(400'000, (rows.columns() + 2) * (targets + 4)), 64);
  std::vector<Buffer<Real>> tiles(host.team.size());
  cpu::dispatch<FewTargetKernels>(host.set, [&](auto kernels) {
    host.team.run_blocks(rows.rows(), length, [&](Interval some, std::size_t thread) {
      Buffer<Real>& tile = tiles[thread];
      if (tile.empty()) tile = Buffer<Real>(kernels.group * rows.columns(), 0);
      for (std::size_t first = some.begin; first < some.end; first += kernels.group) {
        const Interval block{first, std::min(first + kernels.group, some.end)};
        rows.visit(
            [&](const auto& matrix) { kernels.fill(matrix, block, origin.data(), tile.data()); });
        meet(kernels, tile.data(), block);
      }
    });
  });
}

/// For each row, the line that scores the most. `settle(row)` is asked where floats cannot tell.
template <class Number>
std::vector<Number> greatest_lines(const Host& host, const Points& rows, const FloatLines& lines,
                                   FunctionRef<std::size_t(std::size_t)> settle) {
  auto greatest = zeroed_vector<Number>(rows.rows());
  for_each_tile(host, rows, lines.origin, lines.constants.size(),
                [&]<class Kernels>(Kernels, const float* tile, Interval block) {
                  std::array<std::int32_t, Kernels::group> found;
                  Kernels::find_greatest(tile, lines, found);
                  for (std::size_t i = 0; i < block.size(); ++i) {
                    greatest[block.begin + i] = found[i] >= 0
                                                    ? static_cast<Number>(found[i])
                                                    : static_cast<Number>(settle(block.begin + i));
                  }
                });
  return greatest;
}

inline bool suits_few_products(const Points& rows, const Table& targets) {
  return !rows.is_sparse() && rows.columns() <= 48 && targets.rows <= 12;
}

/// The product of each row, less the origin, with each target.
inline Table products_with_few(const Host& host, const Points& rows, const Schema& schema,
                               const Vector& origin, const Table& targets) {
  Table products{rows.rows(), targets.rows, zeroed_vector<double>(rows.rows() * targets.rows)};
  std::atomic<bool> is_doubtful = false;
  for_each_tile(
      host, rows, origin, targets.rows, [&](auto kernels, const double* tile, Interval block) {
        if (!kernels.multiply(tile, targets, block.size(), products.row(block.begin).data()))
          is_doubtful = true;
      });
  if (is_doubtful) rows.check_cells(schema);
  return products;
}

}  // namespace snapml::detail
