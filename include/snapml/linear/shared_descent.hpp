// Primal coordinate descent over the ranks.
#pragma once

#include "snapml/linear/primal_objective.hpp"
#include "snapml/linear/working_columns.hpp"

namespace snapml::detail {

/// A backend's `ColumnDescent`, on all the working columns or, once they have been dealt, on this
/// rank's. That is Snap ML's CoCoA: each epoch ends with a sum over the ranks of the rows' changes.
template <class Backend>
class SharedDescent {
 public:
  /// `features` has each coordinate's column.
  SharedDescent(const PrimalObjective<Backend>& objective, const WorkingColumns<Backend>& columns,
                const std::vector<Coordinate>& coordinates, std::vector<std::uint32_t> features,
                RankSteps& steps)
      : objective_(objective),
        ranks_(objective.problem.ranks),
        columns_(columns),
        coordinates_(coordinates),
        features_(std::move(features)),
        steps_(columns.are_dealt() ? &steps : nullptr),
        descent_(objective.problem.backend.make_column_descent(own_coordinates(),
                                                               read_curvatures(ranks_))),
        epoch_cost_(steps_ != nullptr ? sum_real(ranks_, descent_.epoch_cost())
                                      : descent_.epoch_cost()) {}

  double epoch_cost() const { return epoch_cost_; }

  double epoch(bool all, RandomKey key) {
    double change = descent_.epoch(all, key, steps_);
    while (steps_ != nullptr && steps_->were_undone()) change = descent_.epoch(all, key, steps_);
    return change;
  }

  Vector values() const {
    Vector own = descent_.values();
    if (steps_ == nullptr) return own;
    Vector all(coordinates_.size());
    for (std::size_t i = 0, next = 0; i < all.size(); ++i) {
      if (columns_.holds(features_[i])) all[i] = own[next];
      if (is_own(i)) ++next;
    }
    ranks_.sum_reals(all);
    return all;
  }

  SquareMatrix hessian() const { return steps_ != nullptr ? sum_hessians() : descent_.hessian(); }

 private:
  /// A lone intercept follows every rank's steps.
  bool is_own(std::size_t i) const {
    return columns_.holds(features_[i]) ||
           (coordinates_[i].is_intercept && objective_.loss.outputs == 1);
  }

  std::vector<Coordinate> own_coordinates() const {
    std::vector<Coordinate> own;
    for (std::size_t i = 0; i < coordinates_.size(); ++i) {
      if (is_own(i)) own.push_back(coordinates_[i]);
    }
    // A rank without columns takes part with a coordinate that never moves.
    if (own.empty())
      own.push_back({&columns_[objective_.problem.columns], 0, 0, 0, 1e300, 0, false});
    return own;
  }

  RowCurvatures read_curvatures(Communicator& ranks) const {
    const auto& design = objective_.problem.design;
    RowCurvatures curvatures;
    for (std::size_t k = 0; k < objective_.loss.outputs; ++k) {
      curvatures.of_output.push_back(
          gather_items(ranks, design.read_curvatures(objective_.loss, k)));
    }
    if (objective_.loss.outputs > 1)
      curvatures.weights = gather_items(ranks, design.read_curvatures({}, 0));
    return curvatures;
  }

  /// No rank has two others' columns, but each has its own rows of them all.
  SquareMatrix sum_hessians() const {
    std::vector<std::uint32_t> wanted = features_;
    sort_distinct(wanted);
    const std::vector<Column> parts = columns_.own_rows_of(wanted);
    std::vector<Coordinate> local = coordinates_;
    for (std::size_t i = 0; i < local.size(); ++i) {
      local[i].column = &parts[*find_sorted(wanted, features_[i])];
      local[i].l2 = 0;
    }
    SquareMatrix matrix = objective_.problem.own_rows == 0
                              ? SquareMatrix(local.size())
                              : objective_.problem.backend
                                    .make_column_descent(local, read_curvatures(or_self(nullptr)))
                                    .hessian();
    ranks_.sum_reals(matrix.cells());
    for (std::size_t i = 0; i < local.size(); ++i) matrix[i][i] += coordinates_[i].l2;
    return matrix;
  }

  const PrimalObjective<Backend>& objective_;
  Communicator& ranks_;
  const WorkingColumns<Backend>& columns_;
  const std::vector<Coordinate>& coordinates_;
  std::vector<std::uint32_t> features_;
  /// Null while every rank has every column.
  RankSteps* steps_;
  Backend::ColumnDescent descent_;
  double epoch_cost_;
};

}  // namespace snapml::detail
