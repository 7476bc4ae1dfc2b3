// search.

#include <iostream>
#include <variant>

#include "device.hpp"
#include "estimators.hpp"
#include "input.hpp"

namespace snapml::tool {
namespace {

/// A line for each neighbour. Rows and queries are counted from 0, over all ranks.
void write_neighbors(const Request& request, const Neighbors& found) {
  const std::size_t first = detail::sum_before(request.ranks(), found.queries());
  const bool has_products = request.search.metric == Distance::inner_product;
  write_csv(request, has_products ? "query,neighbor,product" : "query,neighbor,distance",
            found.indices.size(), 3, [&](std::string& line, std::size_t at) {
              const auto query = static_cast<std::size_t>(std::upper_bound(found.starts.begin(),
                                                                           found.starts.end(), at) -
                                                          found.starts.begin()) -
                                 1;
              detail::append_number(line, first + query);
              detail::append_number(line.append(","), found.indices[at]);
              detail::append_number(line.append(","), found.distances[at]);
            });
}

/// Labels as text, because the two files and the ranks may number their classes differently.
template <class Scalar>
std::vector<std::string> labels_of(const Dataset<Scalar>& data) {
  std::vector<std::string> labels;
  const Names& names = data.schema.class_names;
  for (const double target : data.targets)
    labels.push_back(names.empty() ? detail::to_text(target + 0.0)
                                   : names[static_cast<std::size_t>(target)]);
  return labels;
}

template <class Scalar>
void print_precision(const Request& request, const Dataset<Scalar>& rows,
                     const Dataset<Scalar>& queries, const Neighbors& found) {
  std::vector<std::string> labels = detail::gather_items(request.ranks(), labels_of(rows));
  const std::size_t count = labels.size();
  detail::append_items(labels, labels_of(queries));
  const Values codes = Dataset<Scalar>({}, labels).targets;
  const auto k = static_cast<std::size_t>(*request.search.k);
  const auto own = static_cast<double>(queries.rows());
  const double hits = own > 0 ? own * precision_at_k(found, codes.slice(0, count),
                                                     codes.slice(count, queries.rows()), k)
                              : 0;
  const double all_hits = detail::sum_real(request.ranks(), hits);
  std::cerr << "precision at " << k << ": " << all_hits / detail::sum_real(request.ranks(), own)
            << '\n';
}

/// A column that only the sparse queries have still counts in their distances.
template <class Scalar>
Dataset<Scalar> as_wide_as(Communicator& ranks, const Dataset<Scalar>& rows,
                           const Dataset<Scalar>& queries) {
  if (rows.rows() > 0 && !rows.features.is_sparse() && queries.columns() > rows.columns() &&
      queries.features.is_sparse())
    detail::fail<DataError>("the queries have ", queries.columns(), " columns, but the rows only ",
                            rows.columns());
  if (detail::on_any_rank(ranks, !rows.features.is_sparse() || !queries.features.is_sparse() ||
                                     !rows.schema.column_names.empty()))
    return rows;
  Schema wide = rows.schema;
  if (detail::on_any_rank(ranks, queries.schema.index_base == 0 && wide.index_base == 1))
    wide.index_base = 0;
  const auto width_of = [&](const Dataset<Scalar>& data) {
    return data.columns() + (data.schema.index_base == 1 && wide.index_base == 0 ? 1 : 0);
  };
  wide.columns = static_cast<std::size_t>(
      detail::max_over(ranks, static_cast<double>(std::max(width_of(rows), width_of(queries)))));
  Dataset<Scalar> widened = detail::conform(rows, wide);
  widened.features.columns = wide.columns;
  widened.schema = wide;
  return widened;
}

template <class Scalar, class Backend>
Neighbors find(const Request& request, const Dataset<Scalar>& rows, const Dataset<Scalar>& queries,
               const Backend& backend) {
  const SearchRequest& search = request.search;
  const Distance metric = search.metric.value_or(Distance::euclidean);
  if (search.vectors.empty() && search.costs.empty()) {
    NearestNeighbors<Scalar, Backend> index({.metric = metric, .algorithm = search.algorithm},
                                            backend);
    const Dataset<Scalar> wide = as_wide_as(request.ranks(), rows, queries);
    naming_file(request, request.data, [&] { index.fit(wide, {&request.ranks()}); });
    Neighbors found;
    naming_file(request, search.queries, [&] {
      found = search.k ? index.kneighbors(queries, search.k)
                       : index.radius_neighbors(queries, search.radius);
    });
    return found;
  }
  const std::string& ground = search.costs.empty() ? search.vectors : search.costs;
  const Dataset<Scalar> bins =
      load<Scalar>(open_model(request, ground), {.threads = request.reading.threads});
  if (!bins.schema.categories.empty())
    detail::fail<DataError>(
        ground, " holds text. It must have only numbers, with a row for each column of ",
        request.data, ", in order");
  const TransportOptions options{search.act.value_or(0), !search.is_one_way, metric,
                                 &request.ranks()};
  return search.costs.empty()
             ? word_movers_neighbors(bins, rows, queries, *search.k, options, backend)
             : earth_movers_neighbors(bins, rows, queries, *search.k, options, backend);
}

void check_search_flags(const SearchRequest& search) {
  using detail::fail;
  const bool moves_mass = !search.vectors.empty() || !search.costs.empty();
  if (!search.k && !search.radius)
    fail<ParameterError>("say how many rows to find with -k N, or how far to look with --radius R");
  if (search.radius && (moves_mass || search.scores))
    fail<ParameterError>("--vectors, --costs and --score need -k");
  if (search.algorithm && moves_mass)
    fail<ParameterError>("--algorithm is not for --vectors or --costs");
  if ((search.act || search.is_one_way) && !moves_mass)
    fail<ParameterError>("--act and --one-way need --vectors or --costs");
}

}  // namespace

void search(const Request& request) {
  const SearchRequest& own = request.search;
  check_search_flags(own);
  if (!request.reading.weight.empty() || !request.reading.offset.empty())
    detail::fail<ParameterError>(
        "search takes no --weight or --offset; leave the column out with --drop");
  check_device(request);
  check_output(request, request.output, {request.data, own.queries, own.vectors, own.costs});
  if (request.data == "-" && own.queries == "-")
    detail::fail<ParameterError>("only one of DATA and QUERIES can be standard input");
  FileBytes file = open_input(request.data);
  const LoadOptions reading = own.scores ? request.reading : options_without_target(request, file);
  const Precision precision = precision_for_arithmetic(request, file);
  const AnyDataset any_rows = read_data(std::exchange(file, {}), reading, precision);
  std::visit(
      [&]<class Scalar>(const Dataset<Scalar>& rows) {
        LoadOptions options = options_like(rows.schema, request);
        options.features_only = !own.scores;
        const Dataset<Scalar> queries = load<Scalar>(open_input(own.queries), options);
        note_empty_rows(request, request.data, rows.empty_rows);
        note_empty_rows(request, own.queries, queries.empty_rows);
        if (own.scores && require_target(request, request.data, rows) +
                                  require_target(request, own.queries, queries) >
                              0)
          detail::fail<DataError>("--score needs a target in every row");
        const Neighbors found = on_device(
            request, [&](const auto& backend) { return find(request, rows, queries, backend); });
        if (own.scores) print_precision(request, rows, queries, found);
        write_neighbors(request, found);
      },
      any_rows);
}

}  // namespace snapml::tool
