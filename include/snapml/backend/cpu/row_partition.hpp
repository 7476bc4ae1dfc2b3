// Which rows are in which node.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "snapml/backend/cpu/router.hpp"
#include "snapml/math/sampling.hpp"

namespace snapml::detail::cpu {

/// Rows are cut into slices, each sorted into nodes on its own. A slice's bytes and scores stay in
/// the second-level cache, and its rows are numbered in 16 bits.
class Slices {
 public:
  static constexpr std::size_t longest = 32'768;

  Slices(std::size_t rows, std::size_t threads) : rows_(rows) {
    const std::size_t count = round_up(divide_up(std::max<std::size_t>(rows, 1), longest), threads);
    length_ = std::max<std::size_t>(2048, round_up(divide_up(rows, count), 256));
  }

  std::size_t count() const { return divide_up(rows_, length_); }
  std::size_t length() const { return length_; }
  Interval operator[](std::size_t slice) const { return block_at(rows_, length_, slice); }

 private:
  std::size_t rows_;
  std::size_t length_;
};

/// In each slice, the rows of each node lie together. Rows that the tree does not learn from wait
/// at the slice's end, and are routed only when it is complete.
class RowPartition {
 public:
  const Slices slices;

  RowPartition(std::size_t rows, std::size_t threads, InstructionSet instruction_set)
      : slices(rows, threads), selected_(rows), order_(rows), active_counts_(slices.count()) {
    for (std::size_t thread = 0; thread < threads; ++thread) {
      scratch_.push_back({instruction_set, Buffer<SliceRow>(slices.length()),
                          Buffer<std::uint8_t>(slices.length(), 0)});
    }
  }

  /// `excluded` is empty, or marks the rows that are never learnt from.
  void select(std::size_t slice, const RowSampler& sampler,
              std::span<const std::uint8_t> excluded) {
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

  std::span<const SliceRow> idle_rows(std::size_t slice) const {
    return std::span(&selected_[slices[slice].begin], slices[slice].size())
        .subspan(active_counts_[slice]);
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
      left =
          router.route(slices[slice], {&order_[slices[slice].begin + parent.begin], parent.size()},
                       scratch_[thread]);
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

  Buffer<SliceRow> selected_;
  Buffer<SliceRow> order_;
  std::vector<SliceRow> active_counts_;
  /// [slice][node]
  std::vector<std::vector<Segment>> segments_;
  std::vector<RoutingScratch> scratch_;
};

}  // namespace snapml::detail::cpu
