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
    const SnapBoostPlan plan(parameters_, model_.loss, problem_.totals,
                             problem_.validation.has_value(), typical_hessian());
    const Binning binning = bin_features();
    const auto binned = backend_.bin(problem_.training.data.features, binning);
    hold_out(plan);
    const double preparation_seconds = stopwatch_.seconds();

    std::optional<Outcome> best;
    bool cancelled = false;
    for (std::size_t trial = 0; trial < plan.trials.size() && !cancelled; ++trial) {
      const BoostingTask task{parameters_, plan.trials[trial], model_.loss,    options_.loss,
                              binning,     training_,          problem_.totals};
      Outcome outcome = boost(task, binned, {.trial = trial + 1, .trials = plan.trials.size()});
      cancelled = outcome.report.stop_reason == StopReason::cancelled;
      if (!best || outcome.cost < best->cost) best = std::move(outcome);
    }
    report = std::move(best->report);
    if (cancelled) report.stop_reason = StopReason::cancelled;
    report.folds = plan.folds;
    report.preparation_seconds = preparation_seconds;
    model_.rounds += report.rounds_kept;
    model_.forest = std::move(best->forest);
    return std::move(model_);
  }

 private:
  struct Outcome {
    Forest forest;
    FitReport report{};
    /// The best validation metric, signed so that less is better.
    double cost = 0;
  };

  Outcome boost(const BoostingTask& task, const typename Backend::BinnedMatrix& binned,
                Progress progress) {
    make_members();
    start_measuring();
    Booster<Backend> booster(backend_, ranks_, task, binned, members_);
    EarlyStopping stopping(task.settings.patience, task.settings.tolerance,
                           parameters_.eval_metric == EvalMetric::auc);
    Outcome outcome{model_.forest};
    StopReason& reason = outcome.report.stop_reason;
    progress.most_rounds = task.settings.most_rounds;
    while (progress.round < progress.most_rounds && reason == StopReason::last_round) {
      const std::size_t first_tree = outcome.forest.trees();
      booster.add_round(model_.rounds + progress.round++, outcome.forest);
      measure(outcome.forest.view(first_tree), progress);
      outcome.report.history.push_back(progress);
      if (stopping.observe(progress.round, progress.validation))
        reason = StopReason::early_stopping;
      if (is_cancelled(progress)) reason = StopReason::cancelled;
    }
    outcome.cost = stopping.best_cost();
    outcome.report.rounds_kept = stopping.best_round();
    outcome.forest.keep_first(model_.forest.trees() +
                              stopping.best_round() * members_.size() * model_.loss.outputs);
    return outcome;
  }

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

  void hold_out(const SnapBoostPlan& plan) {
    if (plan.folds == 0) return;
    const auto weight = [&](std::size_t row) { return training_.given_weights.at_or(row, 1); };
    const auto classes = training_.targets.classes;
    std::vector<bool> is_dominant(training_.rows);
    mark_dominant_rows(ranks_, classes, model_.classes.size(), weight, is_dominant);
    if (!model_.is_classifier()) {
      const double share = mark_dominant_rows(
          ranks_, {}, 0,
          [&](std::size_t row) {
            const double score = model_.base_scores[0] + training_.offsets.at_or(row, 0);
            return weight(row) > 0 ? weight(row) * model_.loss.value(training_.targets[row], &score)
                                   : 0;
          },
          is_dominant);
      has_outlier_ = share > 0.8 && !options_.loss;
    }
    const std::vector<std::uint8_t> folds = deal_folds(
        ranks_, training_.rows, classes, model_.classes.size(),
        [&](std::size_t row) { return weight(row) > 0 && !is_dominant[row]; }, plan.fold_parts,
        RandomKey(parameters_.random_state, Draw::fold));
    held_out_.resize(plan.folds);
    for (std::uint32_t row = 0; row < folds.size(); ++row) {
      if (folds[row] < plan.folds) held_out_[folds[row]].push_back(row);
    }
  }

  void make_members() {
    const Dataset<Scalar>& data = problem_.training.data;
    const bool starts_level = data.offsets.empty() && model_.forest.trees() == 0;
    const Table initial = starts_level ? Table() : current_scores(data);
    members_.clear();
    for (std::size_t fold = 0; fold < std::max<std::size_t>(held_out_.size(), 1); ++fold) {
      members_.push_back({backend_.make_scores(data.rows(), model_.base_scores, initial.values)});
      if (held_out_.empty() && problem_.weights.empty()) continue;
      std::vector<std::uint8_t>& excluded = members_.back().excluded;
      excluded.resize(data.rows());
      for (std::size_t row = 0; row < data.rows(); ++row)
        excluded[row] = problem_.weights.has_weight(row) ? 0 : 1;
      if (held_out_.empty()) continue;
      for (const std::uint32_t row : held_out_[fold]) excluded[row] = 1;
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

  /// Brings the watched scores up to date with a round's trees.
  void measure(const ForestView& round, Progress& progress) {
    if (fitted_) {
      // With folds, this is the first of the averaged models.
      members_[0].scores.read_all(fitted_->scores.values);
      progress.training_loss = fitted_->measure(EvalMetric::loss, options_.loss);
    }
    if (problem_.validation) {
      backend_.add_trees(problem_.validation->data.features, round, validated_->scores.values);
    }
    for (std::size_t fold = 0, first = 0; fold < held_out_.size(); ++fold) {
      members_[fold].scores.read(held_out_[fold],
                                 std::span(validated_->scores.values).subspan(first));
      first += held_out_[fold].size() * model_.loss.outputs;
    }
    if (validated_) {
      progress.validation = has_outlier_
                                ? validated_->robust_loss()
                                : validated_->measure(parameters_.eval_metric, options_.loss);
    }
    progress.seconds = stopwatch_.seconds();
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
  /// The few held-out rows that share its leaves would otherwise stop training at once.
  bool has_outlier_ = false;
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
