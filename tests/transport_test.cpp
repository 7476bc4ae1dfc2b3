// Word and Earth Mover's Distance against their definition, and against an exact solver.

#include "points_support.hpp"

namespace snapml::test::on_backend {
namespace {

/// Row 2 is empty, and row 3 has one bin.
Dataset<float> histograms(std::size_t rows, std::size_t bins, double density, std::uint64_t seed) {
  Random random(seed);
  return table<float>(bins, generate(rows * bins, [&](std::size_t i) {
                        if (i / bins == 2 || i / bins == 3) return i == 3 * bins + 1 ? 7.0 : 0.0;
                        return random.uniform() < density || i % bins == 0 ? 1 + random.whole(9)
                                                                           : 0;
                      }));
}

using Cost = std::function<double(std::size_t, std::size_t)>;

double plain_shipping(std::span<const double> from, std::span<const double> to, const Cost& cost,
                      int limited) {
  const double supply = std::accumulate(from.begin(), from.end(), 0.0);
  const double demand = std::accumulate(to.begin(), to.end(), 0.0);
  if (supply == 0 || demand == 0) return 1e300;
  double total = 0;
  for (std::size_t i = 0; i < from.size(); ++i) {
    std::vector<std::pair<double, double>> offers;
    for (std::size_t j = 0; from[i] > 0 && j < to.size(); ++j) {
      if (to[j] > 0) offers.emplace_back(cost(i, j), to[j] / demand);
    }
    std::sort(offers.begin(), offers.end());
    double left = from[i] / supply;
    for (int used = 0; const auto& [price, room] : offers) {
      const double sent = used++ < limited ? std::min(left, room) : left;
      total += sent * price;
      left -= sent;
    }
  }
  return total;
}

void check_as_defined(Table found, const Dataset<float>& rows, const Dataset<float>& queries,
                      const Table& costs, const TransportOptions& options, double tolerance) {
  const Table from = as_table(rows);
  const Table to = as_table(queries);
  const Numbers expected = generate(from.rows * to.rows, [&](std::size_t at) {
    const auto row = from.row(at / to.rows);
    const auto query = to.row(at % to.rows);
    const double there = plain_shipping(
        row, query, [&](std::size_t i, std::size_t j) { return costs(i, j); }, options.act);
    return options.symmetric
               ? std::max(there,
                          plain_shipping(
                              query, row, [&](std::size_t i, std::size_t j) { return costs(j, i); },
                              options.act))
               : there;
  });
  std::replace(found.values.begin(), found.values.end(), infinity, 1e300);
  CAPTURE(options.act, options.symmetric, options.metric);
  CHECK(largest_difference(found.values, expected) < tolerance);
}

Table plain_costs(const Table& places, Distance metric) {
  return {places.rows, places.rows, generate(places.rows * places.rows, [&](std::size_t i) {
            return plain_distance(places.row(i / places.rows), places.row(i % places.rows), metric);
          })};
}

}  // namespace

TEST_CASE("the mover's distances are as defined") {
  const auto rows = histograms(35, 70, 0.08, 1);
  const auto queries = histograms(5, 70, 0.2, 2);
  const auto vectors = cloud_of<float>(Cloud::normal, 70, 9, 3);
  const Table places = as_table(vectors);
  Random random(4);
  const Table lopsided{70, 70, generate(4900, [&](std::size_t) { return random.uniform(); })};
  for (const Backend& backend : backend_variants()) {
    CAPTURE(variant_name(backend));
    for (const TransportOptions options : {TransportOptions{}, {1, false, Distance::cosine}, {4}}) {
      const Table costs = plain_costs(places, options.metric);
      CHECK(largest_difference(compute_ground_distances(vectors, options.metric, backend).values,
                               costs.values) < 1e-5);
      check_as_defined(word_movers_distance(vectors, as_csc(rows), queries, options, backend), rows,
                       queries, costs, options, 1e-5);
      check_as_defined(word_movers_distance(places, rows, as_csr(queries), options, backend), rows,
                       queries, costs, options, 1e-12);
      check_as_defined(
          earth_movers_distance(lopsided, as_csr(rows, true), queries, options, backend), rows,
          queries, lopsided, options, 1e-12);
    }
  }
}

TEST_CASE("the bounds rise with act, and stay below the exact cost") {
  // On a line, that is the area between the two cumulative distributions.
  const Table line{12, 1, generate(12, [](std::size_t i) { return static_cast<double>(i); })};
  const auto rows = histograms(12, 12, 0.6, 5).slice(3, 9);
  const Table cells = as_table(rows);
  const Numbers exact = generate(81, [&](std::size_t at) {
    const auto one = cells.row(at / 9);
    const auto other = cells.row(at % 9);
    double ahead = 0;
    double area = 0;
    for (std::size_t j = 0; j < 12; ++j)
      area += std::abs(ahead += one[j] / std::reduce(one.begin(), one.end()) -
                                other[j] / std::reduce(other.begin(), other.end()));
    return area;
  });
  const auto is_below = [](const Numbers& low, const Numbers& high) {
    return std::equal(low.begin(), low.end(), high.begin(),
                      [](double a, double b) { return a <= b + 1e-12; }) &&
           low != high;
  };
  Numbers earlier(81);
  for (const int act : {0, 1, 2, 20}) {
    const Numbers bounds = word_movers_distance(line, rows, rows, {.act = act}, Backend()).values;
    CHECK(is_below(earlier, bounds));
    CHECK(is_below(bounds, exact));
    // A single bin has only one way to go.
    CHECK(bounds[1] == Approx(exact[1]));
    CHECK(bounds[10] == 0);
    earlier = bounds;
  }
}

TEST_CASE("the nearest histograms are those of all the distances, on ranks too") {
  const auto rows = as_csr(histograms(30, 20, 0.2, 6));
  const auto vectors = cloud_of<double>(Cloud::normal, 20, 3, 7);
  const Numbers labels = generate(30, [](std::size_t row) { return static_cast<double>(row % 2); });
  const Table all = word_movers_distance(vectors, rows, rows, {.act = 1}, Backend());
  const TopK expected = evaluate_topk(all, labels, labels, 12);
  CHECK(word_movers_neighbors(vectors, rows, rows, 12, {.act = 1}, Backend()).indices ==
        expected.neighbors.indices);

  std::array<Neighbors, 4> nearest;
  std::array<Table, 4> tables;
  on_uneven_ranks(30, [&](Communicator& ranks, detail::Interval own) {
    const auto some = rows.slice(own.begin, own.size());
    const TransportOptions options{.act = 1, .communicator = &ranks};
    nearest.at(ranks.rank()) = word_movers_neighbors(vectors, some, some, 12, options, Backend{1});
    tables.at(ranks.rank()) = word_movers_distance(vectors, some, some, options, Backend{1});
  });
  std::vector<std::size_t> joined;
  for (Neighbors& own : nearest) detail::append_items(joined, std::move(own.indices));
  CHECK(joined == expected.neighbors.indices);
  REQUIRE(tables[2].values.size() == 30 * 19);
  CHECK(tables[2](29, 4) == Approx(all(29, 14)));
  CHECK(tables[3](11, 0) == Approx(all(11, 29)));
}

TEST_CASE("many histograms are searched a block at a time") {
  const auto vectors = cloud_of<float>(Cloud::normal, 150, 4, 8);
  const auto some = as_csr(histograms(600, 150, 0.03, 9));
  const Table costs = plain_costs(as_table(vectors), Distance::euclidean);
  // So high a limit makes the blocks of rows, and the groups of bins, small.
  const auto rows = histograms(1100, 150, 0.02, 10);
  check_as_defined(word_movers_distance(vectors, rows, some.slice(0, 2), {300}, Backend()), rows,
                   some.slice(0, 2), costs, {300}, 1e-5);
  check_as_defined(word_movers_distance(vectors, rows.slice(0, 2), some, {}, Backend()),
                   rows.slice(0, 2), some, costs, {}, 1e-5);
}

TEST_CASE("a query's bin 0 shows that the rows' file counts from 0") {
  CHECK(word_movers_distance(table(1, {0, 1, 5}), parse("1 1:3\n1 2:1\n"), parse("1 0:1\n"), {},
                             Backend())
            .values == Numbers{1, 5});
}

TEST_CASE("precision at k counts the neighbours that share a query's label") {
  const TopK found = evaluate_topk({3, 2, {1, 9, 2, 5, 3, 5}}, Numbers{7, 8, 8}, Numbers{7, 8}, 2);
  CHECK(found.neighbors.indices == std::vector<std::size_t>{0, 1, 1, 2});
  CHECK(found.precision == 0.75);
  CHECK(precision_at_k(found.neighbors, Numbers{7, 8, 8}, Numbers{7, 8}, 1) == 1);
  check_error("k is 3", [&] { precision_at_k(found.neighbors, Numbers(3), Numbers(2), 3); });
}

TEST_CASE("the mover's distances refuse bad input") {
  const auto vectors = table(1, {0, 1});
  const auto rows = table(2, {1, 1});
  check_error("row 0 of the queries has -1 in column 1",
              [&] { word_movers_distance(vectors, rows, table(2, {1, -1})); });
  check_error("the rows have 3 columns, but there are 2 bins",
              [&] { word_movers_distance(vectors, table(3, {1, 1, 1}), rows); });
  check_error("only 2 bins",
              [&] { word_movers_distance(vectors, rows, as_csr(table(3, {1, 1, 1}))); });
  check_error("square", [&] { earth_movers_distance(vectors, rows, rows); });
  check_error("is missing", [&] { word_movers_distance(table(1, {0, missing}), rows, rows); });
  check_error("act is -1", [&] { word_movers_distance(vectors, rows, rows, {.act = -1}); });
}

}  // namespace snapml::test::on_backend
