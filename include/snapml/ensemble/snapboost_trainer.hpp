// The SnapBoost trainer. It names no backend, and local training is its one-rank case.
#pragma once

#include <optional>
#include <vector>

#include "snapml/ensemble/booster.hpp"
#include "snapml/ensemble/eval_metric.hpp"
#include "snapml/ensemble/snapboost_problem.hpp"
#include "snapml/training/cancellation.hpp"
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
        problem_(backend, ranks_, data, parameters, options, classifier),
        model_(problem_.model),
        training_{data.rows(), problem_.training.targets(), problem_.training.data.weights,
                  problem_.weights, problem_.training.data.offsets} {}

  SnapBoostModel train(FitReport& report) {
    if (options_.continue_from == nullptr) choose_base_scores();
    const SnapBoostPlan plan(parameters_, model_.loss, problem_.totals,
                             problem_.validation.has_value(), typical_hessian());
    const Binning binning = bin_features();
    const auto binned = make_together(
        ranks_, [&] { return backend_.bin(problem_.training.data.features, binning); });
    if (problem_.validation)
      problem_.validation->data = backend_.keep_near(problem_.validation->data);
    hold_out(plan);
    if (parameters_.tree_select_probability < 1) {
      ridge_learner_.emplace(backend_, ranks_, parameters_, problem_.training.data.on_host(),
                             model_);
    }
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
    model_.make_plans();
    model_.ridges.coefficients = std::move(best->ridge_coefficients);
    return std::move(model_);
  }

 private:
  struct Outcome {
    Forest forest;
    Vector ridge_coefficients;
    FitReport report{};
    /// The best validation metric, signed so that less is better.
    double cost = 0;
  };

  Outcome boost(const BoostingTask& task, const typename Backend::BinnedMatrix& binned,
                Progress progress) {
    make_members();
    start_measuring();
    Booster<Backend> booster(backend_, ranks_, task, binned, members_,
                             ridge_learner_ ? &*ridge_learner_ : nullptr);
    EarlyStopping stopping(task.settings.patience, task.settings.tolerance,
                           parameters_.eval_metric == EvalMetric::auc);
    Outcome outcome{model_.forest, model_.ridges.coefficients};
    // After each round: the number of trees, and the ridge model if it fitted one.
    std::vector<std::pair<std::size_t, Vector>> rounds;
    StopReason& reason = outcome.report.stop_reason;
    progress.most_rounds = task.settings.most_rounds;
    while (progress.round < progress.most_rounds && reason == StopReason::last_round) {
      const std::size_t first_tree = outcome.forest.trees();
      Vector ridge = booster.add_round(model_.rounds + progress.round++, outcome.forest);
      measure(outcome.forest.view(model_.schema.columns, first_tree), ridge, progress);
      rounds.emplace_back(outcome.forest.trees(), std::move(ridge));
      outcome.report.history.push_back(progress);
      if (stopping.observe(progress.round, progress.validation))
        reason = StopReason::early_stopping;
      if (is_cancelled(ranks_, options_.callback, progress)) reason = StopReason::cancelled;
    }
    outcome.cost = stopping.best_cost();
    outcome.report.rounds_kept = stopping.best_round();
    rounds.resize(stopping.best_round());
    outcome.forest.keep_first(rounds.empty() ? model_.forest.trees() : rounds.back().first);
    for (const auto& round : rounds) add_scaled(1, round.second, outcome.ridge_coefficients);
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
    const std::vector<std::uint8_t> categorical = categorical_columns(
        backend_, ranks_, features, model_.schema, parameters_.categorical_features);
    return choose_bins(backend_, ranks_, features,
                       {model_.schema, categorical, problem_.weights, problem_.totals.rows,
                        static_cast<std::size_t>(parameters_.hist_nbins),
                        RandomKey(parameters_.random_state, Draw::bin_sample)});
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
    const bool starts_level = data.offsets.empty() && model_.rounds == 0;
    const Table initial = starts_level ? Table() : raw_scores(backend_, model_, data);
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
                      rows.data.weights, raw_scores(backend_, model_, rows.data));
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
    Table scores{targets.size(), model_.loss.outputs, Vector(targets.size() * model_.loss.outputs)};
    validated_.emplace(team_, ranks_, model_.loss, std::move(targets), std::move(weights),
                       std::move(scores));
  }

  /// Brings the watched scores up to date with a round's trees or its ridge model.
  void measure(const ForestView& round, const Vector& ridge, Progress& progress) {
    if (fitted_) {
      // With folds, this is the first of the averaged models.
      members_[0].scores.read_all(fitted_->scores.values);
      progress.training_loss = measure_by(ranks_, *fitted_, EvalMetric::loss, options_.loss);
    }
    if (problem_.validation && ridge.empty()) {
      backend_.add_trees(problem_.validation->data.features, round, validated_->scores.values,
                         nullptr);
    } else if (problem_.validation) {
      fail_together(ranks_, [&] {
        LinearFunction{model_.ridges.map, ridge}.add_scores(
            backend_, model_.schema, problem_.validation->data, validated_->scores);
      });
    }
    for (std::size_t fold = 0, first = 0; fold < held_out_.size(); ++fold) {
      members_[fold].scores.read(held_out_[fold],
                                 std::span(validated_->scores.values).subspan(first));
      first += held_out_[fold].size() * model_.loss.outputs;
    }
    if (validated_) {
      progress.validation =
          has_outlier_ ? robust_loss(*validated_)
                       : measure_by(ranks_, *validated_, parameters_.eval_metric, options_.loss);
    }
    progress.seconds = stopwatch_.seconds();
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
  std::optional<RidgeLearner<Backend>> ridge_learner_;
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
