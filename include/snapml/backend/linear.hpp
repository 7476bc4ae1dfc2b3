// What linear solvers and backends tell each other.
//
// Coefficients are stored column by column, with a number for each output, and the intercepts
// last. They apply to features from which the columns' centres have been taken.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "snapml/backend/damping.hpp"
#include "snapml/backend/gradients.hpp"
#include "snapml/core/matrix_view.hpp"
#include "snapml/math/linear_losses.hpp"
#include "snapml/math/square_matrix.hpp"

namespace snapml::detail {

/// The rows' side of a linear problem. Weights and offsets may be empty.
struct Responses {
  Targets targets;
  std::span<const double> weights;
  /// One for each row and output.
  std::span<const double> offsets;
  /// Of the whole model, which may be solved an output at a time.
  std::size_t outputs = 1;

  constexpr double weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }

  /// For a loss with one output.
  constexpr double target(const RowLoss& loss, std::size_t row) const {
    if (targets.classes.empty()) return targets.values[row];
    return targets.classes[row] == loss.positive_class ? 1 : 0;
  }

  constexpr double offset(const RowLoss& loss, std::size_t row, std::size_t output = 0) const {
    if (offsets.empty()) return 0;
    const bool is_one_of_many = outputs > loss.outputs;
    return offsets[row * outputs + (is_one_of_many ? loss.positive_class : output)];
  }
};

/// The threads' or ranks' parts, merged in order.
template <class Part>
Part merged(std::vector<Part> parts) {
  for (std::size_t i = 1; i < parts.size(); ++i) parts[0].merge(parts[i]);
  return std::move(parts[0]);
}

/// Weighted statistics of the columns.
struct ColumnMoments {
  double weight = 0;
  Vector means;
  /// The sums of squares about the means.
  Vector scatters;

  /// From sums of the values less `shifts`, which may be empty.
  static ColumnMoments from_sums(double weight, const Vector& shifts, Vector sums, Vector squares) {
    for (std::size_t j = 0; weight > 0 && j < sums.size(); ++j) {
      const double mean = sums[j] / weight;
      squares[j] = std::max(squares[j] - mean * sums[j], 0.0);
      sums[j] = mean + (shifts.empty() ? 0 : shifts[j]);
    }
    return {weight, std::move(sums), std::move(squares)};
  }

  ColumnMoments of_columns(Interval some) const {
    return {weight,
            {means.data() + some.begin, means.data() + some.end},
            {scatters.data() + some.begin, scatters.data() + some.end}};
  }

  void merge(const ColumnMoments& other) {
    const double share = other.weight > 0 ? other.weight / (weight + other.weight) : 0;
    for (std::size_t j = 0; j < means.size(); ++j) {
      const double difference = other.means[j] - means[j];
      scatters[j] += other.scatters[j] + difference * weight * share * difference;
      means[j] += difference * share;
    }
    weight += other.weight;
  }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.weight, self.means, self.scatters);
  }
};

/// The first row of the greatest weight.
inline std::size_t heaviest_row(std::span<const double> weights) {
  return static_cast<std::size_t>(std::max_element(weights.begin(), weights.end()) -
                                  weights.begin());
}

/// What to take from each column's stored entries so that sums of their squares keep their digits:
/// its value in the heaviest row, or 0 if some row with weight lacks it. Empty if all are 0. The
/// matrix is not CSC.
template <class Scalar>
Vector column_shifts(const MatrixView<Scalar>& matrix, std::size_t columns,
                     std::span<const double> weights) {
  // Columns stay candidates while every row with weight has them.
  std::vector<std::uint32_t> seen(matrix.is_sparse() ? columns : 0);
  std::uint32_t visited = 0;
  for (std::size_t row = 0; matrix.is_sparse() && row < matrix.rows; ++row) {
    if (!weights.empty() && weights[row] == 0) continue;
    bool any_left = false;
    matrix.for_each_stored({row, row + 1}, {0, columns}, [&](std::size_t, std::size_t j, Scalar) {
      any_left |= seen[j] == visited;
      seen[j] += seen[j] == visited ? 1U : 0U;
    });
    ++visited;
    if (!any_left) return {};
  }
  if (matrix.rows == 0 || (matrix.is_sparse() && visited == 0)) return {};
  Vector shifts(columns);
  const std::size_t row = heaviest_row(weights);
  matrix.for_each_stored({row, row + 1}, {0, columns},
                         [&](std::size_t, std::size_t j, Scalar value) {
                           if (seen.empty() || seen[j] == visited) shifts[j] = value;
                         });
  return shifts;
}

/// The intercepts that make rows less their shifts score as centred rows do. `unshifted` is the
/// centres less those shifts, or empty.
inline Vector fold_intercepts(std::span<const double> coefficients, std::size_t outputs,
                              const Vector& unshifted) {
  const auto own = coefficients.last(outputs);
  Vector intercepts(own.begin(), own.end());
  if (outputs == 1) intercepts[0] -= dot(unshifted.data(), coefficients.data(), unshifted.size());
  for (std::size_t j = 0; outputs > 1 && j < unshifted.size(); ++j)
    add_scaled(-unshifted[j], &coefficients[j * outputs], outputs, intercepts.data());
  return intercepts;
}

/// The same correction for a gradient whose intercepts' entries are complete.
inline void fold_gradient(std::span<double> gradient, std::size_t outputs,
                          const Vector& unshifted) {
  const double* totals = gradient.last(outputs).data();
  if (outputs == 1) add_scaled(-*totals, unshifted.data(), unshifted.size(), gradient.data());
  for (std::size_t j = 0; outputs > 1 && j < unshifted.size(); ++j)
    add_scaled(-unshifted[j], totals, outputs, &gradient[j * outputs]);
}

/// How a pass over the rows is made.
struct PassOptions {
  /// Dense products are otherwise taken in floats, and only their sums kept in doubles.
  bool precise = true;
  /// Only one in this many runs of rows takes part.
  std::size_t thinning = 1;
};

/// Weighted sums of a loss over the rows.
struct LossSums {
  /// What the primal solver minimises: a hinge is rounded.
  double value = 0;
  /// For a hinge: the true sum less `value`, and what rounding adds to the duality gap.
  double rounding_error = 0;
  double rounding_gap = 0;
  /// For each output, the sums of the second derivatives and of their squares.
  Vector curvatures;
  Vector curvature_squares;

  explicit LossSums(std::size_t outputs = 0) : curvatures(outputs), curvature_squares(outputs) {}

  void merge(const LossSums& other) {
    value += other.value;
    rounding_error += other.rounding_error;
    rounding_gap += other.rounding_gap;
    add_scaled(1, other.curvatures, curvatures);
    add_scaled(1, other.curvature_squares, curvature_squares);
  }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.value, self.rounding_error, self.rounding_gap, self.curvatures,
            self.curvature_squares);
  }
};

/// What a backend's operations take, roughly, in processor cycles.
struct LinearCosts {
  double pass;
  /// One row's part of a Hessian.
  double hessian_row;
  /// Times the cube of a matrix's size.
  double factorisation;
};

/// A column of the features, less `shift` and divided by `scale`.
struct Column {
  /// Empty if there is a value for every row.
  std::vector<std::uint32_t> rows;
  std::vector<float> values;
  double shift = 0;
  double scale = 1;

  /// Only a row without weight can lie far enough out to be clamped.
  static float entry(double cell, double shift, double per_scale) {
    return static_cast<float>(std::clamp((cell - shift) * per_scale, -1e15, 1e15));
  }

  /// Adds the entries of later rows, which count from `first_row`.
  void append(const Column& more, std::uint32_t first_row) {
    values.insert(values.end(), more.values.begin(), more.values.end());
    rows.reserve(rows.size() + more.rows.size());
    for (const std::uint32_t row : more.rows) rows.push_back(first_row + row);
  }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.rows, self.values, self.shift, self.scale);
  }
};

/// For each output, every row's weighted second derivative. A softmax gives the probabilities
/// instead, and the weights.
struct RowCurvatures {
  std::vector<Vector> of_output;
  Vector weights;
};

/// One unknown of a quadratic model: a column's coefficient for one output. The slope is at the
/// start, and includes the L2 penalty's.
struct Coordinate {
  const Column* column;
  std::size_t output;
  double start;
  double slope;
  double l1;
  double l2;
  /// Intercepts come last.
  bool is_intercept;
};

/// What one epoch of dual coordinate descent did on a rank.
struct DualEpoch {
  /// The visited rows' losses and shares of the duality gap, each as it was when visited.
  double loss = 0;
  double gap = 0;
  /// The sum, over the threads, of the squared length of each one's change to the model.
  double separate_squares = 0;
  /// The share of the rows that was visited.
  double visited = 0;
};

/// Where a dual variable was before and after it was last pushed on.
struct DualCourse {
  double reached = 0;
  double pushed = 0;

  /// Pushes on from `dual`. Returns the product of its whole move and the last epoch's part of it.
  SNAPML_SHARED double go_on(const RowLoss& loss, double target, double dual, double momentum) {
    const double move = dual - reached;
    const double agreement = move * (dual - pushed);
    reached = dual;
    pushed = loss.feasible_dual(target, dual + momentum * move);
    return agreement;
  }
};

/// The sums of the rows' losses, and of their terms in the dual objective.
struct DualCheck {
  double loss = 0;
  double dual = 0;
};

/// Of a model's coefficients, without its intercept.
inline double squared_length(const Vector& model) {
  return dot(model.data(), model.data(), model.size() - 1);
}

}  // namespace snapml::detail
