// One step of Newton boosting: gradients, a tree fitted to them, and new scores.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "snapml/ensemble/boosting_task.hpp"
#include "snapml/math/split_gain.hpp"
#include "snapml/tree/fixed_point.hpp"
#include "snapml/tree/grower.hpp"

namespace snapml::detail {

/// Which tree. All that is random about it follows from this and the seed.
struct TreeId {
  std::uint64_t round;
  std::size_t member;
  std::size_t output;
};

struct LearntTree {
  GrowingTree<GradientSum> nodes;
  /// For each node, with the learning rate applied.
  std::vector<double> values;
  double gain_unit = 0;
};

template <class Backend>
class TreeLearner {
 public:
  TreeLearner(const Backend& backend, Communicator& ranks, const BoostingTask& task,
              const Backend::BinnedMatrix& binned)
      : ranks_(ranks),
        task_(task),
        team_(backend.host_team()),
        gradients_(backend.make_gradients(task.training.rows, task.training.targets,
                                          task.training.weights)),
        builder_(backend.make_tree_builder(binned, task.training.weights)),
        first_row_(sum_before(ranks, task.training.rows)) {}

  /// Grows a tree and adds it to one output of the member's scores.
  LearntTree learn(TreeId id, Member<Backend>& member) {
    select_rows(id, member);
    const double unit = task_.training.weights.unit;
    const double lambda = task_.settings.lambda;
    const double min_weight = task_.parameters.min_child_weight;
    const DerivativePair prescale = member.prescale;
    const double damping = (lambda + min_weight) * prescale.hessian / unit;
    const FixedPoint fixed = round_gradients(
        ranks_, task_.totals.repeats, member.roundings[id.output], [&](const Rounding& rounding) {
          if (!task_.custom_loss)
            return gradients_.compute(task_.loss, member.scores, id.output, prescale, rounding,
                                      damping);
          return gradients_.assign(member.custom.gradients, member.custom.hessians, id.output,
                                   prescale, rounding, damping);
        });
    const DerivativePair steps{fixed.scale.gradient * prescale.gradient / unit,
                               fixed.scale.hessian * prescale.hessian / unit};
    const NewtonCriterion criterion{
        std::min(lambda * steps.hessian, 1e100),
        static_cast<std::int64_t>(std::clamp(std::ceil(min_weight * steps.hessian), 1.0, 0x1p62)),
        fixed.dispersion * task_.parameters.category_smoothing};

    LearntTree tree;
    grow_tree(builder_, ranks_, builder_.begin_tree(gradients_), criterion, feature_sampler(id),
              depth(id), tree.nodes);
    const double step_unit = steps.hessian / steps.gradient;
    tree.values = leaf_values(tree.nodes, criterion, step_unit, member.scores);
    tree.gain_unit = step_unit / steps.gradient;
    builder_.add_leaf_values(tree.nodes, tree.values, member.scores, id.output);
    return tree;
  }

 private:
  using Tree = GrowingTree<GradientSum>;

  RandomKey key(Draw purpose, TreeId id) const {
    return RandomKey(task_.parameters.random_state, purpose).child(id.member).child(id.round);
  }

  /// A round's trees share their rows.
  void select_rows(TreeId id, const Member<Backend>& member) {
    const RowSampler sampler = task_.row_sampler(id.member, id.round, first_row_);
    if (selected_ && selected_->member == id.member &&
        (selected_->round == id.round || sampler.takes_all()))
      return;
    builder_.select_rows(sampler, member.excluded);
    selected_ = id;
  }

  int depth(TreeId id) const {
    const SnapBoostSettings& settings = task_.settings;
    const auto choices =
        static_cast<std::uint32_t>(settings.greatest_depth - settings.least_depth + 1);
    return settings.least_depth + static_cast<int>(key(Draw::depth, id).below(0, choices));
  }

  FeatureSampler feature_sampler(TreeId id) const {
    const auto share = [](double fraction, std::uint32_t count) {
      return std::max(1U, static_cast<std::uint32_t>(std::ceil(fraction * count - 1e-9)));
    };
    const auto features = static_cast<std::uint32_t>(task_.binning.features.size());
    const std::uint32_t per_tree = share(task_.parameters.colsample_bytree, features);
    return {key(Draw::tree_columns, id).child(id.output),
            key(Draw::node_columns, id).child(id.output), features, per_tree,
            share(task_.settings.colsample_bynode, per_tree)};
  }

  std::vector<double> leaf_values(const Tree& tree, const NewtonCriterion& criterion,
                                  double step_unit, const Backend::Scores& scores) {
    std::vector<double> values(tree.size());
    if (task_.loss.objective == Objective::quantile && !task_.custom_loss) {
      values = residual_quantiles(tree, scores);
    } else {
      for (std::size_t i = 0; i < tree.size(); ++i)
        values[i] = criterion.step(tree[i].sum) * step_unit;
    }
    const double cap = task_.settings.max_step;
    for (double& value : values) {
      value = task_.settings.learning_rate * (cap > 0 ? std::clamp(value, -cap, cap) : value);
      if (!std::isfinite(value)) fail<DataError>("a leaf value overflowed; lower learning_rate");
    }
    return values;
  }

  /// The pinball loss has no Newton step, so each leaf takes the step that is best for its rows.
  std::vector<double> residual_quantiles(const Tree& tree, const Backend::Scores& scores) {
    const TrainingTargets& training = task_.training;
    host_scores_.resize(training.rows);
    scores.read_all(host_scores_);
    std::vector<std::vector<QuantileItem>> residuals(tree.size());
    team_.run(tree.size(), [&](std::size_t node, std::size_t) {
      if (tree[node].left != 0) return;
      std::vector<QuantileItem> items;
      builder_.for_each_row(node, [&](std::size_t row) {
        items.push_back({ordered_bits(training.targets[row] - host_scores_[row]),
                         training.weights.fine_mass(row)});
      });
      residuals[node] = std::move(items);
    });
    return weighted_quantiles(team_, ranks_, std::move(residuals), task_.loss.constant);
  }

  Communicator& ranks_;
  const BoostingTask& task_;
  ThreadTeam team_;
  Backend::Gradients gradients_;
  Backend::TreeBuilder builder_;
  std::uint64_t first_row_;
  /// The tree that the builder's rows were chosen for.
  std::optional<TreeId> selected_;
  std::vector<double> host_scores_;
};

}  // namespace snapml::detail
