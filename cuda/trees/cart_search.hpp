// The best splits of a level of a decision tree.
#pragma once

#include <mutex>

#include "trees/cart_large_nodes.hpp"

namespace snapml::detail::cuda {

/// Room for ladders that do not fit in shared memory. Each builder may take `bytes_each` for
/// itself. Those that need more take turns at one array.
struct LadderRoom {
  explicit LadderRoom(const Gpu& gpu) : common(gpu) {}

  std::size_t bytes_each = 0;
  DeviceArray<Word> common;
  std::mutex common_mutex;
};

inline constexpr std::uint32_t not_large = UINT32_MAX;

struct SearchedNode {
  RowRange rows;
  std::uint32_t path;
  /// Its number among the large nodes.
  std::uint32_t large;
  /// Each part has this many places for categories, from `first_category` on.
  std::uint32_t most_categories;
  std::size_t first_category;
};

/// The best split among one part of a node's features.
struct Finding {
  /// Negative if there is none.
  double score = -1;
  double gain = 0;
  /// Of the features: how many draws came before the one that it is in, and its place in the order.
  std::uint32_t draw = 0;
  std::uint32_t place = 0;
  std::uint32_t feature = 0;
  std::uint32_t first_right_bin = 0;
  std::uint32_t empty_bins = 0;
  /// The codes that it has listed, of which the first few go left.
  std::uint32_t categories = 0;
  std::uint32_t left_categories = 0;
  MissingRoute missing = MissingRoute::undecided;
};

class CartSearch {
 public:
  CartSearch(const Codes& codes, const CartView& rows, LadderRoom& room);

  std::vector<CartSplit> find(const CartTree& tree, Interval level, const NodeRows<DrawnRow>& rows,
                              const CartCriterion& criterion, const FeatureOrders& orders);

 private:
  /// Nodes of one size, each searched by `parts` blocks.
  struct Group {
    explicit Group(const Gpu& gpu) : nodes(gpu), findings(gpu), found_by(gpu), categories(gpu) {}

    std::vector<std::uint32_t> numbers;
    std::vector<SearchedNode> host_nodes;
    std::uint32_t parts = 1;
    DeviceArray<SearchedNode> nodes;
    DeviceArray<Finding> findings;
    DeviceArray<unsigned> found_by;
    DeviceArray<std::uint32_t> categories;
  };

  void start(Group& group, unsigned threads, const DrawnRow* rows, const CartCriterion& criterion,
             const FeatureOrders& orders, const LargeNodesView& large);
  static void collect(const Group& group, std::size_t first_node, std::vector<CartSplit>& splits);

  const Codes& codes_;
  CartView rows_;
  std::uint32_t most_codes_ = 0;
  std::uint32_t most_categories_ = 0;
  std::array<Group, node_threads.size()> groups_;
  LargeNodes large_;
  LadderRoom& room_;
  DeviceArray<Word> workspace_;
};

}  // namespace snapml::detail::cuda
