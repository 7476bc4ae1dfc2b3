// The bulk steps of growing decision trees, and how a forest's trees are spread over the devices.

#include <map>

#include "runtime/row_list.hpp"
#include "trees/cart_leaves.hpp"
#include "trees/cart_search.hpp"

namespace snapml::detail::cuda {

struct CodeTable::State {
  /// By device. The others are copies of the first that was made.
  std::map<int, Codes> codes;
  std::map<int, LadderRoom> rooms;
};

struct CartBuilder::State {
  State(const Codes& table, const CartRows& all, LadderRoom& room)
      : codes(table),
        targets(gpu, all.targets),
        weights(gpu, all.weights),
        given_weights(gpu, std::span(all.given_weights.data(), all.given_weights.size())),
        view{targets.view(),
             static_cast<std::uint32_t>(all.classes),
             weights.view(),
             all.weights.unit,
             std::all_of(all.weights.factors.begin(), all.weights.factors.end(),
                         [](float factor) { return factor == 0 || factor == 1; }),
             given_weights.data()},
        search(codes, view, room) {
    gpu.finish();
  }

  const Codes& codes;
  const Gpu& gpu = codes.gpu();
  DeviceTargets targets;
  DeviceWeights weights;
  DeviceArray<double> given_weights;
  CartView view;
  /// These two are the same for every tree of a fit.
  DeviceArray<std::uint32_t> candidates{gpu};
  DeviceArray<Detour> detours{gpu};
  DeviceArray<unsigned> draws{gpu};
  RowList drawn{gpu};
  Reducer reducer{gpu};
  NodeRows<DrawnRow> rows{codes, view.weights};
  CartSearch search;
  CartLeaves leaves{gpu, view};
  bool has_summed_leaves = false;
};

RootTotals<CartCriterion::Sum> CartBuilder::begin_tree(const Bag& bag) {
  if (state->candidates.size() == 0) {
    state->candidates.upload(bag.candidates);
    state->detours.upload(bag.detours);
  }
  const Bag on_device{bag.key, bag.rows, state->candidates.span(), bag.draws,
                      state->detours.span()};
  unsigned* draws = state->draws.zeros(bag.rows);
  for_each(state->gpu, bag.picks(),
           [=] __device__(std::size_t i) { atomicAdd(&draws[on_device.pick(i)], 1U); });
  state->drawn.select(bag.rows, [=] __device__(std::size_t row) { return draws[row] > 0; });

  const std::span<const std::uint32_t> drawn = state->drawn.rows().span();
  const CartView all = state->view;
  DrawnRow* root = state->rows.begin_tree(drawn.size());
  state->has_summed_leaves = false;
  using Mass = Sums<1, Word>;
  const auto mass =
      state->reducer.reduce<Mass>(drawn.size(), [=] __device__(std::size_t i, Mass& own) {
        const std::uint32_t row = drawn[i];
        root[i] = {row, all.classes > 0 ? all.targets.classes[row] : std::uint16_t{0},
                   static_cast<std::uint16_t>(draws[row])};
        own.of[0] += Word{draws[row]} * all.weights.mass(row);
      });
  return {{}, {drawn.size(), mass.of[0]}};
}

std::vector<CartSplit> CartBuilder::find_splits(const CartTree& tree, Interval level,
                                                bool /*is_last*/, const CartCriterion& criterion,
                                                const FeatureOrders& sampler,
                                                Communicator& /*ranks*/) {
  return state->search.find(tree, level, state->rows, criterion, sampler);
}

std::vector<NodeSize> CartBuilder::partition(const CartTree& tree, Interval level) {
  return state->rows.divide(tree, level);
}

void CartBuilder::read_leaf(std::size_t node, LeafContents& leaf) {
  if (!std::exchange(state->has_summed_leaves, true)) state->leaves.sum(state->rows);
  state->leaves.read(node, leaf);
}

}  // namespace snapml::detail::cuda

namespace snapml {

Cuda::CodeTable Cuda::encode(const AnyMatrix& matrix, const detail::Binning& binning,
                             Communicator& ranks) const {
  const detail::cuda::Gpu gpu(*this);
  CodeTable table{std::make_shared<CodeTable::State>()};
  table.state->codes.try_emplace(gpu.id(), gpu, host_team(), matrix, binning, ranks);
  return table;
}

/// Each share has a host thread and a stream, so that one tree's kernels run while another's nodes
/// are being recorded. The devices take turns at giving shares, as long as they have room.
std::vector<Cuda> Cuda::share_among(std::size_t trees, const CodeTable& table) const {
  std::vector<int> devices = devices_in_use();
  devices.resize(std::min(devices.size(), trees));
  const detail::cuda::Codes& first = table.state->codes.at(devices[0]);
  // A builder's copies of targets and weights, its lists of rows, and a generous level of nodes.
  const std::size_t builder_bytes = 128 * first.rows() + (1 << 20);
  const std::size_t wanted = std::min(trees, std::max(host_team().size(), devices.size()));
  const std::size_t each = detail::divide_up(wanted, devices.size());
  std::vector<std::size_t> room;
  for (const int id : devices) {
    const detail::cuda::Gpu gpu(*this, id);
    table.state->codes.try_emplace(id, gpu, first);
    const std::size_t free = gpu.free_bytes();
    room.push_back(std::clamp<std::size_t>(free / 2 / builder_bytes, 1, each));
    table.state->rooms.try_emplace(id, gpu).first->second.bytes_each = free / 8 / room.back();
  }
  std::vector<Cuda> shares;
  for (std::size_t turn = 0; turn < wanted; ++turn) {
    const std::size_t i = turn % devices.size();
    if (turn / devices.size() < room[i])
      shares.push_back({1, {devices[i]}, memory_limit, memory_use});
  }
  return shares;
}

Cuda::CartBuilder Cuda::make_cart_builder(const CodeTable& table,
                                          const detail::CartRows& rows) const {
  const int id = devices_in_use()[0];
  return {std::make_shared<CartBuilder::State>(table.state->codes.at(id), rows,
                                               table.state->rooms.at(id))};
}

}  // namespace snapml
