#include "trees/cart_large_nodes.hpp"

namespace snapml::detail::cuda {
namespace {

constexpr std::size_t most_tile_words = (44 << 10) / sizeof(Word);
constexpr std::size_t most_tile_features = most_tile_words / (2 * LargeNodesView::codes);

struct TileFeature {
  CodeColumn column;
  bool has_histogram;
};

constexpr std::size_t first_tile_sum =
    scratch_bytes + round_up(most_tile_features * sizeof(TileFeature), 16);

__global__ void __launch_bounds__(256, 2)
    survey_tiles(const LargeNodesView large, const CartView all, const DrawnRow* rows) {
  const NodeSurvey survey = survey_rows(all, rows, own_tile(large.nodes, large.tile_rows).rows);
  if (threadIdx.x == 0) large.tile_surveys[blockIdx.x] = survey;
}

__device__ std::uint32_t feature_at(const FeatureOrder& order, std::uint32_t position) {
  std::uint32_t feature = order.first;
  while (feature >= order.features || position-- > 0) feature = order.after(feature);
  return feature;
}

/// A block sums one tile for a few features in shared memory, and adds that to the node's.
__global__ void __launch_bounds__(256, 2)
    sum_tiles(const LargeNodesView large, const CartView all, const DrawnRow* rows,
              const CodeView codes, const CartCriterion criterion, const FeatureOrders orders,
              std::uint32_t at_once) {
  const Tile tile = own_tile(large.nodes, large.tile_rows);
  const NodeSurvey survey = large.survey(tile.job);
  if (survey.lowest == survey.highest) return;
  const NodeTerms terms(all, criterion, survey);
  const std::uint32_t first = blockIdx.y * at_once;
  const std::uint32_t count = std::min(at_once, large.features - first);
  const auto words = static_cast<std::uint32_t>(large.feature_words());
  auto* features = shared_memory<TileFeature>(scratch_bytes);
  Word* sums = shared_memory<Word>(first_tile_sum);
  if (threadIdx.x < count) {
    const DeviceFeature& own =
        codes.features[feature_at(orders.at(large.nodes[tile.job].path), first + threadIdx.x)];
    features[threadIdx.x] = {own.column, own.bins.codes() <= large.codes};
  }
  for (std::uint32_t i = threadIdx.x; i < count * words; i += blockDim.x) sums[i] = 0;
  __syncthreads();
  for (std::uint32_t i = threadIdx.x; i < tile.rows.size(); i += blockDim.x) {
    const DrawnRow drawn = rows[tile.rows.begin + i];
    const RowAmounts amounts = terms.amounts_of(drawn);
    for (std::uint32_t j = 0; j < count; ++j) {
      if (!features[j].has_histogram) continue;
      terms.add(amounts, drawn.label - terms.first_label,
                sums + j * words + codes.code(drawn.row, features[j].column), large.codes);
    }
  }
  __syncthreads();
  Word* totals = large.histogram(tile.job, first);
  for (std::uint32_t i = threadIdx.x; i < count * words; i += blockDim.x) {
    if (sums[i] != 0) atomicAdd(&totals[i], sums[i]);
  }
}

}  // namespace

std::size_t LargeNodes::most_small_rows(const CartCriterion& criterion,
                                        const FeatureOrders& orders) const {
  const std::size_t words =
      std::size_t{LargeNodesView::codes} * most_channels(rows_, criterion, UINT32_MAX);
  if (words > most_tile_words || orders.per_node > 65'535) return SIZE_MAX;
  return std::max<std::size_t>(4096, words * orders.per_node);
}

LargeNodesView LargeNodes::sum(std::vector<LargeNode> nodes, const DrawnRow* rows,
                               const CartCriterion& criterion, const FeatureOrders& orders) {
  if (nodes.empty()) return {};
  const Gpu& gpu = codes_.gpu();
  std::size_t all_rows = 0;
  for (const LargeNode& node : nodes) all_rows += node.range.rows.size();
  LargeNodesView large{};
  large.tile_rows =
      static_cast<std::uint32_t>(std::max<std::size_t>(4096, all_rows / (8 * gpu.processors())));
  const std::size_t tiles = number_tiles(nodes, large.tile_rows);
  nodes_.upload(nodes);
  large.nodes = nodes_.span();
  large.tile_surveys = surveys_.resize(tiles);
  large.features = orders.per_node;
  large.channels = most_channels(rows_, criterion, UINT32_MAX);
  large.histograms = histograms_.zeros(nodes.size() * large.features * large.feature_words());
  const auto at_once = static_cast<std::uint32_t>(
      std::min<std::size_t>(large.features, most_tile_words / large.feature_words()));
  gpu.launch({tiles}, survey_tiles, large, rows_, rows);
  gpu.launch({tiles, 256, first_tile_sum + at_once * large.feature_words() * sizeof(Word),
              divide_up(large.features, at_once)},
             sum_tiles, large, rows_, rows, codes_.view(), criterion, orders, at_once);
  return large;
}

}  // namespace snapml::detail::cuda
