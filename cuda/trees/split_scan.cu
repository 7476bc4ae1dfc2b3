#include "trees/split_scan.hpp"

namespace snapml::detail::cuda {
namespace {

struct ScoredCut {
  double score = 0;
  std::uint32_t feature = UINT32_MAX;
  CodeCut cut;

  /// Ties go to the lowest feature, and then to the first offer.
  constexpr void merge(const ScoredCut& other) {
    if (other.score > score || (other.score == score && other.feature < feature)) *this = other;
  }
};

/// Moves the codes to the right side one at a time, from the top. As on the CPU, packed sums are
/// scored in float and wide sums in double.
template <class Cell>
__device__ __forceinline__ void sweep_codes(const Cell* cells, std::uint32_t codes, Cell right,
                                            GradientSum total, const NewtonCriterion& criterion,
                                            ScoredCut offer, ScoredCut& best) {
  constexpr bool is_packed = std::is_same_v<Cell, PackedSum>;
  using Real = std::conditional_t<is_packed, float, double>;
  using Integer = std::conditional_t<is_packed, std::int32_t, std::int64_t>;
  const auto real = [](std::int64_t sum) { return static_cast<Real>(static_cast<Integer>(sum)); };
  const NewtonCriterion::ShareLine line = criterion.share_line(total);
  const auto slope = static_cast<Real>(line.slope);
  const auto intercept = static_cast<Real>(line.intercept);
  Real highest = 0;
  for (std::uint32_t code = codes - 1; code > 0; --code) {
    right += cells[code];
    const GradientSum high = widen(right);
    const GradientSum low = total - high;
    Real score = 0;
    split_score(real(low.gradient), real(low.hessian) * slope + intercept, real(high.gradient),
                real(high.hessian) * slope + intercept, score);
    if (std::min(low.hessian, high.hessian) < criterion.min_hessian || !(score > highest)) continue;
    highest = score;
    offer.cut.first_right_code = code;
  }
  offer.score = highest;
  if (highest >= std::numeric_limits<Real>::min()) best.merge(offer);
}

template <class Cell>
__device__ void add_missing_zeros(Cell* cells, const DeviceFeature& feature, GradientSum total) {
  Cell rest = as_cell<Cell>(total);
  for (std::uint32_t code = 0; code < feature.bins.codes(); ++code) rest -= cells[code];
  cells[feature.column.zero_code] += rest;
}

/// A block is one warp on one node, and a lane takes a feature at a time.
template <class Cell>
__global__ void __launch_bounds__(warp_lanes)
    scan_features(const ScannedNode* nodes, ScanRules rules, CodeView codes, std::size_t all_cells,
                  Cell* histograms, ScanResult* results) {
  const ScannedNode node = nodes[blockIdx.x];
  Cell* histogram = histograms + node.slot * all_cells;
  ScoredCut own;
  for (std::uint32_t index = blockIdx.y * warp_lanes + threadIdx.x; index < codes.feature_count;
       index += gridDim.y * warp_lanes) {
    if (!rules.sampler.takes(node.node, index)) continue;
    const DeviceFeature feature = codes.features[index];
    Cell* cells = histogram + feature.first_cell;
    if (rules.lacks_zeros) add_missing_zeros(cells, feature, node.total);
    if (feature.bins.categorical) continue;
    const bool has_missing = feature.bins.has_missing && widen(cells[0]).hessian > 0;
    for (unsigned side = 0; side < (has_missing ? 2 : 1); ++side) {
      sweep_codes(cells, feature.bins.codes(), side == 1 ? cells[0] : Cell{}, node.total,
                  rules.criterion, {0, index, {0, side == 1}}, own);
    }
  }
  const ScoredCut best = warp_reduce(own, Merge());
  ScanResult& result = results[std::size_t{blockIdx.x} * gridDim.y + blockIdx.y];
  if (best.score == 0) {
    if (threadIdx.x == 0) result = {};
  } else if (own.feature == best.feature) {
    const DeviceFeature& feature = codes.features[best.feature];
    const Cell* cells = histogram + feature.first_cell;
    result = {best.score, best.feature,
              complete_cut(best.cut, feature.bins, node.total,
                           [cells](std::uint32_t code) { return cells[code]; })};
  }
}

}  // namespace

template <class Cell>
std::vector<ScoredSplit> SplitScanner::scan(const std::vector<ScannedNode>& nodes,
                                            const ScanRules& rules, Cell* histograms) {
  const Gpu& gpu = codes_.gpu();
  const std::size_t layers = std::min(divide_up(codes_.features().size(), warp_lanes),
                                      divide_up(32 * gpu.processors(), nodes.size()));
  gpu.launch({nodes.size(), warp_lanes, scratch_bytes, layers}, scan_features<Cell>,
             nodes_.upload(nodes), rules, codes_.view(), codes_.cells(), histograms,
             results_.resize(nodes.size() * layers));
  const std::vector<ScanResult> results = results_.download();
  std::vector<ScoredSplit> best(nodes.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i].score > 0)
      best[i / layers].keep_better({results[i].score, results[i].split.of(results[i].feature)});
  }
  if (codes_.first_category_cell() < codes_.cells())
    search_categories(nodes, rules, histograms, best);
  return best;
}

/// Their histograms are brought to the host, whose code shrinks and orders the categories.
template <class Cell>
void SplitScanner::search_categories(const std::vector<ScannedNode>& nodes, const ScanRules& rules,
                                     const Cell* histograms, std::vector<ScoredSplit>& best) const {
  const std::size_t first = codes_.first_category_cell();
  const std::size_t width = codes_.cells() - first;
  const std::size_t slots = nodes.back().slot + std::size_t{1};
  Buffer<Cell> cells(slots * width);
  codes_.gpu().download_lines(cells.data(), histograms + first, codes_.cells() * sizeof(Cell),
                              width * sizeof(Cell), slots);
  team_.run_blocks(nodes.size(), divide_up(4096, width), [&](Interval some, std::size_t) {
    CategorySearch<Cell> search;
    for (std::uint32_t index = 0; index < codes_.features().size(); ++index) {
      const DeviceFeature& feature = codes_.features()[index];
      for (std::size_t i = some.begin; feature.bins.categorical && i < some.end; ++i) {
        if (!rules.sampler.takes(nodes[i].node, index)) continue;
        ScoredSplit found = search.best(&cells[nodes[i].slot * width + feature.first_cell - first],
                                        feature.bins.codes(), nodes[i].total, rules.criterion);
        found.split.feature = index;
        if (found.score > 0) best[i].keep_better(std::move(found));
      }
    }
  });
}

template std::vector<ScoredSplit> SplitScanner::scan(const std::vector<ScannedNode>&,
                                                     const ScanRules&, PackedSum*);
template std::vector<ScoredSplit> SplitScanner::scan(const std::vector<ScannedNode>&,
                                                     const ScanRules&, GradientSum*);

}  // namespace snapml::detail::cuda
