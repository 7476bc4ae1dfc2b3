#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "snapml/backend/cpu/histogram_layout.hpp"
#include "snapml/backend/growing_tree.hpp"
#include "snapml/core/buffer.hpp"
#include "snapml/math/split_gain.hpp"

namespace snapml::detail::cpu {

/// A node whose histogram is built from its rows and, perhaps, its sibling, whose histogram is what
/// then remains of their parent's.
struct Family {
  std::uint32_t built = 0;
  /// Null if the histogram is not kept beyond its search.
  std::byte* built_cells = nullptr;
  std::uint32_t derived = 0;
  /// Null if there is no derived node.
  std::byte* derived_cells = nullptr;
};

/// Decides which histograms are built, which are derived and which are kept for the next level.
/// It goes by sizes over all ranks, so that every rank decides alike.
class HistogramPool {
 public:
  explicit HistogramPool(const HistogramLayout& layout) : layout_(layout) {}

  void begin_tree(std::size_t cell_bytes) {
    if (cell_bytes * layout_.cells != bytes_) buffers_.clear();
    bytes_ = cell_bytes * layout_.cells;
    kept_.clear();
  }

  /// The work for a level's open nodes, largest first.
  std::vector<Family> plan(const GrowingTree<GradientSum>& tree, Interval level, bool is_last) {
    kept_.resize(tree.size());
    std::vector<Family> families;
    if (level.begin == 0) {
      if (tree[0].open) families.emplace_back();
    } else {
      for (auto left = static_cast<std::uint32_t>(level.begin); left < level.end; left += 2) {
        add_siblings(tree, left, families);
      }
    }
    std::sort(families.begin(), families.end(), [&](const Family& a, const Family& b) {
      return std::pair(tree[a.built].size.rows, a.built) >
             std::pair(tree[b.built].size.rows, b.built);
    });

    std::vector<std::byte*> free;
    for (Buffer<std::byte>& buffer : buffers_) free.push_back(buffer.data());
    for (const Family& family : families) std::erase(free, family.derived_cells);
    for (Family& family : families) {
      if (family.derived_cells != nullptr && is_worth_keeping(tree[family.derived])) {
        kept_[family.derived] = family.derived_cells;
      }
      if (is_last || !is_worth_keeping(tree[family.built])) continue;
      kept_[family.built] = family.built_cells = take(free);
    }
    return families;
  }

 private:
  static constexpr std::size_t budget = std::size_t{48} << 20;

  void add_siblings(const GrowingTree<GradientSum>& tree, std::uint32_t left,
                    std::vector<Family>& families) const {
    const bool left_is_smaller = tree[left].size.rows <= tree[left + 1].size.rows;
    const std::uint32_t smaller = left_is_smaller ? left : left + 1;
    const std::uint32_t larger = left_is_smaller ? left + 1 : left;
    if (std::byte* parent = kept_[tree[left].parent]; parent != nullptr && tree[larger].open) {
      families.push_back({smaller, nullptr, larger, parent});
      return;
    }
    for (const std::uint32_t node : {smaller, larger}) {
      if (tree[node].open) families.push_back({node, nullptr, 0, nullptr});
    }
  }

  /// A small node's children are cheaper to build than to derive.
  bool is_worth_keeping(const GrowingNode<GradientSum>& node) const {
    const double build_cost = static_cast<double>(node.size.rows) * layout_.cost_per_row;
    return node.open && 2 * build_cost > static_cast<double>(layout_.cells);
  }

  std::byte* take(std::vector<std::byte*>& free) {
    if (free.empty()) {
      const bool has_room = buffers_.size() < 8 || (buffers_.size() + 1) * bytes_ <= budget;
      return has_room ? buffers_.emplace_back(bytes_).data() : nullptr;
    }
    std::byte* cells = free.back();
    free.pop_back();
    return cells;
  }

  const HistogramLayout& layout_;
  std::size_t bytes_ = 0;
  std::vector<Buffer<std::byte>> buffers_;
  /// For each node, its histogram or null.
  std::vector<std::byte*> kept_;
};

}  // namespace snapml::detail::cpu
