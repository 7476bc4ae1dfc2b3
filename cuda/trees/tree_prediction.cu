// A thread walks one row through all the trees in order, so its sums have the CPU's bits.

#include "runtime/row_source.hpp"

namespace snapml::detail::cuda {
namespace {

/// A copy of some trees on the device.
class DeviceForest {
 public:
  DeviceForest(const Gpu& gpu, const ForestView& forest)
      : view_(forest), nodes_(gpu), starts_(gpu), lists_(gpu), shares_(gpu) {
    const std::span nodes(forest.root(0), forest.root(forest.trees));
    std::vector<std::uint64_t> starts(forest.tree_starts, forest.tree_starts + forest.trees + 1);
    for (std::uint64_t& start : starts) start -= forest.tree_starts[0];
    // These trees may be the last few of many, so only the lists and shares that they use are sent.
    Interval lists{SIZE_MAX, 0};
    Interval shares{SIZE_MAX, 0};
    const auto cover = [](Interval& used, std::size_t begin, std::size_t size) {
      used = {std::min(used.begin, begin), std::max(used.end, begin + size)};
    };
    const auto has_shares = [&](const TreeNode& node) {
      return forest.has_votes && node.is_leaf() &&
             node.value >= static_cast<double>(forest.outputs);
    };
    for (const TreeNode& node : nodes) {
      if (!node.is_categorical() && !has_shares(node)) continue;
      const auto place = static_cast<std::size_t>(node.value);
      node.is_leaf() ? cover(shares, place - forest.outputs, 1)
                     : cover(lists, place, forest.category_lists[place] + std::size_t{1});
    }
    std::vector<TreeNode> moved;
    if (lists.end > 0 || shares.end > 0) moved.assign(nodes.begin(), nodes.end());
    for (TreeNode& node : moved) {
      if (node.is_categorical()) node.value -= static_cast<double>(lists.begin);
      if (has_shares(node)) node.value -= static_cast<double>(shares.begin);
    }
    view_.nodes = nodes_.upload(moved.empty() ? nodes : moved);
    view_.tree_starts = starts_.upload(starts);
    if (lists.end > 0) lists_.upload({forest.category_lists + lists.begin, lists.size()});
    if (shares.end > 0) {
      shares_.upload(
          {forest.class_shares + shares.begin * forest.outputs, shares.size() * forest.outputs});
    }
    view_.category_lists = lists_.data();
    view_.class_shares = shares_.data();
  }

  const ForestView& view() const { return view_; }

 private:
  ForestView view_;
  DeviceArray<TreeNode> nodes_;
  DeviceArray<std::uint64_t> starts_;
  DeviceArray<std::uint32_t> lists_;
  DeviceArray<double> shares_;
};

__device__ __forceinline__ const TreeNode& leaf_of(const ForestView& forest, std::size_t tree,
                                                   const RowChunk& chunk, std::size_t row) {
  return forest.find_leaf(
      tree, [&](std::uint32_t column) { return forest.as_trained(chunk.cell(row, column)); });
}

void add_chunk_scores(const Gpu& gpu, const ForestView& forest, const RowChunk& chunk,
                      double* scores) {
  for_each(gpu, chunk.rows, [=] __device__(std::size_t row) {
    double* own = scores + row * forest.outputs;
    if (forest.has_votes) {
      for (std::size_t tree = 0; tree < forest.trees; ++tree)
        forest.add_votes(leaf_of(forest, tree, chunk, row), 0, forest.outputs, own);
      return;
    }
    for (std::size_t output = 0; output < forest.outputs; ++output) {
      double score = own[output];
      for (std::size_t tree = output; tree < forest.trees; tree += forest.outputs)
        score += leaf_of(forest, tree, chunk, row).value;
      own[output] = score;
    }
  });
}

void find_chunk_leaves(const Gpu& gpu, const ForestView& forest, const RowChunk& chunk,
                       std::uint32_t* leaves) {
  for_each(gpu, chunk.rows * forest.trees, [=] __device__(std::size_t i) {
    const std::size_t tree = i % forest.trees;
    leaves[i] = static_cast<std::uint32_t>(&leaf_of(forest, tree, chunk, i / forest.trees) -
                                           forest.root(tree));
  });
}

template <class Result, class Work>
void walk_rows(const Cuda& backend, const AnyMatrix& matrix, const ForestView& forest,
               std::size_t per_row, std::span<Result> results, const Work& work) {
  if (results.empty() || forest.trees == 0) return;
  const Gpu gpu(backend);
  const DeviceForest trees(gpu, forest);
  RowSource source(gpu, backend.host_team(), matrix, forest.columns, {});
  DeviceArray<Result> own(gpu);
  source.for_each_piece(
      rows_in_workspace(gpu, per_row * sizeof(Result)), [&](const RowChunk& piece) {
        const std::span<Result> some = results.subspan(piece.first * per_row, piece.rows * per_row);
        work(gpu, trees.view(), piece,
             std::is_same_v<Result, double> ? own.upload(some) : own.resize(some.size()));
        own.download(some.data());
      });
}

}  // namespace
}  // namespace snapml::detail::cuda

namespace snapml {

void Cuda::add_trees(const AnyMatrix& matrix, const detail::ForestView& forest,
                     std::span<double> scores, const detail::PredictionPlans* /*plans*/) const {
  detail::cuda::walk_rows(*this, matrix, forest, forest.outputs, scores,
                          detail::cuda::add_chunk_scores);
}

void Cuda::find_leaves(const AnyMatrix& matrix, const detail::ForestView& forest,
                       std::span<std::uint32_t> leaves,
                       const detail::PredictionPlans* /*plans*/) const {
  detail::cuda::walk_rows(*this, matrix, forest, forest.trees, leaves,
                          detail::cuda::find_chunk_leaves);
}

}  // namespace snapml
