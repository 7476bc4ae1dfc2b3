// The SnapBoost trainer. It names no backend, and local training is its one-rank case.
#pragma once

#include <optional>
#include <vector>

#include "snapml/ensemble/booster.hpp"
#include "snapml/ensemble/scored_rows.hpp"
#include "snapml/ensemble/snapboost_problem.hpp"
#include "snapml/training/early_stopping.hpp"
#include "snapml/training/folds.hpp"
#include "snapml/tree/choose_bins.hpp"

namespace snapml::detail {

template <class Backend, class Scalar>
class SnapBoostTrainer {
 public:
  SnapBoostTrainer(const Backend& backend, const Dataset<Scalar>& data,
                   const SnapBoostParameters& parameters, const SnapBoostOptions<Scalar>& options,
                   bool classifier)
      : backend_(backend),
        parameters_(parameters),
        options_(options),
        ranks_(or_self(options.communicator)),
        team_(backend.host_team()),
        problem_(ranks_, data, parameters, options, classifier),
        model_(problem_.model),
        training_{data.rows(), problem_.training.targets(), problem_.training.data.weights,
                  problem_.weights, problem_.training.data.offsets} {}

  SnapBoostModel train(FitReport& report) {
    if (options_.continue_from == nullptr) choose_base_scores();
    const SnapBoostSettings settings(parameters_, model_.loss, problem_.totals,
                                     problem_.validation.has_value(), typical_hessian());
    const Binning binning = bin_features();
    const auto binned = backend_.bin(problem_.training.data.features, binning);
    const BoostingTask task{parameters_, settings,  model_.loss,    options_.loss,
                            binning,     training_, problem_.totals};
    make_members(settings);
    Booster<Backend> booster(backend_, ranks_, task, binned, members_);
    start_measuring();
    report.folds = settings.folds;
    report.preparation_seconds = stopwatch_.seconds();

    const std::size_t earlier_trees = model_.forest.trees();
    EarlyStopping stopping(settings.patience, settings.tolerance,
                           parameters_.eval_metric == EvalMetric::auc);
    for (std::size_t round = 1; round <= settings.most_rounds; ++round) {
      const std::size_t first_tree = model_.forest.trees();
      booster.add_round(model_.rounds + round - 1, model_.forest);
      Progress& progress = report.history.emplace_back(measure(first_tree));
      progress.round = round;
      progress.most_rounds = settings.most_rounds;
      if (stopping.observe(round, progress.validation))
        report.stop_reason = StopReason::early_stopping;
      if (is_cancelled(progress)) report.stop_reason = StopReason::cancelled;
      if (report.stop_reason != StopReason::last_round) break;
    }
    report.rounds_kept = stopping.best_round();
    model_.rounds += report.rounds_kept;
    model_.forest.keep_first(earlier_trees +
                             report.rounds_kept * members_.size() * model_.loss.outputs);
    return std::move(model_);
  }

 private:
  void choose_base_scores() {
    if (parameters_.base_score) {
      model_.base_scores = {raw_base_score(*parameters_.base_score, model_.loss)};
    } else if (options_.loss && !model_.is_classifier() && !parameters_.objective) {
      // Nothing is known of the loss, not even that its scores are in the targets' units.
      model_.base_scores = {0};
    } else {
      model_.base_scores = best_constant(team_, ranks_, model_.loss, training_);
    }
    adopt_first(ranks_, model_.base_scores);
    for (const double score : model_.base_scores) {
      if (!std::isfinite(score)) fail<DataError>("the base score overflowed; check the offsets");
    }
  }

  /// Tweedie hessians scale with the targets. Small targets must not make the penalty stronger.
  double typical_hessian() const {
    if (model_.loss.link() != Link::log) return 1;
    const WeightedRows rows(team_, ranks_, training_.rows, training_.given_weights);
    const double mean = rows.mean([&](std::size_t row) { return training_.targets[row]; });
    const double share =
        rows.mean([&](std::size_t row) { return training_.targets[row] > 0 ? 1.0 : 0.0; });
    return share > 0 ? std::pow(mean / share, 2 - model_.loss.constant) : 1;
  }

  Binning bin_features() {
    const MatrixView<Scalar>& features = problem_.training.data.features;
    const std::vector<std::uint8_t> categorical = categorical_columns(parameters_, model_.schema);
    fail_together(ranks_, [&] {
      if (parameters_.categorical_features.empty()) return;
      if (const auto cell = backend_.find_fraction(features, categorical)) {
        fail<DataError>("row ", cell->first, " of categorical column ",
                        model_.schema.column_label(cell->second), " is not a whole number");
      }
    });
    return choose_bins(backend_, ranks_, features,
                       {model_.schema, categorical, problem_.weights, problem_.totals.rows,
                        static_cast<std::size_t>(parameters_.hist_nbins),
                        RandomKey(parameters_.random_state, Draw::bin_sample)});
  }

  /// The scores that the model so far gives some rows.
  Table current_scores(const Dataset<Scalar>& data) const {
    Table scores = model_.starting_scores(data.rows(), data.offsets);
    if (model_.forest.trees() > 0) {
      backend_.add_trees(data.with_whole_rows().features, model_.forest.view(), scores.values);
    }
    return scores;
  }

  void make_members(const SnapBoostSettings& settings) {
    const Dataset<Scalar>& data = problem_.training.data;
    const bool starts_level = data.offsets.empty() && model_.forest.trees() == 0;
    const Table initial = starts_level ? Table() : current_scores(data);
    std::vector<std::uint8_t> folds;
    if (settings.folds > 0) {
      folds = deal_folds(ranks_, data.rows(), training_.targets.classes, model_.classes.size(),
                         problem_.weights, settings.fold_parts,
                         RandomKey(parameters_.random_state, Draw::fold));
    }
    held_out_.resize(settings.folds);
    for (std::size_t fold = 0; fold < std::max<std::size_t>(settings.folds, 1); ++fold) {
      members_.push_back({backend_.make_scores(data.rows(), model_.base_scores, initial.values)});
      if (folds.empty() && problem_.weights.empty()) continue;
      std::vector<std::uint8_t>& excluded = members_.back().excluded;
      excluded.resize(data.rows());
      for (std::size_t row = 0; row < data.rows(); ++row) {
        const bool is_held_out = !folds.empty() && folds[row] == fold;
        if (is_held_out) held_out_[fold].push_back(static_cast<std::uint32_t>(row));
        excluded[row] = is_held_out || !problem_.weights.has_weight(row) ? 1 : 0;
      }
    }
  }

  void start_measuring() {
    const auto watch = [&](std::optional<ScoredRows>& watched, const LabelledRows<Scalar>& rows) {
      watched.emplace(team_, ranks_, model_.loss, as_numbers(rows.targets(), rows.data.rows()),
                      rows.data.weights, current_scores(rows.data));
    };
    if (sum_count(ranks_, options_.record_training_loss ? 1 : 0) > 0)
      watch(fitted_, problem_.training);
    if (problem_.validation) watch(validated_, *problem_.validation);
    if (held_out_.empty()) return;
    std::vector<double> targets;
    std::vector<double> weights;
    for (const std::vector<std::uint32_t>& rows : held_out_) {
      for (const std::uint32_t row : rows) {
        targets.push_back(training_.targets[row]);
        weights.push_back(training_.given_weights.at_or(row, 1));
      }
    }
    Table scores = model_.starting_scores(targets.size(), {});
    validated_.emplace(team_, ranks_, model_.loss, std::move(targets), std::move(weights),
                       std::move(scores));
  }

  /// Brings the watched scores up to date with the trees from `first_tree` on.
  Progress measure(std::size_t first_tree) {
    Progress progress;
    if (fitted_) {
      // With folds, this is the first of the averaged models.
      members_[0].scores.read_all(fitted_->scores.values);
      progress.training_loss = fitted_->measure(EvalMetric::loss, options_.loss);
    }
    if (problem_.validation) {
      backend_.add_trees(problem_.validation->data.features, model_.forest.view(first_tree),
                         validated_->scores.values);
    }
    for (std::size_t fold = 0, first = 0; fold < held_out_.size(); ++fold) {
      members_[fold].scores.read(held_out_[fold],
                                 std::span(validated_->scores.values).subspan(first));
      first += held_out_[fold].size() * model_.loss.outputs;
    }
    if (validated_)
      progress.validation = validated_->measure(parameters_.eval_metric, options_.loss);
    progress.seconds = stopwatch_.seconds();
    return progress;
  }

  /// Any one rank can cancel for all.
  bool is_cancelled(const Progress& progress) {
    bool go_on = true;
    fail_together(ranks_, [&] { go_on = !options_.callback || options_.callback(progress); });
    return sum_count(ranks_, go_on ? 0 : 1) > 0;
  }

  Stopwatch stopwatch_;
  const Backend& backend_;
  const SnapBoostParameters& parameters_;
  const SnapBoostOptions<Scalar>& options_;
  Communicator& ranks_;
  ThreadTeam team_;
  SnapBoostProblem<Scalar> problem_;
  SnapBoostModel& model_;
  TrainingTargets training_;
  std::vector<Member<Backend>> members_;
  /// For each fold, this rank's rows in it.
  std::vector<std::vector<std::uint32_t>> held_out_;
  std::optional<ScoredRows> fitted_;
  std::optional<ScoredRows> validated_;
};

template <class Backend, class Scalar>
SnapBoostModel train_snapboost(const Backend& backend, const Dataset<Scalar>& data,
                               const SnapBoostParameters& parameters,
                               const SnapBoostOptions<Scalar>& options, bool classifier,
                               FitReport& report) {
  return SnapBoostTrainer<Backend, Scalar>(backend, data, parameters, options, classifier)
      .train(report);
}

}  // namespace snapml::detail
