// The bulk steps of growing one of boosting's trees after another.

#include <map>
#include <mutex>

#include "runtime/row_list.hpp"
#include "trees/level_search.hpp"

namespace snapml::detail::cuda {
namespace {

struct RootSums {
  GradientSum sum{};
  std::uint64_t mass = 0;

  __host__ __device__ void merge(const RootSums& other) {
    sum += other.sum;
    mass += other.mass;
  }
};

}  // namespace

struct WalkedNode {
  Route route;
  /// 0 marks a leaf.
  std::uint32_t left;
  double value;
};

struct TreeBuilder::State {
  State(const BinnedMatrix::State& matrix, const ThreadTeam& team, const RowWeights& given)
      : codes(matrix.codes), weights(gpu, given), search(matrix, team) {}

  const Codes& codes;
  const Gpu& gpu = codes.gpu();
  DeviceWeights weights;
  LevelSearch search;
  RowList selected{gpu};
  NodeRows<std::uint32_t> rows{codes, weights.view()};
  GradientWords gradients{};
  Reducer reducer{gpu};
  DeviceArray<WalkedNode> walked{gpu};
  DeviceArray<std::uint32_t> category_lists{gpu};
  /// Each member's, by where the host has them.
  std::map<const std::uint8_t*, DeviceArray<std::uint8_t>> exclusions;
  /// Both lists of `rows`, once some thread has asked for a leaf's.
  std::vector<std::uint32_t> host_rows;
  std::mutex host_rows_mutex;
};

void TreeBuilder::select_rows(const RowSampler& sampler, std::span<const std::uint8_t> excluded) {
  const std::uint8_t* is_excluded =
      state->exclusions.try_emplace(excluded.data(), state->gpu, excluded).first->second.data();
  state->selected.select(state->codes.rows(), [=] __device__(std::size_t row) {
    return sampler.takes(row) && (is_excluded == nullptr || is_excluded[row] == 0);
  });
}

RootTotals<GradientSum> TreeBuilder::begin_tree(const Gradients& gradients) {
  const GradientWords words = state->gradients = gradients.state->view();
  const WeightsView weights = state->weights.view();
  const std::span<const std::uint32_t> selected = state->selected.rows().span();
  std::uint32_t* root = state->rows.begin_tree(selected.size());
  state->host_rows.clear();
  const auto sums = state->reducer.reduce<RootSums>(
      selected.size(), [=] __device__(std::size_t i, RootSums& own) {
        const std::uint32_t row = root[i] = selected[i];
        own.merge({words.sum_of(row), weights.mass(row)});
      });
  return {sums.sum, {selected.size(), sums.mass}};
}

std::vector<Split<GradientSum>> TreeBuilder::find_splits(const Tree& tree, Interval level,
                                                         bool /*is_last*/,
                                                         const NewtonCriterion& criterion,
                                                         const FeatureSampler& sampler,
                                                         Communicator& ranks) {
  return state->search.find(
      {tree, level, state->rows, state->gradients, criterion, sampler, ranks});
}

std::vector<NodeSize> TreeBuilder::partition(const Tree& tree, Interval level) {
  return state->rows.divide(tree, level);
}

void TreeBuilder::for_each_row(std::size_t leaf, FunctionRef<void(std::size_t)> visit) const {
  {
    const std::lock_guard lock(state->host_rows_mutex);
    if (state->host_rows.empty()) state->host_rows = state->rows.download();
  }
  const RowRange range = state->rows.range(leaf);
  const std::size_t start = state->rows.is_in_second_list(leaf) ? state->codes.rows() : 0;
  for (std::size_t i = range.begin; i < range.end; ++i) visit(state->host_rows[start + i]);
}

/// Walking every row down the tree reads the scores in order, and serves the idle rows too.
void TreeBuilder::add_leaf_values(const Tree& tree, std::span<const double> values, Scores& scores,
                                  std::size_t output) {
  std::vector<WalkedNode> walked;
  std::vector<std::uint32_t> listed;
  for (std::size_t i = 0; i < tree.size(); ++i) {
    walked.push_back({tree[i].left != 0 ? make_route(state->codes, tree[i].split, listed) : Route{},
                      tree[i].left, values[i]});
  }
  const WalkedNode* nodes = state->walked.upload(walked);
  const std::uint32_t* lists = state->category_lists.upload(listed);
  const CodeView codes = state->codes.view();
  double* own = scores.state->of_output(output);
  for_each(state->gpu, codes.rows, [=] __device__(std::size_t row) {
    const WalkedNode* node = nodes;
    while (node->left != 0) {
      const bool is_right = node->route.sends_right(codes.code(row, node->route.column), lists);
      node = nodes + node->left + (is_right ? 1 : 0);
    }
    own[row] += node->value;
  });
}

}  // namespace snapml::detail::cuda

namespace snapml {

Cuda::BinnedMatrix Cuda::bin(const AnyMatrix& matrix, const detail::Binning& binning) const {
  return {std::make_shared<BinnedMatrix::State>(detail::cuda::Gpu(*this), host_team(), matrix,
                                                binning)};
}

Cuda::TreeBuilder Cuda::make_tree_builder(const BinnedMatrix& matrix,
                                          const detail::RowWeights& weights) const {
  return {std::make_shared<TreeBuilder::State>(*matrix.state, host_team(), weights)};
}

}  // namespace snapml
