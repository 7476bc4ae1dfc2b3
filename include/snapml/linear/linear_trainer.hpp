// The trainer of linear models. It names no backend, and local training is its one-rank case.
#pragma once

#include <optional>
#include <vector>

#include "snapml/linear/linear_options.hpp"
#include "snapml/linear/linear_solver.hpp"
#include "snapml/training/labelled_rows.hpp"
#include "snapml/training/weights.hpp"

namespace snapml::detail {

struct LinearFit {
  double regularizer;
  LinearModel model;
  FitReport report{};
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
        ranks_(or_self(options.communicator)) {
    const Dataset<Scalar> data =
        checked_for_training(backend, ranks_, given, options.sample_weight, options.offset,
                             [&] { check_linear_parameters(parameters_, family); });
    describe_data(ranks_, data, family != LinearFamily::regression, model_);
    model_.function.map.normalizes = parameters_.normalize ? 1 : 0;
    loss_ = row_loss(parameters_, family, model_.classes.size());
    model_.loss = link_of(loss_, model_.classes.size());
    model_.outcome = {loss_.kind};

    LabelledRows<Scalar> rows;
    fail_together(ranks_, [&] { rows = {data, model_}; });
    weigh_classes(ranks_, parameters_.class_weight, model_, rows);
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
    std::vector<LinearFit> fits;
    for (const double regularizer : regularizers) {
      parameters_.regularizer = regularizer;
      fits.push_back({regularizer, fits.empty() ? model_ : fits.back().model});
      solve(fits.back());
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
    Dataset<Scalar> features;
    fail_together(ranks_, [&] { features = map.encoded(schema, data); });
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
      fail_together(ranks_,
                    [&] { features = map.fourier_features<Scalar>(backend_, features.features); });
    }
    storage_ = features.storage;
    problem_.emplace(backend_, ranks_, features.features, map.width(schema), responses,
                     parameters_.fit_intercept, refuse_cells);
  }

  /// The solves that a model takes: one, or one for each class against the rest.
  std::size_t solves() const { return model_.loss.outputs / loss_.outputs; }

  RowLoss loss_of_solve(std::size_t index) const {
    RowLoss loss = loss_;
    if (solves() > 1) loss.positive_class = index;
    return loss;
  }

  void solve(LinearFit& fit) {
    Vector& all = fit.model.function.coefficients;
    LinearModel::Outcome& outcome = fit.model.outcome;
    const bool is_warm = !all.empty();
    const std::size_t length = (problem_->columns + 1) * loss_.outputs;
    all.resize(length * solves());
    outcome = {loss_.kind};
    fit.report.stop_reason = StopReason::converged;
    fit.report.preparation_seconds = preparation_seconds_;
    for (std::size_t index = 0; index < solves() && fit.report.stop_reason != StopReason::cancelled;
         ++index) {
      Vector coefficients(is_warm ? length : 0);
      for (std::size_t i = 0; i < coefficients.size(); ++i)
        coefficients[i] = all[i * solves() + index];
      LinearSolver<Backend> solver(*problem_, parameters_, loss_of_solve(index));
      const FitReport report = solver.solve(coefficients, {.trial = index + 1, .trials = solves()},
                                            options_.callback, clock_);
      if (!all_finite(coefficients))
        fail<DataError>("the coefficients overflowed; check the scale of the data");
      for (std::size_t i = 0; i < length; ++i) all[i * solves() + index] = coefficients[i];

      outcome.solver = solver.solver();
      outcome.objective += *report.history.back().objective;
      outcome.gap += *report.history.back().gap;
      fit.report.rounds_kept = std::max(fit.report.rounds_kept, report.rounds_kept);
      fit.report.history.insert(fit.report.history.end(), report.history.begin(),
                                report.history.end());
      if (report.stop_reason != StopReason::converged) fit.report.stop_reason = report.stop_reason;
    }
    outcome.iterations = fit.report.rounds_kept;
    outcome.converged = fit.report.stop_reason == StopReason::converged ? 1 : 0;
  }

  Vector regularizers_on(const RegularizationPath& path) {
    if (parameters_.penalty == Penalty::none)
      fail<ParameterError>("penalty is none, so there is no path");
    if (!path.regularizers.empty()) return path.regularizers;
    parameters_.regularizer = 1;
    const double l1_share = penalty_of(parameters_).l1;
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
        first = std::max(first, point.sums.curvatures[0] * problem_->total_variance);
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
  return LinearTrainer<Backend>(backend, data, parameters, options, family).train(path);
}

}  // namespace snapml::detail
