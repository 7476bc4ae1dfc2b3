// The trainer of linear models. It names no backend, and local training is its one-rank case.
#pragma once

#include <optional>
#include <vector>

#include "snapml/linear/linear_options.hpp"
#include "snapml/linear/linear_solver.hpp"
#include "snapml/training/checkpoints.hpp"
#include "snapml/training/weights.hpp"

namespace snapml::detail {

struct LinearFit {
  double regularizer;
  LinearModel model;
  FitReport report{};
};

/// One solve, as a checkpoint keeps it. One that has not ended goes on from its coefficients.
struct SavedSolve {
  Vector coefficients;
  std::uint64_t rounds = 0;
  StopReason stop_reason = StopReason::cancelled;
  Solver solver = Solver::newton;
  double objective = 0;
  double gap = 0;

  bool has_ended() const { return stop_reason != StopReason::cancelled; }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.coefficients, self.rounds, self.stop_reason, self.solver, self.objective,
            self.gap);
  }
};

/// What raw scores mean under a linear model's loss.
inline Loss link_of(const RowLoss& loss, std::size_t classes) {
  if (classes > 0) return classification_loss(classes);
  if (!loss.has_log_link()) return {};
  const bool is_poisson = loss.kind == LinearLoss::poisson;
  return {loss.kind == LinearLoss::tweedie ? Objective::tweedie
          : is_poisson                     ? Objective::poisson
                                           : Objective::gamma,
          loss.constant};
}

template <class Backend>
class LinearTrainer {
 public:
  template <class Scalar>
  LinearTrainer(const Backend& backend, const Dataset<Scalar>& given, LinearParameters parameters,
                const LinearOptions& options, LinearFamily family)
      : backend_(backend),
        parameters_(std::move(parameters)),
        options_(options),
        ranks_(or_self(options.communicator)),
        checkpoints_(ranks_, options.checkpoint) {
    check_linear_parameters(parameters_, family);
    const Dataset<Scalar> data =
        checked_for_training(backend, ranks_, given, options.sample_weight, options.offset);
    describe_data(ranks_, data, family != LinearFamily::regression, model_);
    model_.function.map.normalizes = parameters_.normalize ? 1 : 0;
    loss_ = row_loss(parameters_, family, model_.classes.size());
    model_.loss = link_of(loss_, model_.classes.size());
    model_.outcome = {loss_.kind};

    LabelledRows<Scalar> rows(data, model_);
    weigh_classes(ranks_, parameters_.class_weight, model_, rows);
    checkpoints_.identify(Codec<LinearLoss>::write(loss_.kind) + " linear", parameters_, model_,
                          backend.host_team(), rows);
    keep_responses(rows.data.rows(), std::move(rows.classes), rows.data.targets, rows.data.weights,
                   rows.data.offsets);
    make_problem(rows.data);
    take_warm_start(options.continue_from);
    preparation_seconds_ = clock_.seconds();
  }

  /// One fit for each strength on the path, or just for the parameters' own.
  std::vector<LinearFit> train(const RegularizationPath* path) {
    const Vector regularizers =
        path != nullptr ? regularizers_on(*path) : Vector{parameters_.regularizer};
    for (const double regularizer : regularizers) {
      parameters_.regularizer = regularizer;
      check_linear_parameters(parameters_, family_of(loss_.kind));
    }
    resume(path);
    std::vector<LinearFit> fits;
    for (const double regularizer : regularizers) {
      parameters_.regularizer = regularizer;
      fits.push_back({regularizer, fits.empty() ? model_ : fits.back().model});
      solve(fits.back(), (fits.size() - 1) * solves());
      if (fits.back().report.stop_reason == StopReason::cancelled) break;
    }
    return fits;
  }

 private:
  /// A start changes only how long the solve takes, so one that does not fit is simply not used.
  void take_warm_start(const LinearModel* earlier) {
    const bool fits =
        earlier != nullptr && earlier->loss.link() == model_.loss.link() &&
        earlier->loss.outputs == model_.loss.outputs &&
        earlier->function.coefficients.size() == (problem_->columns + 1) * model_.loss.outputs;
    if (sum_count(ranks_, fits ? 1 : 0) < ranks_.size()) return;
    model_.function.coefficients = earlier->function.coefficients;
    adopt_first(ranks_, model_.function.coefficients);
  }

  void keep_responses(std::size_t rows, std::vector<std::uint16_t> classes, Values targets,
                      Values weights, Values offsets) {
    classes_ = std::move(classes);
    targets_ = std::move(targets);
    weights_ = std::move(weights);
    offsets_ = std::move(offsets);
    const double heaviest =
        weights_.empty() ? (rows > 0 ? 1 : 0) : *std::max_element(weights_.begin(), weights_.end());
    check_heaviest(max_over(ranks_, heaviest));
  }

  template <class Scalar>
  void make_problem(const Dataset<Scalar>& data) {
    FeatureMap& map = model_.function.map;
    const Schema& schema = model_.schema;
    const auto span_of = [](const Values& values) {
      return std::span(values.data(), values.size());
    };
    const Responses responses{
        {model_.is_classifier() ? std::span<const double>() : span_of(targets_), classes_},
        span_of(weights_),
        span_of(offsets_),
        model_.loss.outputs};
    const auto refuse_cells = [&] { map.check_cells(schema, data); };
    Dataset<Scalar> features = map.encoded(schema, data);
    const std::size_t width = FeatureMap::encoded_width(schema);
    if (width > limits::columns)
      fail<DataError>("the categories make ", width, " features; the limit is ", limits::columns);

    if (parameters_.kernel == Kernel::rbf) {
      const double variance =
          LinearProblem(backend_, ranks_, features.features, width, responses, true, refuse_cells)
              .total_variance;
      map.draw_frequencies(
          static_cast<std::size_t>(parameters_.n_components),
          Vector(width, parameters_.gamma.value_or(variance > 0 ? 1 / variance : 1)),
          parameters_.random_state);
      adopt_first(ranks_, map.frequencies);
      features = map.fourier_features<Scalar>(backend_, features.features);
    }
    storage_ = features.storage;
    problem_.emplace(backend_, ranks_, features.features, map.width(schema), responses,
                     parameters_.fit_intercept, refuse_cells);
    problem_->gram_root = options_.gram_root;
  }

  /// The solves that a model takes: one, or one for each class against the rest.
  std::size_t solves() const { return model_.loss.outputs / loss_.outputs; }

  RowLoss loss_of_solve(std::size_t index) const {
    RowLoss loss = loss_;
    if (solves() > 1) loss.positive_class = index;
    return loss;
  }

  std::size_t coefficients_per_solve() const { return (problem_->columns + 1) * loss_.outputs; }

  void resume(const RegularizationPath* path) {
    std::string described =
        path == nullptr ? "none" : concat(path->count, " to ", path->last_share.value_or(0));
    for (std::size_t i = 0; path != nullptr && i < path->regularizers.size(); ++i)
      described += concat(",", path->regularizers[i]);
    checkpoints_.add_setting("path", described);
    const auto is_sound = [&](const SavedSolve& saved) {
      return saved.coefficients.size() == coefficients_per_solve() &&
             all_finite(saved.coefficients) && Codec<Solver>::is_within(saved.solver, {}) &&
             static_cast<unsigned>(saved.stop_reason) <=
                 static_cast<unsigned>(StopReason::stalled) &&
             std::cmp_less_equal(saved.rounds, parameters_.max_iter);
    };
    checkpoints_.resume([&] { return std::all_of(saved_.begin(), saved_.end(), is_sound); },
                        saved_);
  }

  /// Makes solve `number` of the path, as far as the checkpoint has not. `start` may be empty.
  SavedSolve finish_solve(std::size_t number, Vector start, FitReport& report) {
    const std::size_t index = number % solves();
    SavedSolve solved = number < saved_.size() ? saved_[number] : SavedSolve{std::move(start)};
    report.resumed_rounds += solved.rounds;
    Progress progress{.trial = index + 1, .trials = solves(), .round = solved.rounds};
    if (solved.has_ended()) {
      progress.objective = solved.objective;
      progress.gap = solved.gap;
      report.history.push_back(progress);
      return solved;
    }
    const auto remember = [&](SavedSolve latest) {
      saved_.resize(number + 1);
      saved_[number] = std::move(latest);
    };
    const auto keep = [&](std::size_t round, bool is_cancelled, FunctionRef<Vector()> current) {
      if (!checkpoints_.is_due(is_cancelled)) return;
      remember({current(), round});
      checkpoints_.save(saved_);
    };
    LinearSolver<Backend> solver(*problem_, parameters_, loss_of_solve(index));
    const FitReport own =
        solver.solve(solved.coefficients, progress, options_.callback, clock_, keep);
    if (!all_finite(solved.coefficients))
      fail<DataError>("the coefficients overflowed; check the scale of the data");
    report.history.insert(report.history.end(), own.history.begin(), own.history.end());
    solved = {
        std::move(solved.coefficients), own.rounds_kept,        own.stop_reason, solver.solver(),
        *own.history.back().objective,  *own.history.back().gap};
    if (checkpoints_.is_wanted()) remember(solved);
    return solved;
  }

  void solve(LinearFit& fit, std::size_t first_number) {
    Vector& all = fit.model.function.coefficients;
    LinearModel::Outcome& outcome = fit.model.outcome;
    const bool is_warm = !all.empty();
    const std::size_t length = coefficients_per_solve();
    all.resize(length * solves());
    outcome = {loss_.kind};
    fit.report.stop_reason = StopReason::converged;
    fit.report.preparation_seconds = preparation_seconds_;
    for (std::size_t index = 0; index < solves() && fit.report.stop_reason != StopReason::cancelled;
         ++index) {
      Vector coefficients(is_warm ? length : 0);
      for (std::size_t i = 0; i < coefficients.size(); ++i)
        coefficients[i] = all[i * solves() + index];
      const SavedSolve solved =
          finish_solve(first_number + index, std::move(coefficients), fit.report);
      for (std::size_t i = 0; i < length; ++i) all[i * solves() + index] = solved.coefficients[i];

      outcome.solver = solved.solver;
      outcome.objective += solved.objective;
      outcome.gap += solved.gap;
      fit.report.rounds_kept = std::max<std::size_t>(fit.report.rounds_kept, solved.rounds);
      if (solved.stop_reason != StopReason::converged) fit.report.stop_reason = solved.stop_reason;
    }
    outcome.iterations = fit.report.rounds_kept;
    outcome.converged = fit.report.stop_reason == StopReason::converged ? 1 : 0;
  }

  Vector regularizers_on(const RegularizationPath& path) {
    if (parameters_.penalty == Penalty::none)
      fail<ParameterError>("penalty is none, so there is no path");
    if (!path.regularizers.empty()) return path.regularizers;
    parameters_.regularizer = 1;
    const ElasticNet unit = penalty_of(parameters_, problem_->weight);
    const double l1_share = unit.l1;
    const double last_share = path.last_share.value_or(l1_share > 0 ? 1e-3 : 1e-7);
    check_parameter("count", path.count, Range::from_to(1, 10'000));
    check_parameter("last_share", last_share, Range::fraction());
    double first = 0;
    for (std::size_t index = 0; index < solves(); ++index) {
      PrimalObjective<Backend> objective{*problem_, loss_of_solve(index), {}, {}};
      if (loss_.kind == LinearLoss::hinge) objective.loss.constant = 1;
      const Point point = objective.move_to(problem_->constant_model(objective.loss));
      for (std::size_t i = 0; l1_share > 0 && i < objective.penalised(); ++i)
        first = std::max(first, std::abs(point.gradient[i]) / l1_share);
      if (l1_share == 0)
        first = std::max(first, point.sums.curvatures[0] * problem_->total_variance / unit.l2);
    }
    Vector regularizers;
    for (int step = 0; step < path.count; ++step) {
      // The margin keeps rounding from freeing a coefficient at the start.
      regularizers.push_back((first > 0 ? first * (1 + 1e-6) : 1) *
                             std::pow(last_share, step / std::max(path.count - 1.0, 1.0)));
    }
    return regularizers;
  }

  Stopwatch clock_;
  const Backend& backend_;
  LinearParameters parameters_;
  const LinearOptions& options_;
  Communicator& ranks_;
  Checkpoints checkpoints_;
  /// For each strength on the path and each class in turn, if there is a checkpoint.
  std::vector<SavedSolve> saved_;
  /// Everything but the coefficients, unless there is a warm start.
  LinearModel model_;
  RowLoss loss_;
  // What the problem borrows.
  std::vector<std::uint16_t> classes_;
  Values targets_;
  Values weights_;
  Values offsets_;
  std::shared_ptr<const void> storage_;
  std::optional<LinearProblem<Backend>> problem_;
  double preparation_seconds_ = 0;
};

template <class Backend, class Scalar>
std::vector<LinearFit> train_linear(const Backend& backend, const Dataset<Scalar>& data,
                                    const LinearParameters& parameters,
                                    const LinearOptions& options, LinearFamily family,
                                    const RegularizationPath* path) {
  return train_together(backend, options.communicator, parameters, [&](const Backend& own) {
    return LinearTrainer<Backend>(own, data, parameters, options, family).train(path);
  });
}

}  // namespace snapml::detail
