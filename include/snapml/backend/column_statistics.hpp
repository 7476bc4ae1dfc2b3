// The two passes over raw features that bin edges are chosen from, for a matrix on the host.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "snapml/backend/binning.hpp"
#include "snapml/backend/row_weights.hpp"
#include "snapml/core/matrix_view.hpp"
#include "snapml/core/threads.hpp"
#include "snapml/core/vectors.hpp"

namespace snapml::detail {

/// Summarises a few columns at once, one to each lane of the compiler's vectors.
template <class Scalar>
void summarize_dense_tile(const MatrixView<Scalar>& matrix, const RowWeights& weights,
                          Interval rows, Interval columns, ColumnSummary* summaries) {
  constexpr std::size_t lanes = 16 / sizeof(Scalar);
  using Lanes = std::conditional_t<lanes == 4, Floats, Doubles>;
  using Counts = std::conditional_t<lanes == 4, Int32s, Int64s>;
  for (std::size_t first = columns.begin; first < columns.end; first += lanes) {
    const std::size_t width = std::min(lanes, columns.end - first);
    std::array<std::ptrdiff_t, lanes> offsets{};
    for (std::size_t lane = 0; lane < width; ++lane) {
      offsets[lane] = static_cast<std::ptrdiff_t>(lane) * matrix.column_stride;
    }
    const bool adjacent = width == lanes && matrix.column_stride == 1;
    Lanes lowest = Lanes{} + std::numeric_limits<Scalar>::infinity();
    Lanes highest = -lowest;
    Counts not_zero{};
    Counts missing{};
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      if (!weights.has_weight(row)) continue;
      const Scalar* cells = matrix.cell(row, first);
      Lanes values;
      if (adjacent) {
        std::memcpy(&values, cells, sizeof(values));
      } else if constexpr (lanes == 2) {
        values = Lanes{cells[0], cells[offsets[1]]};
      } else {
        values = Lanes{cells[0], cells[offsets[1]], cells[offsets[2]], cells[offsets[3]]};
      }
      lowest = values < lowest ? values : lowest;
      highest = values > highest ? values : highest;
      not_zero -= (Counts)(values != 0);
      missing -=
          (Counts)(values != values);  // NOLINT(misc-redundant-expression): true of NaN alone
    }
    for (std::size_t lane = 0; lane < width; ++lane) {
      summaries[first + lane].merge({lowest[lane], highest[lane],
                                     static_cast<std::uint64_t>(not_zero[lane]),
                                     static_cast<std::uint64_t>(missing[lane])});
    }
  }
}

template <class Scalar>
std::vector<ColumnSummary> summarize_columns(const ThreadTeam& team,
                                             const MatrixView<Scalar>& matrix,
                                             const RowWeights& weights, std::size_t columns) {
  std::vector<ColumnSummary> summaries(columns);
  if (matrix.is_sparse()) {
    team.run(team.size(), [&](std::size_t part, std::size_t) {
      const Interval own = even_part(columns, team.size(), part);
      matrix.for_each_stored(
          {0, matrix.rows}, own, [&](std::size_t row, std::size_t column, Scalar value) {
            if (!weights.has_weight(row) || value == 0) return;
            summaries[column].merge(std::isnan(value) ? ColumnSummary{.not_zero = 1, .missing = 1}
                                                      : ColumnSummary{value, value, 1, 0});
          });
    });
    return summaries;
  }
  constexpr std::size_t tile_rows = 128;
  std::vector<std::vector<ColumnSummary>> by_thread(team.size());
  team.run_blocks(matrix.rows, 8 * tile_rows, [&](Interval rows, std::size_t thread) {
    by_thread[thread].resize(columns);
    for (std::size_t first = rows.begin; first < rows.end; first += tile_rows) {
      summarize_dense_tile(matrix, weights, {first, std::min(rows.end, first + tile_rows)},
                           {0, matrix.columns}, by_thread[thread].data());
    }
  });
  for (const std::vector<ColumnSummary>& part : by_thread) {
    for (std::size_t column = 0; column < part.size(); ++column)
      summaries[column].merge(part[column]);
  }
  return summaries;
}

/// Sampled rows are read in runs that stay in cache from one column to the next.
inline constexpr std::size_t sample_run = 256;

template <class Scalar>
void append_not_zero(const MatrixView<Scalar>& matrix, const RowWeights& weights,
                     std::span<const std::uint32_t> rows, std::size_t column,
                     ColumnSample<Scalar>& sample) {
  std::array<SampledValue<Scalar>, sample_run> found;
  std::size_t count = 0;
  for (const std::uint32_t row : rows) {
    found[count] = {*matrix.cell(row, column), weights.mass(row)};
    count += found[count].value != 0 ? 1U : 0U;
  }
  sample.insert(sample.end(), found.data(), found.data() + count);
}

/// For each of some features, its cells in the sampled rows that are not zero.
template <class Scalar>
std::vector<ColumnSample<Scalar>> sample_features(const ThreadTeam& team,
                                                  const MatrixView<Scalar>& matrix,
                                                  const RowWeights& weights,
                                                  std::span<const std::uint32_t> rows,
                                                  const Binning& binning, Interval features) {
  std::vector<ColumnSample<Scalar>> samples(features.size());
  const std::size_t parts = std::min(team.size(), features.size());
  team.run(parts, [&](std::size_t part, std::size_t) {
    const Interval own = even_part(features.size(), parts, part);
    const FeatureBins* wanted = &binning.features[features.begin];
    const Interval columns{wanted[own.begin].column, wanted[own.end - 1].column + std::size_t{1}};
    if (!matrix.is_sparse()) {
      for (std::size_t first = 0; first < rows.size(); first += sample_run) {
        const auto run = rows.subspan(first, std::min(sample_run, rows.size() - first));
        for (std::size_t i = own.begin; i < own.end; ++i) {
          if (first == 0)
            samples[i].reserve(static_cast<std::size_t>(wanted[i].density * 1.05F *
                                                        static_cast<float>(rows.size())));
          append_not_zero(matrix, weights, run, wanted[i].column, samples[i]);
        }
      }
      return;
    }
    std::vector<bool> is_sampled(matrix.rows);
    for (const std::uint32_t row : rows) is_sampled[row] = true;
    matrix.for_each_stored(
        {0, matrix.rows}, columns, [&](std::size_t row, std::size_t column, Scalar value) {
          const std::uint32_t feature = binning.feature_of_column[column];
          if (!is_sampled[row] || feature == Binning::unused || value == 0) return;
          samples[feature - features.begin].push_back({value, weights.mass(row)});
        });
  });
  return samples;
}

/// The row and column of a cell in the checked columns that has a fractional part.
template <class Scalar>
std::optional<std::pair<std::size_t, std::size_t>> find_fraction(
    const MatrixView<Scalar>& matrix, std::span<const std::uint8_t> checked) {
  std::optional<std::pair<std::size_t, std::size_t>> found;
  matrix.for_each_stored({0, matrix.rows}, {0, checked.size()},
                         [&](std::size_t row, std::size_t column, Scalar value) {
                           if (checked[column] != 0 && !found && std::abs(value) < 1e9 &&
                               value != static_cast<Scalar>(static_cast<std::int32_t>(value))) {
                             found = {row, column};
                           }
                         });
  return found;
}

}  // namespace snapml::detail
