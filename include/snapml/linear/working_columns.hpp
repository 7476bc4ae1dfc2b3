#pragma once

#include <deque>

#include "snapml/linear/linear_problem.hpp"

namespace snapml::detail {

/// Copies of the columns that coordinate descent has asked for, with the rows of every rank. While
/// they are small each rank holds them all, so that epochs need no messages. Then they are dealt.
template <class Backend>
class WorkingColumns {
 public:
  WorkingColumns(LinearProblem<Backend>& problem, bool deals_at_once)
      : problem_(problem),
        places_(problem.columns + 1, absent),
        row_counts_(gather_values(problem.ranks, problem.own_rows)),
        room_(deals_at_once ? 0 : 1 << 23) {
    if (problem.rows > limits::rows_per_rank) {
      fail<DataError>("primal coordinate descent takes at most ", limits::rows_per_rank,
                      " rows on all ranks");
    }
    places_.back() = 0;
    columns_.push_back({{}, std::vector<float>(static_cast<std::size_t>(problem.rows), 1)});
  }

  bool are_dealt() const { return problem_.ranks.size() > 1 && entries_ >= room_; }

  /// Of other columns, this rank knows only the shift and the scale.
  bool holds(std::size_t column) const {
    return !are_dealt() || column % problem_.ranks.size() == problem_.ranks.rank();
  }

  /// The intercept's column is the one after the last feature. Every rank has its ones.
  const Column& operator[](std::size_t column) const { return columns_[places_[column]]; }

  /// Takes one pass over the rows, unless it has them all.
  void fetch(std::vector<std::uint32_t> wanted) {
    std::erase_if(wanted, [&](std::uint32_t column) { return places_[column] != absent; });
    sort_distinct(wanted);
    if (wanted.empty()) return;
    std::vector<Column> own = own_rows_of(wanted);
    std::size_t entries = 0;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      entries += own[i].values.size();
      places_[wanted[i]] = static_cast<std::uint32_t>(columns_.size());
      columns_.push_back({{}, {}, own[i].shift, own[i].scale});
    }
    count_entries(entries);
    std::vector<std::vector<Column>> parts = send(wanted, std::move(own));
    std::erase_if(wanted, [&](std::uint32_t column) { return !holds(column); });
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      Column& column = columns_[places_[wanted[i]]] = std::move(parts[0][i]);
      for (std::size_t rank = 1, first_row = row_counts_[0]; rank < parts.size();
           first_row += row_counts_[rank++])
        column.append(std::exchange(parts[rank][i], {}), static_cast<std::uint32_t>(first_row));
    }
  }

  /// This rank's rows of some sorted columns.
  std::vector<Column> own_rows_of(std::span<const std::uint32_t> wanted) const {
    const bool has_ones = wanted.back() == problem_.columns;
    wanted = wanted.first(wanted.size() - (has_ones ? 1 : 0));
    std::vector<Column> own(wanted.size());
    for (std::size_t i = 0; i < own.size(); ++i) {
      own[i].shift = problem_.is_sparse ? 0 : problem_.centres[wanted[i]];
      own[i].scale = std::sqrt(problem_.variances[wanted[i]]);
      // Only a column with few zeros can lie further from zero than it spreads.
      if (std::abs(problem_.centres[wanted[i]]) > own[i].scale)
        own[i].shift = problem_.centres[wanted[i]];
    }
    if (!own.empty()) problem_.design.extract(wanted, own);
    for (Column& part : own) complete(part, problem_.own_rows);
    if (has_ones) own.emplace_back().values.assign(problem_.own_rows, 1);
    return own;
  }

 private:
  static constexpr std::uint32_t absent = UINT32_MAX;

  void count_entries(std::size_t own) {
    const bool were_dealt = are_dealt();
    entries_ += sum_count(problem_.ranks, own);
    for (std::size_t j = 0; are_dealt() && !were_dealt && j < problem_.columns; ++j) {
      if (places_[j] == absent || holds(j)) continue;
      Column& column = columns_[places_[j]];
      column = {{}, {}, column.shift, column.scale};
    }
  }

  /// Returns each rank's rows of the columns that this one holds.
  std::vector<std::vector<Column>> send(std::span<const std::uint32_t> wanted,
                                        std::vector<Column> own) const {
    if (!are_dealt()) return gather_values(problem_.ranks, std::move(own));
    std::vector<std::vector<Column>> parts(problem_.ranks.size());
    for (std::size_t i = 0; i < wanted.size(); ++i)
      parts[wanted[i] % parts.size()].push_back(std::move(own[i]));
    return exchange_values(problem_.ranks, std::move(parts));
  }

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
  /// The entries of all the copies, and how many a rank is to hold.
  std::size_t entries_ = 0;
  std::size_t room_;
};

}  // namespace snapml::detail
