// Least squares on dense rows as scikit-learn has it: the shortest model along the singular vectors
// that are not negligible. It is for when some are, as with more columns than rows, where the
// library's QR would take the cube of the columns.
#pragma once

#include "snapml/decomposition/decomposition.hpp"
#include "snapml/linear/linear.hpp"

namespace snapml::python {

/// The rows, and the targets less the offsets, about their means and times the roots of the
/// weights.
struct CentredRows {
  Table cells;
  std::vector<double> targets;
  std::vector<double> means;
  double target_mean = 0;

  template <class Scalar>
  CentredRows(const Dataset<Scalar>& data, bool has_intercept)
      : cells(detail::Points(data, data.columns()).table()), means(data.columns()) {
    double total = 0;
    for (std::size_t row = 0; row < cells.rows; ++row) {
      targets.push_back(data.targets[row] - data.offsets.at_or(row, 0));
      total += data.weights.at_or(row, 1);
    }
    detail::check_heaviest(total);
    for (std::size_t row = 0; has_intercept && row < cells.rows; ++row) {
      const double share = data.weights.at_or(row, 1) / total;
      detail::add_scaled(share, cells.row(row), means);
      target_mean += share * targets[row];
    }
    for (std::size_t row = 0; row < cells.rows; ++row) {
      const double root = std::sqrt(data.weights.at_or(row, 1));
      for (std::size_t j = 0; j < cells.columns; ++j)
        cells.row(row)[j] = root * (cells(row, j) - means[j]);
      targets[row] = root * (targets[row] - target_mean);
    }
  }
};

/// Singular values under `least_share` of the greatest count as zero. All are left in `values`.
template <class Backend, class Scalar>
LinearModel shortest_fit(const Backend& backend, const Dataset<Scalar>& data, bool has_intercept,
                         double least_share, std::vector<double>& values) {
  detail::check_targets(data);
  detail::check_offsets(data.rows(), 1, data.offsets);
  const CentredRows rows(data, has_intercept);
  const Table& cells = rows.cells;
  TruncatedSVD<double, Backend> svd(
      {.n_components = static_cast<int>(std::min(cells.rows, cells.columns)),
       .algorithm = SvdSolver::full},
      backend);
  // The vectors of the shorter side take less to find.
  const bool is_wide = cells.rows < cells.columns;
  const double* first = cells.values.data();
  values = svd.fit(is_wide ? MatrixView(first, cells.columns, cells.rows, Order::column_major)
                           : MatrixView(first, cells.rows, cells.columns))
               .singular_values();
  const auto divided_by_squares = [&](const std::vector<double>& vector) {
    std::vector<double> result(vector.size());
    for (std::size_t k = 0; k < values.size() && values[k] > least_share * values[0]; ++k) {
      const auto direction = svd.components().row(k);
      detail::add_scaled(detail::dot(direction, vector) / values[k] / values[k], direction, result);
    }
    return result;
  };
  const auto sum_of_rows = [&](const std::vector<double>& factors) {
    std::vector<double> sum(cells.columns);
    for (std::size_t row = 0; row < cells.rows; ++row)
      detail::add_scaled(factors[row], cells.row(row), sum);
    return sum;
  };

  std::vector<double> coefficients(cells.columns);
  std::vector<double> residuals = rows.targets;
  // The second step makes up for the digits that dividing by squares has lost.
  for (int step = 0; step < 2; ++step) {
    detail::add_scaled(1,
                       is_wide ? sum_of_rows(divided_by_squares(residuals))
                               : divided_by_squares(sum_of_rows(residuals)),
                       coefficients);
    for (std::size_t row = 0; row < cells.rows; ++row)
      residuals[row] = rows.targets[row] - detail::dot(cells.row(row), coefficients);
  }
  coefficients.push_back(rows.target_mean - detail::dot(rows.means, coefficients));

  LinearModel model;
  model.schema = data.schema;
  model.function.coefficients = std::move(coefficients);
  model.outcome = {LinearLoss::squared_error, Solver::direct, 1, 1,
                   detail::dot(residuals, residuals) / 2};
  return model;
}

}  // namespace snapml::python
