// Compares queries with one rank's histograms, a block of each at a time. It names no backend.
#pragma once

#include "snapml/neighbors/histograms.hpp"
#include "snapml/neighbors/shared_search.hpp"
#include "snapml/training/together.hpp"

namespace snapml {

/// See docs/search.md.
struct TransportOptions {
  /// How many of the nearest bins take no more than their own mass. 0 gives the relaxed distance,
  /// and more come nearer to the exact one.
  int act = 0;
  /// The greater of the two directions' costs, or else that of moving the row onto the query.
  bool symmetric = true;
  /// Between word vectors: euclidean or cosine.
  Distance metric = Distance::euclidean;
  /// Each rank passes its own rows and its own queries, which are compared with the rows of all.
  Communicator* communicator = nullptr;
};

namespace detail {

inline void check_ground_metric(Distance metric) {
  check_parameter("metric", metric, {});
  if (metric == Distance::inner_product)
    fail<ParameterError>(
        "metric is inner_product; between word vectors it must be euclidean or cosine");
}

template <class Backend>
class TransportSearch {
 public:
  TransportSearch(const Backend& backend, const Ground& ground, const Points& rows,
                  const TransportOptions& options);

  /// A line for each of all ranks' rows.
  Table distances(const Points& queries) const;
  Neighbors nearest(const Points& queries, int k) const;

 private:
  /// Is given some rows, some queries and their distances, with a line for each query.
  using Take = FunctionRef<void(Interval rows, Interval queries, const double*)>;

  void for_each_block(const Points& queries, Take take) const {
    constexpr std::size_t most_queries = 512;
    const std::size_t most_rows =
        std::max<std::size_t>(1024, 32'768 / (static_cast<std::size_t>(options_.act) / 8 + 1));
    Buffer<double> onto_queries;
    Buffer<double> both;
    for (std::size_t block = 0; block < divide_up(queries.rows(), most_queries); ++block) {
      const Interval asked = block_at(queries.rows(), most_queries, block);
      const Histograms own = make_histograms(host_, queries.slice(asked), "queries", asked.begin);
      for (std::size_t first = 0; first < rows_.rows(); first += most_rows) {
        const Interval rows{first, std::min(rows_.rows(), first + most_rows)};
        onto_queries.make_room(rows.size() * own.rows());
        both.make_room(rows.size() * own.rows());
        const auto limited = static_cast<std::size_t>(options_.act);
        backend_.ship({ground_, rows_, rows, own, {0, own.rows()}, limited}, onto_queries.data());
        if (options_.symmetric)
          backend_.ship(
              {{ground_.bins, ground_.distance, true}, own, {0, own.rows()}, rows_, rows, limited},
              both.data());
        combine(rows, own, onto_queries.data(), both.data());
        take(rows, asked, both.data());
      }
    }
  }

  void combine(Interval rows, const Histograms& queries, const double* onto_queries,
               double* both) const {
    host_.team.run_blocks(rows.size(), 64, [&](Interval some, std::size_t) {
      for (std::size_t query = 0; query < queries.rows(); ++query) {
        for (std::size_t i = some.begin; i < some.end; ++i) {
          double& own = both[query * rows.size() + i];
          const double other = onto_queries[i * queries.rows() + query];
          const bool lacks_mass =
              queries.entries(query).size() == 0 || rows_.entries(rows.begin + i).size() == 0;
          own = lacks_mass ? no_limit : options_.symmetric ? std::max(own, other) : other;
        }
      }
    });
  }

  Table distances_here(const Points& queries) const {
    Table table{rows_.rows(), queries.rows(), Vector(rows_.rows() * queries.rows())};
    for_each_block(queries, [&](Interval rows, Interval asked, const double* found) {
      host_.team.run_blocks(rows.size(), 64, [&](Interval some, std::size_t) {
        for (std::size_t i = some.begin; i < some.end; ++i) {
          for (std::size_t query = 0; query < asked.size(); ++query)
            table.row(rows.begin + i)[asked.begin + query] = found[query * rows.size() + i];
        }
      });
    });
    return table;
  }

  Neighbors nearest_here(const Points& queries, std::size_t count) const {
    MatchLists lists(queries.rows(), count);
    std::vector<Least<Match>> nearest;
    for_each_block(queries, [&](Interval rows, Interval asked, const double* found) {
      nearest.resize(asked.size());
      host_.team.run(asked.size(), [&](std::size_t query, std::size_t) {
        if (rows.begin == 0) nearest[query].reset(count);
        for (std::size_t i = 0; i < rows.size(); ++i)
          nearest[query].add({found[query * rows.size() + i], rows.begin + i});
        if (rows.end == rows_.rows()) lists.set(asked.begin + query, nearest[query].sorted());
      });
    });
    return lists.take();
  }

  const Backend& backend_;
  Host host_;
  Communicator& ranks_;
  Ground ground_;
  const TransportOptions& options_;
  Histograms rows_;
};

template <class Backend>
TransportSearch<Backend>::TransportSearch(const Backend& backend, const Ground& ground,
                                          const Points& rows, const TransportOptions& options)
    : backend_(backend),
      host_(backend.host()),
      ranks_(or_self(options.communicator)),
      ground_(ground),
      options_(options) {
  check_parameter("act", options.act, Range::from_to(0, 1000));
  check_ground_metric(options.metric);
  check_same_settings(
      ranks_,
      {concat("act ", options.act), concat("symmetric ", options.symmetric ? 1 : 0),
       "metric " + Codec<Distance>::write(options.metric), concat("bins ", rows.columns())});
  ground_.bins = Space(host_, ground.bins);
  rows_ = make_histograms(host_, rows, "rows");
}

template <class Backend>
Table TransportSearch<Backend>::distances(const Points& queries) const {
  if (ranks_.size() == 1) return distances_here(queries);
  Table all{sum_count(ranks_, rows_.rows()), queries.rows(), {}};
  all.values.resize(all.rows * all.columns);
  std::size_t first_query = 0;
  ask_all_ranks<Table>(
      ranks_, queries, all.rows / ranks_.size(),
      [&](const Points& asked) { return distances_here(asked); },
      [&](const std::vector<Table>& parts) {
        for (std::size_t first = 0; const Table& part : parts) {
          for (std::size_t row = 0; row < part.rows && part.columns > 0; ++row)
            std::copy_n(part.row(row).data(), part.columns, &all.row(first + row)[first_query]);
          first += part.rows;
        }
        first_query += parts[0].columns;
      });
  return all;
}

template <class Backend>
Neighbors TransportSearch<Backend>::nearest(const Points& queries, int k) const {
  const std::size_t count = checked_count(ranks_, k, sum_count(ranks_, rows_.rows()));
  return search_all_ranks(ranks_, rows_.rows(), queries, count, [&](const Points& asked) {
    return nearest_here(asked, std::min(count, rows_.rows()));
  });
}

}  // namespace detail
}  // namespace snapml
