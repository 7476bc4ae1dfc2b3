// NearestNeighbors against brute force.

#include <thread>

#include "points_support.hpp"

namespace snapml::test::on_backend {
namespace {

using Rows = std::vector<std::size_t>;

Numbers distances_to(const Table& rows, std::span<const double> query, Distance metric) {
  return generate(rows.rows,
                  [&](std::size_t row) { return plain_distance(rows.row(row), query, metric); });
}

/// The worst by which a reported distance is not that row's, or is not the next least.
double worst_error(const Neighbors& found, const Table& rows, const Table& queries,
                   Distance metric) {
  double worst = 0;
  for (std::size_t query = 0; query < queries.rows; ++query) {
    const Numbers all = distances_to(rows, queries.row(query), metric);
    Numbers sorted = all;
    std::sort(sorted.begin(), sorted.end());
    Rows indices(found.indices_of(query).begin(), found.indices_of(query).end());
    for (std::size_t i = 0; i < indices.size(); ++i) {
      const double given =
          found.distances_of(query)[i] * (metric == Distance::inner_product ? -1 : 1);
      const double scale = std::abs(given) + (metric == Distance::euclidean ? 1e-300 : 1e-3);
      worst = std::max({worst, std::abs(given - sorted[i]) / scale,
                        std::abs(given - all.at(indices[i])) / scale});
    }
    detail::sort_distinct(indices);
    if (indices.size() != found.indices_of(query).size()) return infinity;
  }
  return worst;
}

template <class Scalar>
void check_nearest(Cloud cloud, std::size_t count, std::size_t columns, int k) {
  const auto rows = cloud_of<Scalar>(cloud, count, columns, 1);
  const auto queries = cloud_of<Scalar>(cloud, 7, columns, 2);
  for (const Distance metric : {Distance::euclidean, Distance::cosine, Distance::inner_product}) {
    for (const Backend& backend : backend_variants()) {
      for (const SearchAlgorithm algorithm : {SearchAlgorithm::brute, SearchAlgorithm::kd_tree}) {
        if (algorithm == SearchAlgorithm::kd_tree && metric == Distance::inner_product) continue;
        CAPTURE(cloud, columns, k, metric, algorithm, variant_name(backend));
        const Neighbors found = NearestNeighbors<Scalar>({k, 1, metric, algorithm}, backend)
                                    .fit(rows)
                                    .kneighbors(queries);
        REQUIRE(found.indices.size() == queries.rows() * static_cast<std::size_t>(k));
        CHECK(worst_error(found, as_table(rows), as_table(queries), metric) < 1e-10);
      }
    }
  }
}

}  // namespace

TEST_CASE("the nearest rows are brute force's") {
  for (const Cloud cloud : clouds) {
    check_nearest<float>(cloud, 150, 37, 5);
    check_nearest<double>(cloud, 70, 3, 70);
  }
}

TEST_CASE("the nearest rows are brute force's where there are enough for bytes", "[long]") {
  for (const Cloud cloud : clouds) check_nearest<float>(cloud, 2200, 13, 2);
}

TEST_CASE("the nearest rows are brute force's where bytes are too coarse") {
  check_nearest<float>(Cloud::tight_clusters, 2500, 9, 3);
  check_nearest<double>(Cloud::mostly_zero, 400, 130, 60);
}

TEST_CASE("equally near rows come in their order, in any layout") {
  const auto rows = cloud_of<float>(Cloud::lattice, 300, 8, 3);
  const Table cells = as_table(rows);
  for (const SearchAlgorithm algorithm : {SearchAlgorithm::brute, SearchAlgorithm::kd_tree}) {
    for (const auto& layout : {rows, as_csr(rows), as_csc(rows), by_columns(rows)}) {
      NearestNeighbors<float> index({.algorithm = algorithm});
      index.fit(layout);
      const Neighbors nearest = index.kneighbors(as_csr(rows.slice(0, 3)), 20);
      const Neighbors within = index.radius_neighbors(rows.slice(0, 3), std::sqrt(6));
      for (std::size_t query = 0; query < 3; ++query) {
        const Numbers all = distances_to(cells, cells.row(query), Distance::euclidean);
        Rows order(all.size());
        std::iota(order.begin(), order.end(), 0);
        std::stable_sort(order.begin(), order.end(),
                         [&](std::size_t a, std::size_t b) { return all[a] < all[b]; });
        const auto inside = std::count_if(all.begin(), all.end(),
                                          [](double distance) { return distance <= std::sqrt(6); });
        CHECK(std::ranges::equal(nearest.indices_of(query), std::span(order).first(20)));
        CHECK(std::ranges::equal(within.indices_of(query),
                                 std::span(order.begin(), order.begin() + inside)));
      }
    }
  }
}

TEST_CASE("a radius takes in just the rows within it, by each metric") {
  for (const Cloud cloud : {Cloud::normal, Cloud::mostly_zero}) {
    const auto rows = cloud_of<float>(cloud, 200, 40, 4);
    const Table cells = as_table(rows);
    for (const auto& [metric, radius] : {std::pair{Distance::euclidean, 7.7},
                                         {Distance::cosine, 0.83},
                                         {Distance::inner_product, 2.5}}) {
      const Neighbors found = NearestNeighbors<float>({.radius = radius, .metric = metric})
                                  .fit(rows)
                                  .radius_neighbors(rows.slice(0, 9));
      CHECK(worst_error(found, cells, as_table(rows.slice(0, 9)), metric) < 1e-10);
      std::size_t inside = 0;
      for (std::size_t query = 0; query < 9; ++query) {
        for (const double distance : distances_to(cells, cells.row(query), metric))
          inside += distance <= (metric == Distance::inner_product ? -radius : radius) ? 1U : 0U;
      }
      CHECK(found.indices.size() == inside);
      CHECK(inside > 9);
    }
  }
}

TEST_CASE("floats far from zero, and queries far from the rows, keep their distances") {
  for (const SearchAlgorithm algorithm : {SearchAlgorithm::brute, SearchAlgorithm::kd_tree}) {
    NearestNeighbors<float> index({.n_neighbors = 1, .algorithm = algorithm});
    const Neighbors found = index.fit(table<float>(1, {10000, 10000.25, 10001}))
                                .kneighbors(table<float>(1, {10000.1875}));
    CHECK(found.indices == Rows{1});
    CHECK(found.distances == Numbers{0.0625});

    NearestNeighbors<double> wide({.n_neighbors = 2, .algorithm = algorithm});
    for (const double unit : {1e-100, 1e100}) {
      const auto rows =
          table(8, generate(80, [&](std::size_t i) { return unit * static_cast<double>(i); }));
      const auto queries =
          table(8, generate(16, [&](std::size_t i) { return unit * (i < 8 ? 20 : 1e15); }));
      CHECK(wide.fit(rows).kneighbors(queries).indices == Rows{2, 3, 9, 8});
    }
  }
}

TEST_CASE("rows of one direction are at a cosine distance of 0") {
  const auto rows =
      table(3, generate(300, [](std::size_t i) {
              return std::array{1.0, 3.0, 7.0}[i % 3] * std::floor(static_cast<double>(i) / 3 + 1);
            }));
  for (const SearchAlgorithm algorithm : {SearchAlgorithm::brute, SearchAlgorithm::kd_tree}) {
    NearestNeighbors<double> index({2, 0, Distance::cosine, algorithm});
    CHECK(index.fit(rows).kneighbors(rows.slice(4, 1)).indices == Rows{0, 1});
    CHECK(index.radius_neighbors(rows.slice(4, 1)).indices.size() == 100);
  }
}

TEST_CASE("a fitted row is not its own neighbour, though its copies are") {
  NearestNeighbors<double> index({.n_neighbors = 1, .radius = 0});
  index.fit(table(1, {5, 5, 5, 9}));
  CHECK(index.kneighbors().indices == Rows{1, 0, 0, 0});
  CHECK(index.radius_neighbors().indices == Rows{1, 2, 0, 2, 0, 1});
  CHECK(index.radius_neighbors().starts == Rows{0, 2, 4, 6, 6});
  check_error("k is 4; it must be from 1 to 3", [&] { index.kneighbors(4); });
}

TEST_CASE("an index keeps its rows, and serves several threads") {
  NearestNeighbors<float> index({.algorithm = SearchAlgorithm::brute});
  const auto rows = cloud_of<float>(Cloud::normal, 300, 20, 5);
  const Numbers given = cells(rows);
  std::vector<float> borrowed(given.begin(), given.end());
  index.fit(MatrixView(borrowed.data(), 300, 20));
  borrowed.assign(borrowed.size(), 0);
  std::array<Neighbors, 3> found;
  std::vector<std::thread> threads;
  threads.reserve(found.size());
  for (Neighbors& own : found)
    threads.emplace_back([&] { own = index.kneighbors(rows.slice(0, 20)); });
  for (std::thread& thread : threads) thread.join();
  for (const Neighbors& own : found)
    CHECK(worst_error(own, as_table(rows), as_table(rows.slice(0, 20)), Distance::euclidean) <
          1e-10);
}

TEST_CASE("a tree is chosen where the rows fill few dimensions") {
  const auto filled = cloud_of<float>(Cloud::normal, 20'000, 16, 6);
  const Table cells = as_table(filled);
  const auto flat = table<float>(
      16, generate(cells.values.size(), [&](std::size_t i) { return cells(i / 16, i % 2); }));
  CHECK(NearestNeighbors<float>().fit(filled).algorithm() == SearchAlgorithm::brute);
  CHECK(NearestNeighbors<float>().fit(flat).algorithm() == SearchAlgorithm::kd_tree);
}

TEST_CASE("ranks find what one process does") {
  for (const Cloud cloud : {Cloud::lattice, Cloud::mostly_zero}) {
    const auto rows = cloud_of<float>(cloud, 40, 30, 7);
    NearestNeighbors<float> alone({.n_neighbors = 15, .radius = 6});
    const std::array all{alone.fit(rows).kneighbors(rows), alone.radius_neighbors(rows),
                         alone.kneighbors()};
    std::array<std::array<Neighbors, 3>, 4> parts;
    on_uneven_ranks(rows.rows(), [&](Communicator& ranks, detail::Interval own) {
      NearestNeighbors<float> index(alone.parameters(), {1});
      const auto some = rows.slice(own.begin, own.size());
      parts.at(ranks.rank()) = {index.fit(some, {&ranks}).kneighbors(some),
                                index.radius_neighbors(some), index.kneighbors()};
    });
    for (std::size_t search = 0; search < all.size(); ++search) {
      Rows joined;
      for (auto& part : parts) detail::append_items(joined, std::move(part.at(search).indices));
      CHECK(joined == all.at(search).indices);
    }
  }
}

TEST_CASE("a search refuses what it cannot answer") {
  NearestNeighbors<double> index;
  const auto rows = table(2, {0, 0, 1, 1, 2, 2});
  check_error("not fitted", [&] { index.kneighbors(rows); });
  check_error("row 1 of column 0 is missing", [&] { index.fit(table(2, {0, 0, missing, 1})); });
  check_error("column 'c' holds text", [&] { index.fit(parse("c,x\nred,1\nblue,2\n")); });
  check_error("no rows", [&] { index.fit(rows.slice(0, 0)); });
  index.fit(rows);
  check_error("k is 5; it must be from 1 to 3", [&] { index.kneighbors(rows); });
  check_error("radius is -1", [&] { index.radius_neighbors(rows, -1); });
  check_error("3 feature columns", [&] { index.kneighbors(table(3, {1, 2, 3}), 1); });
  check_error("row 0 of column 1 is inf", [&] { index.kneighbors(table(2, {0, infinity}), 1); });
  CHECK(index.kneighbors(rows.slice(0, 0), 2).queries() == 0);
}

}  // namespace snapml::test::on_backend
