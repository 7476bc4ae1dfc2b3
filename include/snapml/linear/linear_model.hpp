#pragma once

#include <string>
#include <utility>
#include <vector>

#include "snapml/backend/host/few_targets.hpp"
#include "snapml/linear/linear_function.hpp"
#include "snapml/linear/linear_parameters.hpp"

namespace snapml {

/// A trained linear model: plain host data, wherever it was trained.
struct LinearModel : detail::SupervisedModel {
  /// How the fit ended. For one class against the rest, these cover all the classes' solves.
  struct Outcome {
    LinearLoss loss = LinearLoss::squared_error;
    Solver solver = Solver::newton;
    /// 1 if the gap was brought within the tolerance.
    std::uint64_t converged = 0;
    std::uint64_t iterations = 0;
    double objective = 0;
    double gap = 0;

    /// What to tell the user if it did not converge.
    std::string shortfall(const LinearParameters& parameters) const {
      const bool ran_out = std::cmp_greater_equal(iterations, parameters.max_iter);
      return detail::concat("the solver did not converge at regularizer ", parameters.regularizer,
                            ": after ", iterations, " iterations the objective is ",
                            static_cast<float>(objective), ", and may be up to ",
                            static_cast<float>(gap), " above its least value. ",
                            ran_out ? "Raise max_iter or tol" : "Raise tol",
                            ", scale the columns, or strengthen the penalty");
    }
  };

  detail::LinearFunction function;
  Outcome outcome;

  /// A row for each output, and a column for each of `feature_names()`.
  Table coef() const {
    const std::size_t features = function.map.width(schema);
    Table table{loss.outputs, features, std::vector<double>(loss.outputs * features)};
    for (std::size_t k = 0; k < loss.outputs; ++k) {
      for (std::size_t j = 0; j < features; ++j)
        table.row(k)[j] = function.coefficients[j * loss.outputs + k];
    }
    return table;
  }

  /// Of the coefficients, without the intercepts.
  std::size_t nonzeros() const {
    const auto own =
        std::span(function.coefficients).first(function.coefficients.size() - loss.outputs);
    return own.size() - static_cast<std::size_t>(std::count(own.begin(), own.end(), 0.0));
  }

  /// One for each output.
  std::vector<double> intercept() const {
    const auto own = std::span(function.coefficients).last(loss.outputs);
    return {own.begin(), own.end()};
  }

  /// A column's name or position, "column=category", or "rbf" and a number.
  std::vector<std::string> feature_names() const {
    std::vector<std::string> names;
    for (std::size_t c = 0; c < function.map.components; ++c)
      names.push_back(detail::concat("rbf", c));
    for (std::size_t column = 0; function.map.components == 0 && column < schema.columns;
         ++column) {
      const std::string name = schema.column_name(column);
      if (!schema.is_categorical(column)) {
        names.push_back(name);
        continue;
      }
      for (const std::string& category : schema.categories[column])
        names.push_back(detail::concat(name, "=", category));
    }
    return names;
  }

  /// The raw scores of rows that are in the model's terms, added to `scores` row by row.
  template <class Backend, class Scalar>
  void add_scores(const Backend& backend, const Dataset<Scalar>& rows, Table& scores) const {
    function.add_scores(backend, schema, rows, scores);
  }

  /// Whether the rows are dense, plain and enough to pay for `pick_classes`.
  template <class Scalar>
  bool can_pick_classes(const Dataset<Scalar>& rows) const {
    return loss.outputs > 1 && rows.rows() >= 64 && rows.offsets.empty() &&
           !rows.features.is_sparse() && rows.features.download == nullptr &&
           function.map.components == 0 && !function.map.changes_rows(schema);
  }

  /// The position of each row's likeliest class, without a table of all the scores.
  template <class Scalar>
  std::vector<std::uint16_t> pick_classes(const detail::Host& host,
                                          const Dataset<Scalar>& rows) const {
    const auto slope_of = [&](std::size_t k, std::size_t j) {
      return function.coefficients[j * loss.outputs + k];
    };
    const auto settle = [&](std::size_t row) {
      const RowView<Scalar> cells(rows.features, row);
      for (std::size_t j = 0; j < schema.columns; ++j) {
        if (!std::isfinite(cells[j])) function.map.check_cells(schema, rows);
      }
      std::vector<double> scores(loss.outputs);
      write_scores(cells, 0, scores);
      return loss.likeliest_class(scores.data());
    };
    return detail::greatest_lines<std::uint16_t>(
        host, {rows, schema.columns}, {std::vector<float>(schema.columns), intercept(), slope_of},
        settle);
  }

  /// One row's raw scores, for the outputs from `first` on.
  template <class Scalar>
  void write_scores(const RowView<Scalar>& row, std::size_t first, std::span<double> scores) const {
    std::fill(scores.begin(), scores.end(), 0.0);
    function.add_scores(schema, row, first, scores);
  }

  /// Whether a model read from a file is safe to use.
  [[gnu::cold]] bool is_sound() const {
    return SupervisedModel::is_sound() && function.is_sound(schema, loss.outputs) &&
           detail::Codec<LinearLoss>::is_within(outcome.loss, {}) &&
           detail::Codec<Solver>::is_within(outcome.solver, {});
  }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    SupervisedModel::transfer(archive, self);
    archive(self.function, self.outcome);
  }
};

}  // namespace snapml
