// Least squares by a QR factorisation, which keeps the digits that normal equations lose.
#pragma once

#include "snapml/linear/linear_problem.hpp"
#include "snapml/math/householder.hpp"

namespace snapml::detail {

/// Solves a triangle whose last column is the right-hand side. If its columns depend on each other,
/// it finds the solution that is shortest in all unknowns but the first, which is the intercept.
class TriangularSystem {
 public:
  /// `sizes` are the columns' lengths before centring, which their rounding errors go by.
  TriangularSystem(SquareMatrix triangle, const Vector& sizes)
      : triangle_(std::move(triangle)), unknowns_(sizes.size()) {
    for (std::size_t j = 0; j < unknowns_; ++j) {
      Vector combination = solve_for(j);
      double noise = sizes[j];
      for (std::size_t i = 0; i < j; ++i) noise += std::abs(combination[i]) * sizes[i];
      if (std::abs(triangle_[j][j]) > 1e-14 * noise) continue;
      drop_column(triangle_, j);
      combination[j] = -1;
      if (j > 0) null_vectors_.push_back(std::move(combination));
    }
  }

  Vector solution() const {
    Vector values = solve_for(unknowns_);
    if (null_vectors_.empty()) return values;
    const std::size_t count = null_vectors_.size();
    Vector rows((unknowns_ - 1) * (count + 1));
    for (std::size_t j = 1; j < unknowns_; ++j) {
      double* row = &rows[(j - 1) * (count + 1)];
      for (std::size_t k = 0; k < count; ++k) row[k] = null_vectors_[k][j];
      row[count] = values[j];
    }
    SquareMatrix projection(count + 1);
    absorb_rows(projection, rows.data(), unknowns_ - 1, count + 1);
    Vector shares(count);
    for (std::size_t k = 0; k < count; ++k) shares[k] = projection[k][count];
    projection.solve_upper(shares.data(), count);
    for (std::size_t k = 0; k < count; ++k) add_scaled(-shares[k], null_vectors_[k], values);
    return values;
  }

  /// The sum of the squared residuals.
  double residual() const {
    return triangle_[unknowns_][unknowns_] * triangle_[unknowns_][unknowns_];
  }

 private:
  /// The combination of the earlier columns that comes nearest to this one.
  Vector solve_for(std::size_t column) const {
    Vector values(unknowns_);
    for (std::size_t i = 0; i < column; ++i) values[i] = triangle_[i][column];
    triangle_.solve_upper(values.data(), column);
    return values;
  }

  SquareMatrix triangle_;
  std::size_t unknowns_;
  std::vector<Vector> null_vectors_;
};

/// Overwrites the coefficients, and returns the objective. The intercept that they come with is
/// taken from the targets first, so that it costs no digits.
template <class Backend>
double solve_by_qr(LinearProblem<Backend>& problem, double l2, Vector& coefficients) {
  const std::size_t columns = problem.columns;
  const double target_shift = coefficients.back();
  SquareMatrix own = problem.design.triangularise(problem.has_intercept, target_shift);
  SquareMatrix triangle(own.size());
  for (Vector& part :
       gather_values(problem.ranks, Vector(own.cells().begin(), own.cells().end()))) {
    absorb_rows(triangle, part.data(), own.size(), own.stride());
  }
  Vector sizes{std::sqrt(problem.weight)};
  SquareMatrix ridge(own.size());
  for (std::size_t j = 0; j < columns; ++j) {
    ridge[j][j + 1] = std::sqrt(l2);
    const bool is_constant = problem.variances[j] == 0;
    for (std::size_t i = 0; is_constant && i <= j + 1; ++i) triangle[i][j + 1] = 0;
    // A ridge leaves no column dependent.
    sizes.push_back(
        l2 > 0 ? 0 : sizes[0] * std::hypot(std::sqrt(problem.variances[j]), problem.centres[j]));
  }
  if (l2 > 0) {
    sizes[0] = 0;
    absorb_rows(triangle, ridge[0], columns, ridge.stride());
  }

  problem.keep_gram_root(triangle, 1);
  const TriangularSystem system(std::move(triangle), sizes);
  const Vector solution = system.solution();
  std::copy(solution.begin() + 1, solution.end(), coefficients.begin());
  coefficients.back() = solution[0] + target_shift;
  problem.pin(coefficients);
  return system.residual() / 2;
}

}  // namespace snapml::detail
