// Trains decision trees and random forests. It names no backend. Over several ranks, each gets all
// the rows and grows some of the trees.
#pragma once

#include <memory>
#include <numeric>
#include <vector>

#include "snapml/metrics/scored_rows.hpp"
#include "snapml/training/all_rows.hpp"
#include "snapml/training/cancellation.hpp"
#include "snapml/training/weights.hpp"
#include "snapml/tree/cart_learner.hpp"
#include "snapml/tree/choose_bins.hpp"

namespace snapml {

/// What belongs to one fit rather than to the estimator.
struct CartOptions {
  /// These take the place of the dataset's own.
  Values sample_weight{};
  /// A round is a tree.
  Callback callback{};
  /// Each rank passes its own rows, and all get the model that one process would.
  Communicator* communicator = nullptr;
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
        ranks_(or_self(options.communicator)) {
    const Dataset<Scalar> data =
        checked_for_training(backend, ranks_, given, options.sample_weight, {}, [&] {
          check_forest_parameters(parameters, classifier);
          CartModel::refuse_offsets(given.offsets);
        });
    describe_data(ranks_, data, classifier, model_);
    if (classifier) model_.loss = classification_loss(model_.classes.size());
    model_.loss.on_probabilities = classifier;
    model_.forest.single_precision = std::is_same_v<Scalar, float>;
    model_.importances.resize(model_.schema.columns);
    fail_together(ranks_, [&] { training_ = {data, model_}; });
    weigh_classes(ranks_, parameters.class_weight, model_, training_);
    training_ = gather_rows(ranks_, std::move(training_), model_.schema.columns);
    weights_ = make_row_weights(self_, training_.data.rows(), training_.data.weights, totals_);
  }

  CartModel train(FitReport& report) {
    const Bagger bagger(parameters_, weights_, training_.data.rows());
    const Binning binning = bin_features();
    const CartRows rows{training_.targets(), model_.classes.size(), weights_,
                        training_.data.weights};
    grow_trees({parameters_, binning, rows, bagger, criterion(), features_per_node(binning)},
               report);
    const double total = std::accumulate(model_.importances.begin(), model_.importances.end(), 0.0);
    for (double& importance : model_.importances) importance = total > 0 ? importance / total : 0;
    if (parameters_.oob_score) model_.oob_score = score_out_of_bag(bagger);
    model_.make_plans();
    return std::move(model_);
  }

 private:
  Binning bin_features() {
    const MatrixView<Scalar>& features = training_.data.features;
    const std::vector<std::uint8_t> categorical = categorical_columns(
        backend_, self_, features, model_.schema, parameters_.categorical_features);
    std::optional<std::size_t> most_bins;
    if (parameters_.use_histograms) most_bins = parameters_.hist_nbins;
    return choose_bins(backend_, self_, features,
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
    const auto trees = static_cast<std::size_t>(parameters_.n_estimators);
    const auto table = make_together(
        ranks_, [&] { return backend_.encode(training_.data.features, task.binning); });
    const std::vector<Backend> shares =
        backend_.share_among(divide_up(trees, ranks_.size()), table);
    const ThreadTeam team(static_cast<int>(shares.size()));
    std::vector<std::unique_ptr<CartLearner<Backend>>> learners(shares.size());
    report.preparation_seconds = stopwatch_.seconds();

    const std::size_t wave = sum_count(ranks_, shares.size() == 1 ? 1 : 4 * shares.size());
    for (std::size_t first = 0; first < trees && report.stop_reason == StopReason::last_round;
         first += wave) {
      const Interval own = even_part(std::min(wave, trees - first), ranks_.size(), ranks_.rank());
      std::vector<LearntCart> learnt(own.size());
      fail_together(ranks_, [&] {
        team.run(own.size(), [&](std::size_t i, std::size_t thread) {
          if (!learners[thread])
            learners[thread] = std::make_unique<CartLearner<Backend>>(shares[thread], task, table);
          learnt[i] = learners[thread]->learn(first + own.begin + i);
        });
      });
      keep(gather_items(ranks_, std::move(learnt)), report);
    }
  }

  void keep(std::vector<LearntCart> learnt, FitReport& report) {
    const auto trees = static_cast<std::size_t>(parameters_.n_estimators);
    if (report.rounds_kept == 0) reserve(learnt, trees);
    for (LearntCart& each : learnt) {
      model_.append(std::exchange(each.tree, {}), model_.loss.outputs);
      for (std::size_t i = 0; i < each.columns.size(); ++i)
        model_.importances[each.columns[i]] += each.importances[i];
      report.history.push_back(
          {.round = ++report.rounds_kept, .most_rounds = trees, .seconds = stopwatch_.seconds()});
      if (!is_cancelled(ranks_, options_.callback, report.history.back())) continue;
      report.stop_reason = StopReason::cancelled;
      return;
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
    std::vector<std::uint16_t> bag;
    std::vector<std::uint32_t> leaves(data.rows());
    for (std::size_t tree = 0; tree < model_.forest.trees(); ++tree) {
      const ForestView one = model_.view().only(tree);
      backend_.find_leaves(data.features, one, leaves, nullptr);
      bagger.bag(tree).count_into(bag);
      for (std::size_t row = 0; row < data.rows(); ++row) {
        if (bag[row] > 0) continue;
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
    if (std::all_of(weights.begin(), weights.end(), [](double weight) { return weight == 0; }))
      return std::numeric_limits<double>::quiet_NaN();
    const ScoredRows scored(backend_.host_team(), self_, model_.loss,
                            as_numbers(training_.targets(), data.rows()), std::move(weights),
                            std::move(sums));
    return model_.is_classifier() ? 1 - scored.error_rate() : scored.r2();
  }

  Stopwatch stopwatch_;
  const Backend& backend_;
  const RandomForestParameters& parameters_;
  const CartOptions& options_;
  Communicator& ranks_;
  Communicator& self_ = or_self(nullptr);
  CartModel model_;
  /// Those of all ranks. Their weights include those of the classes.
  LabelledRows<Scalar> training_;
  RowWeights weights_;
  WeightTotals totals_;
};

template <class Backend, class Scalar>
CartModel train_cart(const Backend& backend, const Dataset<Scalar>& data,
                     const RandomForestParameters& parameters, const CartOptions& options,
                     bool classifier, FitReport& report) {
  return CartTrainer<Backend, Scalar>(backend, data, parameters, options, classifier).train(report);
}

}  // namespace detail
}  // namespace snapml
