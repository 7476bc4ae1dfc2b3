// KMeans against plain Lloyd's steps.

#include "points_support.hpp"

namespace snapml::test::on_backend {
namespace {

using Clusters = std::vector<std::int64_t>;

Clusters plain_labels(const Table& rows, const Table& centres) {
  Clusters labels;
  for (std::size_t row = 0; row < rows.rows; ++row) {
    const Numbers apart = generate(centres.rows, [&](std::size_t centre) {
      return plain_distance(rows.row(row), centres.row(centre));
    });
    labels.push_back(std::min_element(apart.begin(), apart.end()) - apart.begin());
  }
  return labels;
}

Table plain_means(const Table& rows, const Clusters& labels, const Values& weights,
                  std::size_t count) {
  Table means{count, rows.columns, Numbers(count * rows.columns)};
  Numbers totals(count);
  for (std::size_t row = 0; row < rows.rows; ++row)
    totals[static_cast<std::size_t>(labels[row])] += weights.at_or(row, 1);
  for (std::size_t row = 0; row < rows.rows; ++row) {
    const auto label = static_cast<std::size_t>(labels[row]);
    detail::add_scaled(weights.at_or(row, 1) / totals[label], rows.row(row), means.row(label));
  }
  return means;
}

template <class Scalar>
void check_as_lloyd(const Dataset<Scalar>& rows, int count, int steps) {
  const Table cells = as_table(rows);
  const auto clusters = static_cast<std::size_t>(count);
  Random random(1);
  const Numbers weights = generate(cells.rows, [&](std::size_t) { return 0.1 + random.uniform(); });
  Table centres = plain_means(
      cells,
      [&] {
        Clusters dealt(cells.rows);
        for (std::size_t row = 0; row < cells.rows; ++row)
          dealt[row] = static_cast<std::int64_t>(row % clusters);
        return dealt;
      }(),
      weights, clusters);
  const auto start = table<Scalar>(cells.columns, centres.values);
  centres = as_table(start);
  for (int step = 0; step < steps; ++step)
    centres = plain_means(cells, plain_labels(cells, centres), weights, clusters);
  const Clusters labels = plain_labels(cells, centres);
  double inertia = 0;
  for (std::size_t row = 0; row < cells.rows; ++row)
    inertia +=
        weights[row] *
        std::pow(plain_distance(cells.row(row), centres.row(static_cast<std::size_t>(labels[row]))),
                 2);

  for (const Backend& backend : backend_variants()) {
    CAPTURE(count, cells.columns, variant_name(backend));
    KMeans<Scalar> model({.n_clusters = count, .max_iter = steps, .tol = 0}, backend);
    model.fit(rows, {.sample_weight = weights, .initial_centers = start.features});
    CHECK(model.labels() == labels);
    CHECK(model.inertia() == Approx(inertia).epsilon(1e-9));
    CHECK(largest_difference(model.cluster_centers().values, centres.values) < 1e-9);
    CHECK(model.predict(rows) == labels);
    const Table apart = model.transform(rows);
    double worst = 0;
    for (std::size_t i = 0; i < apart.values.size(); i += 3)
      worst =
          std::max(worst, std::abs(apart.values[i] - plain_distance(cells.row(i / clusters),
                                                                    centres.row(i % clusters))) /
                              (apart.values[i] + 1e-3));
    CHECK(worst < (sizeof(Scalar) == 4 ? 2e-5 : 1e-7));
  }
}

KMeans<double> fit_from(const Numbers& cells, const Numbers& start, const Values& weights = {}) {
  KMeans<double> model({.n_clusters = static_cast<int>(start.size()), .tol = 0});
  return model.fit(table(1, cells),
                   {.sample_weight = weights, .initial_centers = {start.data(), start.size(), 1}});
}

/// Row i is in blob i % 5.
Dataset<float> five_blobs(std::size_t rows, std::size_t columns) {
  Random random(2);
  return table<float>(columns, generate(rows * columns, [&](std::size_t i) {
                        return (i / columns % 5 == i % columns % 5 ? 30 : 0) + random.normal();
                      }));
}

bool finds_blobs(const Clusters& labels) {
  Clusters first(labels.begin(), labels.begin() + 5);
  for (std::size_t row = 0; row < labels.size(); ++row) {
    if (labels[row] != first[row % 5]) return false;
  }
  detail::sort_distinct(first);
  return first.size() == 5;
}

}  // namespace

TEST_CASE("KMeans takes Lloyd's steps") {
  for (const Cloud cloud : clouds) {
    CAPTURE(cloud);
    check_as_lloyd(cloud_of<float>(cloud, 130, 100, 3), 3, 4);
    check_as_lloyd(cloud_of<double>(cloud, 130, 29, 4), 3, 4);
  }
  const auto rows = cloud_of<float>(Cloud::lattice, 70, 5, 5);
  for (const auto& layout : {as_csr(rows), as_csc(rows), by_columns(rows)})
    check_as_lloyd(layout, 3, 3);
}

TEST_CASE("rows that KMeans passes over have not changed cluster") {
  check_as_lloyd(five_blobs(2500, 5), 5, 4);
  check_as_lloyd(cloud_of<float>(Cloud::uneven_columns, 2200, 3, 6), 2, 25);
  check_as_lloyd(cloud_of<float>(Cloud::normal, 2200, 4, 7), 7, 25);
  check_as_lloyd(cloud_of<float>(Cloud::uneven_columns, 300, 98, 8), 5, 15);
}

TEST_CASE("an empty cluster is moved to the farthest row") {
  CHECK(fit_from({0, 1, 10, 11}, {0, 10, 999}).inertia() == 0.5);
  CHECK(fit_from({0, 1, 2, 50}, {1, 998, 999}).inertia() == 0.5);
  for (const Seeding init : {Seeding::kmeans_plus_plus, Seeding::random}) {
    KMeans<float> model({.n_clusters = 3, .init = init});
    CHECK(model.fit(table<float>(1, {0, 0, 0, 5, 5})).inertia() == 0);
    CHECK(model.n_iter() < 5);
  }
}

TEST_CASE("the rounding of a mean does not keep an empty cluster moving") {
  CHECK(KMeans<double>({.n_clusters = 4, .tol = 0})
            .fit(table(1, {0.1, 0.1, 0.8, 0.2, 0.2, 0.8, 0.1}))
            .n_iter() < 5);
}

TEST_CASE("a huge or heavy row leaves nothing in the cluster that it left") {
  CHECK(fit_from({0.1, 0.2, 0.6, 1e30}, {0, -1e35}).cluster_centers()(0, 0) ==
        Approx(0.3).epsilon(1e-12));
  const KMeans<double> heavy =
      fit_from({0.1, 0.2, 0.6, 9, 9.1}, {8.95, 9.1}, Numbers{1, 1, 1, 1e18, 1e-3});
  CHECK(std::min(heavy.cluster_centers()(0, 0), heavy.cluster_centers()(1, 0)) > 0.29);
}

TEST_CASE("KMeans tells floats apart far from zero") {
  KMeans<float> model({.n_clusters = 3});
  model.fit(table<float>(1, {10000, 10000.25, 10001}));
  const auto query = table<float>(1, {10000.1875});
  const std::int64_t label = model.labels()[1];
  CHECK(model.predict(query) == Clusters{label});
  CHECK(model.predict_row(query.features.values) == label);
  CHECK(model.transform(query)(0, static_cast<std::size_t>(label)) == Approx(0.0625).epsilon(1e-6));
  CHECK(model.score(query) == -0.0625 * 0.0625);
}

TEST_CASE("KMeans predicts its labels with few centres and with many, in either order") {
  const Dataset<float> rows = cloud_of<float>(Cloud::normal, 333, 30, 1);
  for (const Backend& backend : backend_variants()) {
    for (const int clusters : {3, 100}) {
      const auto model = KMeans<float>({.n_clusters = clusters, .max_iter = 1}, backend).fit(rows);
      CHECK(model.predict(rows) == model.labels());
      CHECK(model.predict(by_columns(rows)) == model.labels());
      Numbers spoilt = cells(rows);
      spoilt.back() = missing;
      check_error("row 332 of column 29", [&] { model.predict(table<float>(30, spoilt)); });
    }
  }
}

TEST_CASE("KMeans predicts the nearer centre where floats cannot tell, at any scale") {
  const Numbers corners =
      generate(3 * 70, [](std::size_t at) { return std::sin(double(at * at)); });
  Random random(2);
  // Each row is a hair's breadth off the midpoint of the first two centres.
  const Numbers shares = generate(100, [&](std::size_t) { return 0.5 + 1e-9 * random.normal(); });
  const Numbers between = generate(100 * 70, [&](std::size_t at) {
    return std::lerp(corners[at % 70], corners[70 + at % 70], shares[at / 70]);
  });
  for (const Backend& backend : backend_variants()) {
    for (const auto& placing : {std::pair{1.0, 0.0}, {1, 1e4}, {1e-30, 0}, {1e30, 0}}) {
      const auto placed = [&](const Numbers& values) {
        return table(70, generate(values.size(), [&](std::size_t at) {
                       return values[at] * placing.first + placing.second;
                     }));
      };
      const auto model = KMeans<double>({.n_clusters = 3}, backend).fit(placed(corners));
      CAPTURE(placing.first, placing.second);
      const Dataset<double> rows = placed(between);
      CHECK(model.predict(rows) == plain_labels(as_table(rows), model.cluster_centers()));
    }
  }
}

TEST_CASE("sparse rows get the nearer of many centres where floats cannot tell, at any scale") {
  constexpr std::size_t columns = 200;
  constexpr std::size_t count = 70;
  const Table corners = as_table(cloud_of<double>(Cloud::mostly_zero, count, columns, 1));
  Random random(3);
  Numbers between(2 * count * columns);
  for (std::size_t row = 0; row < 2 * count; ++row) {
    const double share = 0.5 + (row % 2 == 0 ? 1e-9 : 0.1) * random.normal();
    detail::add_scaled(share, corners.row(row / 2).data(), columns, &between[row * columns]);
    detail::add_scaled(1 - share, corners.row((row / 2 + 9) % count).data(), columns,
                       &between[row * columns]);
  }
  for (const Backend& backend : backend_variants()) {
    for (const double scale : {0.37, 1e-30, 1e30}) {
      const auto scaled = [&](const Numbers& values) {
        return table(columns,
                     generate(values.size(), [&](std::size_t at) { return values[at] * scale; }));
      };
      const Dataset<double> centres = scaled(corners.values);
      KMeans<double> model({.n_clusters = count, .max_iter = 1}, backend);
      model.fit(centres, {.initial_centers = centres.features});
      const Dataset<double> rows = scaled(between);
      CAPTURE(scale, variant_name(backend));
      CHECK(model.predict(as_csr(rows)) == plain_labels(as_table(rows), model.cluster_centers()));
    }
  }
}

TEST_CASE("seeding and restarts find separate blobs") {
  const auto rows = five_blobs(100, 20);
  for (const std::int64_t seed : {0, 1, 2}) {
    for (const Backend& backend : backend_variants())
      CHECK(finds_blobs(
          KMeans<float>({.n_clusters = 5, .random_state = seed}, backend).fit_predict(rows)));
  }
  CHECK(finds_blobs(
      KMeans<float>({.n_clusters = 5, .init = Seeding::random, .n_init = 15}).fit_predict(rows)));
}

TEST_CASE("rows of weight 0 are not drawn, and move no centre") {
  const Numbers weights{0, 1, 3, 0, 1, 0};
  for (const Seeding init : {Seeding::kmeans_plus_plus, Seeding::random}) {
    KMeans<double> model({.n_clusters = 2, .init = init});
    Numbers centres = model.fit(table(1, {-1e6, 1, 2, 500, 9, 1e6}), {.sample_weight = weights})
                          .cluster_centers()
                          .values;
    std::sort(centres.begin(), centres.end());
    CHECK(centres == Numbers{1.75, 9});
  }
}

TEST_CASE("KMeans on ranks gives one process's clusters") {
  for (const auto& rows : {cloud_of<float>(Cloud::far_away, 60, 6, 9),
                           cloud_of<float>(Cloud::mostly_zero, 60, 40, 10)}) {
    for (const Seeding init : {Seeding::kmeans_plus_plus, Seeding::random}) {
      const KMeansParameters parameters{.n_clusters = 4, .init = init, .n_init = 2};
      const KMeans<float> alone = KMeans<float>(parameters).fit(rows);
      std::array<KMeans<float>, 4> models;
      on_uneven_ranks(rows.rows(), [&](Communicator& ranks, detail::Interval own) {
        models.at(ranks.rank()) =
            KMeans<float>(parameters, {1})
                .fit(rows.slice(own.begin, own.size()), {.communicator = &ranks});
      });
      Clusters joined;
      for (const auto& model : models) {
        CHECK((model_bytes(model) == model_bytes(models[0])));
        joined.insert(joined.end(), model.labels().begin(), model.labels().end());
      }
      CHECK(joined == alone.labels());
      CHECK(models[0].inertia() == Approx(alone.inertia()).epsilon(1e-9));
    }
  }
}

TEST_CASE("KMeans can be cancelled, saved and continued") {
  const auto rows = cloud_of<double>(Cloud::normal, 150, 2, 11);
  const KMeansParameters parameters{.n_clusters = 6, .tol = 0};
  KMeans<double> first(parameters);
  first.fit(rows, {.callback = [](const Progress& progress) { return progress.round < 2; }});
  CHECK(first.report().stop_reason == StopReason::cancelled);
  const KMeans<double> loaded = reloaded(first);
  CHECK(loaded.predict(rows) == first.labels());
  const KMeans<double> whole = KMeans<double>(parameters).fit(rows);
  CHECK(whole.n_iter() > 3);
  CHECK(KMeans<double>(parameters).fit_predict(rows, {.continue_from = &loaded.model()}) ==
        whole.labels());
}

TEST_CASE("KMeans refuses bad input, and keeps its model") {
  KMeans<double> model({.n_clusters = 2});
  model.fit(table(1, {0, 1}));
  check_error("n_clusters is 2; it must be at most 1", [&] { model.fit(table(1, {0})); });
  check_error("row 1 of column 0 is missing", [&] { model.fit(table(1, {0, missing})); });
  check_error("every weight is zero",
              [&] { model.fit(table(1, {0, 1}), {.sample_weight = Numbers(2)}); });
  check_error("there are 3 centres",
              [&] { model.fit(table(1, {0, 1}), {.initial_centers = {Numbers(3).data(), 3, 1}}); });
  check_error("must be finite", [] { fit_from({0, 1}, {0, missing}); });
  check_error("column 0 is missing", [&] { model.predict_row(Numbers{missing}); });
  check_error("2 feature columns", [&] { model.predict(table(2, {0, 1})); });
  CHECK(model.inertia() == 0);
}

}  // namespace snapml::test::on_backend
