// What trainers and backends tell each other about a tree while it grows.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "snapml/core/function_ref.hpp"

namespace snapml::detail {

/// `undecided` if the node has no missing value to learn from.
enum class MissingRoute : std::uint8_t { undecided, left, right };

/// `Sum` is what a criterion needs to know about a set of rows.
template <class Sum>
struct Split {
  static constexpr std::uint32_t no_feature = UINT32_MAX;

  std::uint32_t feature = no_feature;
  std::uint32_t first_right_bin = 0;
  MissingRoute missing = MissingRoute::undecided;
  Sum right{};
  /// Sorted. A category in neither list goes the way of a missing value.
  std::vector<std::uint32_t> left_categories;
  std::vector<std::uint32_t> right_categories;

  bool exists() const { return feature != no_feature; }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.feature, self.first_right_bin, self.missing, self.right, self.left_categories,
            self.right_categories);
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
  double gain = 0;
  Split<Sum> split;
};

/// Level by level, with siblings side by side.
template <class Sum>
using GrowingTree = std::vector<GrowingNode<Sum>>;

template <class Sum>
struct RootTotals {
  Sum sum{};
  NodeSize size;
};

/// Sums words over the ranks. It is empty when there is only one.
using RankSum = std::optional<FunctionRef<void(std::span<std::uint64_t>)>>;

}  // namespace snapml::detail
