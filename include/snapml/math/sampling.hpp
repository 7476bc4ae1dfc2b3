// Which rows and features a tree sees. Each answer stands alone, so no list is built or shared.
#pragma once

#include <cstdint>

#include "snapml/core/random.hpp"

namespace snapml::detail {

/// Takes each row with the same probability, by its position among the rows of all ranks.
struct RowSampler {
  RandomKey key;
  double fraction;
  std::uint64_t first_row;

  /// One draw of 64 bits settles four rows.
  static constexpr unsigned rows_per_draw = 4;

  SNAPML_SHARED bool takes_all() const { return fraction >= 1; }
  SNAPML_SHARED std::uint32_t threshold() const {
    return 1 + static_cast<std::uint32_t>(fraction * 0xFFFF);
  }
  SNAPML_SHARED std::uint64_t draw(std::uint64_t row) const {
    return key.bits((first_row + row) / rows_per_draw);
  }
  SNAPML_SHARED bool starts_draw(std::uint64_t row) const {
    return (first_row + row) % rows_per_draw == 0;
  }
  SNAPML_SHARED std::uint32_t ticket(std::uint64_t drawn, std::uint64_t row) const {
    return (drawn >> (first_row + row) % rows_per_draw * 16) & 0xFFFF;
  }
  SNAPML_SHARED bool takes(std::uint64_t row) const {
    return takes_all() || ticket(draw(row), row) < threshold();
  }
};

/// Takes `per_tree` of the features for a tree, and `per_node` of those for each node.
struct FeatureSampler {
  RandomKey tree_key;
  RandomKey node_key;
  std::uint32_t features;
  std::uint32_t per_tree;
  std::uint32_t per_node;

  SNAPML_SHARED bool takes(std::uint32_t node, std::uint32_t feature) const {
    const std::uint32_t place =
        per_tree < features ? tree_key.shuffled(feature, features) : feature;
    if (place >= per_tree) return false;
    return per_node >= per_tree || node_key.child(node).shuffled(place, per_tree) < per_node;
  }
};

}  // namespace snapml::detail
