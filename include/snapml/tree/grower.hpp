// Grows one tree level by level, on any backend and any number of ranks.
#pragma once

#include <vector>

#include "snapml/backend/growing_tree.hpp"
#include "snapml/comm/collectives.hpp"
#include "snapml/core/interval.hpp"
#include "snapml/math/sampling.hpp"

namespace snapml::detail {

/// Gives children to the nodes of a level whose splits gain something.
template <class Criterion, class Sum>
void accept_splits(GrowingTree<Sum>& tree, Interval level, std::vector<Split<Sum>>& splits,
                   const Criterion& criterion) {
  for (std::size_t node = level.begin; node < level.end; ++node) {
    Split<Sum>& split = splits[node - level.begin];
    const double gain = split.exists() ? criterion.gain(tree[node].sum, split.right) : 0;
    if (gain <= 0) continue;
    tree[node].gain = gain;
    tree[node].left = static_cast<std::uint32_t>(tree.size());
    for (const Sum& sum : {tree[node].sum - split.right, split.right}) {
      GrowingNode<Sum>& child = tree.emplace_back();
      child.sum = sum;
      child.parent = static_cast<std::uint32_t>(node);
    }
    tree[node].split = std::move(split);
  }
}

/// `root` is this rank's share, as the builder gave it when the tree began.
template <class Builder, class Criterion, class Sum = typename Criterion::Sum>
GrowingTree<Sum> grow_tree(Builder& builder, Communicator& ranks, RootTotals<Sum> root,
                           const Criterion& criterion, const FeatureSampler& sampler,
                           int max_depth) {
  const auto sum_words = [&](std::span<std::uint64_t> words) { ranks.sum(words); };
  const RankSum rank_sum = ranks.size() > 1 ? RankSum(sum_words) : std::nullopt;

  sum_counters(ranks, &root);
  GrowingTree<Sum> tree(1);
  tree[0].sum = root.sum;
  tree[0].size = root.size;

  Interval level{0, 1};
  for (int depth = 0; depth < max_depth; ++depth) {
    for (std::size_t node = level.begin; node < level.end; ++node) {
      tree[node].open = tree[node].size.rows > 1 && criterion.may_split(tree[node].sum);
    }
    auto splits =
        builder.find_splits(tree, level, depth + 1 == max_depth, criterion, sampler, rank_sum);
    adopt_first(ranks, splits);
    accept_splits(tree, level, splits, criterion);
    if (tree.size() == level.end) break;

    std::vector<NodeSize> sizes = builder.partition(tree, level);
    sum_counters(ranks, sizes.data(), sizes.size());
    level = {level.end, tree.size()};
    for (std::size_t i = 0; i < sizes.size(); ++i) tree[level.begin + i].size = sizes[i];
  }

  // A node that saw no missing value sends them to its heavier child.
  for (GrowingNode<Sum>& node : tree) {
    if (node.left == 0 || node.split.missing != MissingRoute::undecided) continue;
    const bool right_is_heavier = tree[node.left + 1].size.mass > tree[node.left].size.mass;
    node.split.missing = right_is_heavier ? MissingRoute::right : MissingRoute::left;
  }
  return tree;
}

}  // namespace snapml::detail
