// What one trial of boosting has learnt so far. It is all that a checkpoint needs: the rows' scores
// follow from it to the bit, however the rows are then shared among ranks.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "snapml/core/function_ref.hpp"
#include "snapml/core/vector_algebra.hpp"
#include "snapml/training/supervised_model.hpp"
#include "snapml/tree/forest.hpp"

namespace snapml::detail {

struct BoostedRound {
  /// The coefficients for each member and output in turn, or none if the round grew trees.
  Vector ridges;
  double seconds = 0;
  /// NaN if they were not measured.
  double training_loss = NAN;
  double validation = NAN;

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.ridges, self.seconds, self.training_loss, self.validation);
  }
};

struct BoostingRecord {
  /// Each round's trees, for each member and output in turn. They are not yet averaged.
  Forest forest;
  std::vector<BoostedRound> rounds;

  /// Visits one member's ridge models and its runs of trees, in the order of the rounds.
  void replay(std::size_t member, std::size_t members, std::size_t columns,
              FunctionRef<void(const ForestView&)> add_trees,
              FunctionRef<void(std::span<const double>)> add_ridges) const {
    Forest run{.category_lists = forest.category_lists,
               .outputs = forest.outputs,
               .single_precision = forest.single_precision};
    const auto end_run = [&] {
      if (run.trees() > 0) add_trees(run.view(columns));
      run.nodes.clear();
      run.tree_starts.resize(1);
    };
    std::size_t first_tree = member * forest.outputs;
    for (const BoostedRound& round : rounds) {
      if (const std::size_t length = round.ridges.size() / members; length > 0) {
        end_run();
        add_ridges(std::span(round.ridges).subspan(member * length, length));
        continue;
      }
      for (std::size_t tree = first_tree; tree < first_tree + forest.outputs; ++tree) {
        const std::span nodes = forest.view(columns).nodes_of(tree);
        run.nodes.insert(run.nodes.end(), nodes.begin(), nodes.end());
        run.tree_starts.push_back(run.nodes.size());
      }
      first_tree += members * forest.outputs;
    }
    end_run();
  }

  /// Drops all but the first `count` rounds, and scales the trees so that their sum is the members'
  /// average.
  void finish(std::size_t count, std::size_t members) {
    rounds.resize(count);
    forest.keep_first(tree_rounds() * members * forest.outputs);
    for (TreeNode& node : forest.nodes) {
      if (node.is_leaf()) node.value /= static_cast<double>(members);
    }
  }

  /// Whether a record read from a file is safe to use. `coefficients` are one member's.
  [[gnu::cold]] bool is_sound(const SupervisedModel& model, std::size_t members,
                              std::size_t coefficients) const {
    const auto fits = [&](const BoostedRound& round) {
      return round.ridges.empty() ||
             (round.ridges.size() == members * coefficients && all_finite(round.ridges));
    };
    return forest.is_sound(model.schema.columns) && forest.outputs == model.loss.outputs &&
           forest.gains.size() == forest.nodes.size() &&
           forest.trees() == tree_rounds() * members * forest.outputs &&
           std::all_of(rounds.begin(), rounds.end(), fits);
  }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.forest, self.rounds);
  }

 private:
  std::size_t tree_rounds() const {
    return static_cast<std::size_t>(std::count_if(
        rounds.begin(), rounds.end(), [](const auto& round) { return round.ridges.empty(); }));
  }
};

}  // namespace snapml::detail
