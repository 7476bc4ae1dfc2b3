// Searching rows that are spread over ranks. Each rank's queries visit them all.
#pragma once

#include <numeric>

#include "snapml/neighbors/shortlist.hpp"
#include "snapml/training/together.hpp"

namespace snapml::detail {

/// `rows` is how many there are to be found on all ranks.
inline std::size_t checked_count(Communicator& ranks, int k, std::size_t rows) {
  check_same_settings(ranks, {concat("k ", k)});
  if (k < 1 || std::cmp_greater(k, rows))
    fail<ParameterError>("k is ", k, "; it must be from 1 to ", rows,
                         ", the rows that can be found");
  return static_cast<std::size_t>(k);
}

/// Points as a message.
struct PackedPoints {
  /// Empty if they are dense.
  std::vector<std::uint64_t> starts;
  std::vector<std::uint32_t> indices;
  Vector values;
  std::uint64_t rows = 0;

  static PackedPoints of(const Points& points) {
    PackedPoints packed;
    packed.rows = points.rows();
    if (points.is_sparse()) packed.starts.push_back(0);
    for (std::size_t row = 0; row < points.rows(); ++row) {
      points.for_each_entry(row, [&](std::size_t column, double value) {
        if (points.is_sparse()) packed.indices.push_back(static_cast<std::uint32_t>(column));
        packed.values.push_back(value);
      });
      if (points.is_sparse()) packed.starts.push_back(packed.values.size());
    }
    return packed;
  }

  /// They borrow this.
  Points unpacked(std::size_t columns) const {
    const MatrixView<double> dense(values.data(), rows, columns);
    return {Dataset<double>(starts.empty() ? dense
                                           : dense.csr(rows, columns, starts.data(), indices.data(),
                                                       values.data())),
            columns};
  }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.starts, self.indices, self.values, self.rows);
  }
};

/// Calls `answer` on every rank's queries, a batch at a time, and `take` on all ranks' answers to a
/// batch of this one's. `cost` is about how many numbers an answer has for each query.
template <class Answer>
void ask_all_ranks(Communicator& ranks, const Points& queries, std::size_t cost,
                   FunctionRef<Answer(const Points&)> answer,
                   FunctionRef<void(std::vector<Answer>)> take) {
  const std::size_t per_query = queries.entries() / (queries.rows() + 1) + cost + 1;
  const std::size_t batch = std::max<std::size_t>(64, (1 << 23) / ranks.size() / per_query);
  for (std::size_t first = 0; on_any_rank(ranks, first < queries.rows()); first += batch) {
    const Interval own{std::min(first, queries.rows()), std::min(first + batch, queries.rows())};
    std::vector<Answer> answers;
    for (const PackedPoints& asked : gather_values(ranks, PackedPoints::of(queries.slice(own))))
      answers.push_back(answer(asked.unpacked(queries.columns())));
    take(exchange_values(ranks, std::move(answers)));
  }
}

/// `search` finds queries' nearest among this rank's rows, by keys or by distances.
inline Neighbors search_all_ranks(Communicator& ranks, std::size_t own_rows, const Points& queries,
                                  std::size_t count, FunctionRef<Neighbors(const Points&)> search) {
  if (ranks.size() == 1) return search(queries);
  const std::size_t first_row = sum_before(ranks, own_rows);
  const auto answer = [&](const Points& asked) {
    Neighbors found = search(asked);
    for (std::size_t& row : found.indices) row += first_row;
    return found;
  };
  Neighbors all;
  std::vector<Match> matches;
  ask_all_ranks<Neighbors>(
      ranks, queries, count == Wanted::all ? 256 : 2 * count, answer,
      [&](const std::vector<Neighbors>& parts) {
        for (std::size_t query = 0; query < parts[0].queries(); ++query) {
          matches.clear();
          for (const Neighbors& part : parts) {
            for (std::size_t at = part.starts[query]; at < part.starts[query + 1]; ++at)
              matches.push_back({part.distances[at], part.indices[at]});
          }
          std::sort(matches.begin(), matches.end());
          for (const Match& match : std::span(matches).first(std::min(count, matches.size()))) {
            all.indices.push_back(match.row);
            all.distances.push_back(match.key);
          }
          all.starts.push_back(all.indices.size());
        }
      });
  return all;
}

}  // namespace snapml::detail
