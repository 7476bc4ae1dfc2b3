// The rows of all ranks as every linear solver sees them, whatever their scalar and layout.
#pragma once

#include <cmath>
#include <numeric>

#include "snapml/backend/linear.hpp"
#include "snapml/core/points.hpp"
#include "snapml/core/schema.hpp"
#include "snapml/training/column_moments.hpp"

namespace snapml::detail {

/// Adding the same to every class's coefficient changes no softmax. This makes them sum to zero.
inline void centre_classes(std::span<double> coefficients, std::size_t classes) {
  for (std::size_t first = 0; first < coefficients.size(); first += classes) {
    const auto own = coefficients.subspan(first, classes);
    const double mean = std::accumulate(own.begin(), own.end(), 0.0) / static_cast<double>(classes);
    for (double& coefficient : own) coefficient -= mean;
  }
}

template <class Backend>
class LinearProblem {
 public:
  const Backend& backend;
  Communicator& ranks;
  AnyMatrix features;
  Responses responses;
  Backend::Design design;
  std::size_t own_rows;
  /// Of all ranks.
  double rows;
  std::size_t columns;
  bool has_intercept;
  bool is_sparse;
  bool holds_floats;
  double weight = 0;
  /// Zeros if there is no intercept.
  Vector centres;
  /// The weighted mean squares about the centres.
  Vector variances;
  double total_variance = 0;
  /// Columns that the intercept explains, or that hold only zeros. Their coefficients stay zero.
  std::vector<std::size_t> constant_columns;
  bool is_far_from_zero = false;
  /// Some column is too large or too small for products in floats.
  bool exceeds_floats = false;
  /// See `LinearOptions`.
  Table* gram_root = nullptr;

  /// `refuse_cells` is called if the features are not all usable, to name the cell.
  template <class Scalar>
  LinearProblem(const Backend& given_backend, Communicator& given_ranks,
                const MatrixView<Scalar>& matrix, std::size_t column_count, const Responses& given,
                bool intercept, FunctionRef<void()> refuse_cells)
      : backend(given_backend),
        ranks(given_ranks),
        features(matrix),
        responses(given),
        design(backend.make_design(matrix, column_count, given)),
        own_rows(matrix.rows),
        rows(static_cast<double>(sum_count(ranks, matrix.rows))),
        columns(column_count),
        has_intercept(intercept),
        is_sparse(on_any_rank(ranks, matrix.is_sparse())),
        holds_floats(std::is_same_v<Scalar, float>) {
    profile_columns(refuse_cells);
  }

  /// Of all ranks' work together.
  LinearCosts costs(std::size_t outputs) const {
    const LinearCosts own = design.costs(outputs);
    return {sum_real(ranks, own.pass), max_over(ranks, own.hessian_row),
            max_over(ranks, own.factorisation)};
  }

  /// Whether the rows are too few to settle the coefficients and the intercept.
  bool is_wide() const { return rows < static_cast<double>(columns); }

  /// Whether a solve to this relative gap has to start in doubles. Sparse products always are.
  bool needs_doubles(double aim) const { return is_sparse || exceeds_floats || aim < 1e-7; }

  /// A column's mean square as a pass sees it: centred only if some centre is far from zero.
  double mean_square(std::size_t column) const {
    return variances[column] + (is_far_from_zero ? 0 : centres[column] * centres[column]);
  }

  /// About what the coefficients gain over zeros, given the sum of the rows' curvatures.
  double effect_of(const Vector& coefficients, double curvature, double l2) const {
    const std::size_t outputs = coefficients.size() / (columns + 1);
    double total = 0;
    for (std::size_t j = 0, i = 0; j < columns; ++j) {
      for (std::size_t k = 0; k < outputs; ++k, ++i)
        total += (curvature * variances[j] + l2) * coefficients[i] * coefficients[i];
    }
    return total / 2;
  }

  /// `factor` has the features' triangle from row and column `first` on.
  void keep_gram_root(const SquareMatrix& factor, std::size_t first) const {
    if (gram_root == nullptr) return;
    *gram_root = {columns, columns, Vector(columns * columns)};
    for (std::size_t i = 0; i < columns; ++i) {
      for (std::size_t j = i; j < columns; ++j)
        gram_root->row(i)[j] = variances[j] > 0 ? factor[first + i][first + j] : 0;
    }
  }

  /// Zeroes the entries of the coefficients that may not move.
  void pin(std::span<double> values) const {
    const std::size_t outputs = values.size() / (columns + 1);
    for (const std::size_t column : constant_columns)
      std::fill_n(&values[column * outputs], outputs, 0.0);
    if (!has_intercept) std::fill_n(&values[columns * outputs], outputs, 0.0);
  }

  /// Restates the intercepts for centred features (`direction` 1), or for the given ones (-1).
  void shift_intercepts(Vector& coefficients, double direction) const {
    const std::size_t outputs = coefficients.size() / (columns + 1);
    for (std::size_t k = 0; k < outputs; ++k) {
      long double intercept = coefficients[columns * outputs + k];
      for (std::size_t j = 0; j < columns; ++j) {
        intercept +=
            static_cast<long double>(direction * centres[j]) * coefficients[j * outputs + k];
      }
      coefficients[columns * outputs + k] = static_cast<double>(intercept);
    }
  }

  /// Makes the design and the coefficients use the features as they were given, until `recentre`.
  void uncentre(Vector& coefficients) {
    design.centre(Vector(columns), false);
    shift_intercepts(coefficients, -1);
  }

  void recentre(Vector& coefficients) {
    design.measure_columns();
    design.centre(centres, is_far_from_zero);
    shift_intercepts(coefficients, 1);
  }

  /// Coefficients of zero, with intercepts that are the best or near it.
  Vector constant_model(const RowLoss& loss) const {
    Vector coefficients((columns + 1) * loss.outputs);
    if (!has_intercept) return coefficients;
    // For each output, what is observed and what an intercept of zero would account for.
    Vector sums(2 * loss.outputs);
    if (loss.outputs == 1) {
      add_observed(loss, sums[0], sums[1]);
    } else {
      for (std::size_t row = 0; row < own_rows; ++row)
        sums[2 * responses.targets.classes[row]] += responses.weight(row);
    }
    ranks.sum_reals(sums);
    double* intercepts = &coefficients[columns * loss.outputs];
    for (std::size_t k = 0; k < loss.outputs; ++k) {
      const double mean = sums[2 * k] / (loss.has_log_link() ? sums[2 * k + 1] : weight);
      const double share = std::clamp(mean, 1e-12, 1 - 1e-12);
      if (loss.is_quadratic()) {
        intercepts[k] = mean;
      } else if (loss.has_margin()) {
        intercepts[k] = sign_of_class(mean);
      } else if (loss.has_log_link()) {
        intercepts[k] = std::log(mean > 0 && std::isfinite(mean) ? mean : 1e-12);
      } else {
        intercepts[k] = std::log(loss.outputs > 1 ? share : share / (1 - share));
      }
    }
    return coefficients;
  }

 private:
  void add_observed(const RowLoss& loss, double& observed, double& exposure) const {
    if (responses.offsets.empty() && responses.weights.empty()) {
      exposure = static_cast<double>(own_rows);
      const auto positive = static_cast<std::uint16_t>(loss.positive_class);
      const Targets& given = responses.targets;
      std::uint32_t count = 0;
      for_each_index(given.classes.size(),
                     [&](std::size_t row) { count += given.classes[row] == positive ? 1U : 0U; });
      observed = count + std::reduce(given.values.begin(), given.values.end());
      return;
    }
    for (std::size_t row = 0; row < own_rows; ++row) {
      const double own = responses.weight(row);
      const double offset = own > 0 ? responses.offset(loss, row) : 0;
      observed += own * (responses.target(loss, row) - (loss.is_quadratic() ? offset : 0));
      exposure += offset != 0 && loss.has_log_link() ? own * std::exp(offset) : own;
    }
  }

  void profile_columns(FunctionRef<void()> refuse_cells) {
    ColumnMoments moments = moments_of_all_ranks(ranks, design.measure_columns());
    weight = moments.weight;
    centres = std::move(moments.means);
    variances = std::move(moments.scatters);
    bool is_usable = true;
    bool is_suspect = false;
    for (std::size_t j = 0; j < columns; ++j) {
      const double mean = centres[j];
      const double variance = variances[j] / weight;
      is_usable &= std::isfinite(variances[j] + weight * mean * mean);
      is_suspect |= variances[j] > 1e200 || std::abs(mean) > 1e100;
      const bool fits_float = holds_floats && std::abs(mean) < 3e38;
      centres[j] = !has_intercept ? 0 : fits_float ? static_cast<float>(mean) : mean;
      variances[j] = variance + (mean - centres[j]) * (mean - centres[j]);
      if ((has_intercept ? variance : variances[j]) < 1e-300) {
        variances[j] = 0;
        constant_columns.push_back(j);
      }
      total_variance += variances[j];
      is_far_from_zero |= centres[j] * centres[j] > 100 * variances[j];
      exceeds_floats |= variances[j] > 1e16 || (variances[j] > 0 && variances[j] < 1e-16);
    }
    if (!is_usable || is_suspect) ranks.fail_together(refuse_cells);
    if (!is_usable) fail<DataError>("the weighted sums of the features' squares overflow");
    design.centre(centres, is_far_from_zero);
  }
};

}  // namespace snapml::detail
