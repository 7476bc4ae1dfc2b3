#pragma once

#include "snapml/linear/active_set.hpp"
#include "snapml/linear/shared_descent.hpp"
#include "snapml/linear/step_source.hpp"

namespace snapml::detail {

/// Proximal Newton steps by primal coordinate descent, on a working set: the coefficients that are
/// not zero, and those that most want to move.
template <class Backend>
class CoordinateSteps final : public StepSource {
 public:
  CoordinateSteps(PrimalObjective<Backend>& objective, bool deals_columns, std::int64_t seed)
      : objective_(objective),
        problem_(objective.problem),
        outputs_(objective.loss.outputs),
        columns_(problem_, deals_columns),
        rank_steps_(problem_.ranks),
        key_(seed, Draw::coordinates) {}

  void propose(const Point& point, double allowance, Step& step) override {
    if (progress_.empty()) progress_.record(point.value);
    step.gap = prefers_dense_ || objective_.loss.has_jump()
                   ? unknown_gap
                   : progress_.gap(separate_gains(point), point);
    // Ranks with other threads have run other epochs.
    adopt_first(problem_.ranks, step.gap);
    if (step.gap <= allowance) return;
    const bool is_complete = choose_working_set(point);
    const std::vector<Coordinate> coordinates = make_coordinates(point);
    step = {Vector(point.gradient.size()), 0, coordinates.empty() ? 0 : unknown_gap};
    if (coordinates.empty()) return;
    step.is_fresh = 1;
    was_cautious_ = objective_.loss.caution > 0;
    const Vector values = minimise(coordinates, point, is_complete ? allowance : 0, step);
    if (objective_.loss.caution > 0) step.gap = unknown_gap;
    for (std::size_t i = 0; i < working_set_.size(); ++i) {
      const std::size_t index = working_set_[i];
      const Coordinate& own = coordinates[i];
      const double move =
          values[i] == 0 ? -point.coefficients[index] : (values[i] - own.start) / own.column->scale;
      step.direction[index] += move;
      step.direction[objective_.penalised() + own.output] += move * unshifted(index / outputs_);
    }
  }

  bool improve() override { return std::exchange(was_cautious_, false); }

 private:
  /// What of a column's centre is left in its copy.
  double unshifted(std::size_t column) const {
    return column < problem_.columns ? problem_.centres[column] - columns_[column].shift : 0;
  }

  /// What the coordinates would gain if none got in another's way, at the rows' mean curvature.
  double separate_gains(const Point& point) const {
    double total = 0;
    for (std::size_t j = 0, i = 0; j <= problem_.columns; ++j) {
      const bool is_intercept = j == problem_.columns;
      const ElasticNet penalty = is_intercept ? ElasticNet{} : objective_.penalty;
      for (std::size_t k = 0; k < outputs_; ++k, ++i) {
        const double start = point.coefficients[i];
        if (start == 0 && std::abs(point.gradient[i]) <= penalty.l1) continue;
        const double curvature =
            point.sums.curvatures[k] * (is_intercept ? 1 : problem_.variances[j]) + penalty.l2;
        total += gain_of_step(start, shrunk_step(start, point.gradient[i], curvature, penalty.l1),
                              point.gradient[i], curvature, penalty.l1);
      }
    }
    return total;
  }

  /// Returns whether there was room for every coefficient that wants to move.
  bool choose_working_set(const Point& point) {
    const double l1 = objective_.penalty.l1;
    working_set_.clear();
    std::vector<std::pair<double, std::size_t>> eager;
    for (std::size_t i = 0; i < objective_.penalised(); ++i) {
      const double excess = std::abs(point.gradient[i]) - l1;
      if (point.coefficients[i] != 0) {
        working_set_.push_back(i);
      } else if (excess > -0.1 * l1 && problem_.variances[i / outputs_] > 0) {
        // Those that are near to moving come too, as others' steps may push them over.
        eager.emplace_back(-excess * std::abs(excess) / problem_.variances[i / outputs_], i);
      }
    }
    const auto fewest =
        static_cast<std::size_t>(problem_.is_sparse ? problem_.rows / 32 + 100 : 100);
    const std::size_t room = l1 > 0 ? std::max(fewest, working_set_.size()) : eager.size();
    bool is_complete = true;
    if (room < eager.size()) {
      std::nth_element(eager.begin(), eager.begin() + static_cast<std::ptrdiff_t>(room),
                       eager.end());
      is_complete = eager[room].first >= 0;
      eager.resize(room);
    }
    for (const auto& candidate : eager) working_set_.push_back(candidate.second);
    for (std::size_t k = 0; k < outputs_ && problem_.has_intercept; ++k)
      working_set_.push_back(objective_.penalised() + k);
    columns_.fetch(working_features());
    return is_complete;
  }

  std::vector<std::uint32_t> working_features() const {
    std::vector<std::uint32_t> features;
    features.reserve(working_set_.size());
    for (const std::size_t i : working_set_)
      features.push_back(static_cast<std::uint32_t>(i / outputs_));
    return features;
  }

  /// In the units of the columns' copies.
  std::vector<Coordinate> make_coordinates(const Point& point) const {
    std::vector<Coordinate> coordinates;
    for (const std::size_t i : working_set_) {
      const Column& column = columns_[i / outputs_];
      const double scale = column.scale;
      const double slope =
          point.gradient[i] +
          unshifted(i / outputs_) * point.gradient[objective_.penalised() + i % outputs_];
      const ElasticNet penalty = i < objective_.penalised() ? objective_.penalty : ElasticNet{};
      coordinates.push_back({&column, i % outputs_, point.coefficients[i] * scale, slope / scale,
                             penalty.l1 / scale, penalty.l2 / scale / scale,
                             i >= objective_.penalised()});
    }
    return coordinates;
  }

  /// Runs epochs until they gain little beside the first ones, or beside `allowance`. Once they
  /// have cost as much as a dense solve, such solves take over.
  Vector minimise(const std::vector<Coordinate>& coordinates, const Point& point, double allowance,
                  Step& step) {
    if (columns_.are_dealt()) {
      // Until now each rank ran its own epochs, and these decide on collective ones.
      adopt_first(problem_.ranks, epochs_);
      adopt_first(problem_.ranks, progress_);
    }
    SharedDescent descent(objective_, columns_, coordinates, working_features(), rank_steps_);
    const auto size = static_cast<double>(coordinates.size());
    const double dense_cost = coordinates.size() > largest_hessian
                                  ? unknown_gap
                                  : size * (descent.epoch_cost() + size * size) / 4;
    const double dense_epochs = dense_cost / descent.epoch_cost();
    prefers_dense_ = dense_cost < 1e7 || dense_epochs < static_cast<double>(epochs_ + 20);
    // A quadratic's model is exact, so there is little reason to leave it.
    const double forcing = objective_.loss.is_quadratic() && allowance > 0 ? 0.003 : 0.15;
    Vector decreases{0};
    while (decreases.size() <= most_epochs) {
      if (dense_epochs < static_cast<double>(epochs_))
        return solve_densely(descent, coordinates, point, allowance, step);
      step.decrease = -descent.epoch(decreases.size() % 2 == 1, key_.child(epochs_++));
      progress_.record(point.value - step.decrease);
      const double gap = progress_.gap(std::abs(step.decrease - decreases.back()) / 2, Point());
      decreases.push_back(step.decrease);
      if (prefers_dense_ && 4 * step.decrease < allowance)
        return solve_densely(descent, coordinates, point, allowance, step);
      if (objective_.loss.has_jump()) step.gap = progress_.gap(step.decrease, point);
      if (gap <= allowance ||
          step.decrease - decreases[(decreases.size() - 1) / 2] <= forcing * step.decrease)
        break;
    }
    return descent.values();
  }

  Vector solve_densely(const SharedDescent<Backend>& descent,
                       const std::vector<Coordinate>& coordinates, const Point& point,
                       double allowance, Step& step) {
    SquareMatrix hessian = descent.hessian();
    hessian.mirror();
    Vector starts;
    Vector slopes;
    Vector l1;
    for (const Coordinate& own : coordinates) {
      starts.push_back(own.start);
      slopes.push_back(own.slope);
      l1.push_back(own.l1);
    }
    ActiveSet model(problem_.backend, hessian, true, std::move(starts), std::move(slopes),
                    std::move(l1));
    const bool is_solved = model.minimise(allowance);
    step.decrease = model.decrease();
    step.gap = is_solved && allowance > 0 ? gap_by_hessian(objective_.loss, step.decrease, 0)
                                          : unknown_gap;
    // The step may free columns outside the working set, which the duality gap does see.
    if (objective_.penalty.l1 > 0)
      step.gap = std::max(step.gap, 0.3 * std::min(point.duality_gap, point.value));
    return model.values();
  }

  static constexpr std::size_t most_epochs = 500;

  PrimalObjective<Backend>& objective_;
  LinearProblem<Backend>& problem_;
  std::size_t outputs_;
  WorkingColumns<Backend> columns_;
  RankSteps rank_steps_;
  RandomKey key_;
  std::vector<std::size_t> working_set_;
  std::uint64_t epochs_ = 0;
  /// The objective that each epoch expected.
  RecentProgress progress_{3};
  /// Whether a dense solve would have been cheap at the last step. It alone may then end the fit.
  bool prefers_dense_ = true;
  bool was_cautious_ = false;
};

}  // namespace snapml::detail
