// Which rows are in which node.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "snapml/backend/cpu/binned_matrix.hpp"
#include "snapml/backend/growing_tree.hpp"
#include "snapml/math/sampling.hpp"

namespace snapml::detail::cpu {

/// Rows are cut into slices, each sorted into nodes on its own. A slice's bytes and scores stay in
/// the second-level cache, and its rows are numbered in 16 bits.
using SliceRow = std::uint16_t;

class Slices {
 public:
  static constexpr std::size_t longest = 32'768;

  Slices(std::size_t rows, std::size_t threads) : rows_(rows) {
    const std::size_t count = round_up(divide_up(std::max<std::size_t>(rows, 1), longest), threads);
    length_ = std::max<std::size_t>(1024, round_up(divide_up(rows, count), 256));
  }

  std::size_t count() const { return divide_up(rows_, length_); }
  std::size_t length() const { return length_; }
  Interval operator[](std::size_t slice) const { return block_at(rows_, length_, slice); }

 private:
  std::size_t rows_;
  std::size_t length_;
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

  /// Moves the rows that go left to the front, keeping the order, and returns their number.
  /// `spare` has room for a slice of rows; `marks` is a slice of zeros, and is left so.
  std::size_t route(Interval slice, std::span<SliceRow> rows, SliceRow* spare,
                    std::uint8_t* marks) const {
    const std::uint8_t* sides = sides_.data();
    if (slot().storage == Storage::bytes) {
      const std::uint8_t* bytes = bytes_ + slice.begin * stride_;
      if (stride_ == 1) return separate(rows, spare, [=](std::size_t row) { return sides[bytes[row]]; });
      return separate(rows, spare, [=, stride = stride_](std::size_t row) { return sides[bytes[row * stride]]; });
    }
    if (slot().storage == Storage::words) {
      const std::uint32_t* words = &matrix_->blocks[slot().block].words[slice.begin];
      return separate(rows, spare, [=](std::size_t row) { return sides[words[row]]; });
    }
    const auto entries = matrix_->sparse_columns.entries(feature_, slice);
    const std::uint8_t zero_side = sides[slot().zero_code];
    for (const auto entry : entries) marks[entry.row - slice.begin] = sides[entry.code] ^ zero_side;
    const std::size_t left = separate(rows, spare, [=](std::size_t row) { return marks[row] ^ zero_side; });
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

  // Each row is written to both sides and only one moves on, so nothing is mispredicted.
  template <class Side>
  static std::size_t separate(std::span<SliceRow> rows, SliceRow* spare, Side side_of) {
    constexpr std::size_t batch = 8;
    SliceRow* left = rows.data();
    SliceRow* right = spare;
    const auto place = [&](SliceRow row, std::size_t side) {
      *left = row;
      *right = row;
      left += side ^ 1;
      right += side;
    };
    std::size_t i = 0;
    for (; i + batch <= rows.size(); i += batch) {
      // Loading a batch before storing any of it keeps loads from waiting on stores.
      std::array<SliceRow, batch> loaded{};
      std::memcpy(loaded.data(), &rows[i], sizeof(loaded));
      SNAPML_UNROLL
      for (const SliceRow row : loaded) place(row, static_cast<std::size_t>(side_of(row)));
    }
    for (; i < rows.size(); ++i) place(rows[i], static_cast<std::size_t>(side_of(rows[i])));
    std::copy(spare, right, left);
    return static_cast<std::size_t>(left - rows.data());
  }

  const BinnedMatrix* matrix_;
  std::uint32_t feature_;
  std::vector<std::uint8_t> sides_;
  const std::uint8_t* bytes_ = nullptr;
  std::size_t stride_ = 0;
};

/// In each slice, the rows of each node lie together. Rows that the tree does not learn from wait
/// at the slice's end, and are routed only when it is complete.
class RowPartition {
 public:
  const Slices slices;

  RowPartition(std::size_t rows, std::size_t threads)
      : slices(rows, threads), selected_(rows), order_(rows), active_counts_(slices.count()) {
    for (std::size_t thread = 0; thread < threads; ++thread) {
      scratch_.push_back({Buffer<SliceRow>(slices.length()), Buffer<std::uint8_t>(slices.length(), 0)});
    }
  }

  /// `excluded` is empty, or marks the rows that are never learnt from.
  void select(std::size_t slice, const RowSampler& sampler, std::span<const std::uint8_t> excluded) {
    const Interval rows = slices[slice];
    SliceRow* active = &selected_[rows.begin];
    SliceRow* idle = active + rows.size() - 1;
    const std::uint32_t threshold = sampler.threshold();
    std::uint64_t drawn = sampler.draw(rows.begin);
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      if (sampler.starts_draw(row)) drawn = sampler.draw(row);
      std::size_t taken = sampler.ticket(drawn, row) < threshold ? 1 : 0;
      if (!excluded.empty()) taken &= excluded[row] ^ 1U;
      *active = *idle = static_cast<SliceRow>(row - rows.begin);
      active += taken;
      idle -= taken ^ 1;
    }
    active_counts_[slice] = static_cast<SliceRow>(active - &selected_[rows.begin]);
  }

  /// Makes room for more nodes. The slices may then be worked on in parallel.
  void resize(std::size_t nodes) {
    // Padding keeps two slices' segments off one cache line.
    segments_.resize(slices.count());
    for (std::vector<Segment>& segments : segments_) segments.resize(nodes + cache_line);
  }

  /// Puts the slice's selected rows in the root.
  void start_with_active(std::size_t slice) {
    const Interval rows = slices[slice];
    std::copy_n(&selected_[rows.begin], rows.size(), &order_[rows.begin]);
    segments_[slice][0] = {0, active_counts_[slice]};
  }

  /// Puts the slice's other rows in the root.
  void start_with_idle(std::size_t slice) {
    segments_[slice][0] = {active_counts_[slice], static_cast<SliceRow>(slices[slice].size())};
  }

  bool has_idle_rows() const {
    for (std::size_t slice = 0; slice < slices.count(); ++slice) {
      if (active_counts_[slice] < slices[slice].size()) return true;
    }
    return false;
  }

  void split(std::size_t slice, std::size_t node, std::size_t left_child, const Router& router,
             std::size_t thread) {
    const Segment parent = segments_[slice][node];
    std::size_t left = 0;
    if (parent.end > parent.begin) {
      left = router.route(slices[slice],
                          {&order_[slices[slice].begin + parent.begin], parent.size()},
                          scratch_[thread].spare.data(), scratch_[thread].marks.data());
    }
    const auto middle = static_cast<SliceRow>(parent.begin + left);
    segments_[slice][left_child] = {parent.begin, middle};
    segments_[slice][left_child + 1] = {middle, parent.end};
  }

  std::span<const SliceRow> rows(std::size_t slice, std::size_t node) const {
    const Segment segment = segments_[slice][node];
    return {order_.data() + slices[slice].begin + segment.begin, segment.size()};
  }

  std::size_t count_rows(std::size_t node) const {
    std::size_t count = 0;
    for (const std::vector<Segment>& segments : segments_) count += segments[node].size();
    return count;
  }

 private:
  struct Segment {
    SliceRow begin;
    SliceRow end;
    std::size_t size() const { return std::size_t{end} - begin; }
  };
  struct Scratch {
    Buffer<SliceRow> spare;
    Buffer<std::uint8_t> marks;
  };

  Buffer<SliceRow> selected_;
  Buffer<SliceRow> order_;
  std::vector<SliceRow> active_counts_;
  /// [slice][node]
  std::vector<std::vector<Segment>> segments_;
  std::vector<Scratch> scratch_;
};

}  // namespace snapml::detail::cpu
