// The tops of a model's trees, in the form that the sweep takes. A value is first turned into its
// rank among its column's thresholds, which fits a byte. Then every split of a crown is applied to
// a whole vector of rows at once, which for some hundreds of splits is quicker than walking.
#pragma once

#include <algorithm>
#include <iterator>
#include <span>
#include <tuple>
#include <vector>

#include "snapml/backend/cpu/ruler.hpp"
#include "snapml/math/elementary.hpp"
#include "snapml/math/tree_walk.hpp"

namespace snapml::detail::cpu {

/// The rows of one sweep. Each column has two lines of this many ranks: missing values are lowest
/// in the first, and highest in the second.
inline constexpr std::size_t sweep_rows = 512;

/// This many of a crown's values may be read into registers, even past its own.
inline constexpr std::size_t most_held_values = 128;

inline constexpr std::uint32_t four_times = 0x01010101;

/// It is added to every rank, because bytes are compared as signed.
inline constexpr std::uint8_t rank_base = 0x80;

/// Each row has a mark, which tells the node that it has reached: bit d is set if it went right at
/// depth d. A split picks its rows by their marks' low bytes.
struct SweptSplit {
  std::uint32_t line;
  /// These bytes are held four times, so that a load broadcasts them.
  std::uint32_t rank;
  std::uint32_t mark;
};

/// The splits of one depth whose marks have the same high byte.
struct Tier {
  std::uint32_t splits;
  std::uint16_t depth;
  std::uint16_t high_byte;
};

class Crowns {
 public:
  struct Crown {
    Interval splits;
    Interval tiers;
    /// One for each mark up to its highest.
    Interval exits;
    /// Whether every exit is a leaf.
    bool is_whole;

    bool has_high_bytes() const { return exits.size() > 256; }
  };

  struct Column {
    std::uint32_t index;
    Ruler ruler{};
  };

  std::vector<Crown> crowns;
  std::vector<SweptSplit> splits;
  std::vector<Tier> tiers;
  /// For each mark, the node that its rows have reached, and that node's value.
  std::vector<std::uint32_t> exits;
  std::vector<double> values;
  /// Those that the crowns split on.
  std::vector<Column> columns;
  /// Their places, in the order of a row.
  std::vector<std::uint32_t> in_row_order;
  /// For each column that the model has, 1 more than its place among those, or 0.
  std::vector<std::uint32_t> places;
  /// In the precision that the model was trained in.
  Rulers<float> floats;
  Rulers<double> doubles;

  /// A tree of up to `most_whole` splits is taken whole, and a larger one down to `most_partial`.
  Crowns(const ForestView& forest, std::size_t most_whole, std::size_t most_partial)
      : places(forest.columns), slots_(1024) {
    for (std::size_t tree = 0; tree < forest.trees; ++tree) {
      const std::span nodes = forest.nodes_of(tree);
      add_crown(nodes, nodes.size() / 2 <= most_whole ? most_whole : most_partial);
    }
    forest.single_precision ? make_rulers(floats) : make_rulers(doubles);
    std::copy_if(places.begin(), places.end(), std::back_inserter(in_row_order),
                 [](auto place) { return place != 0; });
    for (std::uint32_t& place : in_row_order) --place;
    values.resize(values.size() + most_held_values);
    thresholds_ = decltype(thresholds_)();
    slots_ = decltype(slots_)();
  }

 private:
  /// Beyond it, the exits would take too much room.
  static constexpr std::size_t deepest = 10;

  struct Threshold {
    std::uint32_t place;
    std::uint32_t number;
    double value;
  };

  /// Level by level. A crown ends early at categories, and at thresholds that a ruler has no room
  /// for.
  void add_crown(std::span<const TreeNode> nodes, std::size_t most_splits) {
    Crown crown{{splits.size(), splits.size()}, {tiers.size(), 0}, {exits.size(), 0}, true};
    exits.push_back(0);
    std::vector<std::uint16_t> level{0};
    for (std::uint16_t depth = 0; !level.empty(); ++depth) {
      std::erase_if(level, [&](std::uint16_t mark) {
        const TreeNode& node = nodes[exits[crown.exits.begin + mark]];
        const bool has_room = depth < deepest && splits.size() - crown.splits.begin < most_splits;
        const bool joins = !node.is_leaf() && has_room && add_split(node, mark, depth, crown);
        crown.is_whole &= joins || node.is_leaf();
        return !joins;
      });
      // The right children's marks follow all the left ones', so a level stays in order.
      for (std::size_t i = 0, parents = level.size(); i < parents; ++i) {
        level.push_back(static_cast<std::uint16_t>(level[i] | 1U << depth));
        exits.resize(crown.exits.begin + level.back() + 1);
        std::uint32_t& left = exits[crown.exits.begin + level[i]];
        left = nodes[left].left;
        exits.back() = left + 1;
      }
    }
    crown.splits.end = splits.size();
    crown.tiers.end = tiers.size();
    crown.exits.end = exits.size();
    for (const std::uint32_t exit : std::span(exits).subspan(crown.exits.begin))
      values.push_back(nodes[exit].value);
    crowns.push_back(crown);
  }

  bool add_split(const TreeNode& node, std::uint16_t mark, std::uint16_t depth,
                 const Crown& crown) {
    const std::uint32_t threshold = node.is_categorical() ? 0 : enter(node);
    if (threshold == 0) return false;
    const auto high_byte = static_cast<std::uint16_t>(mark >> 8);
    if (tiers.size() == crown.tiers.begin || tiers.back().depth != depth ||
        tiers.back().high_byte != high_byte)
      tiers.push_back({0, depth, high_byte});
    ++tiers.back().splits;
    const std::uint32_t line =
        2 * thresholds_[threshold - 1].place + (node.sends_missing_right() ? 1 : 0);
    // The threshold's number stands in for its rank until the rulers are made.
    splits.push_back({line, threshold - 1, (mark & 0xFFU) * four_times});
    return true;
  }

  std::uint32_t& slot_of(std::uint32_t place, double value) {
    const std::uint64_t bits = static_cast<std::uint64_t>(bits_of(value));
    for (std::size_t probe = (bits + (bits >> 29) + place) * 0x9E3779B97F4A7C15 >> 32;; ++probe) {
      std::uint32_t& slot = slots_[probe & (slots_.size() - 1)];
      if (slot == 0 ||
          (thresholds_[slot - 1].place == place && thresholds_[slot - 1].value == value))
        return slot;
    }
  }

  /// 1 more than the number of a node's threshold, or 0 if there is no room for it.
  std::uint32_t enter(const TreeNode& node) {
    std::uint32_t& known = places[node.column()];
    if (known == 0) {
      columns.push_back({node.column()});
      known = static_cast<std::uint32_t>(columns.size());
    }
    if (4 * thresholds_.size() > slots_.size()) {
      slots_.assign(4 * slots_.size(), 0);
      for (const Threshold& each : thresholds_) slot_of(each.place, each.value) = each.number + 1;
    }
    std::uint32_t& slot = slot_of(known - 1, node.value);
    if (slot != 0 || columns[known - 1].ruler.thresholds == Ruler::most_thresholds) return slot;
    ++columns[known - 1].ruler.thresholds;
    thresholds_.push_back({known - 1, static_cast<std::uint32_t>(thresholds_.size()), node.value});
    return slot = static_cast<std::uint32_t>(thresholds_.size());
  }

  template <class Real>
  void make_rulers(Rulers<Real>& rulers) {
    std::sort(thresholds_.begin(), thresholds_.end(), [](const Threshold& a, const Threshold& b) {
      return std::tie(a.place, a.value) < std::tie(b.place, b.value);
    });
    std::vector<std::uint8_t> ranks(thresholds_.size());
    std::vector<double> sorted;
    const Threshold* next = thresholds_.data();
    for (Column& column : columns) {
      for (sorted.clear(); sorted.size() < column.ruler.thresholds; ++next) {
        ranks[next->number] = static_cast<std::uint8_t>(rank_base + sorted.size());
        sorted.push_back(next->value);
      }
      column.ruler = rulers.add(sorted);
    }
    for (SweptSplit& split : splits) split.rank = ranks[split.rank] * four_times;
  }

  std::vector<Threshold> thresholds_;
  /// A hash table of 1 more than their numbers.
  std::vector<std::uint32_t> slots_;
};

}  // namespace snapml::detail::cpu
