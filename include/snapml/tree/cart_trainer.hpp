// Trains decision trees and random forests. It names no backend. Over several ranks, each bins its
// own rows, gets the others' codes, and grows some of the trees.
#pragma once

#include <memory>
#include <numeric>
#include <vector>

#include "snapml/metrics/scored_rows.hpp"
#include "snapml/training/cancellation.hpp"
#include "snapml/training/checkpoints.hpp"
#include "snapml/training/weights.hpp"
#include "snapml/tree/cart_learner.hpp"
#include "snapml/tree/choose_bins.hpp"
#include "snapml/tree/joined_rows.hpp"

namespace snapml {

/// What a fit finds out and its model does not keep.
struct CartDetails {
  /// Of the trees that did not come from a checkpoint or an earlier forest.
  LeafSurvey leaves;
  /// The rows of all ranks, and their weights with those of the classes, if they have any.
  std::size_t rows = 0;
  std::vector<double> weights;
  /// With `oob_score`, each of this rank's rows' raw scores by the trees that did not draw it, or
  /// NaN if all did.
  Table oob_scores;
};

/// What belongs to one fit rather than to the estimator.
struct CartOptions {
  /// These take the place of the dataset's own.
  Values sample_weight{};
  /// A round is a tree.
  Callback callback{};
  /// Each rank passes its own rows, and all get the model that one process would.
  Communicator* communicator = nullptr;
  Checkpoint checkpoint{};
  /// A forest that has the first of the `n_estimators` trees already. It must have the same
  /// columns, classes and scalar. With the same rows and seed, the result is that of one fit.
  const CartModel* continue_from = nullptr;
  /// If it is set, the fit fills it.
  CartDetails* details = nullptr;
};

namespace detail {

template <class Backend, class Scalar>
class CartTrainer {
 public:
  CartTrainer(const Backend& backend, const Dataset<Scalar>& given,
              const RandomForestParameters& parameters, const CartOptions& options, bool classifier)
      : backend_(backend),
        parameters_(parameters),
        options_(options),
        ranks_(or_self(options.communicator)),
        checkpoints_(ranks_, options.checkpoint) {
    check_forest_parameters(parameters, classifier);
    if (!parameters.use_histograms && ranks_.size() > 1) {
      fail<ParameterError>("use_histograms is false, but exact splits cannot be found across ",
                           ranks_.size(), " ranks; use histograms, or one process");
    }
    CartModel::refuse_offsets(given.offsets);
    const Dataset<Scalar> data =
        checked_for_training(backend, ranks_, given, options.sample_weight, {});
    describe_data(ranks_, data, classifier, model_);
    if (classifier) model_.loss = classification_loss(model_.classes.size());
    model_.loss.on_probabilities = classifier;
    model_.forest.single_precision = std::is_same_v<Scalar, float>;
    model_.importances.resize(model_.schema.columns);
    training_ = {data, model_};
    weigh_classes(ranks_, parameters.class_weight, model_, training_);
    checkpoints_.identify("forest", parameters, model_, backend.host_team(), training_);
    check_same_model(ranks_, options.continue_from);
    if (options.continue_from != nullptr) take_trees(*options.continue_from);
  }

  CartModel train(FitReport& report) {
    resume(report);
    const Binning binning = bin_features();
    const JoinedRows all(ranks_, training_);
    if (ranks_.size() > 1)
      weights_ = make_row_weights(or_self(nullptr), all.rows, all.weights, totals_);
    const Bagger bagger(parameters_, all.weights, all.rows);
    if (bagger.uses_weights()) weights_ = {};
    const Values given_weights = bagger.uses_weights() ? Values() : all.weights;
    const CartRows rows{all.targets, model_.classes.size(), weights_, given_weights};
    if (options_.details != nullptr)
      *options_.details = {{}, all.rows, {all.weights.begin(), all.weights.end()}, {}};
    grow_trees({parameters_, binning, rows, bagger, criterion(), features_per_node(binning),
                on_any_rank(ranks_, options_.details != nullptr)},
               report);
    const double total = std::accumulate(model_.importances.begin(), model_.importances.end(), 0.0);
    for (double& importance : model_.importances) importance = total > 0 ? importance / total : 0;
    if (parameters_.oob_score) model_.oob_score = score_out_of_bag(bagger);
    model_.make_plans();
    return std::move(model_);
  }

 private:
  CartTrees& trees() { return model_; }

  void take_trees(const CartModel& earlier) {
    const Schema& own = model_.schema;
    const Schema& theirs = earlier.schema;
    if (earlier.classes != model_.classes || theirs.class_names != own.class_names ||
        theirs.columns != own.columns || theirs.column_names != own.column_names ||
        theirs.categories != own.categories ||
        earlier.forest.single_precision != model_.forest.single_precision)
      fail<DataError>("the forest to continue from has other columns, classes or precision");
    const std::size_t count = earlier.forest.trees();
    if (std::cmp_greater(count, parameters_.n_estimators)) {
      fail<ParameterError>("n_estimators is ", parameters_.n_estimators,
                           "; it must be at least the ", count, " trees to continue from");
    }
    trees() = earlier;
    add_scaled(static_cast<double>(count), earlier.importances, model_.importances);
    if (checkpoints_.is_wanted()) checkpoints_.add_setting("start", to_text(hash_model(earlier)));
  }

  void resume(FitReport& report) {
    const auto most = static_cast<std::size_t>(parameters_.n_estimators);
    const std::size_t earlier_trees = model_.forest.trees();
    const std::string unstarted =
        checkpoints_.is_wanted() ? to_bytes(trees(), model_.importances) : "";
    checkpoints_.resume(
        [&] {
          return (model_.is_sound() &&
                  Interval{earlier_trees, most + 1}.contains(model_.forest.trees())) ||
                 to_bytes(trees(), model_.importances) == unstarted;
        },
        trees(), model_.importances);
    report.resumed_rounds = model_.forest.trees() - earlier_trees;
    while (report.rounds_kept < model_.forest.trees())
      report.history.push_back({.round = ++report.rounds_kept, .most_rounds = most});
  }

  Binning bin_features() {
    const MatrixView<Scalar>& features = training_.data.features;
    weights_ = make_row_weights(ranks_, features.rows, training_.data.weights, totals_);
    const std::vector<std::uint8_t> categorical =
        categorical_columns(backend_, features, model_.schema, parameters_.categorical_features);
    std::optional<std::size_t> most_bins;
    if (parameters_.use_histograms) most_bins = parameters_.hist_nbins;
    return choose_bins(backend_, ranks_, features,
                       {model_.schema, categorical, weights_, totals_.rows, most_bins,
                        RandomKey(parameters_.random_state, Draw::bin_sample)});
  }

  CartCriterion criterion() const {
    const auto rows = [&](Amount amount, double least) {
      return static_cast<std::uint64_t>(
          std::clamp(std::ceil(amount.of(totals_.rows)), least, 1e15));
    };
    return {parameters_.criterion.value_or(model_.is_classifier() ? Criterion::gini
                                                                  : Criterion::squared_error),
            rows(parameters_.min_samples_leaf, 1), rows(parameters_.min_samples_split, 2)};
  }

  /// Columns that do not vary are counted, but never drawn.
  std::uint32_t features_per_node(const Binning& binning) const {
    const Amount amount = parameters_.max_features.value_or(
        model_.is_classifier() ? Amount(Amount::Kind::sqrt) : Amount(1.0));
    const double wanted = std::max(1.0, amount.of(model_.schema.columns));
    return static_cast<std::uint32_t>(
        std::min(wanted, static_cast<double>(binning.features.size())));
  }

  /// In waves, between which the ranks share their trees and progress is reported.
  void grow_trees(const CartTask& task, FitReport& report) {
    const auto most = static_cast<std::size_t>(parameters_.n_estimators);
    const auto table = backend_.encode(training_.data.features, task.binning, ranks_);
    const std::vector<Backend> shares = backend_.share_among(divide_up(most, ranks_.size()), table);
    const ThreadTeam team(static_cast<int>(shares.size()));
    std::vector<std::unique_ptr<CartLearner<Backend>>> learners(shares.size());
    report.preparation_seconds = stopwatch_.seconds();

    // Long waves keep the threads busy, and short ones let a checkpoint be saved soon.
    const std::size_t each = shares.size() == 1 || checkpoints_.is_wanted() ? 1 : 4;
    const std::size_t wave = sum_count(ranks_, each * shares.size());
    while (report.rounds_kept < most && report.stop_reason == StopReason::last_round) {
      const Interval own = own_part(ranks_, std::min(wave, most - report.rounds_kept));
      std::vector<LearntCart> learnt(own.size());
      team.run(own.size(), [&](std::size_t i, std::size_t thread) {
        if (!learners[thread])
          learners[thread] = std::make_unique<CartLearner<Backend>>(shares[thread], task, table);
        learnt[i] = learners[thread]->learn(report.rounds_kept + own.begin + i);
      });
      keep(gather_items(ranks_, std::move(learnt)), report);
      if (checkpoints_.is_due(report.stop_reason == StopReason::cancelled))
        checkpoints_.save(trees(), model_.importances);
    }
  }

  void keep(std::vector<LearntCart> learnt, FitReport& report) {
    const auto most = static_cast<std::size_t>(parameters_.n_estimators);
    if (!std::exchange(has_reserved_, true)) reserve(learnt, most);
    for (LearntCart& each : learnt) {
      model_.append(std::exchange(each.tree, {}), model_.loss.outputs);
      if (options_.details != nullptr) options_.details->leaves.append(each.leaves);
      for (std::size_t i = 0; i < each.columns.size(); ++i)
        model_.importances[each.columns[i]] += each.importances[i];
      report.history.push_back(
          {.round = ++report.rounds_kept, .most_rounds = most, .seconds = stopwatch_.seconds()});
      if (report.stop_reason == StopReason::cancelled ||
          !is_cancelled(ranks_, options_.callback, report.history.back()))
        continue;
      report.stop_reason = StopReason::cancelled;
      // A checkpoint is not to lose the rest of the wave.
      if (!checkpoints_.is_wanted()) return;
    }
  }

  /// Arrays that grew by doubling would need half as much memory again while they moved.
  void reserve(const std::vector<LearntCart>& first, std::size_t trees) {
    std::size_t nodes = 0;
    std::size_t shares = 0;
    for (const LearntCart& each : first) {
      nodes += each.tree.forest.nodes.size();
      shares += each.tree.class_shares.size();
    }
    const auto for_all = [&](std::size_t count) {
      constexpr std::size_t most = std::size_t{1} << 28;
      return std::min(most, count + count * (trees - first.size()) / first.size() * 9 / 8);
    };
    model_.forest.nodes.reserve(for_all(nodes));
    model_.leaf_weights.reserve(for_all(nodes));
    model_.class_shares.reserve(for_all(shares));
  }

  /// The accuracy or R^2 over the rows that some tree did not draw, by those trees alone.
  double score_out_of_bag(const Bagger& bagger) const {
    const Dataset<Scalar> data = backend_.keep_near(training_.data.with_whole_rows());
    const std::size_t outputs = model_.loss.outputs;
    Table sums{data.rows(), outputs, std::vector<double>(data.rows() * outputs)};
    std::vector<double> counts(data.rows());
    const std::size_t first_row = sum_before(ranks_, data.rows());
    std::vector<std::uint16_t> bag;
    std::vector<std::uint32_t> leaves(data.rows());
    for (std::size_t tree = 0; tree < model_.forest.trees(); ++tree) {
      const ForestView one = model_.view().only(tree);
      backend_.find_leaves(data.features, one, leaves, nullptr);
      bagger.bag(tree).count_into(bag);
      for (std::size_t row = 0; row < data.rows(); ++row) {
        if (bag[first_row + row] > 0) continue;
        const TreeNode& leaf = one.root(0)[leaves[row]];
        counts[row] += 1;
        if (one.has_votes) {
          one.add_votes(leaf, 0, outputs, sums.row(row).data());
        } else {
          sums.values[row] += leaf.value;
        }
      }
    }
    std::vector<double> weights(data.rows());
    for (std::size_t row = 0; row < data.rows(); ++row) {
      if (counts[row] == 0) continue;
      weights[row] = data.weights.at_or(row, 1);
      for (double& sum : sums.row(row)) sum /= counts[row];
    }
    if (options_.details != nullptr) {
      Table& scores = options_.details->oob_scores = sums;
      for (std::size_t i = 0; i < scores.values.size(); ++i) {
        if (counts[i / outputs] == 0) scores.values[i] = std::numeric_limits<double>::quiet_NaN();
      }
    }
    const auto is_scored = [](double weight) { return weight > 0; };
    if (!on_any_rank(ranks_, std::any_of(weights.begin(), weights.end(), is_scored)))
      return std::numeric_limits<double>::quiet_NaN();
    const ScoredRows scored(backend_.host_team(), ranks_, model_.loss,
                            as_numbers(training_.targets(), data.rows()), std::move(weights),
                            std::move(sums));
    return model_.is_classifier() ? 1 - scored.error_rate() : scored.r2();
  }

  Stopwatch stopwatch_;
  const Backend& backend_;
  const RandomForestParameters& parameters_;
  const CartOptions& options_;
  Communicator& ranks_;
  Checkpoints checkpoints_;
  CartModel model_;
  /// Their weights include those of the classes.
  LabelledRows<Scalar> training_;
  /// Of this rank's rows while they are binned, and then of all.
  RowWeights weights_;
  WeightTotals totals_;
  bool has_reserved_ = false;
};

template <class Backend, class Scalar>
CartModel train_cart(const Backend& backend, const Dataset<Scalar>& data,
                     const RandomForestParameters& parameters, const CartOptions& options,
                     bool classifier, FitReport& report) {
  return train_together(backend, options.communicator, parameters, [&](const Backend& own) {
    return CartTrainer<Backend, Scalar>(own, data, parameters, options, classifier).train(report);
  });
}

}  // namespace detail
}  // namespace snapml
