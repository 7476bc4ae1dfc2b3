// Stochastic coordinate descent on a quadratic model of the loss, a column at a time.
#pragma once

#include <numeric>

#include "snapml/backend/cpu/feature_rows.hpp"
#include "snapml/core/random.hpp"
#include "snapml/core/threads.hpp"
#include "snapml/math/penalty.hpp"

namespace snapml::detail::cpu {

/// Each column is multiplied by the roots of the rows' curvatures, so that the model's quadratic
/// term is half the squared length of one shared vector. A softmax's term is a difference of two
/// such lengths, and the vector's last part is the one subtracted. A lone intercept follows every
/// step exactly, as if the columns were centred, and the part subtracted is then one number.
/// Threads change copies of the vector.
class ColumnDescent {
 public:
  ColumnDescent(const ThreadTeam& team, InstructionSet set, std::vector<Coordinate> coordinates,
                const RowCurvatures& curvatures)
      : team_(team),
        set_(set),
        coordinates_(std::move(coordinates)),
        rows_(curvatures.of_output[0].size()),
        outputs_(curvatures.of_output.size()),
        lines_(coordinates_.size()),
        shared_(rows_ * outputs_ + (is_softmax() ? rows_ : 1)),
        follows_(!is_softmax() && coordinates_.back().is_intercept) {
    std::size_t entries = 0;
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      lines_[i].first = entries;
      entries += coordinates_[i].column->values.size() * (is_softmax() ? 2 : 1);
      values_.push_back(coordinates_[i].start);
    }
    cells_ = Buffer<float>(entries);
    copies_.resize(
        std::clamp<std::size_t>(entries / (2 * shared_.size() + 20'000), 1, team.size()));
    damping_ = Damping(static_cast<double>(copies_.size()));
    weigh_columns(curvatures);
  }

  Vector values() const {
    Vector all = values_;
    if (follows_)
      all.back() +=
          first_intercept_step() - step_unit_ * shared_.back() / lines_.back().along_intercept;
    return all;
  }

  /// What an epoch over all the coordinates takes, in the units of `LinearCosts`.
  double epoch_cost() const { return 4 * static_cast<double>(cells_.size()); }

  /// Visits the coordinates that are not zero, or `all`. Returns the model's change from the start.
  /// `ranks` is null unless other ranks have other coordinates.
  double epoch(bool all, RandomKey key, RankSteps* ranks) {
    std::vector<std::uint32_t> order;
    for (std::uint32_t i = 0; i < values_.size() - (follows_ ? 1 : 0); ++i) {
      if (all || values_[i] != 0 || coordinates_[i].l1 == 0) order.push_back(i);
    }
    key.shuffle(std::span(order));
    const auto descend = [&](double stiffness) {
      copies_.size() == 1 ? visit(order, stiffness, shared_.data())
                          : visit_in_parallel(order, stiffness);
    };
    ranks != nullptr ? descend_with(*ranks, descend) : descend(1);
    double change = length_unit_ * step_unit_ * step_unit_ * quadratic_form(shared_.data()) / 2;
    if (follows_) change += coordinates_.back().slope * first_intercept_step() / 2;
    double own_change = 0;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const Coordinate& own = coordinates_[i];
      own_change -= gain_of_step(own.start, values_[i], lines_[i].slope, own.l2, own.l1);
    }
    return ranks != nullptr ? ranks->total(change, own_change) : change + own_change;
  }

  /// The upper triangle of the model's Hessian, in doubles.
  SquareMatrix hessian() const {
    SquareMatrix matrix(values_.size());
    std::vector<Vector> spread(team_.size());
    team_.run(values_.size(), [&](std::size_t i, std::size_t thread) {
      Vector& vector = spread[thread];
      vector.resize(shared_.size());
      add_line(i, 1.0, vector.data());
      for (std::size_t j = i; j < values_.size(); ++j)
        matrix[i][j] = length_unit_ * dot_line(j, vector.data());
      add_line(i, -1.0, vector.data());
      matrix[i][i] = std::max(matrix[i][i], lines_[i].curvature) + coordinates_[i].l2;
    });
    return matrix;
  }

 private:
  struct Line {
    /// Where its cells start.
    std::size_t first = 0;
    /// These two allow for an intercept that follows.
    double curvature = 0;
    double slope = 0;
    /// The product with the intercept's line, over that line's length.
    double along_intercept = 0;
  };

  double first_intercept_step() const {
    return -coordinates_.back().slope / lines_.back().curvature;
  }

  bool is_softmax() const { return outputs_ > 1; }

  /// Floats hold the curvatures and the steps in units that keep them near 1.
  void weigh_columns(const RowCurvatures& curvatures) {
    const Vector& sizes = is_softmax() ? curvatures.weights : curvatures.of_output[0];
    length_unit_ = std::max(*std::max_element(sizes.begin(), sizes.end()), 1e-300);
    std::vector<float> roots(rows_ * outputs_);
    std::vector<float> root_shares(is_softmax() ? roots.size() : 0);
    team_.run_blocks(roots.size(), 8192, [&](Interval some, std::size_t) {
      for (std::size_t at = some.begin; at < some.end; ++at) {
        const double share =
            is_softmax() ? std::clamp(curvatures.of_output[at / rows_][at % rows_], 1e-12, 1 - 1e-5)
                         : 1;
        const double size = sizes[is_softmax() ? at % rows_ : at] / length_unit_ * share;
        roots[at] = size > 1e-24 ? std::sqrt(static_cast<float>(size)) : 0;
        if (is_softmax()) root_shares[at] = std::sqrt(static_cast<float>(share));
      }
    });
    const double root_total = std::sqrt(std::max(squared_length(roots.data(), rows_), 1e-12));
    team_.run_blocks(lines_.size(), 16, [&](Interval some, std::size_t) {
      for (std::size_t i = some.begin; i < some.end; ++i) {
        const Column& column = *coordinates_[i].column;
        const std::size_t output = coordinates_[i].output * rows_;
        float* cells = &cells_[lines_[i].first];
        const std::size_t count = column.values.size();
        const double with_roots = multiply(column, column.values.data(), &roots[output], cells);
        if (is_softmax()) multiply(column, cells, &root_shares[output], cells + count);
        const double squares = squared_length(cells, count) -
                               (is_softmax() ? squared_length(cells + count, count) : 0);
        const double along = follows_ ? with_roots / root_total : 0;
        const bool is_follower = follows_ && i + 1 == lines_.size();
        lines_[i].along_intercept = is_follower ? root_total : along;
        lines_[i].curvature = length_unit_ * std::max({squares - (is_follower ? 0 : along * along),
                                                       1e-5 * squares, 1e-12});
        lines_[i].slope = coordinates_[i].slope - coordinates_.back().slope * along / root_total;
      }
    });
    step_unit_ = 1e-300;
    for (const Coordinate& own : coordinates_)
      step_unit_ = std::max(step_unit_, std::abs(own.slope) / length_unit_);
  }

  /// Writes a column's cells times their rows' factors. Returns the sum of those times the factors.
  static double multiply(const Column& column, const float* cells, const float* factors,
                         float* products) {
    const std::uint32_t* rows = column.rows.empty() ? nullptr : column.rows.data();
    std::array<double, 2> sums{};
    for (std::size_t at = 0; at < column.values.size(); ++at) {
      const float factor = factors[rows != nullptr ? rows[at] : at];
      products[at] = cells[at] * factor;
      sums = {sums[1], sums[0] + products[at] * factor};
    }
    return sums[0] + sums[1];
  }

  double squared_length(const float* vector, std::size_t size) const {
    double total = 0;
    with_dense<float>(set_, [&](auto dense) {
      for (std::size_t first = 0; first < size; first += 1024) {
        total +=
            dense.dot(vector + first, vector + first, std::min<std::size_t>(1024, size - first));
      }
    });
    return total;
  }

  double quadratic_form(const float* vector) const {
    const std::size_t added = outputs_ * rows_;
    return squared_length(vector, added) - squared_length(vector + added, shared_.size() - added);
  }

  template <class Real>
  double dot_cells(const Column& column, const float* cells, const Real* vector) const {
    const std::size_t count = column.values.size();
    const std::uint32_t* rows = column.rows.data();
    std::array<Real, 4> sums{};
    if (column.rows.empty()) {
      with_dense<Real>(set_, [&](auto dense) { sums[0] = dense.dot(cells, vector, count); });
      return sums[0];
    }
    std::size_t at = 0;
    for (; at + 4 <= count; at += 4) {
      SNAPML_UNROLL
      for (std::size_t i = 0; i < 4; ++i) sums[i] += cells[at + i] * vector[rows[at + i]];
    }
    for (; at < count; ++at) sums[0] += cells[at] * vector[rows[at]];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  template <class Real>
  void add_cells(const Column& column, const float* cells, Real factor, Real* vector) const {
    const std::size_t count = column.values.size();
    if (const std::uint32_t* rows = column.rows.data(); !column.rows.empty()) {
      for_each_index(count, [=](std::size_t at) { vector[rows[at]] += factor * cells[at]; });
    } else {
      with_dense<Real>(set_, [&](auto dense) { dense.add_scaled(factor, cells, count, vector); });
    }
  }

  template <class Real>
  double dot_line(std::size_t i, const Real* vector) const {
    const Column& column = *coordinates_[i].column;
    const float* cells = &cells_[lines_[i].first];
    const double own = dot_cells(column, cells, vector + coordinates_[i].output * rows_);
    if (!is_softmax()) return own;
    return own - dot_cells(column, cells + column.values.size(), vector + outputs_ * rows_);
  }

  template <class Real>
  void add_line(std::size_t i, Real factor, Real* vector) const {
    const Column& column = *coordinates_[i].column;
    const float* cells = &cells_[lines_[i].first];
    add_cells(column, cells, factor, vector + coordinates_[i].output * rows_);
    if (is_softmax())
      add_cells(column, cells + column.values.size(), factor, vector + outputs_ * rows_);
  }

  void visit(std::span<const std::uint32_t> order, double damping, float* vector) {
    for (const std::uint32_t i : order) {
      const Coordinate& own = coordinates_[i];
      const Line& line = lines_[i];
      const double product =
          dot_line(i, vector) - line.along_intercept * vector[shared_.size() - 1];
      const double slope =
          line.slope + own.l2 * (values_[i] - own.start) + length_unit_ * step_unit_ * product;
      const double value =
          shrunk_step(values_[i], slope, damping * line.curvature + own.l2, own.l1);
      if (value == values_[i]) continue;
      const double step = damping * (value - values_[i]) / step_unit_;
      add_line(i, static_cast<float>(step), vector);
      vector[shared_.size() - 1] += static_cast<float>(step * line.along_intercept);
      values_[i] = value;
    }
  }

  void visit_in_parallel(std::span<const std::uint32_t> order, double stiffness) {
    // Each column goes to the thread with the least work so far.
    const auto length = [&](std::uint32_t i) { return coordinates_[i].column->values.size() + 16; };
    std::vector<std::size_t> loads(copies_.size());
    std::vector<std::vector<std::uint32_t>> shares(copies_.size());
    for (const std::uint32_t i : order) {
      const auto idlest =
          static_cast<std::size_t>(std::min_element(loads.begin(), loads.end()) - loads.begin());
      loads[idlest] += length(i);
      shares[idlest].push_back(i);
    }
    const Vector earlier = values_;
    const double damping = damping_.factor();
    Vector squares(copies_.size());
    team_.run(copies_.size(), [&](std::size_t index, std::size_t) {
      std::vector<float>& copy = copies_[index];
      copy = shared_;
      visit(shares[index], stiffness * damping, copy.data());
      add(-1, shared_, copy);
      squares[index] = quadratic_form(copy.data());
    });
    for (std::size_t index = 1; index < copies_.size(); ++index) add(1, copies_[index], copies_[0]);
    if (damping_.observe(quadratic_form(copies_[0].data()),
                         std::accumulate(squares.begin(), squares.end(), 0.0))) {
      add(1 / damping, copies_[0], shared_);
    } else {
      values_ = earlier;
    }
  }

  /// Each rank has its own unit, so the vector goes between them without one.
  void descend_with(RankSteps& ranks, FunctionRef<void(double)> descend) {
    const auto without_unit = [&] {
      Vector vector(shared_.begin(), shared_.end());
      for (double& entry : vector) entry *= step_unit_;
      return vector;
    };
    const Vector earlier = values_;
    Vector before = without_unit();
    descend(ranks.stiffness());
    const std::size_t added = outputs_ * rows_;
    const Vector joint = ranks.join(std::move(before), without_unit(), [=](const Vector& vector) {
      return dot(vector.data(), vector.data(), added) -
             dot(&vector[added], &vector[added], vector.size() - added);
    });
    if (ranks.were_undone()) values_ = earlier;
    for (const double entry : joint) step_unit_ = std::max(step_unit_, std::abs(entry));
    for (std::size_t i = 0; i < joint.size(); ++i)
      shared_[i] = static_cast<float>(joint[i] / step_unit_);
  }

  void add(double factor, const std::vector<float>& source, std::vector<float>& target) const {
    with_dense<float>(set_, [&](auto dense) {
      dense.add_scaled(static_cast<float>(factor), source.data(), source.size(), target.data());
    });
  }

  ThreadTeam team_;
  InstructionSet set_;
  std::vector<Coordinate> coordinates_;
  std::size_t rows_;
  std::size_t outputs_;
  std::vector<Line> lines_;
  Buffer<float> cells_;
  Vector values_;
  std::vector<float> shared_;
  /// Whether the last coordinate is an intercept that follows the others.
  bool follows_;
  std::vector<std::vector<float>> copies_;
  Damping damping_{1};
  double length_unit_ = 1;
  double step_unit_ = 1;
};

}  // namespace snapml::detail::cpu
