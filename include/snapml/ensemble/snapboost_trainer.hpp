// The SnapBoost trainer. It names no backend, and local training is its one-rank case.
#pragma once

#include <optional>
#include <vector>

#include "snapml/ensemble/booster.hpp"
#include "snapml/ensemble/boosting_record.hpp"
#include "snapml/ensemble/eval_metric.hpp"
#include "snapml/ensemble/held_out_rows.hpp"
#include "snapml/ensemble/snapboost_problem.hpp"
#include "snapml/training/cancellation.hpp"
#include "snapml/training/checkpoints.hpp"
#include "snapml/training/early_stopping.hpp"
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
        checkpoints_(ranks_, options.checkpoint),
        model_(problem_.model),
        training_{data.rows(), problem_.training.targets(), problem_.training.data.weights,
                  problem_.weights, problem_.training.data.offsets},
        measures_training_(on_any_rank(ranks_, options.record_training_loss)) {
    if (checkpoints_.is_wanted()) identify();
  }

  SnapBoostModel train(FitReport& report) {
    if (options_.continue_from == nullptr) choose_base_scores();
    const SnapBoostPlan plan(parameters_, model_.loss, problem_.totals,
                             problem_.validation.has_value(), typical_hessian());
    const Binning binning = bin_features();
    const auto binned = backend_.bin(problem_.training.data.features, binning);
    if (problem_.validation)
      problem_.validation->data = backend_.keep_near(problem_.validation->data);
    held_out_ = {ranks_, plan, model_, training_, parameters_.random_state};
    if (parameters_.tree_select_probability < 1) {
      ridge_learner_.emplace(backend_, ranks_, parameters_, problem_.training.data.on_host(),
                             model_);
    }
    const std::size_t resumed_rounds = resume(plan);
    const double preparation_seconds = stopwatch_.seconds();

    std::optional<Outcome> best;
    bool cancelled = false;
    for (std::size_t trial = 0; trial < plan.trials.size() && !cancelled; ++trial) {
      const BoostingTask task{parameters_, plan.trials[trial], model_.loss,    options_.loss,
                              binning,     training_,          problem_.totals};
      Outcome outcome = boost(task, binned, trial);
      cancelled = outcome.report.stop_reason == StopReason::cancelled;
      if (!best || outcome.cost < best->cost) best = std::move(outcome);
    }
    report = std::move(best->report);
    if (cancelled) report.stop_reason = StopReason::cancelled;
    report.resumed_rounds = resumed_rounds;
    report.folds = plan.folds;
    report.preparation_seconds = preparation_seconds;
    keep(records_[best->trial], report.rounds_kept);
    return std::move(model_);
  }

 private:
  struct Outcome {
    std::size_t trial;
    FitReport report{};
    /// The best validation metric, signed so that less is better.
    double cost = 0;
  };

  void identify() {
    checkpoints_.identify("boosting", parameters_, model_, team_, problem_.training);
    checkpoints_.add_setting("loss", options_.loss ? "custom" : "built-in");
    checkpoints_.add_setting(
        "validation data",
        problem_.validation ? to_text(hash_rows(team_, ranks_, *problem_.validation)) : "none");
    checkpoints_.add_setting(
        "continue_from", options_.continue_from != nullptr ? to_text(hash_model(model_)) : "none");
  }

  /// Returns how many rounds the checkpoint has.
  std::size_t resume(const SnapBoostPlan& plan) {
    records_.assign(plan.trials.size(), {{.outputs = model_.forest.outputs,
                                          .single_precision = model_.forest.single_precision},
                                         {}});
    const auto is_sound = [&](const BoostingRecord& record) {
      return record.is_sound(model_, held_out_.members(),
                             ridge_learner_ ? model_.ridges.coefficients.size() : 0);
    };
    checkpoints_.resume(
        [&] {
          return records_.size() == plan.trials.size() &&
                 std::all_of(records_.begin(), records_.end(), is_sound);
        },
        records_);
    std::size_t rounds = 0;
    for (const BoostingRecord& record : records_) rounds += record.rounds.size();
    return rounds;
  }

  Outcome boost(const BoostingTask& task, const Backend::BinnedMatrix& binned, std::size_t trial) {
    BoostingRecord& record = records_[trial];
    Outcome outcome{trial};
    std::vector<Progress>& history = outcome.report.history;
    StopReason& reason = outcome.report.stop_reason;
    EarlyStopping stopping(task.settings.patience, task.settings.tolerance,
                           parameters_.eval_metric == EvalMetric::auc);
    const auto observe = [&](const BoostedRound& round) {
      Progress& progress =
          history.emplace_back(Progress{trial + 1, records_.size(), history.size() + 1,
                                        task.settings.most_rounds, round.seconds});
      if (measures_training_) progress.training_loss = round.training_loss;
      if (problem_.validation || !held_out_.of_fold.empty()) progress.validation = round.validation;
      if (stopping.observe(progress.round, progress.validation))
        reason = StopReason::early_stopping;
    };
    for (const BoostedRound& round : record.rounds) observe(round);

    std::optional<Booster<Backend>> booster;
    while (history.size() < task.settings.most_rounds && reason == StopReason::last_round) {
      if (!booster) {
        make_members(record);
        start_measuring(record);
        booster.emplace(backend_, ranks_, task, binned, members_,
                        ridge_learner_ ? &*ridge_learner_ : nullptr);
      }
      const std::size_t first_tree = record.forest.trees();
      record.rounds.push_back({booster->add_round(model_.rounds + history.size(), record.forest)});
      measure(record.forest.view(model_.schema.columns, first_tree), record.rounds.back());
      observe(record.rounds.back());
      if (is_cancelled(ranks_, options_.callback, history.back())) reason = StopReason::cancelled;
      if (checkpoints_.is_due(reason == StopReason::cancelled)) checkpoints_.save(records_);
    }
    outcome.cost = stopping.best_cost();
    outcome.report.rounds_kept = stopping.best_round();
    return outcome;
  }

  void keep(BoostingRecord& record, std::size_t rounds) {
    record.finish(rounds, held_out_.members());
    model_.rounds += rounds;
    model_.forest.append(record.forest);
    model_.make_plans();
    for (const BoostedRound& round : record.rounds) {
      if (round.ridges.empty()) continue;
      add_scaled(1, ridge_learner_->average(round.ridges, model_.loss.outputs),
                 model_.ridges.coefficients);
    }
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
    const std::vector<std::uint8_t> categorical =
        categorical_columns(backend_, features, model_.schema, parameters_.categorical_features);
    return choose_bins(backend_, ranks_, features,
                       {model_.schema, categorical, problem_.weights, problem_.totals.rows,
                        static_cast<std::size_t>(parameters_.hist_nbins),
                        RandomKey(parameters_.random_state, Draw::bin_sample)});
  }

  /// The training rows' scores after a member's rounds so far, or none if they are all the base.
  Table scores_so_far(const BoostingRecord& record, std::size_t member) const {
    const Dataset<Scalar>& data = problem_.training.data;
    if (data.offsets.empty() && model_.rounds == 0 && record.rounds.empty()) return {};
    Table scores = raw_scores(backend_, model_, data);
    record.replay(
        member, held_out_.members(), model_.schema.columns,
        [&](const ForestView& trees) {
          backend_.add_trees(data.with_whole_rows().features, trees, scores.values, nullptr);
        },
        [&](std::span<const double> ridges) { ridge_learner_->replay(ridges, scores); });
    return scores;
  }

  void make_members(const BoostingRecord& record) {
    members_.clear();
    for (std::size_t fold = 0; fold < held_out_.members(); ++fold) {
      members_.push_back({backend_.make_scores(training_.rows, model_.base_scores,
                                               scores_so_far(record, fold).values)});
      if (held_out_.of_fold.empty() && problem_.weights.empty()) continue;
      std::vector<std::uint8_t>& excluded = members_.back().excluded;
      excluded.resize(training_.rows);
      for (std::size_t row = 0; row < training_.rows; ++row)
        excluded[row] = problem_.weights.has_weight(row) ? 0 : 1;
      if (held_out_.of_fold.empty()) continue;
      for (const std::uint32_t row : held_out_.of_fold[fold]) excluded[row] = 1;
    }
  }

  void start_measuring(const BoostingRecord& record) {
    const auto watch = [&](std::optional<ScoredRows>& watched, const LabelledRows<Scalar>& rows) {
      watched.emplace(team_, ranks_, model_.loss, as_numbers(rows.targets(), rows.data.rows()),
                      rows.data.weights, raw_scores(backend_, model_, rows.data));
    };
    if (measures_training_) watch(fitted_, problem_.training);
    if (problem_.validation) {
      watch(validated_, *problem_.validation);
      record.replay(
          0, 1, model_.schema.columns, [&](const ForestView& trees) { validate(trees); },
          [&](std::span<const double> ridges) { validate(ridges); });
    }
    if (held_out_.of_fold.empty()) return;
    std::vector<double> targets;
    std::vector<double> weights;
    for (const std::vector<std::uint32_t>& rows : held_out_.of_fold) {
      for (const std::uint32_t row : rows) {
        targets.push_back(training_.targets[row]);
        weights.push_back(training_.given_weights.at_or(row, 1));
      }
    }
    Table scores{targets.size(), model_.loss.outputs, Vector(targets.size() * model_.loss.outputs)};
    validated_.emplace(team_, ranks_, model_.loss, std::move(targets), std::move(weights),
                       std::move(scores));
  }

  void validate(const ForestView& trees) {
    backend_.add_trees(problem_.validation->data.features, trees, validated_->scores.values,
                       nullptr);
  }

  void validate(std::span<const double> ridges) {
    LinearFunction{model_.ridges.map, ridge_learner_->average(ridges, model_.loss.outputs)}
        .add_scores(backend_, model_.schema, problem_.validation->data, validated_->scores);
  }

  /// Brings the watched scores up to date with a round's trees or its ridge models.
  void measure(const ForestView& trees, BoostedRound& round) {
    if (fitted_) {
      // With folds, this is the first of the averaged models.
      members_[0].scores.read_all(fitted_->scores.values);
      round.training_loss = measure_by(*fitted_, EvalMetric::loss, options_.loss);
    }
    if (problem_.validation) round.ridges.empty() ? validate(trees) : validate(round.ridges);
    for (std::size_t fold = 0, first = 0; fold < held_out_.of_fold.size(); ++fold) {
      members_[fold].scores.read(held_out_.of_fold[fold],
                                 std::span(validated_->scores.values).subspan(first));
      first += held_out_.of_fold[fold].size() * model_.loss.outputs;
    }
    if (validated_) {
      round.validation = held_out_.has_outlier && !options_.loss
                             ? robust_loss(*validated_)
                             : measure_by(*validated_, parameters_.eval_metric, options_.loss);
    }
    round.seconds = stopwatch_.seconds();
  }

  Stopwatch stopwatch_;
  const Backend& backend_;
  const SnapBoostParameters& parameters_;
  const SnapBoostOptions<Scalar>& options_;
  Communicator& ranks_;
  ThreadTeam team_;
  SnapBoostProblem<Scalar> problem_;
  Checkpoints checkpoints_;
  SnapBoostModel& model_;
  TrainingTargets training_;
  bool measures_training_;
  /// One for each trial.
  std::vector<BoostingRecord> records_;
  std::vector<Member<Backend>> members_;
  std::optional<RidgeLearner<Backend>> ridge_learner_;
  HeldOutRows held_out_;
  std::optional<ScoredRows> fitted_;
  std::optional<ScoredRows> validated_;
};

template <class Backend, class Scalar>
SnapBoostModel train_snapboost(const Backend& backend, const Dataset<Scalar>& data,
                               const SnapBoostParameters& parameters,
                               const SnapBoostOptions<Scalar>& options, bool classifier,
                               FitReport& report) {
  return train_together(backend, options.communicator, parameters, [&](const Backend& own) {
    return SnapBoostTrainer<Backend, Scalar>(own, data, parameters, options, classifier)
        .train(report);
  });
}

}  // namespace snapml::detail
