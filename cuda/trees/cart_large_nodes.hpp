// One block would take too long over a large node. So its rows are first surveyed, and summed for
// the features that it will most likely try, by many blocks that take a tile each.
#pragma once

#include "trees/cart_terms.hpp"

namespace snapml::detail::cuda {

struct LargeNode {
  TiledRange range;
  std::uint32_t path;
};

struct LargeNodesView {
  static constexpr std::uint32_t codes = 256;

  std::span<const LargeNode> nodes;
  std::uint32_t tile_rows;
  NodeSurvey* tile_surveys;
  /// How many features from the start of a node's order have a histogram, if their codes fit.
  std::uint32_t features;
  std::uint32_t channels;
  /// [node][feature][channel][code]
  Word* histograms;

  constexpr std::size_t feature_words() const { return std::size_t{channels} * codes; }

  __device__ Word* histogram(std::size_t node, std::size_t feature) const {
    return histograms + (node * features + feature) * feature_words();
  }

  /// For the whole block.
  __device__ __forceinline__ NodeSurvey survey(std::size_t node) const {
    const TiledRange range = nodes[node].range;
    NodeSurvey own;
    for (std::size_t i = threadIdx.x; i * tile_rows < range.rows.size(); i += blockDim.x)
      own.merge(tile_surveys[range.first_tile + i]);
    return block_reduce(own, Merge());
  }
};

class LargeNodes {
 public:
  LargeNodes(const Codes& codes, const CartView& rows)
      : codes_(codes),
        rows_(rows),
        nodes_(codes.gpu()),
        surveys_(codes.gpu()),
        histograms_(codes.gpu()) {}

  /// A node is large if it has more rows than this. Its histograms then take at most a word a row.
  std::size_t most_small_rows(const CartCriterion& criterion, const FeatureOrders& orders) const;

  LargeNodesView sum(std::vector<LargeNode> nodes, const DrawnRow* rows,
                     const CartCriterion& criterion, const FeatureOrders& orders);

 private:
  const Codes& codes_;
  CartView rows_;
  DeviceArray<LargeNode> nodes_;
  DeviceArray<NodeSurvey> surveys_;
  DeviceArray<Word> histograms_;
};

}  // namespace snapml::detail::cuda
