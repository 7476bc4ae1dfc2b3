#pragma once

#include <span>
#include <tuple>
#include <vector>

#include "snapml/backend/cpu/gradients.hpp"
#include "snapml/backend/cpu/split_finder.hpp"

namespace snapml::detail::cpu {

/// The bulk steps of growing one tree after another on this rank's rows.
class TreeBuilder {
 public:
  using Tree = GrowingTree<GradientSum>;

  TreeBuilder(const ThreadTeam& team, InstructionSet instruction_set, const BinnedMatrix& matrix,
              const RowWeights& weights)
      : team_(team),
        matrix_(matrix),
        weights_(weights),
        partition_(matrix.rows, team.size(), instruction_set),
        row_values_(team.size()),
        pool_(matrix.layout),
        finders_(SplitFinder<PackedSum>(team_, instruction_set, matrix, partition_),
                 SplitFinder<GradientSum>(team_, instruction_set, matrix, partition_)) {}

  TreeBuilder(const TreeBuilder&) = delete;
  TreeBuilder& operator=(const TreeBuilder&) = delete;

  /// Chooses the rows that the next trees learn from. `excluded` may be empty, and does not change
  /// while the builder lives.
  void select_rows(const RowSampler& sampler, std::span<const std::uint8_t> excluded) {
    for_each_slice(
        [&](std::size_t slice, std::size_t) { partition_.select(slice, sampler, excluded); });
  }

  /// Puts the selected rows in a new root, and returns this rank's share of it.
  RootTotals<GradientSum> begin_tree(const Gradients& gradients) {
    gradients_ = &gradients;
    partition_.resize(1);
    std::vector<GradientSum> idle_sums(partition_.slices.count());
    gradients.visit([&]<class Cell>(const Cell* cells) {
      pool_.begin_tree(sizeof(Cell));
      for_each_slice([&](std::size_t slice, std::size_t) {
        partition_.start_with_active(slice);
        const Cell* own = cells + partition_.slices[slice].begin;
        Cell sum{};
        for (const SliceRow row : partition_.idle_rows(slice)) sum += own[row];
        idle_sums[slice] = widen(sum);
      });
    });
    RootTotals<GradientSum> root{gradients.total(), sizes({0, 1})[0]};
    for (const GradientSum sum : idle_sums) root.sum -= sum;
    return root;
  }

  /// Histograms are subtracted from one level to the next, so a batch is a whole level.
  static std::uint64_t batch_rows() { return UINT64_MAX; }

  /// The best split, if there is one, of each of a level's open nodes over the rows of all ranks.
  std::vector<Split<GradientSum>> find_splits(const Tree& tree, Interval level, bool is_last,
                                              const NewtonCriterion& criterion,
                                              const FeatureSampler& sampler, Communicator& ranks) {
    const std::vector<Family> families = pool_.plan(tree, level, is_last);
    return gradients_->visit([&]<class Cell>(const Cell* cells) {
      return std::get<SplitFinder<Cell>>(finders_).find(
          {tree, level, families, criterion, sampler, ranks}, cells);
    });
  }

  /// Moves a level's rows to its children, the nodes after it, and returns this rank's share of
  /// each.
  std::vector<NodeSize> partition(const Tree& tree, Interval level) {
    partition_.resize(tree.size());
    const Routes routes = list_routes(tree, level);
    for_each_slice(
        [&](std::size_t slice, std::size_t thread) { route(tree, routes, slice, thread); });
    return sizes({level.end, tree.size()});
  }

  /// Calls `visit(row)` for this rank's selected rows in a leaf.
  void for_each_row(std::size_t leaf, FunctionRef<void(std::size_t)> visit) const {
    for (std::size_t slice = 0; slice < partition_.slices.count(); ++slice) {
      for (const SliceRow row : partition_.rows(slice, leaf))
        visit(partition_.slices[slice].begin + row);
    }
  }

  /// Adds its leaf's value to the score of every row, selected or not. This ends the tree.
  void add_leaf_values(const Tree& tree, std::span<const double> values, Scores& scores,
                       std::size_t output) {
    const bool has_idle_rows = partition_.has_idle_rows();
    const Routes routes = list_routes(tree, {0, has_idle_rows ? tree.size() : 0});
    for_each_slice([&](std::size_t slice, std::size_t thread) {
      // Scattering into scratch that is already in cache lets the scores be read in order.
      const Interval rows = partition_.slices[slice];
      row_values_[thread].make_room(partition_.slices.length());
      double* __restrict row_values = row_values_[thread].data();
      const auto scatter = [&] {
        for (std::size_t node = 0; node < tree.size(); ++node) {
          if (tree[node].left != 0) continue;
          const double value = values[node];
          for (const SliceRow row : partition_.rows(slice, node)) row_values[row] = value;
        }
      };
      scatter();
      if (has_idle_rows) {
        partition_.start_with_idle(slice);
        route(tree, routes, slice, thread);
        scatter();
      }
      scores.add(output, rows, row_values);
    });
  }

 private:
  using Routes = std::vector<std::pair<std::size_t, Router>>;

  void for_each_slice(FunctionRef<void(std::size_t, std::size_t)> work) const {
    team_.run(partition_.slices.count(), work);
  }

  Routes list_routes(const Tree& tree, Interval nodes) const {
    Routes routes;
    routes.reserve(nodes.size());
    for (std::size_t node = nodes.begin; node < nodes.end; ++node) {
      if (tree[node].left != 0) routes.emplace_back(node, Router(matrix_, tree[node].split));
    }
    return routes;
  }

  void route(const Tree& tree, const Routes& routes, std::size_t slice, std::size_t thread) {
    for (const auto& [node, router] : routes) {
      partition_.split(slice, node, tree[node].left, router, thread);
    }
  }

  std::vector<NodeSize> sizes(Interval nodes) const {
    std::vector<NodeSize> result(nodes.size());
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      result[i].rows = partition_.count_rows(nodes.begin + i);
      result[i].mass = weights_.empty() ? result[i].rows : 0;
    }
    if (weights_.empty()) return result;
    std::vector<std::uint64_t> masses(partition_.slices.count() * nodes.size());
    for_each_slice([&](std::size_t slice, std::size_t) {
      const std::size_t first = partition_.slices[slice].begin;
      for (std::size_t i = 0; i < nodes.size(); ++i) {
        std::uint64_t mass = 0;
        for (const SliceRow row : partition_.rows(slice, nodes.begin + i))
          mass += weights_.mass(first + row);
        masses[slice * nodes.size() + i] = mass;
      }
    });
    for (std::size_t i = 0; i < masses.size(); ++i) result[i % nodes.size()].mass += masses[i];
    return result;
  }

  ThreadTeam team_;
  const BinnedMatrix& matrix_;
  const RowWeights& weights_;
  RowPartition partition_;
  /// For each thread, room for a slice.
  std::vector<Buffer<double>> row_values_;
  HistogramPool pool_;
  std::tuple<SplitFinder<PackedSum>, SplitFinder<GradientSum>> finders_;
  const Gradients* gradients_ = nullptr;
};

}  // namespace snapml::detail::cpu
