// PCA and TruncatedSVD, by the conditions that define their components.

#include "points_support.hpp"

namespace snapml::test::on_backend {
namespace {

/// Rows whose singular values fall by `ratio`, about `offset`.
template <class Scalar>
Dataset<Scalar> falling(std::size_t rows, std::size_t columns, std::size_t rank, double ratio,
                        double offset = 0) {
  Random random(rows + columns);
  const Numbers across = generate(rank * columns, [&](std::size_t) { return random.normal(); });
  Numbers values(rows * columns, offset);
  for (std::size_t i = 0; i < rows * rank; ++i)
    detail::add_scaled(random.normal() * std::pow(ratio, static_cast<double>(i % rank)),
                       &across[i % rank * columns], columns, &values[i / rank * columns]);
  return table<Scalar>(columns, values);
}

Table less_mean(Table rows, bool centres) {
  Numbers mean(rows.columns);
  for (std::size_t row = 0; centres && row < rows.rows; ++row)
    detail::add_scaled(1 / static_cast<double>(rows.rows), rows.row(row), mean);
  for (std::size_t row = 0; row < rows.rows; ++row) detail::add_scaled(-1, mean, rows.row(row));
  return rows;
}

/// X'X v, and X v.
std::pair<Numbers, Numbers> image_of(const Table& rows, std::span<const double> vector) {
  const Numbers products =
      generate(rows.rows, [&](std::size_t row) { return detail::dot(rows.row(row), vector); });
  Numbers image(rows.columns);
  for (std::size_t row = 0; row < rows.rows; ++row)
    detail::add_scaled(products[row], rows.row(row), image);
  return {image, products};
}

/// A lower bound, by power iterations, on the greatest singular value that the components leave.
double greatest_left(const Table& rows, const Table& components) {
  Numbers vector = generate(rows.columns,
                            [](std::size_t j) { return std::sin(static_cast<double>(j * j + 1)); });
  for (int step = 0; step < 12; ++step) {
    vector = image_of(rows, vector).first;
    for (std::size_t k = 0; k < 2 * components.rows; ++k)
      detail::add_scaled(-detail::dot(components.row(k % components.rows), vector),
                         components.row(k % components.rows), vector);
    const double length = std::sqrt(detail::dot(vector, vector));
    for (double& cell : vector) cell /= length;
  }
  const Numbers products = image_of(rows, vector).second;
  return std::sqrt(detail::dot(products, products));
}

/// The components are orthonormal eigenvectors, none that is left is greater, and all else follows.
template <class Estimator, class Scalar>
void check_components(Estimator model, const Dataset<Scalar>& data, double tolerance) {
  constexpr bool centres = Estimator::name == "pca";
  const Table transformed = model.fit_transform(data);
  const Table rows = less_mean(as_table(data), centres);
  const Table& components = model.components();
  const Numbers& values = model.singular_values();
  const Table scores = less_mean(transformed, true);
  const Table spread = less_mean(rows, true);
  std::array<double, 5> worst{};
  for (std::size_t k = 0; k < components.rows; ++k) {
    const auto own = components.row(k);
    auto [image, products] = image_of(rows, own);
    detail::add_scaled(-values[k] * values[k], own, image);
    const Numbers column = generate(rows.rows, [&](std::size_t row) { return scores(row, k); });
    const double variance =
        detail::dot(column, column) / static_cast<double>(rows.rows - (centres ? 1 : 0));
    worst[0] = std::max(worst[0], std::sqrt(detail::dot(image, image)) / values[0] / values[0]);
    worst[1] = std::max(
        worst[1],
        largest_difference(
            products, generate(rows.rows, [&](std::size_t row) { return transformed(row, k); })) /
            values[0]);
    worst[2] = std::max(worst[2], std::abs(variance - model.explained_variance()[k]) /
                                      (variance + 1e-12 * model.model().total_variance));
    worst[3] = std::max(worst[3], std::abs(model.explained_variance_ratio()[k] -
                                           detail::dot(column, column) /
                                               detail::dot(spread.values, spread.values)));
    for (std::size_t other = 0; other <= k; ++other)
      worst[4] = std::max(worst[4],
                          std::abs(detail::dot(own, components.row(other)) - (other == k ? 1 : 0)));
    if (*std::max_element(own.begin(), own.end()) <
        -*std::min_element(own.begin(), own.end()) * (1 - 1e-8))
      FAIL("a sign is wrong");
  }
  CAPTURE(Estimator::name, rows.rows, rows.columns, variant_name(model.backend()), worst);
  CHECK(*std::max_element(worst.begin(), worst.end()) < tolerance);
  CHECK(std::is_sorted(values.rbegin(), values.rend()));
  if (components.rows < std::min(rows.rows - 1, rows.columns))
    CHECK(greatest_left(rows, components) <= values.back() * (1 + tolerance) + 1e-9 * values[0]);
}

}  // namespace

TEST_CASE("components are the greatest eigenvectors") {
  for (const Backend& backend : backend_variants()) {
    for (const Cloud cloud : clouds) {
      CAPTURE(cloud);
      check_components(PCA<float>({}, backend), cloud_of<float>(cloud, 50, 19, 1), 1e-6);
      check_components(TruncatedSVD<double>({.n_components = 3}, backend),
                       cloud_of<double>(cloud, 20, 35, 2), 1e-4);
    }
    const auto rows = falling<double>(40, 70, 25, 0.6, 3);
    for (const auto& layout : {rows, as_csr(rows), by_columns(rows)}) {
      check_components(
          PCA<double>({.n_components = 4, .svd_solver = SvdSolver::randomized}, backend), layout,
          1e-9);
      check_components(
          TruncatedSVD<double>({.n_components = 4, .algorithm = SvdSolver::randomized}, backend),
          layout, 1e-9);
    }
  }
}

TEST_CASE("large problems' components are the greatest eigenvectors") {
  const auto tall = falling<float>(700, 150, 40, 0.85, 1e3);
  const auto sparse = cloud_of<float>(Cloud::mostly_zero, 300, 700, 3);
  for (const Backend& backend : backend_variants()) {
    check_components(PCA<float>({.n_components = 5}, backend), tall, 1e-5);
    check_components(PCA<float>({.n_components = 8, .svd_solver = SvdSolver::randomized}, backend),
                     by_columns(falling<float>(200, 600, 30, 0.8)), 1e-5);
    check_components(PCA<float>({.n_components = 3, .svd_solver = SvdSolver::full}, backend),
                     sparse, 1e-4);
    check_components(TruncatedSVD<float>({.n_components = 30,
                                          .algorithm = SvdSolver::randomized,
                                          .n_iter = 40,
                                          .n_oversamples = 30},
                                         backend),
                     sparse, 1e-4);
  }
  // Too few rows, or too low a rank, for all the vectors.
  check_components(PCA<double>(), falling<double>(20, 900, 30, 0.9), 1e-8);
  check_components(PCA<float>({.n_components = 12, .svd_solver = SvdSolver::randomized}),
                   falling<float>(200, 600, 12, 0.5), 1e-5);
  check_components(TruncatedSVD<float>({.n_components = 5, .algorithm = SvdSolver::randomized}),
                   tall, 1e-4);
}

TEST_CASE("repeated eigenvalues are all found") {
  // Two copies of one block, side by side, share each of theirs.
  const Table block = as_table(falling<double>(90, 80, 80, 0.9));
  const auto rows = table(160, generate(180 * 160, [&](std::size_t i) {
                            return i / 160 / 90 == i % 160 / 80 ? block(i / 160 % 90, i % 80) : 0;
                          }));
  const Numbers values = TruncatedSVD<double>({.n_components = 4, .algorithm = SvdSolver::full})
                             .fit(rows)
                             .singular_values();
  CHECK(values[0] == Approx(values[1]).epsilon(1e-12));
  CHECK(values[2] == Approx(values[3]).epsilon(1e-12));
}

TEST_CASE("a flat spectrum is resolved in few rounds, with ties, a spike, and at any scale") {
  constexpr std::size_t size = 900;
  std::vector<std::uint32_t> places(size + 1);
  std::iota(places.begin(), places.end(), 0);
  const auto check = [&]<class Scalar>(Scalar scale, double spike, double ties) {
    std::vector<Scalar> diagonal;
    for (double j = 0; diagonal.size() < size; ++j)
      diagonal.push_back(static_cast<Scalar>(scale * (j == 0     ? spike
                                                      : j < ties ? 1
                                                                 : 0.98 - j / 1000)));
    TruncatedSVD<Scalar> model({.n_components = 3, .algorithm = SvdSolver::full});
    model.fit(MatrixView<Scalar>::csr(size, size, places.data(), places.data(), diagonal.data()));
    CAPTURE(scale, spike, ties);
    for (std::size_t k = 0; k < 3; ++k)
      CHECK(model.singular_values()[k] / diagonal[k] == Approx(1).epsilon(1e-8));
    // Plain powers take over 200.
    CHECK(model.report().rounds_kept < (spike > 1 ? 150 : 30));
  };
  check(1.0F, 1, 0);
  check(1.0F, 1, 40);
  check(1e8F, 5, 0);
  check(1e-70, 1, 0);
  check(1e70, 1, 40);
}

TEST_CASE("whitening does not blow up a direction without variance") {
  for (const std::size_t copies : {1U, 20'000U}) {
    const auto rows = table<float>(2, generate(6 * copies, [](std::size_t i) {
                                     return 1e6 + (static_cast<double>(i / 2 % 3) - 1) *
                                                      static_cast<double>(i % 2 + 1);
                                   }));
    PCA<float> model({.whiten = true});
    const Table white = model.fit_transform(rows);
    const double variance =
        10 * static_cast<double>(copies) / (3 * static_cast<double>(copies) - 1);
    CHECK(model.explained_variance()[0] == Approx(variance).epsilon(1e-9));
    CHECK(model.explained_variance()[1] == 0);
    const double step = std::sqrt(5 / variance);
    CHECK(largest_difference({white.values.begin(), white.values.begin() + 6},
                             {-step, 0, 0, 0, step, 0}) < 1e-9);
  }
}

TEST_CASE("a column of size 1e-3 keeps its variance beside one of 1e6") {
  Random random(4);
  const auto rows = table(
      3, generate(600, [&](std::size_t i) { return random.normal() * (i % 3 == 1 ? 1e6 : 1e-3); }));
  const Table white = PCA<double>({.whiten = true}).fit_transform(rows);
  for (std::size_t k = 0; k < 3; ++k) {
    const Numbers column = generate(200, [&](std::size_t row) { return white(row, k); });
    CHECK(detail::dot(column, column) == Approx(199).epsilon(1e-6));
  }
}

TEST_CASE("a large offset or column costs the other components nothing") {
  // A year, and one of 40 categories.
  const auto years = as_csr(table<float>(41, generate(41 * 2500, [](std::size_t i) {
                                           return i % 41 == 0
                                                      ? 2020.0 + static_cast<double>(i / 41 % 3)
                                                  : i / 41 % 40 + 1 == i % 41 ? 1.0
                                                                              : 0.0;
                                         })));
  for (const SvdSolver solver : {SvdSolver::full, SvdSolver::randomized})
    CHECK(
        PCA<float>({.n_components = 1, .svd_solver = solver}).fit(years).explained_variance()[0] ==
        Approx(2.0 / 3).epsilon(1e-3));

  const auto values = [](const Dataset<double>& rows, SvdSolver solver) {
    const Numbers all =
        TruncatedSVD<double>({.n_components = 3, .algorithm = solver, .n_iter = 100})
            .fit(rows)
            .singular_values();
    return Numbers{all[1], all[2]};
  };
  Random random(6);
  const auto moved = table(6, generate(600, [&](std::size_t) { return 1e9 + random.normal(); }));
  const auto wide =
      table(900, generate(900 * 250, [&](std::size_t i) {
              return i % 900 == 0 ? 1e9 * random.normal() : i % 900 < 60 ? random.normal() : 0;
            }));
  for (const auto& rows : {moved, as_csr(wide)})
    CHECK(largest_difference(values(rows, SvdSolver::full), values(rows, SvdSolver::randomized)) <
          1e-4);
}

TEST_CASE("a float column whose squares underflow keeps its variance") {
  const auto rows = table<float>(2, generate(120'000, [](std::size_t i) {
                                   return i % 2 == 0 ? static_cast<double>(i / 2 % 2)
                                                     : 1e-25 * static_cast<double>(i / 4 % 2);
                                 }));
  CHECK(PCA<float>().fit(rows).explained_variance()[1] * 1e50 == Approx(0.25).epsilon(1e-3));
}

TEST_CASE("rows come back from all their components, after a reload too") {
  const auto rows = falling<float>(30, 6, 6, 0.5, 100);
  for (const bool whiten : {false, true}) {
    const PCA<float> model = reloaded(PCA<float>({.whiten = whiten}).fit(rows));
    const Table transformed = model.transform(rows);
    CHECK(largest_difference(model.inverse_transform(transformed).values, cells(rows)) < 1e-10);
    Numbers one(6);
    model.transform_row(rows.features.values, one);
    CHECK(largest_difference(one, {transformed.row(0).begin(), transformed.row(0).end()}) < 1e-12);
  }
}

TEST_CASE("a share of the variance chooses the components") {
  // The variances are in the ratio 16 : 9 : 4 : 1.
  const auto rows = table(
      4, generate(32, [](std::size_t i) {
        return i / 8 == i % 4 ? static_cast<double>(4 - i % 4) * (i / 4 % 2 == 0 ? 1 : -1) : 0;
      }));
  for (const auto& [share, count] :
       {std::pair{0.5, 1U}, {0.6, 2U}, {0.9, 3U}, {0.99, 4U}, {1.0, 4U}})
    CHECK(PCA<double>({.n_components = share}).fit(rows).n_components() == count);
  CHECK(PCA<double>({.n_components = 2}).fit(rows).noise_variance() == Approx(5.0 / 7));
}

TEST_CASE("constant rows, and a single row, have components of no variance") {
  for (const SvdSolver solver : {SvdSolver::full, SvdSolver::randomized}) {
    for (const std::size_t rows : {1U, 30U}) {
      PCA<double> model({.n_components = 1, .whiten = true, .svd_solver = solver});
      CHECK(model.fit_transform(table(20, Numbers(20 * rows, 0.1))).values == Numbers(rows));
      CHECK(model.explained_variance_ratio() == Numbers{0});
      CHECK(detail::dot(model.components().values, model.components().values) == Approx(1));
    }
  }
}

TEST_CASE("ranks get one process's components") {
  for (const auto& rows :
       {falling<float>(40, 30, 10, 0.7, 50), cloud_of<float>(Cloud::mostly_zero, 40, 60, 5)}) {
    for (const SvdSolver solver : {SvdSolver::full, SvdSolver::randomized}) {
      const auto fit = [&](const Dataset<float>& some, Communicator* ranks) {
        Numbers all = PCA<float>({.n_components = 3, .svd_solver = solver}, {1})
                          .fit(some, {.communicator = ranks})
                          .components()
                          .values;
        const auto svd =
            TruncatedSVD<float>({.algorithm = solver}, {1}).fit(some, {.communicator = ranks});
        for (const Numbers& more : {svd.components().values, svd.explained_variance()})
          all.insert(all.end(), more.begin(), more.end());
        return all;
      };
      std::array<Numbers, 4> found;
      on_uneven_ranks(rows.rows(), [&](Communicator& ranks, detail::Interval own) {
        found.at(ranks.rank()) = fit(rows.slice(own.begin, own.size()), &ranks);
      });
      CHECK(largest_difference(found[0], fit(rows, nullptr)) < 1e-8);
      CHECK(std::count(found.begin(), found.end(), found[0]) == 4);
    }
  }
}

TEST_CASE("projections refuse bad input") {
  auto rows = table(2, {0, 1, 2, 4, 5, 5});
  check_error("n_components is 3; with 3 rows and 2 columns",
              [&] { PCA<double>({.n_components = 3}).fit(rows); });
  check_error("n_components is 3", [&] { TruncatedSVD<double>({.n_components = 3}).fit(rows); });
  for (const SvdSolver solver : {SvdSolver::full, SvdSolver::randomized})
    check_error("row 1 of column 1 is missing",
                [&] { PCA<double>({.svd_solver = solver}).fit(table(2, {0, 1, 2, missing})); });
  const PCA<double> model = PCA<double>().fit(rows);
  check_error("row 0 of column 0 is -inf", [&] { model.transform(table(2, {-infinity, 0})); });
  check_error("there are 2 components", [&] { model.inverse_transform(Table{1, 1, {0}}); });
  rows.weights = Numbers(3, 1);
  check_error("weights", [&] { PCA<double>().fit(rows); });
}

}  // namespace snapml::test::on_backend
