// The best split within one block of one node's histogram.
#pragma once

#include "snapml/backend/cpu/kernels.hpp"
#include "snapml/backend/histogram_splits.hpp"

namespace snapml::detail::cpu {

/// Completes what a scan found.
template <class Cell>
ScoredSplit numeric_split(const StripSearch& found, const FeatureBins& feature, const Slot& slot,
                          const Cell* histogram) {
  const NumericSplit split =
      complete_cut({found.first_right_code, found.missing_goes_right}, feature, found.total,
                   [&](std::uint32_t code) { return histogram[slot.cell(code)]; });
  return {found.best_score, split.of(found.best_feature)};
}

/// Sparse features do not store their zeros, whose sum is what the other cells leave of the total.
template <class Cell>
void fill_zero_cells(const Binning& binning, const HistogramLayout& layout, const Block& block,
                     GradientSum total, Cell* histogram) {
  for (const std::uint32_t feature : block.needs_zero_cell) {
    const Slot slot = layout.slots[feature];
    Cell rest = as_cell<Cell>(total);
    for (std::size_t code = 0; code < binning.features[feature].codes(); ++code) {
      rest -= histogram[slot.cell(code)];
    }
    histogram[slot.cell(slot.zero_code)] = rest;
  }
}

}  // namespace snapml::detail::cpu
