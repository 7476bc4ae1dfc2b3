// What linear solvers and backends tell each other.
//
// Coefficients are stored column by column, with a number for each output, and the intercepts
// last. They apply to features from which the columns' centres have been taken.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "snapml/backend/gradients.hpp"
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

  double weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }

  /// For a loss with one output.
  double target(const RowLoss& loss, std::size_t row) const {
    if (targets.classes.empty()) return targets.values[row];
    return targets.classes[row] == loss.positive_class ? 1 : 0;
  }

  double offset(const RowLoss& loss, std::size_t row, std::size_t output = 0) const {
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

/// The sums of the rows' losses, and of their terms in the dual objective.
struct DualCheck {
  double loss = 0;
  double dual = 0;
};

/// Of a model's coefficients, without its intercept.
inline double squared_length(const Vector& model) {
  return dot(model.data(), model.data(), model.size() - 1);
}

/// Threads of coordinate descent cannot see each other's steps, so each takes its own as `factor`
/// times larger than they are. Snap ML's CoCoA sets that to the number of threads, which is safe
/// and slow; this follows how much the threads' changes really reinforce each other.
class Damping {
 public:
  explicit Damping(double threads) : threads_(threads), factor_(threads) {}

  double threads() const { return threads_; }
  double factor() const { return factor_; }

  /// Takes the squared length of the sum of the changes, and the sum of their squared lengths.
  /// Returns false if the epoch may have done harm, and is to be undone.
  bool observe(double joint_squares, double separate_squares) {
    const double needed = separate_squares > 0 ? joint_squares / separate_squares : 1;
    const bool is_safe = needed <= 2 * factor_;
    factor_ = std::clamp(is_safe ? (factor_ + needed) / 2 : needed, 1.0, threads_);
    return is_safe;
  }

 private:
  double threads_;
  double factor_;
};

}  // namespace snapml::detail
