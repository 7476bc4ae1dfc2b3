// What trainers and backends tell each other about a tree while it grows.
#pragma once

#include <cstdint>
#include <vector>

#include "snapml/comm/communicator.hpp"

namespace snapml::detail {

/// `undecided` if the node has no missing value to learn from.
enum class MissingRoute : std::uint8_t { undecided, left, right };

/// `Sum` is what the grower keeps of a set of rows for a criterion.
template <class Sum>
struct Split {
  static constexpr std::uint32_t no_feature = UINT32_MAX;

  std::uint32_t feature = no_feature;
  std::uint32_t first_right_bin = 0;
  /// How many bins just below that one hold none of the node's rows.
  std::uint32_t empty_bins = 0;
  MissingRoute missing = MissingRoute::undecided;
  /// What it takes off the criterion's measure. It is settled by `Criterion::accepts`.
  double gain = 0;
  Sum right{};
  /// Sorted. A category in neither list goes the way of a missing value.
  std::vector<std::uint32_t> left_categories;
  std::vector<std::uint32_t> right_categories;

  bool exists() const { return feature != no_feature; }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.feature, self.first_right_bin, self.empty_bins, self.missing, self.gain,
            self.right, self.left_categories, self.right_categories);
  }
};

struct NodeSize {
  std::uint64_t rows = 0;
  std::uint64_t mass = 0;
};

/// Sums and sizes are over all ranks.
template <class Sum>
struct GrowingNode {
  Sum sum{};
  NodeSize size;
  std::uint32_t parent = 0;
  /// The right child follows it. 0 marks a leaf.
  std::uint32_t left = 0;
  /// Whether a split is to be sought.
  bool open = false;
  /// A hash of the turns that lead to it. Unlike its number, it is the same in any order of growth.
  std::uint32_t path = 0;
  Split<Sum> split;
};

/// Siblings lie side by side, after their parent.
template <class Sum>
using GrowingTree = std::vector<GrowingNode<Sum>>;

template <class Sum>
struct RootTotals {
  Sum sum{};
  NodeSize size;
};

}  // namespace snapml::detail
