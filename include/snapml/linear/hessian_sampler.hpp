#pragma once

#include "snapml/core/random.hpp"
#include "snapml/linear/primal_objective.hpp"

namespace snapml::detail {

/// A softmax's Hessian may be too large to hold whole, and yet leave room for each class's block.
enum class HessianShape { none, blocks, whole };

/// The most unknowns whose whole Hessian is held, unless the direct solver is named.
inline constexpr std::size_t largest_hessian = 4096;

/// Factorises `matrix`, with its diagonal raised as little as will do. Returns the smallest pivot.
template <class Backend>
double factorise_safely(const Backend& backend, SquareMatrix& matrix, bool is_precise) {
  Vector diagonal(matrix.size());
  for (std::size_t i = 0; i < matrix.size(); ++i) diagonal[i] = matrix[i][i];
  const SquareMatrix original = matrix;
  double raise = is_precise ? 1e-14 : 1e-7;
  while (raise < 1e6) {
    for (std::size_t i = 0; i < matrix.size(); ++i) matrix[i][i] = diagonal[i] * (1 + raise);
    if (const double pivot = backend.factorise(matrix); pivot > 0)
      return std::max(pivot - 2 * raise, 0.0);
    matrix = original;
    raise *= 30;
  }
  matrix = SquareMatrix(matrix.size());
  for (std::size_t i = 0; i < matrix.size(); ++i) matrix[i][i] = 1;
  return 0;
}

/// Hessians from samples of the rows, and when to pay for one. A new one is due once the passes
/// since the last have cost as much as it will, so neither kind of work can swamp the other.
template <class Backend>
class HessianSampler {
 public:
  HessianSampler(PrimalObjective<Backend>& objective, bool takes_all_rows, std::int64_t seed)
      : objective_(objective),
        problem_(objective.problem),
        outputs_(objective.loss.outputs),
        width_(static_cast<double>(problem_.columns + 1)),
        rows_(problem_.rows / static_cast<double>(objective.pass.thinning)),
        costs_(problem_.costs(outputs_)),
        key_(RandomKey(seed, Draw::hessian_rows).child(problem_.ranks.rank())),
        is_required_(takes_all_rows) {
    costs_.pass /= static_cast<double>(objective.pass.thinning);
    const double affordable = 0.3 * costs_.pass / costs_.hessian_row / grams(HessianShape::whole);
    budget_ =
        takes_all_rows ? rows_ : std::max({std::min(affordable, 400 * width_), 8 * width_, 1000.0});
    if (budget_ < rows_ && fits(HessianShape::blocks)) set_ruler();
  }

  bool fits(HessianShape shape) const {
    const auto outputs = static_cast<double>(outputs_);
    // This one is singular, and its steps would stray from the shortest solution.
    if (objective_.loss.is_quadratic() && objective_.penalty.is_none() && problem_.is_wide() &&
        !is_required_)
      return false;
    if (shape == HessianShape::whole) return is_required_ || width_ * outputs <= largest_hessian;
    return width_ * width_ * outputs <= largest_hessian * largest_hessian;
  }

  /// In passes.
  double cost(HessianShape shape) const {
    const double size =
        shape == HessianShape::whole ? width_ * static_cast<double>(outputs_) : width_;
    const double matrices = shape == HessianShape::whole ? 1 : static_cast<double>(outputs_);
    const double sampling =
        std::min({budget_, rows_, rows_with_curvature_}) * costs_.hessian_row + 3 * rows_;
    const double total =
        grams(shape) * sampling + matrices * size * size * (costs_.factorisation * size + 10);
    return total < trifling_cost ? 0 : total / costs_.pass;
  }

  /// The best shape that there is room for and that the work so far justifies.
  HessianShape best_shape() const {
    const bool is_earned =
        outputs_ == 1 || cost(HessianShape::whole) <= std::max(objective_.passes, 4.0);
    if (fits(HessianShape::whole) && is_earned) return HessianShape::whole;
    return outputs_ > 1 && fits(HessianShape::blocks) ? HessianShape::blocks : HessianShape::none;
  }

  bool is_due() {
    const HessianShape shape = best_shape();
    if (shape == HessianShape::none) return false;
    if (!last_)
      return is_required_ ||
             objective_.passes >= cost(shape) / (objective_.loss.is_quadratic() ? 8 : 2);
    // A Hessian whose steps are cut short is replaced sooner. A slow solve earns a larger sample,
    // and in the end all the rows.
    const bool missed_rows = objective_.last_step < 1e-3 && objective_.passes <= *last_ + 3;
    const bool grows = !is_exact() && (missed_rows || objective_.passes > 10 + 15 * cost(shape));
    if (grows) budget_ *= missed_rows ? 4 : 2;
    return grows ||
           (!objective_.loss.is_quadratic() &&
            objective_.passes - *last_ >= cost(shape) / (objective_.last_step < 0.2 ? 6 : 1));
  }

  /// Upper triangles at the last point evaluated, with the L2 penalty: one, or one for each class.
  std::vector<SquareMatrix> sample(HessianShape shape, const Point& point) {
    last_ = objective_.passes;
    taken_ = 0;
    was_cautious_ = objective_.loss.caution > 0;
    std::vector<SquareMatrix> matrices;
    if (outputs_ > 1 && shape == HessianShape::whole) {
      matrices.push_back(whole_softmax());
    } else {
      for (std::size_t k = 0; k < outputs_; ++k) matrices.push_back(gram(k, k));
    }
    const double taken = sum_real(problem_.ranks, taken_) / grams(shape);
    rows_with_curvature_ = taken < 0.6 * budget_ ? taken : rows_;
    for (std::size_t k = 0; k < matrices.size(); ++k) complete(matrices[k], point, k);
    return matrices;
  }

  /// Whether the last Hessian was raised to shorten its steps. It then says nothing of the gap.
  bool is_damped() const { return was_cautious_; }

  bool is_exact() const { return budget_ >= std::min(rows_, rows_with_curvature_); }

  /// Makes the next sample larger. Returns false if the last could not have been better.
  bool improve() {
    const bool can = last_ && !is_exact();
    if (can) budget_ *= 4;
    return can || was_cautious_;
  }

 private:
  /// Cycles that no one would notice.
  static constexpr double trifling_cost = 3e5;

  double grams(HessianShape shape) const {
    const auto outputs = static_cast<double>(outputs_);
    return shape == HessianShape::whole && outputs_ > 1 ? outputs * (outputs - 1) / 2 : outputs;
  }

  void set_ruler() {
    Vector ruler(problem_.columns);
    for (std::size_t j = 0; j < ruler.size(); ++j) {
      const double size = problem_.mean_square(j) + 10 * objective_.penalty.l2 / problem_.weight;
      ruler[j] = problem_.variances[j] > 0 ? 1 / size : 0;
    }
    problem_.design.set_ruler(std::move(ruler));
  }

  SquareMatrix gram(std::size_t output, std::size_t other) {
    const double share = static_cast<double>(problem_.own_rows) / problem_.rows;
    const double budget = budget_ < rows_ ? budget_ * share : unknown_gap;
    SquareMatrix matrix =
        problem_.design.hessian(objective_.loss, output, other, budget, key_.child(draws_++),
                                objective_.pass.precise, taken_);
    problem_.ranks.sum_reals(matrix.cells());
    return matrix;
  }

  /// Each pair of classes adds a term that is never indefinite, however its rows were sampled.
  SquareMatrix whole_softmax() {
    const std::size_t width = problem_.columns + 1;
    SquareMatrix whole(width * outputs_);
    for (std::size_t k = 0; k < outputs_; ++k) {
      for (std::size_t l = k + 1; l < outputs_; ++l) {
        const SquareMatrix pair = gram(k, l);
        for (std::size_t i = 0; i < width; ++i) {
          double* first = whole[i * outputs_ + k];
          double* second = whole[i * outputs_ + l];
          for (std::size_t j = i, at = i * outputs_; j < width; ++j, at += outputs_) {
            first[at + k] += pair[i][j];
            first[at + l] -= pair[i][j];
            second[at + k] -= pair[i][j];
            second[at + l] += pair[i][j];
          }
        }
      }
    }
    // Adding the same to every class changes no loss, so that direction is given a curvature.
    for (std::size_t j = objective_.penalty.l1 > 0 ? width - 1 : 0; j < width; ++j) {
      double least = unknown_gap;
      for (std::size_t i = j * outputs_; i < (j + 1) * outputs_; ++i)
        least = std::min(least, whole[i][i]);
      for (std::size_t i = j * outputs_; i < (j + 1) * outputs_; ++i) {
        for (std::size_t other = i; other < (j + 1) * outputs_; ++other) whole[i][other] += least;
      }
    }
    return whole;
  }

  /// Adds the penalty, cuts loose what may not move, and keeps every diagonal entry positive.
  void complete(SquareMatrix& matrix, const Point& point, std::size_t first_output) const {
    const std::size_t outputs = matrix.size() / (problem_.columns + 1);
    for (std::size_t i = 0; i < matrix.size(); ++i) {
      const std::size_t column = i / outputs;
      const bool is_intercept = column == problem_.columns;
      if (is_intercept ? !problem_.has_intercept : problem_.variances[column] == 0) {
        for (std::size_t j = 0; j < matrix.size(); ++j)
          matrix[std::min(i, j)][std::max(i, j)] = i == j ? 1 : 0;
        continue;
      }
      // Where no row has curvature, a step moves the scores by at most a thousand.
      const double spread = is_intercept ? 1 : std::sqrt(problem_.variances[column]);
      const double slope = point.gradient[column * outputs_ + first_output + i % outputs];
      const double floor = objective_.loss.is_quadratic() ? 0 : 1e-3 * std::abs(slope) * spread;
      const bool is_held = !is_intercept && objective_.penalty.l2 > 0;
      matrix[i][i] =
          is_held
              ? std::max(matrix[i][i], 0.0) + objective_.penalty.l2
              : std::max({matrix[i][i], floor, 1e-30 * problem_.weight * spread * spread, 1e-300});
    }
  }

  PrimalObjective<Backend>& objective_;
  LinearProblem<Backend>& problem_;
  std::size_t outputs_;
  double width_;
  double rows_;
  LinearCosts costs_;
  RandomKey key_;
  bool is_required_;
  /// Rows for each matrix.
  double budget_ = 0;
  double rows_with_curvature_ = unknown_gap;
  double taken_ = 0;
  bool was_cautious_ = false;
  std::uint64_t draws_ = 0;
  /// The passes that had been made at the last sample.
  std::optional<double> last_;
};

}  // namespace snapml::detail
