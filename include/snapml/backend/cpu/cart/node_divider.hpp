// Moves a node's rows to the two sides of its split, keeping their order.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "snapml/backend/cpu/cart/node_search.hpp"

namespace snapml::detail::cpu {

/// For each set of four rows, the shuffle of 32-bit words that moves them to the front.
inline constexpr auto four_row_orders = [] {
  std::array<std::array<std::int32_t, 8>, 16> orders{};
  for (unsigned set = 0; set < orders.size(); ++set) {
    for (unsigned word = 0, next = 0; word < 8; ++word) {
      if ((set >> word / 2 & 1) != 0) orders[set][next++] = static_cast<std::int32_t>(word);
    }
  }
  return orders;
}();

/// Rows go right if their code is at least `first_beyond`. If `turn` is 1, so do those of code 0.
struct Cut {
  std::uint32_t first_beyond;
  std::uint32_t turn;
  /// The lowest code seen, and the least that one has lain past `first_beyond`.
  std::uint32_t lowest = UINT32_MAX;
  std::uint32_t gap = UINT32_MAX;
  /// Left rows are written over rows already read. Right rows wait in a spare list.
  DrawnRow* left = nullptr;
  DrawnRow* right = nullptr;
};

#define SNAPML_KERNELS CutKernels
#define SNAPML_KERNELS_FILE "snapml/backend/cpu/cart/cut_kernels.inl"
#include "snapml/backend/cpu/for_each_instruction_set.inl"

class NodeDivider {
 public:
  NodeDivider(InstructionSet set, const CodeTable& table)
      : set_(set), table_(table), changes_(table.has_sparse() ? table.rows : 0) {}

  /// Completes the split, and returns how many rows go left.
  std::size_t divide(std::span<DrawnRow> rows, const Candidate& best, CartSplit& split) {
    const CodeTable::Feature& feature = table_.features[best.feature];
    spare_.make_room(rows.size());
    split.feature = best.feature;
    if (feature.categorical) return divide_categories(rows, feature, split);
    std::size_t left = 0;
    const auto divide_by = [&](auto code_of) {
      left = divide_numbers(rows, feature, best, code_of, split);
    };
    if (feature.storage != Storage::sparse) {
      table_.visit_dense(feature, divide_by);
      return left;
    }
    const CodeTable::Entries column = table_.entries_of_feature(best.feature);
    const auto mark = [&](std::size_t i) {
      changes_[column.indices[i]] = column.codes[i] ^ feature.zero_code;
    };
    const bool looks_up = 32 * rows.size() < column.indices.size();
    for (std::size_t i = 0; !looks_up && i < column.indices.size(); ++i) mark(i);
    for (std::size_t i = 0; looks_up && i < rows.size(); ++i) {
      const auto found =
          std::lower_bound(column.indices.begin(), column.indices.end(), rows[i].row);
      if (found != column.indices.end() && *found == rows[i].row)
        mark(static_cast<std::size_t>(found - column.indices.begin()));
    }
    divide_by([&](std::size_t row) { return changes_[row] ^ feature.zero_code; });
    for (std::size_t i = 0; !looks_up && i < column.indices.size(); ++i)
      changes_[column.indices[i]] = 0;
    for (std::size_t i = 0; looks_up && i < rows.size(); ++i) changes_[rows[i].row] = 0;
    return left;
  }

 private:
  /// `code_of` is read for a run of rows before any of them moves, so that the reads overlap.
  template <class CodeOf>
  std::size_t separate(std::span<DrawnRow> rows, const CodeOf& code_of, Cut& cut) {
    constexpr std::size_t run = 256;
    alignas(cache_line) std::array<std::uint32_t, run + most_lanes> codes;
    cut.left = rows.data();
    cut.right = spare_.data();
    for (std::size_t first = 0; first < rows.size(); first += run) {
      const std::span some = rows.subspan(first, std::min(run, rows.size() - first));
      for (std::size_t i = 0; i < some.size(); ++i) codes[i] = code_of(some[i].row);
      dispatch<CutKernels>(set_, [&](auto kernels) { kernels.separate(some, codes.data(), cut); });
    }
    std::copy(spare_.data(), cut.right, cut.left);
    return static_cast<std::size_t>(cut.left - rows.data());
  }

  template <class CodeOf>
  std::size_t divide_numbers(std::span<DrawnRow> rows, const CodeTable::Feature& feature,
                             Candidate best, const CodeOf& code_of, CartSplit& split) {
    // Missing values alone against all others always go right, beyond every threshold.
    if (feature.has_missing && best.last_left_code == 0) {
      best.last_left_code = feature.codes - 1;
      best.missing_goes_right = true;
    }
    Cut cut{best.last_left_code + 1, best.missing_goes_right ? 1U : 0U};
    const std::size_t left = separate(rows, code_of, cut);
    split.empty_bins = std::min(cut.gap, feature.codes - cut.first_beyond);
    split.first_right_bin = cut.first_beyond + split.empty_bins - (feature.has_missing ? 1 : 0);
    split.missing = !feature.has_missing || cut.lowest > 0 ? MissingRoute::undecided
                    : best.missing_goes_right              ? MissingRoute::right
                                                           : MissingRoute::left;
    return left;
  }

  std::size_t divide_categories(std::span<DrawnRow> rows, const CodeTable::Feature& feature,
                                const CartSplit& split) {
    sides_.resize(std::max<std::size_t>(sides_.size(), feature.codes));
    sides_[0] = split.missing == MissingRoute::right ? 1 : 0;
    for (const std::uint32_t category : split.left_categories) sides_[category + 1] = 0;
    for (const std::uint32_t category : split.right_categories) sides_[category + 1] = 1;
    std::size_t left = 0;
    table_.visit_dense(feature, [&](auto code_of) {
      Cut cut{1, 0};
      left = separate(rows, [&](std::size_t row) { return sides_[code_of(row)]; }, cut);
    });
    return left;
  }

  InstructionSet set_;
  const CodeTable& table_;
  Buffer<DrawnRow> spare_;
  std::vector<std::uint8_t> sides_;
  /// For each row, how a sparse feature's code differs from that of zero. All zero between calls.
  std::vector<std::uint32_t> changes_;
};

}  // namespace snapml::detail::cpu
