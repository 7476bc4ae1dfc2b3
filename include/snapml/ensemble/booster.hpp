// One round of boosting: a tree, or a ridge model, for each output of each member.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "snapml/ensemble/ridge_learner.hpp"
#include "snapml/ensemble/tree_learner.hpp"
#include "snapml/tree/record_tree.hpp"

namespace snapml::detail {

/// A round's trees do not depend on each other. Where they are too small to share out among
/// threads, several are grown at once instead.
template <class Backend>
class Booster {
 public:
  Booster(const Backend& backend, Communicator& ranks, const BoostingTask& task,
          const Backend::BinnedMatrix& binned, std::span<Member<Backend>> members,
          RidgeLearner<Backend>* ridge_learner)
      : ranks_(ranks),
        task_(task),
        members_(members),
        ridge_learner_(ridge_learner),
        trees_(members.size() * task.loss.outputs) {
    // Ranks must make their calls in one order, so they grow one tree at a time.
    const std::vector<Backend> shares =
        backend.share_among(ranks.size() == 1 ? trees_.size() : 1, binned);
    for (const Backend& share : shares) {
      learners_.push_back(std::make_unique<TreeLearner<Backend>>(share, ranks, task, binned));
    }
    team_ = ThreadTeam(static_cast<int>(shares.size()));
    const DerivativePair prescale = choose_prescale(ranks, task);
    for (Member<Backend>& member : members) {
      member.prescale = prescale;
      member.roundings.resize(task.loss.outputs);
    }
    if (task.custom_loss) targets_ = as_numbers(task.training.targets, task.training.rows);
  }

  /// Adds a round to every member, and appends their trees to `forest`. A round that draws the
  /// other learner returns their coefficients instead.
  Vector add_round(std::uint64_t round, Forest& forest) {
    const std::size_t outputs = task_.loss.outputs;
    for (Member<Backend>& member : members_) {
      if (task_.custom_loss) {
        scores_.resize(targets_.size() * outputs);
        member.scores.read_all(scores_);
        member.prescale = member.custom.compute(ranks_, task_, targets_, scores_);
      } else if (outputs > 1) {
        member.scores.fix_softmax();
      }
    }
    const SnapBoostParameters& parameters = task_.parameters;
    if (RandomKey(parameters.random_state, Draw::learner).uniform(round) >
        parameters.tree_select_probability) {
      return ridge_learner_->learn(task_, round, members_);
    }
    team_.run(trees_.size(), [&](std::size_t i, std::size_t thread) {
      trees_[i] =
          learners_[thread]->learn({round, i / outputs, i % outputs}, members_[i / outputs]);
    });
    const auto count = static_cast<double>(members_.size());
    for (const LearntTree& tree : trees_) {
      forest.gains.resize(forest.nodes.size() + tree.nodes.size());
      record_tree(forest, tree.nodes, task_.binning, [&](std::size_t node, std::size_t position) {
        forest.gains[position] = tree.nodes[node].split.gain * (tree.gain_unit / count);
        return tree.values[node];
      });
    }
    return {};
  }

 private:
  Communicator& ranks_;
  const BoostingTask& task_;
  std::span<Member<Backend>> members_;
  /// Null if every round grows trees.
  RidgeLearner<Backend>* ridge_learner_;
  std::vector<LearntTree> trees_;
  std::vector<std::unique_ptr<TreeLearner<Backend>>> learners_;
  ThreadTeam team_{1};
  /// For a custom loss.
  std::vector<double> targets_;
  std::vector<double> scores_;
};

}  // namespace snapml::detail
