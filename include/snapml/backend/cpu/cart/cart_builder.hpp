#pragma once

#include <algorithm>
#include <deque>
#include <numeric>
#include <span>
#include <vector>

#include "snapml/backend/cpu/cart/node_divider.hpp"

namespace snapml::detail::cpu {

/// The bulk steps of growing one decision tree after another. A node's split follows from its rows
/// and its path alone, so the threads may share out nodes and features in any way.
class CartBuilder {
 public:
  CartBuilder(const ThreadTeam& team, InstructionSet set, const CodeTable& table,
              const CartRows& all)
      : team_(team), table_(table), all_(all), by_label_(table.rows), drawn_(table.rows) {
    for (std::size_t thread = 0; thread < team.size(); ++thread)
      workers_.emplace_back(set, table, all);
    const auto labels = all.targets.classes;
    for (std::uint32_t row = 0; row < table.rows; ++row)
      by_label_[row] = {row, labels.empty() ? std::uint16_t{0} : labels[row], 0};
    std::vector<DrawnRow> spare;
    radix_sort(std::span(by_label_), spare,
               [](DrawnRow each) { return std::uint32_t{each.label}; });
  }

  /// Puts the bag's rows in a new root.
  RootTotals<CartCriterion::Sum> begin_tree(const Bag& bag) {
    bag.count_into(draws_);
    std::uint32_t count = 0;
    for (const DrawnRow each : by_label_) {
      drawn_[count] = {each.row, each.label, draws_[each.row]};
      count += draws_[each.row] > 0 ? 1U : 0U;
    }
    ranges_.assign(1, {0, count});
    return {{}, size_of(rows_of(0))};
  }

  /// As many rows as stay in the second-level caches.
  std::uint64_t batch_rows() const {
    const std::size_t row_bytes = table_.stride + cache_line * (1 + table_.words.size());
    return team_.size() == 1 ? (std::size_t{1} << 19) / row_bytes : team_.size() << 17;
  }

  /// The best split, if there is one, of each of a batch's open nodes. Their rows are moved at
  /// once, while they are in the cache. Every rank has all the rows, so nothing is summed over
  /// ranks.
  std::vector<CartSplit> find_splits(const CartTree& tree, Interval batch, bool /*is_last*/,
                                     const CartCriterion& criterion, const FeatureOrders& sampler,
                                     Communicator& /*ranks*/) {
    std::vector<CartSplit> splits(batch.size());
    sides_.resize(batch.size());
    const Request request{tree, batch, criterion, sampler, splits};
    const std::size_t rows = ranges_[batch.end - 1].end - ranges_[batch.begin].begin;
    if (team_.size() == 1 || rows * sampler.per_node < 4096) {
      for (std::size_t node = batch.begin; node < batch.end; ++node)
        split_alone(request, node, workers_[0]);
    } else {
      split_together(request);
    }
    return splits;
  }

  /// Hands the rows of a batch to its children, the last nodes of the tree, and returns their
  /// sizes.
  std::vector<NodeSize> partition(const CartTree& tree, Interval batch) {
    std::vector<NodeSize> sizes;
    sizes.reserve(tree.size() - ranges_.size());
    for (std::size_t node = batch.begin; node < batch.end; ++node) {
      if (tree[node].left == 0) continue;
      const NodeSize left = sides_[node - batch.begin];
      const Range parent = ranges_[node];
      const auto middle = static_cast<std::uint32_t>(parent.begin + left.rows);
      ranges_.push_back({parent.begin, middle});
      ranges_.push_back({middle, parent.end});
      sizes.push_back(left);
      sizes.push_back({tree[node].size.rows - left.rows, tree[node].size.mass - left.mass});
    }
    return sizes;
  }

  void read_leaf(std::size_t node, LeafContents& leaf) {
    const std::span<DrawnRow> rows = rows_of(node);
    const auto weight_of = [&](DrawnRow each) {
      return each.draws * all_.given_weights.at_or(each.row, 1);
    };
    leaf.weight = 0;
    if (all_.classes == 0) {
      // Measured from one of them, the mean of equal targets is exact.
      const double origin = all_.targets.values[rows[0].row];
      double sum = 0;
      double squares = 0;
      for (const DrawnRow each : rows) {
        const double distance = all_.targets.values[each.row] - origin;
        leaf.weight += weight_of(each);
        sum += weight_of(each) * distance;
        squares += weight_of(each) * distance * distance;
      }
      const double shift = sum / leaf.weight;
      leaf.mean = origin + shift;
      leaf.variance = squares / leaf.weight - shift * shift;
      return;
    }
    // A split that was refused has left its rows in two runs.
    const auto by_label = [](DrawnRow a, DrawnRow b) { return a.label < b.label; };
    std::inplace_merge(rows.begin(), std::is_sorted_until(rows.begin(), rows.end(), by_label),
                       rows.end(), by_label);
    leaf.classes.clear();
    for (std::size_t i = 0; i < rows.size();) {
      const std::uint16_t label = rows[i].label;
      double weight = 0;
      for (; i < rows.size() && rows[i].label == label; ++i) weight += weight_of(rows[i]);
      leaf.classes.emplace_back(label, weight);
      leaf.weight += weight;
    }
  }

 private:
  struct Range {
    std::uint32_t begin;
    std::uint32_t end;
  };

  struct alignas(cache_line) Worker {
    Worker(InstructionSet set, const CodeTable& table, const CartRows& all)
        : search(set, table, all), divider(set, table) {}

    NodeSearch search;
    NodeDivider divider;
  };

  struct Request {
    const CartTree& tree;
    Interval batch;
    const CartCriterion& criterion;
    const FeatureOrders& sampler;
    std::vector<CartSplit>& splits;
  };

  std::span<DrawnRow> rows_of(std::size_t node) {
    return {&drawn_[ranges_[node].begin], ranges_[node].end - ranges_[node].begin};
  }

  NodeSize size_of(std::span<const DrawnRow> rows) const {
    std::uint64_t mass = 0;
    for (const DrawnRow each : rows)
      mass += std::uint64_t{each.draws} * all_.weights.mass(each.row);
    return {rows.size(), mass};
  }

  void search(const Request& request, std::size_t node, Share share, Worker& worker,
              Finding& found) {
    worker.search.search(rows_of(node), request.criterion,
                         request.sampler.at(request.tree[node].path), share, found);
  }

  void divide(const Request& request, std::size_t node, Finding& found, Worker& worker) {
    if (!found.best.exists()) return;
    const std::size_t left = worker.divider.divide(rows_of(node), found.best, found.split);
    sides_[node - request.batch.begin] = size_of(rows_of(node).first(left));
    request.splits[node - request.batch.begin] = std::move(found.split);
  }

  void split_alone(const Request& request, std::size_t node, Worker& worker) {
    if (!request.tree[node].open) return;
    Finding found;
    search(request, node, {}, worker, found);
    divide(request, node, found, worker);
  }

  /// The threads share the features of each large node, and take the others in runs.
  void split_together(const Request& request) {
    const CartTree& tree = request.tree;
    const Interval batch = request.batch;
    std::uint64_t all_rows = 0;
    for (std::size_t node = batch.begin; node < batch.end; ++node) all_rows += tree[node].size.rows;
    const std::uint64_t fair_share = all_rows / team_.size();
    std::vector<std::size_t> large;
    std::vector<Interval> runs;
    std::uint64_t in_run = 0;
    for (std::size_t node = batch.begin; node < batch.end; ++node) {
      const std::uint64_t rows = tree[node].size.rows;
      if (tree[node].open && rows > std::max<std::uint64_t>(fair_share / 2, 1024)) {
        large.push_back(node);
        continue;
      }
      if (runs.empty() || runs.back().end != node || in_run > fair_share / 16) {
        runs.push_back({node, node});
        in_run = 0;
      }
      ++runs.back().end;
      in_run += rows;
    }
    const std::size_t parts = std::min<std::size_t>(team_.size(), request.sampler.per_node);
    std::vector<Finding> findings(large.size() * parts);
    team_.run(findings.size(), [&](std::size_t task, std::size_t thread) {
      search(request, large[task / parts], {task % parts, parts}, workers_[thread], findings[task]);
    });
    team_.run(large.size() + runs.size(), [&](std::size_t task, std::size_t thread) {
      if (task < large.size())
        return settle(request, large[task], {&findings[task * parts], parts}, workers_[thread]);
      const Interval run = runs[task - large.size()];
      for (std::size_t node = run.begin; node < run.end; ++node)
        split_alone(request, node, workers_[thread]);
    });
  }

  /// Splits a node by the best that the threads found, or searches on.
  void settle(const Request& request, std::size_t node, std::span<Finding> parts, Worker& worker) {
    Finding found;
    for (Finding& part : parts) {
      if (found.best.keep_better(part.best)) found.split = std::move(part.split);
    }
    if (!found.best.exists()) search(request, node, {}, worker, found);
    divide(request, node, found, worker);
  }

  ThreadTeam team_;
  const CodeTable& table_;
  const CartRows& all_;
  std::deque<Worker> workers_;
  std::vector<DrawnRow> by_label_;
  std::vector<std::uint16_t> draws_;
  /// The tree's rows. Those of a node lie together, in its range, in the order of their labels.
  Buffer<DrawnRow> drawn_;
  std::vector<Range> ranges_;
  /// For each node of the batch, the size of its left side.
  std::vector<NodeSize> sides_;
};

}  // namespace snapml::detail::cpu
