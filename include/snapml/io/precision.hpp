// Between float and double features.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <vector>

#include "snapml/comm/collectives.hpp"
#include "snapml/core/dataset.hpp"
#include "snapml/core/threads.hpp"
#include "snapml/math/elementary.hpp"

namespace snapml::detail {

template <class To, class From>
Dataset<To> convert_scalar(const Dataset<From>& data,
                           [[maybe_unused]] const ThreadTeam& team = ThreadTeam(1)) {
  if constexpr (std::is_same_v<To, From>) {
    return data;
  } else {
    const MatrixView<From>& matrix = data.features;
    const auto convert = [](From value, std::size_t row) {
      const auto converted = static_cast<To>(value);
      if (std::isinf(converted) && !std::isinf(value)) [[unlikely]] {
        fail<PrecisionError>(value, " in row ", row,
                             " is too large for a float; use double precision");
      }
      return converted;
    };
    Dataset<To> result;
    if (matrix.is_sparse()) {
      const auto for_each_entry = [&](auto emit) {
        matrix.for_each_stored([&](std::size_t row, std::size_t column, From value) {
          emit(row, column, convert(value, row));
        });
      };
      result.adopt(collect_csr<To>(matrix.rows, for_each_entry), matrix.columns);
    } else {
      Buffer<To> cells(matrix.rows * matrix.columns);
      team.run_blocks(matrix.rows, divide_up(65'536, matrix.columns + 1),
                      [&](Interval rows, std::size_t) {
                        for (std::size_t row = rows.begin; row < rows.end; ++row) {
                          const RowView from(matrix, row);
                          To* to = cells.data() + row * from.size;
                          for (std::size_t j = 0; j < from.size; ++j) to[j] = convert(from[j], row);
                        }
                      });
      result.adopt(std::move(cells), matrix.rows, matrix.columns);
    }
    result.targets = data.targets;
    result.weights = data.weights;
    result.offsets = data.offsets;
    result.schema = data.schema;
    result.dropped_rows = data.dropped_rows;
    result.empty_rows = data.empty_rows;
    return result;
  }
}

/// `slots` is a power of two.
inline std::size_t slot_as_float(double value, std::size_t slots) {
  const auto bits = static_cast<std::uint32_t>(bits_of(static_cast<float>(value)));
  return (bits * 0x9E3779B97F4A7C15ULL >> 29) & (slots - 1);
}

/// Drops most of the values that share their float with no other. Two bits for each of many slots
/// stay in the cache, where a table of the values would not.
inline void drop_lone_floats(std::vector<double>& values) {
  const std::size_t slots = std::bit_ceil(8 * values.size() + 64);
  struct Marks {
    std::uint64_t once;
    std::uint64_t twice;
  };
  std::vector<Marks> marks(slots / 64);
  for (const double value : values) {
    const std::size_t slot = slot_as_float(value, slots);
    const std::uint64_t bit = std::uint64_t{1} << slot % 64;
    marks[slot / 64].twice |= marks[slot / 64].once & bit;
    marks[slot / 64].once |= bit;
  }
  std::size_t kept = 0;
  for (const double value : values) {
    const std::size_t slot = slot_as_float(value, slots);
    values[kept] = value;
    kept += marks[slot / 64].twice >> slot % 64 & 1;
  }
  values.resize(kept);
}

/// Whether two of `values` are different doubles but the same float. `table` is scratch.
inline bool merge_as_floats(std::vector<double> values, std::vector<double>& table) {
  const auto is_lost = [](double value) {
    const auto rounded = static_cast<float>(value);
    return rounded == 0 || (std::isinf(rounded) && !std::isinf(value));
  };
  if (std::any_of(values.begin(), values.end(), is_lost)) return true;
  if (values.size() > 1000) drop_lone_floats(values);
  // Zero marks an empty slot; it is not among the values.
  table.assign(std::bit_ceil(2 * values.size()), 0);
  for (const double value : values) {
    std::size_t slot = slot_as_float(value, table.size());
    for (; table[slot] != value; slot = (slot + 1) & (table.size() - 1)) {
      if (table[slot] == 0) {
        table[slot] = value;
        break;
      }
      if (static_cast<float>(table[slot]) == static_cast<float>(value)) return true;
    }
  }
  return false;
}

/// For each of some columns, its values that are neither zero nor missing.
inline std::vector<std::vector<double>> values_of_columns(const MatrixView<double>& matrix,
                                                          Interval columns) {
  std::vector<std::vector<double>> values(columns.size());
  for (std::vector<double>& own : values) own.reserve(matrix.is_sparse() ? 0 : matrix.rows);
  matrix.for_each_stored({0, matrix.rows}, columns,
                         [&](std::size_t, std::size_t column, double value) {
                           if (value != 0 && !std::isnan(value))
                             values[column - columns.begin].push_back(value);
                         });
  return values;
}

/// Whether floats would merge two values that a column tells apart. The ranks have like columns.
inline bool needs_double(const ThreadTeam& team, Communicator& ranks,
                         const MatrixView<double>& matrix) {
  std::atomic<bool> found = false;
  const auto search = [&](std::vector<std::vector<double>> values) {
    std::vector<double> table;
    for (std::size_t i = 0; i < values.size() && !found; ++i) {
      if (merge_as_floats(std::move(values[i]), table)) found = true;
    }
  };
  // Each batch of columns takes a pass over the matrix and a copy of its own values.
  team.run_blocks(matrix.columns,
                  std::max<std::size_t>(1, divide_up(matrix.columns, 4 * team.size())),
                  [&](Interval columns, std::size_t) {
                    if (!found) search(values_of_columns(matrix, columns));
                  });
  // The two values may be on different ranks.
  const std::size_t batches = ranks.size() > 1 ? 4 : 0;
  for (std::size_t batch = 0; batch < batches && !on_any_rank(ranks, found); ++batch) {
    search(merge_own_part(ranks,
                          values_of_columns(matrix, even_part(matrix.columns, batches, batch)),
                          append_items<double>));
  }
  return on_any_rank(ranks, found);
}

}  // namespace snapml::detail
