// Grows one tree a batch of nodes at a time, for any criterion, backend and number of ranks.
#pragma once

#include <vector>

#include "snapml/backend/growing_tree.hpp"
#include "snapml/comm/collectives.hpp"
#include "snapml/core/interruption.hpp"
#include "snapml/core/interval.hpp"
#include "snapml/math/sampling.hpp"

namespace snapml::detail {

/// Neighbouring nodes of one depth.
struct NodeBatch {
  Interval nodes;
  std::int64_t depth;
};

/// Gives children to the nodes of a batch whose splits the criterion accepts.
template <class Criterion, class Sum>
void accept_splits(GrowingTree<Sum>& tree, Interval batch, std::vector<Split<Sum>>& splits,
                   const Criterion& criterion) {
  for (std::size_t node = batch.begin; node < batch.end; ++node) {
    Split<Sum>& split = splits[node - batch.begin];
    if (!split.exists() || !criterion.accepts(tree[node].sum, split.right, split.gain)) continue;
    tree[node].left = static_cast<std::uint32_t>(tree.size());
    for (const std::uint32_t side : {0U, 1U}) {
      GrowingNode<Sum>& child = tree.emplace_back();
      child.sum = side == 0 ? tree[node].sum - split.right : split.right;
      child.parent = static_cast<std::uint32_t>(node);
      child.path = extend_path(tree[node].path, side);
    }
    tree[node].split = std::move(split);
  }
}

/// Cuts new nodes into batches of about `most_rows` rows at the most, keeping siblings together.
template <class Sum>
void push_batches(const GrowingTree<Sum>& tree, NodeBatch children, std::uint64_t most_rows,
                  std::vector<NodeBatch>& pending) {
  std::uint64_t rows = 0;
  for (std::size_t left = children.nodes.begin; left < children.nodes.end; left += 2) {
    const std::uint64_t more = tree[left].size.rows + tree[left + 1].size.rows;
    if (rows == 0 || rows + more > most_rows) {
      pending.push_back({{left, left}, children.depth});
      rows = 0;
    }
    pending.back().nodes.end += 2;
    rows += more;
  }
}

/// Replaces `tree`. A negative `max_depth` is no limit. `root` is this rank's share, as the builder
/// gave it when the tree began.
///
/// A builder that sets no limit on a batch gets whole levels. Otherwise a batch's subtrees are
/// finished, while their rows are in the cache, before the next batch is begun.
template <class Builder, class Criterion, class Sampler, class Sum>
void grow_tree(Builder& builder, Communicator& ranks, RootTotals<Sum> root,
               const Criterion& criterion, const Sampler& sampler, std::int64_t max_depth,
               GrowingTree<Sum>& tree) {
  sum_counters(ranks, &root);
  tree.assign(1, {});
  tree[0].sum = root.sum;
  tree[0].size = root.size;

  for (std::vector<NodeBatch> pending{{{0, 1}, 0}}; !pending.empty();) {
    const auto [batch, depth] = pending.back();
    pending.pop_back();
    Interruption::allow();
    for (std::size_t node = batch.begin; node < batch.end; ++node)
      tree[node].open = criterion.may_split(tree[node].sum, tree[node].size.rows);
    const bool is_last = depth + 1 == max_depth;
    auto splits = builder.find_splits(tree, batch, is_last, criterion, sampler, ranks);
    adopt_first(ranks, splits);
    const std::size_t first_child = tree.size();
    accept_splits(tree, batch, splits, criterion);
    if (tree.size() == first_child) continue;

    std::vector<NodeSize> sizes = builder.partition(tree, batch);
    sum_counters(ranks, sizes.data(), sizes.size());
    for (std::size_t i = 0; i < sizes.size(); i += 2) {
      tree[first_child + i].size = sizes[i];
      tree[first_child + i + 1].size = sizes[i + 1];
      // A node that saw no missing value sends them to its heavier child.
      MissingRoute& missing = tree[tree[first_child + i].parent].split.missing;
      if (missing != MissingRoute::undecided) continue;
      const bool goes_right = sizes[i + 1].mass == sizes[i].mass
                                  ? Criterion::ties_go_right
                                  : sizes[i + 1].mass > sizes[i].mass;
      missing = goes_right ? MissingRoute::right : MissingRoute::left;
    }
    if (!is_last)
      push_batches(tree, {{first_child, tree.size()}, depth + 1}, builder.batch_rows(), pending);
  }
}

}  // namespace snapml::detail
