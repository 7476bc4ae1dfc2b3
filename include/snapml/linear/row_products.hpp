// Least squares and ridge regression on dense rows that are fewer than their columns. The model is
// a sum of the rows, whose factors solve a system with an unknown for each row.
#pragma once

#include "snapml/linear/linear_problem.hpp"

namespace snapml::detail {

/// With K for the rows' products with each other, the factors b and the intercept c solve
/// (K + l2 / weights) b + c = targets, where b sums to zero if there is an intercept.
template <class Backend, class Scalar>
class RowProducts {
 public:
  RowProducts(const LinearProblem<Backend>& problem, const MatrixView<Scalar>& rows, double l2)
      : problem_(problem), rows_(rows), columns_(rows.transposed()), slack_(rows.rows) {
    for (std::size_t i = 0; i < rows.rows; ++i) {
      const double weight = problem.responses.weight(i);
      // A row without weight may miss its target by any amount.
      slack_[i] = weight > 0 ? std::min(l2 / weight, no_pull) : no_pull;
    }
  }

  /// Returns false, and leaves the coefficients, if the rows nearly depend on each other. The
  /// intercept is for the features as they were given.
  bool solve(Vector& coefficients) {
    const bool in_floats = problem_.holds_floats && !problem_.exceeds_floats;
    if (!(in_floats && factorise(false) > 1e-3) && !(factorise(true) > 1e-9)) return false;
    Vector level(rows_.rows, 1);
    root_.solve_factored(level.data());

    // The last entry is an intercept of zero, for `add_products`.
    Vector factors(rows_.rows + 1);
    Vector model(rows_.columns + 1);
    double first_size = 0;
    for (int round = 0; round < 10; ++round) {
      Vector step = residuals(model, factors);
      const double size = dot(step, step);
      first_size = std::max(first_size, size);
      if (size <= 1e-26 * first_size) break;
      root_.solve_factored(step.data());
      const double rise = problem_.has_intercept ? sum_of(step) / sum_of(level) : 0;
      add_scaled(-rise, level, step);
      add_scaled(1, step.data(), step.size(), factors.data());
      model.back() += rise;
      std::fill_n(model.begin(), rows_.columns, 0.0);
      problem_.backend.add_products(columns_, factors, 1, {model.data(), rows_.columns});
    }
    if (!all_finite(model)) return false;
    coefficients = std::move(model);
    return true;
  }

  /// Without a penalty, it has the singular values of the weighted and centred rows.
  Table centred_root() const {
    const std::size_t size = rows_.rows;
    Table table{size, size, Vector(size * size)};
    Vector weights(size);
    for (std::size_t j = 0; j < size; ++j) weights[j] = problem_.responses.weight(j);
    for (std::size_t i = 0; i < size; ++i) {
      const std::span<double> row = table.row(i);
      std::copy(root_[i] + i, root_[i] + size, &row[i]);
      const double mean = problem_.has_intercept ? dot(row, weights) / problem_.weight : 0;
      for (std::size_t j = 0; j < size; ++j) row[j] = (row[j] - mean) * std::sqrt(weights[j]);
    }
    return table;
  }

 private:
  static constexpr double no_pull = 1e250;

  static double sum_of(const Vector& values) { return std::reduce(values.begin(), values.end()); }

  /// K is the Hessian of least squares on the transposed matrix. Returns the smallest pivot.
  double factorise(bool precise) {
    const Vector zeros(columns_.rows);
    const auto design = problem_.backend.make_design(columns_, rows_.rows, {{zeros, {}}, {}, {}});
    double taken = 0;
    const SquareMatrix products =
        design.hessian({}, 0, 0, no_pull, {0, Draw::hessian_rows}, precise, taken);
    root_ = SquareMatrix(rows_.rows);
    // Centred rows sum to zero. This keeps K definite, and changes nothing if b sums to zero.
    const double lift = problem_.has_intercept ? problem_.total_variance / problem_.rows : 0;
    for (std::size_t i = 0; i < rows_.rows; ++i) {
      for (std::size_t j = i; j < rows_.rows; ++j) root_[i][j] = products[i][j] + lift;
      root_[i][i] += slack_[i];
    }
    return problem_.backend.factorise(root_);
  }

  Vector residuals(const Vector& model, const Vector& factors) const {
    Vector values(rows_.rows);
    problem_.backend.add_products(rows_, model, 1, values);
    const Responses& given = problem_.responses;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double miss = given.target({}, i) - given.offset({}, i) - values[i];
      values[i] = given.weight(i) > 0 ? miss - slack_[i] * factors[i] : 0;
    }
    return values;
  }

  const LinearProblem<Backend>& problem_;
  MatrixView<Scalar> rows_;
  MatrixView<Scalar> columns_;
  Vector slack_;
  SquareMatrix root_;
};

/// Returns whether it has moved the coefficients to the optimum, or very near.
template <class Backend>
bool solve_by_row_products(const LinearProblem<Backend>& problem, double l2, Vector& coefficients) {
  const auto solve = [&]<class Scalar>(const MatrixView<Scalar>& rows) {
    RowProducts<Backend, Scalar> system(problem, rows, l2);
    if (!system.solve(coefficients)) return false;
    if (problem.gram_root != nullptr) *problem.gram_root = system.centred_root();
    return true;
  };
  if (!std::visit(solve, problem.features)) return false;
  problem.shift_intercepts(coefficients, 1);
  problem.pin(coefficients);
  return true;
}

}  // namespace snapml::detail
