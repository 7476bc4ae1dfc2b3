// One round of Newton boosting: gradients, then a tree for each output.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "snapml/ensemble/base_scores.hpp"
#include "snapml/ensemble/snapboost_options.hpp"
#include "snapml/ensemble/snapboost_settings.hpp"
#include "snapml/math/split_gain.hpp"
#include "snapml/tree/fixed_point.hpp"
#include "snapml/tree/grower.hpp"
#include "snapml/tree/record_tree.hpp"

namespace snapml::detail {

/// What stays the same through all rounds.
struct BoostingTask {
  const SnapBoostParameters& parameters;
  const SnapBoostSettings& settings;
  const Loss& loss;
  const CustomLoss& custom_loss;
  const Binning& binning;
  const TrainingTargets& training;
  const WeightTotals& totals;
};

inline std::vector<double> as_numbers(Targets targets, std::size_t rows) {
  std::vector<double> numbers(rows);
  for (std::size_t row = 0; row < rows; ++row) numbers[row] = targets[row];
  return numbers;
}

/// The power of two that brings `size` near 1.
inline double normalizer(double size) {
  return size > 0 ? std::ldexp(1, -std::clamp(std::ilogb(size), -900, 900)) : 1;
}

/// Runs the user's derivatives on the host.
class CustomDerivatives {
 public:
  std::vector<double> scores;
  std::vector<double> gradients;
  std::vector<double> hessians;

  explicit CustomDerivatives(const BoostingTask& task) : task_(task) {
    if (!task.custom_loss) return;
    targets_ = as_numbers(task.training.targets, task.training.rows);
    gradients = hessians = scores = std::vector<double>(targets_.size() * task.loss.outputs);
  }

  /// Fills the derivatives from the scores, and returns what brings them into a float's range.
  DerivativePair compute(Communicator& ranks) {
    DerivativePair peak{0, 0};
    fail_together(ranks, [&] {
      task_.custom_loss.derivatives(targets_, scores, gradients, hessians);
      for (std::size_t i = 0; i < scores.size(); ++i) {
        const std::size_t row = i / task_.loss.outputs;
        if (!task_.training.weights.has_weight(row)) continue;
        if (!std::isfinite(gradients[i]) || !std::isfinite(hessians[i]) || hessians[i] < 0) {
          fail<DataError>("the custom loss gave row ", row, " the gradient ", gradients[i],
                          " and the hessian ", hessians[i],
                          "; both must be finite, and the hessian not negative");
        }
        hessians[i] = std::abs(hessians[i]);
        peak = {std::max(peak.gradient, std::abs(gradients[i])),
                std::max(peak.hessian, hessians[i])};
      }
    });
    return {normalizer(max_over(ranks, peak.gradient)), normalizer(max_over(ranks, peak.hessian))};
  }

 private:
  const BoostingTask& task_;
  std::vector<double> targets_;
};

template <class Backend>
class Booster {
 public:
  /// One of the models being trained side by side.
  struct Member {
    typename Backend::Scores scores;
    /// Empty, or 1 for each row that it does not learn from.
    std::vector<std::uint8_t> excluded{};
    /// For each output, that of the last round.
    std::vector<Rounding> roundings{};
  };

  Booster(const Backend& backend, Communicator& ranks, const BoostingTask& task,
          const typename Backend::BinnedMatrix& binned)
      : ranks_(ranks),
        task_(task),
        team_(backend.host_team()),
        gradients_(backend.make_gradients(task.training.rows, task.training.targets,
                                          task.training.weights)),
        builder_(backend.make_tree_builder(binned, task.training.weights)),
        custom_(task),
        first_row_(sum_before(ranks, task.training.rows)),
        prescale_(target_prescale()) {}

  /// Adds a round to every member, and appends the trees of their average to `forest`.
  void add_round(std::uint64_t round, std::span<Member> members, Forest& forest) {
    for (std::size_t index = 0; index < members.size(); ++index) {
      Member& member = members[index];
      const auto key = [&](Draw purpose) {
        return RandomKey(task_.parameters.random_state, purpose).child(index).child(round);
      };
      const RowSampler rows{key(Draw::rows), task_.parameters.subsample, first_row_};
      if (!has_selection_ || !rows.takes_all() || members.size() > 1) {
        builder_.select_rows(rows, member.excluded);
        has_selection_ = true;
      }
      if (task_.custom_loss) {
        member.scores.read_all(custom_.scores);
        prescale_ = custom_.compute(ranks_);
      } else {
        gradients_.begin_round(task_.loss, member.scores);
      }
      const SnapBoostSettings& settings = task_.settings;
      const auto depths =
          static_cast<std::uint32_t>(settings.greatest_depth - settings.least_depth + 1);
      const int depth = settings.least_depth + static_cast<int>(key(Draw::depth).below(0, depths));
      for (std::size_t output = 0; output < task_.loss.outputs; ++output) {
        const FeatureSampler features = feature_sampler(key(Draw::tree_columns).child(output),
                                                        key(Draw::node_columns).child(output));
        add_tree(member, output, depth, features, static_cast<double>(members.size()), forest);
      }
    }
  }

 private:
  using Tree = GrowingTree<GradientSum>;

  /// Derivatives are held as floats, so those in the targets' units are first brought near 1.
  DerivativePair target_prescale() const {
    const Loss& loss = task_.loss;
    if (loss.objective != Objective::squared_error && loss.link() != Link::log) return {1, 1};
    double largest = 0;
    for (std::size_t row = 0; row < task_.training.rows; ++row) {
      if (!task_.training.weights.has_weight(row)) continue;
      largest = std::max(largest, std::abs(task_.training.targets[row]));
    }
    largest = max_over(ranks_, largest);
    // Starting from a given base_score, the first gradients are as large as it is.
    largest = std::max(largest, std::abs(task_.parameters.base_score.value_or(0)));
    if (loss.link() != Link::log) return {normalizer(largest), 1};
    const double scale = normalizer(std::pow(largest, 2 - loss.constant));
    return {scale, scale};
  }

  FeatureSampler feature_sampler(RandomKey tree_key, RandomKey node_key) const {
    const auto share = [](double fraction, std::uint32_t count) {
      return std::max(1U, static_cast<std::uint32_t>(std::ceil(fraction * count - 1e-9)));
    };
    const auto features = static_cast<std::uint32_t>(task_.binning.features.size());
    const std::uint32_t per_tree = share(task_.parameters.colsample_bytree, features);
    return {tree_key, node_key, features, per_tree,
            share(task_.parameters.colsample_bynode, per_tree)};
  }

  void add_tree(Member& member, std::size_t output, int depth, const FeatureSampler& features,
                double members, Forest& forest) {
    const double unit = task_.training.weights.unit;
    const double lambda = task_.settings.lambda;
    const double min_weight = task_.parameters.min_child_weight;
    const double damping = (lambda + min_weight) * prescale_.hessian / unit;
    typename Backend::Scores& scores = member.scores;
    member.roundings.resize(task_.loss.outputs);
    const FixedPoint fixed = round_gradients(
        ranks_, task_.totals.repeats, member.roundings[output], [&](const Rounding& rounding) {
          return task_.custom_loss
                     ? gradients_.assign(custom_.gradients, custom_.hessians, output, prescale_,
                                         rounding, damping)
                     : gradients_.compute(task_.loss, scores, output, prescale_, rounding, damping);
        });
    const DerivativePair steps{fixed.scale.gradient * prescale_.gradient / unit,
                               fixed.scale.hessian * prescale_.hessian / unit};
    const NewtonCriterion criterion{
        std::min(lambda * steps.hessian, 1e100),
        static_cast<std::int64_t>(std::clamp(std::ceil(min_weight * steps.hessian), 1.0, 0x1p62)),
        fixed.dispersion * task_.parameters.category_smoothing};

    const Tree tree =
        grow_tree(builder_, ranks_, builder_.begin_tree(gradients_), criterion, features, depth);

    const double step_unit = steps.hessian / steps.gradient;
    std::vector<double> values = leaf_values(tree, criterion, step_unit, scores);
    builder_.add_leaf_values(tree, values, scores, output);
    for (double& value : values) value /= members;
    record_tree(forest, tree, task_.binning, values, step_unit / steps.gradient / members);
  }

  std::vector<double> leaf_values(const Tree& tree, const NewtonCriterion& criterion,
                                  double step_unit, const typename Backend::Scores& scores) {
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
  std::vector<double> residual_quantiles(const Tree& tree, const typename Backend::Scores& scores) {
    const TrainingTargets& training = task_.training;
    host_scores_.resize(training.rows);
    scores.read_all(host_scores_);
    std::vector<std::vector<QuantileItem>> residuals(tree.size());
    team_.run(tree.size(), [&](std::size_t node, std::size_t) {
      if (tree[node].left != 0) return;
      std::vector<QuantileItem> items;
      builder_.for_each_row(node, [&](std::size_t row) {
        items.push_back(
            {ordered_bits(training.targets[row] - host_scores_[row]), training.weights.mass(row)});
      });
      residuals[node] = std::move(items);
    });
    return weighted_quantiles(team_, ranks_, std::move(residuals), task_.loss.constant);
  }

  Communicator& ranks_;
  const BoostingTask& task_;
  ThreadTeam team_;
  typename Backend::Gradients gradients_;
  typename Backend::TreeBuilder builder_;
  CustomDerivatives custom_;
  std::vector<double> host_scores_;
  std::uint64_t first_row_;
  DerivativePair prescale_;
  bool has_selection_ = false;
};

}  // namespace snapml::detail
