// The codes of features that are mostly zero.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "snapml/backend/cpu/encoder.hpp"
#include "snapml/backend/cpu/histogram_layout.hpp"
#include "snapml/core/buffer.hpp"
#include "snapml/core/matrix_view.hpp"
#include "snapml/core/threads.hpp"

namespace snapml::detail::cpu {

/// By feature, for partitions.
class SparseColumns {
 public:
  struct [[gnu::packed]] Entry {
    std::uint32_t row;
    std::uint8_t code;
  };

  SparseColumns() = default;

  template <class Scalar>
  SparseColumns(const ThreadTeam& team, const MatrixView<Scalar>& matrix, const Binning& binning,
                const HistogramLayout& layout, const Encoder<Scalar>& encoder)
      : places_(layout.slots.size()) {
    std::vector<std::uint32_t> features;
    for (std::uint32_t feature = 0; feature < places_.size(); ++feature) {
      if (layout.slots[feature].storage == Storage::sparse) features.push_back(feature);
    }
    const auto for_each_value = [&](const auto& visit) {
      const std::size_t parts = std::min(team.size(), features.size());
      team.run(parts, [&](std::size_t part, std::size_t) {
        const Interval own = even_part(features.size(), parts, part);
        for_each_not_zero(matrix, binning, layout,
                          std::span(features).subspan(own.begin, own.size()), visit);
      });
    };
    for_each_value([&](std::size_t, std::uint32_t feature, Scalar) { ++places_[feature].end; });
    std::size_t total = 0;
    for (Interval& place : places_) {
      const std::size_t capacity = place.end;
      place = {total, total};
      total += capacity;
    }
    entries_ = Buffer<Entry>(total);
    for_each_value([&](std::size_t row, std::uint32_t feature, Scalar value) {
      const auto code = static_cast<std::uint8_t>(encoder.code(feature, value));
      if (code == layout.slots[feature].zero_code) return;
      entries_[places_[feature].end++] = {static_cast<std::uint32_t>(row), code};
    });
    if (matrix.layout == Layout::csc) sort_by_row();
  }

  std::span<const Entry> entries(std::size_t feature) const {
    return {entries_.data() + places_[feature].begin, places_[feature].size()};
  }

  std::span<const Entry> entries(std::size_t feature, Interval rows) const {
    const auto all = entries(feature);
    const auto first_from = [&](std::size_t row) {
      return std::partition_point(all.begin(), all.end(),
                                  [=](Entry entry) { return entry.row < row; });
    };
    return {first_from(rows.begin), first_from(rows.end)};
  }

 private:
  /// `features` is a run of the sparse ones.
  template <class Scalar, class Visitor>
  static void for_each_not_zero(const MatrixView<Scalar>& matrix, const Binning& binning,
                                const HistogramLayout& layout,
                                std::span<const std::uint32_t> features, const Visitor& visit) {
    if (!matrix.is_sparse()) {
      for (std::size_t first = 0; first < matrix.rows; first += 64) {
        for (const std::uint32_t feature : features) {
          const Scalar* cell = matrix.cell(first, binning.features[feature].column);
          for (std::size_t row = first; row < std::min(matrix.rows, first + 64);
               ++row, cell += matrix.row_stride) {
            if (*cell != 0) visit(row, feature, *cell);
          }
        }
      }
      return;
    }
    const Interval columns{binning.features[features.front()].column,
                           binning.features[features.back()].column + std::size_t{1}};
    matrix.for_each_stored({0, matrix.rows}, columns,
                           [&](std::size_t row, std::size_t column, Scalar value) {
                             const std::uint32_t feature = binning.feature_of_column[column];
                             if (feature == Binning::unused || value == 0) return;
                             if (layout.slots[feature].storage == Storage::sparse)
                               visit(row, feature, value);
                           });
  }

  void sort_by_row() {
    std::vector<std::uint64_t> keys;
    for (std::size_t feature = 0; feature < places_.size(); ++feature) {
      keys.clear();
      for (const Entry entry : entries(feature))
        keys.push_back(std::uint64_t{entry.row} << 8 | entry.code);
      if (std::is_sorted(keys.begin(), keys.end())) continue;
      std::sort(keys.begin(), keys.end());
      Entry* entry = &entries_[places_[feature].begin];
      for (const std::uint64_t key : keys) {
        *entry++ = {static_cast<std::uint32_t>(key >> 8), static_cast<std::uint8_t>(key)};
      }
    }
  }

  std::vector<Interval> places_;
  Buffer<Entry> entries_;
};

/// One block by row, for histograms: the cells that each row adds to.
struct SparseRows {
  std::vector<std::size_t> starts;
  Buffer<std::uint32_t> cells;

  SparseRows() = default;

  SparseRows(const SparseColumns& columns, const HistogramLayout& layout, const Block& block,
             std::size_t rows)
      : starts(rows + 2) {
    // Counting two places ahead lets the second pass use the starts as its cursors.
    for (const std::uint32_t feature : block.features) {
      for (const auto entry : columns.entries(feature)) ++starts[entry.row + std::size_t{2}];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    cells = Buffer<std::uint32_t>(starts.back());
    for (const std::uint32_t feature : block.features) {
      const Slot slot = layout.slots[feature];
      for (const auto entry : columns.entries(feature)) {
        cells[starts[entry.row + std::size_t{1}]++] =
            static_cast<std::uint32_t>(slot.cell(entry.code));
      }
    }
  }
};

}  // namespace snapml::detail::cpu
