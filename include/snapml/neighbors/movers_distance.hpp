// Word and Earth Mover's Distance: lower bounds on the cost of moving one row's mass onto
// another's, in time that is linear in their entries. A row without mass is infinitely far from
// every other.
#pragma once

#include "snapml/backend/cpu/cpu.hpp"
#include "snapml/neighbors/all_distances.hpp"
#include "snapml/neighbors/transport_search.hpp"
#include "snapml/training/unlabelled_rows.hpp"

namespace snapml {

/// A dataset, a view, an Eigen matrix or a table, of either scalar.
class AnyRows {
 public:
  template <class Scalar>
  AnyRows(const Dataset<Scalar>& data) : data_(data) {}
  template <class Scalar>
  AnyRows(const MatrixView<Scalar>& matrix) : data_(Dataset<Scalar>(matrix)) {}
  template <class Matrix>
    requires detail::EigenDense<Matrix> || detail::EigenSparse<Matrix>
  AnyRows(const Matrix& matrix) : AnyRows(MatrixView<typename Matrix::Scalar>(matrix)) {}
  AnyRows(const Table& table)
      : AnyRows(MatrixView(table.values.data(), table.rows, table.columns)) {}

  Schema schema() const {
    return std::visit(
        [](const auto& data) {
          Schema own = data.schema;
          own.columns = data.columns();
          return own;
        },
        data_);
  }

  template <class Backend>
  detail::Points points_in(const Backend& backend, const Schema& terms) const {
    return std::visit([&](const auto& data) { return detail::points_in(backend, data, terms); },
                      data_);
  }

  bool is_sparse() const {
    return std::visit([](const auto& data) { return data.features.is_sparse(); }, data_);
  }
  std::size_t rows() const {
    return std::visit([](const auto& data) { return data.rows(); }, data_);
  }

 private:
  std::variant<Dataset<float>, Dataset<double>> data_;
};

namespace detail {

#ifdef SNAPML_PRECOMPILED
extern template class TransportSearch<Cpu>;
extern template Table all_distances(const Cpu&, const Points&, const Points&, Distance,
                                    const Schema&);
#endif

/// Calls `ask(search, queries)`. Without a distance, `bins` are costs.
template <class Backend, class Ask>
auto search_by_transport(const Backend& backend, const AnyRows& bins,
                         std::optional<Distance> distance, const AnyRows& rows,
                         const AnyRows& queries, const TransportOptions& options, const Ask& ask) {
  Communicator& ranks = or_self(options.communicator);
  return make_together(ranks, [&] {
    const Backend own = backend.for_rank(ranks.node());
    const Schema ground = bins.schema();
    refuse_text(ground);
    if (bins.rows() == 0 || ground.columns == 0 || bins.is_sparse() ||
        (!distance && ground.columns != bins.rows())) {
      fail<DataError>(distance ? "the word vectors must be dense and not empty"
                               : "the costs must be dense and square",
                      "; they are ", bins.is_sparse() ? "sparse, " : "", bins.rows(), " x ",
                      ground.columns);
    }
    Schema schema = agree_on_schema(ranks, rows.schema(), rows.rows());
    refuse_text(schema);
    // Queries that have a bin 0 show that the rows' file counts from there too.
    if (on_any_rank(ranks, schema.index_base == 1 && queries.schema().index_base == 0)) {
      schema.index_base = 0;
      ++schema.columns;
    }
    for (const AnyRows* each : {&rows, &queries}) {
      const std::size_t columns = each == &rows ? schema.columns : each->schema().columns;
      if (columns > bins.rows() && each->is_sparse())
        fail<DataError>("the ", each == &rows ? "rows" : "queries", " have ", columns,
                        " columns, but there are only ", bins.rows(), " bins");
    }
    if (rows.rows() > 0 && !rows.is_sparse() && schema.columns != bins.rows())
      fail<DataError>("the rows have ", schema.columns, " columns, but there are ", bins.rows(),
                      " bins");
    if (schema.columns != bins.rows()) schema.column_names.clear();
    schema.columns = bins.rows();
    return ask(TransportSearch<Backend>(own, {bins.points_in(own, ground), distance},
                                        rows.points_in(own, schema), options),
               queries.points_in(own, schema));
  });
}

}  // namespace detail

/// The distance between each two word vectors, as the costs of `earth_movers_distance`.
template <class Backend = Cpu>
Table compute_ground_distances(const AnyRows& vectors, Distance metric = Distance::euclidean,
                               const Backend& backend = {}) {
  detail::check_ground_metric(metric);
  const Schema schema = vectors.schema();
  detail::refuse_text(schema);
  if (schema.columns == 0) detail::fail<DataError>("the word vectors have no columns");
  const detail::Points points = vectors.points_in(backend, schema);
  return detail::all_distances(backend, points, points, metric, schema);
}

/// A line for each of the rows, and a column for each query. Both have a column for each of the
/// word vectors, whose scalar is that of the arithmetic.
template <class Backend = Cpu>
Table word_movers_distance(const AnyRows& vectors, const AnyRows& rows, const AnyRows& queries,
                           const TransportOptions& options = {}, const Backend& backend = {}) {
  return detail::search_by_transport(
      backend, vectors, options.metric, rows, queries, options,
      [](const auto& search, const auto& asked) { return search.distances(asked); });
}

/// The same, given the cost from each of a row's bins to each of a query's.
template <class Backend = Cpu>
Table earth_movers_distance(const AnyRows& costs, const AnyRows& rows, const AnyRows& queries,
                            const TransportOptions& options = {}, const Backend& backend = {}) {
  return detail::search_by_transport(
      backend, costs, std::nullopt, rows, queries, options,
      [](const auto& search, const auto& asked) { return search.distances(asked); });
}

/// Each query's nearest `k` rows, without holding all the distances.
template <class Backend = Cpu>
Neighbors word_movers_neighbors(const AnyRows& vectors, const AnyRows& rows, const AnyRows& queries,
                                int k, const TransportOptions& options = {},
                                const Backend& backend = {}) {
  return detail::search_by_transport(
      backend, vectors, options.metric, rows, queries, options,
      [k](const auto& search, const auto& asked) { return search.nearest(asked, k); });
}

template <class Backend = Cpu>
Neighbors earth_movers_neighbors(const AnyRows& costs, const AnyRows& rows, const AnyRows& queries,
                                 int k, const TransportOptions& options = {},
                                 const Backend& backend = {}) {
  return detail::search_by_transport(
      backend, costs, std::nullopt, rows, queries, options,
      [k](const auto& search, const auto& asked) { return search.nearest(asked, k); });
}

struct TopK {
  Neighbors neighbors;
  double precision = 0;
};

/// From all the distances, each query's nearest `k` rows and the precision at k.
inline TopK evaluate_topk(const Table& distances, const Values& row_labels,
                          const Values& query_labels, int k) {
  const std::size_t count = detail::checked_count(detail::or_self(nullptr), k, distances.rows);
  std::vector<detail::Least<detail::Match>> nearest(distances.columns);
  for (auto& own : nearest) own.reset(count);
  for (std::size_t row = 0; row < distances.rows; ++row) {
    for (std::size_t query = 0; query < distances.columns; ++query) {
      if (std::isnan(distances(row, query)))
        detail::fail<DataError>("the distance of row ", row, " and query ", query, " is NaN");
      nearest[query].add({distances(row, query), row});
    }
  }
  detail::MatchLists lists(distances.columns, count);
  for (std::size_t query = 0; query < distances.columns; ++query)
    lists.set(query, nearest[query].sorted());
  TopK found{lists.take()};
  found.precision = precision_at_k(found.neighbors, row_labels, query_labels, count);
  return found;
}

}  // namespace snapml
