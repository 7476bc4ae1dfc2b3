// Walks that go down side by side, so that each one's waits for memory overlap the others'. They
// end where the plain walk does.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>

#include "snapml/core/interval.hpp"
#include "snapml/math/tree_walk.hpp"

namespace snapml::detail {

inline constexpr std::size_t most_joint_walks = 512;

/// For missing values and categories. It is out of line so that the common step stays small.
[[gnu::noinline, gnu::pure]] inline bool turn_slowly(const ForestView& forest, const TreeNode& node,
                                                     double value) {
  return !node.is_leaf() && forest.goes_right(node, value);
}

/// Returns how many walks go on. They are noted in bits first, so that no store's address waits
/// for a node to arrive.
inline std::size_t drop_ended(const TreeNode* const* at, std::span<std::uint32_t> walks) {
  std::size_t kept = 0;
  for (std::size_t first = 0; first < walks.size(); first += 64) {
    std::uint64_t going = 0;
    for (std::size_t i = std::min(first + 64, walks.size()); i > first; --i)
      going = 2 * going + (at[walks[i - 1]]->is_leaf() ? 0U : 1U);
    for (; going != 0; going &= going - 1)
      walks[kept++] = walks[first + static_cast<std::size_t>(std::countr_zero(going))];
  }
  return kept;
}

/// Takes each walk from the node where it is `at` to its leaf. `root(walk)` is the start of its
/// tree, and `cell(walk, column)` a value of its row, as trained. Each pass takes a step, without a
/// branch on the data, for every walk that has not ended, and fetches its next node meanwhile.
template <class Root, class Cell>
void walk_jointly(const ForestView& forest, std::span<const TreeNode*> at, const Root root,
                  const Cell cell) {
  std::array<std::uint32_t, most_joint_walks> walking;
  std::iota(walking.data(), walking.data() + at.size(), 0U);
  std::size_t count = drop_ended(at.data(), {walking.data(), at.size()});
  // Branching on unusual turns is quicker until the walks have met many.
  std::size_t unusual = 0;
  const auto turn_hopefully = [&](const TreeNode& node, double value) {
    if (!std::isunordered(value, node.value) && !node.is_categorical()) [[likely]]
      return std::isgreater(value, node.value);
    ++unusual;
    return turn_slowly(forest, node, value);
  };
  const auto turn = [&](const TreeNode& node, double value) {
    return forest.goes_right(node, value);
  };
  while (count > 0) {
    const std::span pass(walking.data(), count);
    const auto step_by = [&](const auto& goes_right) {
      for (const std::uint32_t walk : pass) {
        const TreeNode& node = *at[walk];
        at[walk] = root(walk) + (node.left + goes_right(node, cell(walk, node.column())));
        __builtin_prefetch(at[walk]);
      }
    };
    16 * unusual > at.size() ? step_by(turn) : step_by(turn_hopefully);
    count = drop_ended(at.data(), pass);
  }
}

/// Calls `visitor` with a function that reads a column of a row, as trained.
template <class Scalar, class Visitor>
void with_cell_reader(const ForestView& forest, std::ptrdiff_t stride, const Visitor& visitor) {
  if (stride == 1 && (sizeof(Scalar) == 4 || !forest.single_precision))
    return visitor([](const Scalar* row, std::size_t column) -> double { return row[column]; });
  visitor([stride, &forest](const Scalar* row, std::size_t column) {
    return forest.as_trained(row[static_cast<std::ptrdiff_t>(column) * stride]);
  });
}

}  // namespace snapml::detail
