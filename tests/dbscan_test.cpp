// DBSCAN against the textbook's algorithm.

#include "points_support.hpp"

namespace snapml::test::on_backend {
namespace {

using Labels = std::vector<std::int64_t>;

constexpr std::array algorithms{SearchAlgorithm::brute, SearchAlgorithm::kd_tree};

struct Textbook {
  Labels labels;
  std::vector<std::uint64_t> cores;

  Textbook(const Table& rows, const DbscanParameters& parameters, const Values& weights)
      : labels(rows.rows, -1) {
    std::vector<std::vector<std::size_t>> near(rows.rows);
    for (std::size_t row = 0; row < rows.rows; ++row) {
      double weight = 0;
      for (std::size_t other = 0; other < rows.rows; ++other) {
        if (other != row &&
            plain_distance(rows.row(row), rows.row(other), parameters.metric) > parameters.eps)
          continue;
        near[row].push_back(other);
        weight += weights.at_or(other, 1);
      }
      weight >= parameters.min_samples ? cores.push_back(row) : near[row].clear();
    }
    std::int64_t next = 0;
    for (const std::size_t core : cores) {
      if (labels[core] >= 0) continue;
      for (std::vector pending{core}; !pending.empty();) {
        const std::size_t row = pending.back();
        pending.pop_back();
        if (labels[row] >= 0) continue;
        labels[row] = next;
        pending.insert(pending.end(), near[row].begin(), near[row].end());
      }
      ++next;
    }
  }
};

/// `share` of the first row's distances to the others are within eps.
void check_as_textbook(const Dataset<float>& rows, double share, int least, Distance metric,
                       const Values& weights = {}) {
  const Table cells = as_table(rows);
  Numbers apart = generate(cells.rows, [&](std::size_t row) {
    return plain_distance(cells.row(1), cells.row(row), metric);
  });
  std::sort(apart.begin(), apart.end());
  DbscanParameters parameters{
      apart[static_cast<std::size_t>(share * static_cast<double>(apart.size()))] * 1.001 + 1e-13,
      least, metric};
  const Textbook expected(cells, parameters, weights);
  for (const Backend& backend : backend_variants()) {
    for (const SearchAlgorithm algorithm : algorithms) {
      parameters.algorithm = algorithm;
      CAPTURE(share, least, metric, algorithm, variant_name(backend));
      DBSCAN<float> model(parameters, backend);
      CHECK(model.fit_predict(rows, {weights}) == expected.labels);
      CHECK(model.core_sample_indices() == expected.cores);
    }
  }
}

}  // namespace

TEST_CASE("DBSCAN gives the textbook's labels") {
  Random random(1);
  const Numbers weights = generate(120, [&](std::size_t) { return random.whole(5) / 2; });
  for (const Cloud cloud : clouds) {
    CAPTURE(cloud);
    check_as_textbook(cloud_of<float>(cloud, 120, 2, 2), 0.03, 4, Distance::euclidean);
    check_as_textbook(cloud_of<float>(cloud, 120, 24, 3), 0.03, 5, Distance::euclidean, weights);
  }
  check_as_textbook(cloud_of<float>(Cloud::normal, 120, 3, 4), 0.03, 4, Distance::cosine);
  check_as_textbook(cloud_of<float>(Cloud::mostly_zero, 120, 50, 5), 0.03, 3, Distance::cosine);
}

TEST_CASE("DBSCAN gives the textbook's labels with many rows, columns or neighbours") {
  check_as_textbook(cloud_of<float>(Cloud::normal, 1500, 2, 6), 0.002, 3, Distance::euclidean);
  check_as_textbook(cloud_of<float>(Cloud::tight_clusters, 150, 784, 7), 0.03, 5,
                    Distance::euclidean);
  // More pairs than are kept.
  check_as_textbook(cloud_of<float>(Cloud::tight_clusters, 900, 8, 8), 0.2, 200,
                    Distance::euclidean);
}

TEST_CASE("a row on the border of two clusters does not join them") {
  for (const SearchAlgorithm algorithm : algorithms) {
    DBSCAN<float> model({.eps = 1, .min_samples = 4, .algorithm = algorithm});
    CHECK(model.fit_predict(table<float>(1, {0, 0.25, 0.5, 1, 2, 3, 3.5, 3.75, 4})) ==
          Labels{0, 0, 0, 0, 0, 1, 1, 1, 1});
    CHECK(reloaded(model).labels() == model.labels());
    CHECK(reloaded(model).n_clusters() == 2);
  }
}

TEST_CASE("DBSCAN tells floats apart far from zero, and counts a row at just eps") {
  for (const SearchAlgorithm algorithm : algorithms) {
    DBSCAN<float> model({.eps = 0.0625, .min_samples = 2, .algorithm = algorithm});
    CHECK(model.fit_predict(table<float>(1, {10000, 10000.25, 10001, 10000.1875})) ==
          Labels{-1, 0, -1, 0});
  }
}

TEST_CASE("ten weights of a tenth make a core") {
  const Numbers weights(10, 0.1);
  CHECK(DBSCAN<double>({.min_samples = 1})
            .fit(table(1, Numbers(10)), {weights})
            .core_sample_indices()
            .size() == 10);
}

TEST_CASE("50,000 rows that are all neighbours are one cluster") {
  Random random(9);
  const auto rows =
      table<float>(2, generate(100'000, [&](std::size_t) { return random.uniform(); }));
  CHECK(DBSCAN<float>({.eps = 2}).fit_predict(rows) == Labels(50'000, 0));
}

TEST_CASE("DBSCAN refuses bad input") {
  check_error("eps is 0", [] { DBSCAN<double>({.eps = 0}).fit(table(1, {1})); });
  check_error("inner_product",
              [] { DBSCAN<double>({.metric = Distance::inner_product}).fit(table(1, {1})); });
  check_error("row 1 of column 0 is missing", [] { DBSCAN<double>().fit(table(1, {1, missing})); });
  check_error("weight of row 0 is -1", [] { DBSCAN<double>().fit(table(1, {1}), {Numbers{-1}}); });
}

}  // namespace snapml::test::on_backend
