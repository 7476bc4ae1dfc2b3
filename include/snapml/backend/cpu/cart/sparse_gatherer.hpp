// Finds the entries that a node's rows have in the sparse features that it tries.
#pragma once

#include <span>
#include <vector>

#include "snapml/backend/cpu/cart/code_table.hpp"
#include "snapml/backend/cpu/cart/rung_queue.hpp"
#include "snapml/core/function_ref.hpp"
#include "snapml/core/radix_sort.hpp"
#include "snapml/math/sampling.hpp"

namespace snapml::detail::cpu {

class SparseGatherer {
 public:
  /// Called in the node's order, for the features that have entries.
  using Visitor = FunctionRef<void(Drawn, std::span<CodeAt>)>;

  explicit SparseGatherer(const CodeTable& table)
      : table_(table),
        positions_(table.has_sparse() ? table.rows : 0, none),
        places_(table.has_sparse() ? table.features.size() : 0, none),
        counts_(places_.size()) {}

  /// Reads the features' columns or the node's rows, whichever have fewer entries.
  void gather(std::span<const DrawnRow> rows, std::span<const Drawn> features, Visitor visit) {
    std::size_t in_columns = 2 * rows.size();
    for (const Drawn drawn : features)
      in_columns += table_.entries_of_feature(drawn.feature).indices.size();
    if (in_columns < 2 * rows.size() * (table_.sparse_entries() / table_.rows + 4))
      return read_columns(rows, features, visit);
    for (const Drawn drawn : features) places_[drawn.feature] = drawn.place;
    const auto place_of = [&](std::uint32_t feature) { return places_[feature]; };
    read_rows(
        rows, [&](std::uint32_t feature) { return place_of(feature) != none; }, place_of, visit);
    for (const Drawn drawn : features) places_[drawn.feature] = none;
  }

  /// The same for all the sparse ones among a run of the features.
  void gather(std::span<const DrawnRow> rows, const FeaturePlaces& place_of, Interval features,
              Visitor visit) {
    read_rows(
        rows, [=](std::uint32_t feature) { return features.contains(feature); }, place_of, visit);
  }

 private:
  static constexpr std::uint32_t none = UINT32_MAX;

  void read_columns(std::span<const DrawnRow> rows, std::span<const Drawn> features,
                    Visitor visit) {
    for (std::uint32_t i = 0; i < rows.size(); ++i) positions_[rows[i].row] = i;
    for (const Drawn drawn : features) {
      const CodeTable::Entries column = table_.entries_of_feature(drawn.feature);
      entries_.make_room(column.indices.size());
      std::size_t count = 0;
      for (std::size_t i = 0; i < column.indices.size(); ++i) {
        entries_[count] = {column.codes[i], positions_[column.indices[i]]};
        count += entries_[count].position != none ? 1U : 0U;
      }
      if (count > 0) visit(drawn, {entries_.data(), count});
    }
    for (const DrawnRow drawn : rows) positions_[drawn.row] = none;
  }

  template <class IsWanted, class PlaceOf>
  void read_rows(std::span<const DrawnRow> rows, const IsWanted& is_wanted, const PlaceOf& place_of,
                 Visitor visit) {
    found_.clear();
    present_.clear();
    for (std::uint32_t position = 0; position < rows.size(); ++position) {
      const CodeTable::Entries row = table_.entries_of_row(rows[position].row);
      for (std::size_t i = 0; i < row.indices.size(); ++i) {
        const std::uint32_t feature = row.indices[i];
        if (!is_wanted(feature)) continue;
        if (counts_[feature]++ == 0) present_.push_back({feature, place_of(feature)});
        found_.push_back({feature, {row.codes[i], position}});
      }
    }
    radix_sort(std::span(present_), spare_, [](Drawn drawn) { return drawn.place; });
    // The counts become cursors, which end where the next feature's entries begin.
    std::size_t start = 0;
    for (const Drawn drawn : present_) start += std::exchange(counts_[drawn.feature], start);
    entries_.make_room(found_.size());
    for (const auto& [feature, entry] : found_) entries_[counts_[feature]++] = entry;
    start = 0;
    for (const Drawn drawn : present_) {
      const std::size_t end = std::exchange(counts_[drawn.feature], 0);
      visit(drawn, {&entries_[start], end - start});
      start = end;
    }
  }

  const CodeTable& table_;
  // Between calls, these hold `none` for every row and feature, and the counts are zero.
  std::vector<std::uint32_t> positions_;
  std::vector<std::uint32_t> places_;
  std::vector<std::size_t> counts_;
  std::vector<std::pair<std::uint32_t, CodeAt>> found_;
  std::vector<Drawn> present_;
  std::vector<Drawn> spare_;
  Buffer<CodeAt> entries_;
};

}  // namespace snapml::detail::cpu
