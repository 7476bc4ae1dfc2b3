#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "snapml/backend/cpu/binned_matrix.hpp"
#include "snapml/backend/cpu/separate_rows.hpp"
#include "snapml/backend/growing_tree.hpp"

namespace snapml::detail::cpu {

/// What one thread needs to route a slice.
struct RoutingScratch {
  InstructionSet instruction_set;
  /// Room for a slice of rows.
  Buffer<SliceRow> spare;
  /// A zero for each row of a slice, and left so.
  Buffer<std::uint8_t> marks;
};

/// A split in the form that sorts rows quickly: the side of every stored byte or code.
class Router {
 public:
  template <class Sum>
  Router(const BinnedMatrix& matrix, const Split<Sum>& split)
      : matrix_(&matrix), feature_(split.feature) {
    const FeatureBins& feature = matrix.binning.features[feature_];
    const std::uint8_t missing_side = split.missing == MissingRoute::right ? 1 : 0;
    sides_.assign(feature.codes(), missing_side);
    const auto bins = sides_.begin() + feature.first_bin_code();
    if (feature.categorical) {
      for (const std::uint32_t category : split.left_categories) bins[category] = 0;
      for (const std::uint32_t category : split.right_categories) bins[category] = 1;
    } else {
      std::fill(std::fill_n(bins, split.first_right_bin, 0), sides_.end(), 1);
    }
    if (slot().storage == Storage::bytes) look_up_by_byte();
  }

  /// Moves the rows that go left to the front, keeping their order, and returns their number.
  std::size_t route(Interval slice, std::span<SliceRow> rows, RoutingScratch& scratch) const {
    const auto separate = [&](auto side_of) {
      return separate_rows(scratch.instruction_set, rows, scratch.spare.data(), side_of);
    };
    const std::uint8_t* sides = sides_.data();
    if (slot().storage == Storage::bytes) {
      const std::uint8_t* bytes = bytes_ + slice.begin * stride_;
      if (stride_ == 1) return separate(SideOfRow<std::uint8_t>{sides, bytes});
      return separate(SideOfRow<std::uint8_t, true>{sides, bytes, stride_});
    }
    if (slot().storage == Storage::words) {
      return separate(
          SideOfRow<std::uint32_t>{sides, &matrix_->blocks[slot().block].words[slice.begin]});
    }
    const auto entries = matrix_->sparse_columns.entries(feature_, slice);
    const std::array<std::uint8_t, 2> side_of_mark{
        sides[slot().zero_code], static_cast<std::uint8_t>(sides[slot().zero_code] ^ 1)};
    std::uint8_t* marks = scratch.marks.data();
    for (const auto entry : entries)
      marks[entry.row - slice.begin] = sides[entry.code] ^ side_of_mark[0];
    const std::size_t left = separate(SideOfRow<std::uint8_t>{side_of_mark.data(), marks});
    for (const auto entry : entries) marks[entry.row - slice.begin] = 0;
    return left;
  }

 private:
  const Slot& slot() const { return matrix_->layout.slots[feature_]; }

  void look_up_by_byte() {
    const BytePanel& panel = matrix_->blocks[slot().block].panel;
    const BytePanel::Field* field = panel.fields.data();
    while (field->feature != feature_) ++field;
    const bool has_column = !panel.by_column.empty();
    bytes_ = has_column ? panel.by_column[field->column].data() : &panel.by_row[field->column];
    stride_ = has_column ? 1 : panel.stride;
    if (field->is_alone) return;
    std::vector<std::uint8_t> by_byte(byte_values);
    for (std::size_t byte = 0; byte < byte_values; ++byte) {
      by_byte[byte] = sides_[field->code_of_byte[byte]];
    }
    sides_ = std::move(by_byte);
  }

  const BinnedMatrix* matrix_;
  std::uint32_t feature_;
  std::vector<std::uint8_t> sides_;
  const std::uint8_t* bytes_ = nullptr;
  std::size_t stride_ = 0;
};

}  // namespace snapml::detail::cpu
