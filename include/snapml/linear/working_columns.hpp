#pragma once

#include <deque>

#include "snapml/linear/linear_problem.hpp"

namespace snapml::detail {

/// Copies of the columns that coordinate descent has asked for, with the rows of every rank.
template <class Backend>
class WorkingColumns {
 public:
  explicit WorkingColumns(LinearProblem<Backend>& problem)
      : problem_(problem),
        places_(problem.columns + 1, absent),
        row_counts_(gather_values(problem.ranks, problem.own_rows)) {
    if (problem.rows > limits::rows_per_rank) {
      fail<DataError>("primal coordinate descent takes at most ", limits::rows_per_rank,
                      " rows on all ranks");
    }
    places_.back() = 0;
    columns_.push_back({{}, std::vector<float>(static_cast<std::size_t>(problem.rows), 1)});
  }

  bool has(std::size_t column) const { return places_[column] != absent; }

  /// The intercept's column is the one after the last feature.
  const Column& operator[](std::size_t column) const { return columns_[places_[column]]; }

  /// Takes one pass over the rows, unless it has them all.
  void fetch(std::vector<std::uint32_t> wanted) {
    std::erase_if(wanted, [&](std::uint32_t column) { return has(column); });
    sort_distinct(wanted);
    if (wanted.empty()) return;
    std::vector<Column> own(wanted.size());
    for (std::size_t i = 0; i < own.size(); ++i) {
      own[i].shift = problem_.is_sparse ? 0 : problem_.centres[wanted[i]];
      own[i].scale = std::sqrt(problem_.variances[wanted[i]]);
      // Only a column with few zeros can lie further from zero than it spreads.
      if (std::abs(problem_.centres[wanted[i]]) > own[i].scale)
        own[i].shift = problem_.centres[wanted[i]];
    }
    problem_.design.extract(wanted, own);
    std::vector<std::vector<Column>> parts = gather_values(problem_.ranks, std::move(own));
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      Column& column = parts[0][i];
      complete(column, row_counts_[0]);
      for (std::size_t rank = 1, first_row = row_counts_[0]; rank < parts.size();
           first_row += row_counts_[rank++]) {
        complete(parts[rank][i], row_counts_[rank]);
        column.append(parts[rank][i], static_cast<std::uint32_t>(first_row));
      }
      places_[wanted[i]] = static_cast<std::uint32_t>(columns_.size());
      columns_.push_back(std::move(column));
    }
  }

 private:
  static constexpr std::uint32_t absent = UINT32_MAX;

  /// Makes a rank's part dense if the column is shifted, and otherwise sparse if any rank is.
  void complete(Column& part, std::size_t rows) const {
    const bool is_dense = part.rows.empty() && part.values.size() == rows;
    if (part.shift != 0 && !is_dense) {
      std::vector<float> values(rows, static_cast<float>(-part.shift / part.scale));
      for (std::size_t at = 0; at < part.rows.size(); ++at) values[part.rows[at]] = part.values[at];
      part.values = std::move(values);
      part.rows = {};
    } else if (part.shift == 0 && is_dense && problem_.is_sparse) {
      for (std::uint32_t row = 0; row < rows; ++row) part.rows.push_back(row);
    }
  }

  LinearProblem<Backend>& problem_;
  std::deque<Column> columns_;
  std::vector<std::uint32_t> places_;
  std::vector<std::size_t> row_counts_;
};

}  // namespace snapml::detail
