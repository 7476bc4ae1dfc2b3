// SnapBoost's other learner: a Newton step by ridge regression on random Fourier features.
#pragma once

#include <span>

#include "snapml/ensemble/boosting_task.hpp"
#include "snapml/linear/direct_solver.hpp"

namespace snapml::detail {

/// All rounds share one set of features, so their ridge models add up to one.
template <class Backend>
class RidgeLearner {
 public:
  /// Gives `model` a feature map, unless it has one from the fit that this continues.
  template <class Scalar>
  RidgeLearner(const Backend& backend, Communicator& ranks, const SnapBoostParameters& parameters,
               const Dataset<Scalar>& data, SnapBoostModel& model)
      : backend_(backend),
        ranks_(ranks),
        regularizer_(parameters.regularizer),
        first_row_(sum_before(ranks, data.rows())) {
    FeatureMap& map = model.ridges.map;
    const bool is_new = model.ridges.coefficients.empty();
    if (!is_new && std::cmp_not_equal(map.components, parameters.n_components)) {
      fail<ParameterError>("n_components is ", parameters.n_components,
                           ", but the model to continue from has ", map.components);
    }
    if (is_new) map.fills = means_of_present(data, model.schema.columns);
    map.check_cells(model.schema, data);
    const Dataset<Scalar> encoded = map.encoded(model.schema, data);
    if (is_new) {
      const Responses responses{{}, {data.weights.data(), data.weights.size()}, {}};
      const LinearProblem problem(backend, ranks, encoded.features,
                                  FeatureMap::encoded_width(model.schema), responses, true, [] {});
      map.draw_frequencies(static_cast<std::size_t>(parameters.n_components),
                           parameters.gamma ? Vector(problem.columns, *parameters.gamma)
                                            : gammas_by_spread(model.schema, problem.variances,
                                                               parameters.categorical_features),
                           parameters.random_state);
      adopt_first(ranks, map.frequencies);
      model.ridges.coefficients.assign((map.components + 1) * model.loss.outputs, 0);
    }
    features_ = backend.keep_near(map.fourier_features<float>(backend, encoded.features));
  }

  /// Adds a ridge model to each output of each member, and returns the coefficients in turn.
  Vector learn(const BoostingTask& task, std::uint64_t round, std::span<Member<Backend>> members) {
    const std::size_t outputs = task.loss.outputs;
    Vector all;
    Vector scores(features_.rows() * outputs);
    for (std::size_t index = 0; index < members.size(); ++index) {
      Member<Backend>& member = members[index];
      member.scores.read_all(scores);
      for (std::size_t row = 0; outputs > 1 && row < features_.rows(); ++row)
        task.loss.apply_link(&scores[row * outputs]);
      for (std::size_t k = 0; k < outputs; ++k) {
        set_responses(task, member, task.row_sampler(index, round, first_row_), scores, k);
        const Vector coefficients = fit(task.settings.learning_rate);
        member.scores.add_all(k, steps(coefficients));
        all.insert(all.end(), coefficients.begin(), coefficients.end());
      }
    }
    return all;
  }

  /// Adds to the rows' scores just what `learn` did for one member.
  void replay(std::span<const double> coefficients, Table& scores) const {
    for (std::size_t k = 0; k < scores.columns; ++k) {
      const Vector own = steps(coefficients.subspan(k * length(), length()));
      for (std::size_t row = 0; row < own.size(); ++row) scores.row(row)[k] += own[row];
    }
  }

  /// The members' mean coefficients, in a `LinearFunction`'s order.
  Vector average(std::span<const double> all, std::size_t outputs) const {
    Vector mean(length() * outputs);
    const std::size_t members = all.size() / mean.size();
    for (std::size_t i = 0; i < all.size(); ++i)
      mean[i % length() * outputs + i / length() % outputs] +=
          all[i] / static_cast<double>(members);
    return mean;
  }

 private:
  std::size_t length() const { return features_.columns() + 1; }

  Vector steps(std::span<const double> coefficients) const {
    Vector products(features_.rows());
    backend_.add_products(features_.features, coefficients, 1, products);
    return products;
  }

  /// Each column's weighted mean over the rows in which it is not missing.
  template <class Scalar>
  Vector means_of_present(const Dataset<Scalar>& data, std::size_t columns) const {
    // The sums, the weights of the missing cells, and the weight of all rows.
    Vector sums(2 * columns + 1);
    for (std::size_t row = 0; row < data.rows(); ++row) sums.back() += data.weights.at_or(row, 1);
    data.features.for_each_stored(
        {0, data.rows()}, {0, columns}, [&](std::size_t row, std::size_t column, double value) {
          const double weight = data.weights.at_or(row, 1);
          std::isfinite(value) ? sums[column] += weight * value : sums[columns + column] += weight;
        });
    ranks_.sum_reals(sums);
    Vector means(columns);
    for (std::size_t j = 0; j < columns; ++j) {
      const double present = sums.back() - sums[columns + j];
      means[j] = present > 1e-12 * sums.back() ? static_cast<Scalar>(sums[j] / present) : 0;
    }
    return means;
  }

  /// Users of trees do not scale their columns, so each column is given the same say. One whose
  /// numbers are only codes for categories is given none.
  static Vector gammas_by_spread(const Schema& schema, const Vector& variances,
                                 const std::vector<int>& coded) {
    const double share = 0.5 / static_cast<double>(schema.columns);
    Vector gammas;
    for (std::size_t column = 0; column < schema.columns; ++column) {
      if (schema.is_categorical(column)) {
        gammas.insert(gammas.end(), schema.categories[column].size(), share);
      } else {
        const double variance = variances[gammas.size()];
        const bool is_code = std::count(coded.begin(), coded.end(), static_cast<int>(column)) > 0;
        gammas.push_back(variance > 0 && !is_code ? share / variance : 0);
      }
    }
    return gammas;
  }

  /// For a softmax, `scores` are probabilities.
  static Derivatives<double> derivatives(const BoostingTask& task, const Member<Backend>& member,
                                         const Vector& scores, std::size_t row,
                                         std::size_t output) {
    const std::size_t outputs = task.loss.outputs;
    const std::size_t at = row * outputs + output;
    const double target = task.training.targets[row];
    const auto widen = [](auto own) { return Derivatives<double>{own.gradient, own.hessian}; };
    if (task.custom_loss) return {member.custom.gradients[at], member.custom.hessians[at]};
    if (outputs == 1)
      return task.loss.visit(
          [&](auto loss) { return widen(loss.derivatives(target, scores[at])); });
    return widen(SoftmaxLoss::derivatives(target == static_cast<double>(output),
                                          static_cast<float>(scores[at]),
                                          SoftmaxLoss::coupling_for(outputs)));
  }

  /// Each row's own Newton step is its target, and its curvature is its weight.
  void set_responses(const BoostingTask& task, const Member<Backend>& member,
                     const RowSampler& sampler, const Vector& scores, std::size_t output) {
    const double cap = task.settings.max_step > 0 ? task.settings.max_step : 1e100;
    targets_.assign(features_.rows(), 0);
    weights_.assign(features_.rows(), 0);
    for (std::size_t row = 0; row < features_.rows(); ++row) {
      if ((!member.excluded.empty() && member.excluded[row] != 0) || !sampler.takes(row)) continue;
      const auto [gradient, hessian] = derivatives(task, member, scores, row, output);
      // Where the step is capped the curvature is raised, so that the row still pulls as hard.
      const double curvature = std::max(hessian, std::abs(gradient) / cap);
      targets_[row] = curvature > 0 ? -gradient / curvature : 0;
      weights_[row] = task.training.given_weights.at_or(row, 1) * curvature;
    }
  }

  Vector fit(double learning_rate) {
    if (sum_real(ranks_, std::accumulate(weights_.begin(), weights_.end(), 0.0)) == 0)
      return Vector(length());
    LinearProblem problem(backend_, ranks_, features_.features, features_.columns(),
                          {{targets_, {}}, weights_, {}}, true, [] {});
    const Callback silent;
    const Stopwatch clock;
    Convergence convergence(ranks_, 1e-4, 1e-4, {.most_rounds = 10}, silent, clock);
    Vector coefficients = problem.constant_model({});
    solve_directly(problem, regularizer_, false, coefficients, convergence);
    problem.shift_intercepts(coefficients, -1);
    adopt_first(ranks_, coefficients);
    for (double& coefficient : coefficients) coefficient *= learning_rate;
    if (!all_finite(coefficients)) fail<DataError>("a ridge model overflowed; lower learning_rate");
    return coefficients;
  }

  const Backend& backend_;
  Communicator& ranks_;
  double regularizer_;
  std::uint64_t first_row_;
  Dataset<float> features_;
  Vector targets_;
  Vector weights_;
};

}  // namespace snapml::detail
