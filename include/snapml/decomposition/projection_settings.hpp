// What the one trainer makes of PCA's parameters, or of TruncatedSVD's.
#pragma once

#include "snapml/decomposition/projection_model.hpp"

namespace snapml::detail {

struct ProjectionShape {
  std::size_t rows;
  std::size_t columns;
  std::size_t entries;
  bool is_sparse;

  std::size_t rank() const { return std::min(rows, columns); }

  /// In multiply-adds at the dense kernel's speed, which the eigenvalues' do not reach.
  double covariance_cost() const {
    const auto width = static_cast<double>(columns);
    return width * width * (static_cast<double>(rows) / 2 + 12 * width);
  }

  double iteration_cost(std::size_t vectors) const {
    const auto width = static_cast<double>(columns);
    const double cells =
        std::min(static_cast<double>(rows) * width, 16 * static_cast<double>(entries));
    return static_cast<double>(vectors) *
           (2 * cells + 4 * width * static_cast<double>(vectors + 50));
  }
};

struct ProjectionSettings {
  enum class Method {
    /// The eigenvectors of the columns' products.
    covariance,
    /// Power iterations on a block of vectors: a set number of them, or until the values settle.
    sketch,
    converged_sketch
  };

  bool centres = false;
  bool whitens = false;
  /// The most that are kept, and the share of the variance at which fewer will do.
  std::size_t components = 0;
  std::optional<double> enough_variance{};
  Method method = Method::covariance;
  std::size_t vectors = 0;
  std::size_t iterations = 0;
  std::int64_t seed = 0;

  /// `patience` is how many times the randomized solver's cost an exact one may have.
  void choose_method(const ProjectionShape& shape, std::optional<SvdSolver> solver, int oversamples,
                     double patience) {
    if (components > shape.rank() && (centres || components > shape.columns)) {
      fail<ParameterError>("n_components is ", components, "; with ", shape.rows, " rows and ",
                           shape.columns, " columns it must be at most ", shape.rank());
    }
    components = std::min(components, shape.rank());
    vectors = std::min(components + static_cast<std::size_t>(oversamples), shape.rank());
    const double sketch_cost = static_cast<double>(iterations + 2) * shape.iteration_cost(vectors);
    const bool fits = shape.columns * shape.columns <= limits::model_cells;
    const bool is_cheap = fits && shape.covariance_cost() < patience * sketch_cost + 1e8;
    method = Method::sketch;
    if (solver == SvdSolver::full || (!solver && is_cheap)) {
      vectors = std::min(round_up(2 * components + 8, 16), shape.rank());
      // As many vectors as rows span them all at once.
      const double exact_cost = 3 * shape.iteration_cost(shape.rank());
      const double converged_cost = 30 * shape.iteration_cost(vectors);
      if (exact_cost < converged_cost) vectors = shape.rank();
      method = fits && shape.covariance_cost() < std::min(exact_cost, converged_cost) + 1e8
                   ? Method::covariance
                   : Method::converged_sketch;
    }
    if (method != Method::covariance && vectors * shape.columns > limits::model_cells) {
      fail<ParameterError>(components, " components of ", shape.columns,
                           " columns are too many; set n_components to at most ",
                           std::max<std::size_t>(limits::model_cells / shape.columns / 2, 13) - 12);
    }
  }
};

inline void check_pca_parameters(const PcaParameters& parameters) {
  validate_parameters(parameters);
  const auto& amount = parameters.n_components;
  if (amount && amount->kind == Amount::Kind::share &&
      parameters.svd_solver == SvdSolver::randomized)
    fail<ParameterError>(
        "n_components is a share of the variance, which the randomized svd_solver cannot tell");
}

inline ProjectionSettings settings_for(const PcaParameters& parameters,
                                       const ProjectionShape& shape) {
  check_pca_parameters(parameters);
  ProjectionSettings settings{.centres = true,
                              .whitens = parameters.whiten,
                              .components = shape.rank(),
                              .seed = parameters.random_state};
  std::optional<SvdSolver> solver = parameters.svd_solver;
  if (const auto& amount = parameters.n_components; amount && amount->kind == Amount::Kind::share) {
    if (amount->value < 1) settings.enough_variance = amount->value;
  } else if (amount) {
    settings.components = static_cast<std::size_t>(std::max(amount->of(shape.rank()), 1.0));
  }
  if (!solver && (shape.is_sparse || 5 * settings.components >= 4 * shape.rank() ||
                  std::max(shape.rows, shape.columns) <= 500))
    solver = SvdSolver::full;
  settings.iterations = static_cast<std::size_t>(
      parameters.iterated_power.value_or(10 * settings.components < shape.rank() ? 7 : 4));
  settings.choose_method(shape, solver, parameters.n_oversamples,
                         shape.columns <= 1000 && shape.rows >= 10 * shape.columns ? 100 : 1.5);
  return settings;
}

inline ProjectionSettings settings_for(const TruncatedSvdParameters& parameters,
                                       const ProjectionShape& shape) {
  validate_parameters(parameters);
  ProjectionSettings settings{.components = static_cast<std::size_t>(parameters.n_components),
                              .iterations = static_cast<std::size_t>(parameters.n_iter),
                              .seed = parameters.random_state};
  settings.choose_method(shape, parameters.algorithm, parameters.n_oversamples, 1);
  return settings;
}

}  // namespace snapml::detail
