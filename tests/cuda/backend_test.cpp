// What only the CUDA backend has, and its agreement with the CPU's. scripts/gpu.sh runs
// these under compute-sanitizer, and those tagged [kernels] under its slower tools too.

#include "device_memory.hpp"
#include "linear_support.hpp"
#include "points_support.hpp"

namespace snapml::test::on_backend {
namespace {

template <class Scalar>
Dataset<Scalar> moved_to_device(Dataset<Scalar> data, DeviceCopies& copies) {
  MatrixView<Scalar>& matrix = data.features;
  const std::size_t entries =
      matrix.is_sparse() ? matrix.starts[matrix.lines()] : data.rows() * data.columns();
  const auto move = [&](IndexView& view, std::size_t count) {
    if (view) view = view.visit([&](const auto* own) { return IndexView(copies.of(own, count)); });
  };
  move(matrix.starts, matrix.lines() + 1);
  move(matrix.indices, entries);
  matrix.values = copies.of(matrix.values, entries);
  data.targets = std::span(copies.of(data.targets.data(), data.rows()), data.rows());
  return data;
}

/// Fewer than one cell in 32 is stored, so the device keeps the codes sparse.
Dataset<double> rare_words(std::size_t rows, std::size_t columns) {
  Random random(5);
  Numbers values(rows * columns);
  const Numbers targets = generate(rows, [&](std::size_t row) {
    double target = random.normal() / 10;
    for (int word = 0; word < 5; ++word) {
      const auto column = static_cast<std::size_t>(std::pow(columns, random.uniform()));
      values[row * columns + column] = column % 9 == 0 ? missing : random.whole(7) - 2;
      target += std::sin(static_cast<double>(column));
    }
    return target;
  });
  return table(columns, values, targets);
}

/// The share of two lists of numbers that differ by more than rounding.
double share_that_differs(const Numbers& a, const Numbers& b) {
  double count = 0;
  for (std::size_t i = 0; i < a.size(); ++i) count += std::abs(a[i] - b.at(i)) < 1e-5 ? 0 : 1;
  return count / static_cast<double>(a.size());
}

template <class OnGpu, class OnCpu>
void check_agreement(const typename OnGpu::Parameters& parameters, const Dataset<double>& data,
                     double most_that_differ = 0) {
  const OnCpu on_cpu = OnCpu(parameters).fit(data);
  const Numbers expected = on_cpu.predict_raw(data).values;
  CHECK(OnGpu::sharing(on_cpu).predict_raw(data).values == expected);
  CHECK(OnGpu::sharing(on_cpu).apply(data).values == on_cpu.apply(data).values);
  const OnCpu brought_back = OnCpu::sharing(OnGpu(parameters).fit(data));
  CHECK(share_that_differs(brought_back.predict_raw(data).values, expected) <= most_that_differ);
}

}  // namespace

TEST_CASE("boosting grows the CPU's trees, and predicts with its bits", "[cuda][kernels]") {
  const Dataset<double> mixed = mixed_table(5000, 10, 300, 1);
  const SnapBoostParameters parameters{
      .num_round = 3, .max_depth = 4, .subsample = 0.7, .colsample_bynode = 0.6};
  SnapBoostParameters with_categories = parameters;
  with_categories.categorical_features = {0, 3};
  check_agreement<SnapBoostRegressor<double>, snapml::SnapBoostRegressor<double>>(with_categories,
                                                                                  mixed);
  check_agreement<SnapBoostClassifier<double>, snapml::SnapBoostClassifier<double>>(
      parameters, with_classes(mixed, 3));
  const Dataset<double> words = rare_words(900, 400);
  for (const Dataset<double>& layout : {as_csr(words), as_csc(words)})
    check_agreement<SnapBoostRegressor<double>, snapml::SnapBoostRegressor<double>>(parameters,
                                                                                    layout);
}

// The CPU scores most splits in floats, so the two may break a near tie differently.
TEST_CASE("forests draw the CPU's rows and features, and predict with its bits",
          "[cuda][kernels]") {
  const Dataset<double> mixed = mixed_table(9000, 0, 300, 2);
  for (const bool use_histograms : {true, false}) {
    const RandomForestParameters parameters{.n_estimators = 2,
                                            .max_depth = 4,
                                            .min_samples_leaf = 20,
                                            .max_features = 6,
                                            .use_histograms = use_histograms,
                                            .categorical_features = {0, 3}};
    check_agreement<RandomForestRegressor<double>, snapml::RandomForestRegressor<double>>(
        parameters, mixed, 0.02);
    check_agreement<RandomForestClassifier<double>, snapml::RandomForestClassifier<double>>(
        parameters, with_classes(mixed, 6), 0.02);
  }
  check_agreement<RandomForestRegressor<double>, snapml::RandomForestRegressor<double>>(
      {.n_estimators = 2, .max_depth = 4, .max_features = 40}, as_csr(rare_words(900, 400)), 0.02);
}

TEST_CASE("a tree of many classes and many values fits every row", "[cuda]") {
  Random random(3);
  const Dataset<double> data =
      table(2, generate(4400, [&](std::size_t) { return random.normal(); }));
  const Numbers labels = generate(data.rows(), [&](std::size_t row) {
    return std::floor(700 / (1 + std::exp(-*data.features.cell(row, 0))));
  });
  DecisionTreeClassifier<double> stump({.max_depth = 1, .use_histograms = false});
  const Table shares = stump.fit(data.features, labels).predict_proba(data.slice(0, 1));
  REQUIRE(shares.columns > 512);
  CHECK(std::accumulate(shares.values.begin(), shares.values.end(), 0.0) == Approx(1));
  Numbers coarse = labels;
  for (double& label : coarse) label = std::floor(label / 30);
  DecisionTreeClassifier<double> tree({.use_histograms = false});
  CHECK(tree.fit(data.features, coarse).predict(data) == coarse);
}

TEST_CASE("trees whose ladders are too large for each to have room take turns", "[cuda]") {
  const Numbers labels =
      generate(1200, [](std::size_t row) { return std::floor(static_cast<double>(row) / 2); });
  const Dataset<double> data = table(1, labels, labels);
  const RandomForestParameters parameters{.n_estimators = 8, .max_depth = 1};
  CHECK((model_bytes(RandomForestClassifier<double>(parameters, {8, {}, 10 << 20}).fit(data)) ==
         model_bytes(RandomForestClassifier<double>(parameters, {1}).fit(data))));
}

TEST_CASE("rows too wide for one tile meet the optimality conditions", "[cuda][kernels]") {
  const Shape shape{.rows = 45, .columns = 2300, .classes = 2};
  const LinearParameters parameters{
      .loss = LinearLoss::logistic, .solver = Solver::newton, .tol = 1e-6};
  CHECK(fit_and_audit(parameters, linear_table<float>(shape)).violation < 1e-2);
  CHECK(fit_and_audit(parameters, by_columns(linear_table(shape))).violation < 1e-2);
}

TEST_CASE("input on the device gives the model of input on the host", "[cuda]") {
  const Dataset<double> mixed = mixed_table(300, 0, 4, 3);
  const Dataset<double> plain = linear_table({.classes = 3, .density = 0.6});
  const auto check_same = [](auto estimator, const Dataset<double>& data, double tolerance) {
    const Numbers expected = estimator.fit(data).predict_raw(data).values;
    for (const Dataset<double>& layout : {data, by_columns(data), as_csr(data), as_csc(data)}) {
      // One of them is on another device, if there is one.
      DeviceCopies copies(layout.features.row_stride == 1 ? Cuda::device_count() - 1 : 0);
      const Dataset<double> moved = moved_to_device(layout, copies);
      CHECK(largest_difference(estimator.fit(moved).predict_raw(moved).values, expected) <=
            tolerance);
      CHECK(estimator.evaluate(moved)[0].value == Approx(estimator.evaluate(data)[0].value));
    }
  };
  check_same(
      SnapBoostRegressor<double>({.num_round = 2, .max_depth = 3, .categorical_features = {0}}),
      mixed, 0);
  check_same(SnapBoostRegressor<double>({.num_round = 2, .tree_select_probability = 0}), mixed,
             1e-3);
  check_same(RandomForestRegressor<double>({.n_estimators = 2, .max_depth = 2, .oob_score = true}),
             mixed, 0);
  check_same(LinearRegression<double>(), plain, 1e-9);
  check_same(LogisticRegression<double>({.tol = 1e-12}), plain, 1e-4);
  check_same(LogisticRegression<double>({.tol = 1e-12, .normalize = true}), plain, 1e-4);
  check_same(LinearRegression<double>(
                 {.penalty = Penalty::l1, .solver = Solver::coordinate_descent, .tol = 1e-12}),
             plain, 1e-4);

  DeviceCopies copies;
  const std::array<float, 3> x{0, 1, 2};
  const std::array<int, 3> y{1, 3, 5};
  LinearRegression<float> line({.regularizer = 0});
  line.fit({copies.of(x.data(), 3), 3, 1}, std::span(copies.of(y.data(), 3), 3));
  CHECK(line.coef()(0, 0) == Approx(2));
  check_error("row 1 of column 0 is missing", [&] {
    LinearRegression<double>().fit(moved_to_device(table(1, {0, missing}, {0, 1}), copies));
  });
}

TEST_CASE("a strided view of device memory is read where it lies", "[cuda]") {
  const Dataset<double> data = linear_table({.rows = 700, .columns = 9, .classes = 2});
  const auto some_backwards = [&](const double* cells) {
    return MatrixView<double>::strided(cells + 700 * 9 - 1, 700, 4, -9, -2);
  };
  DeviceCopies copies;
  const auto on_host = some_backwards(data.features.values);
  const auto on_device = some_backwards(copies.of(data.features.values, 700 * 9));
  LogisticRegression<double> linear;
  const Numbers coefficients = linear.fit(on_host, data.targets).coef().values;
  CHECK(linear.fit(on_device, data.targets).coef().values == coefficients);
  SnapBoostClassifier<double> boosted(exact());
  const std::string expected = model_bytes(boosted.fit(on_host, data.targets));
  CHECK((model_bytes(boosted.fit(on_device, data.targets)) == expected));
}

TEST_CASE("rows that do not fit in memory are streamed, by every linear solver", "[cuda]") {
  for (const double density : {1.0, 0.5}) {
    for (const auto& [loss, penalty, solver, classes] :
         {std::tuple(LinearLoss::logistic, Penalty::l2, Solver::newton, 2U),
          std::tuple(LinearLoss::logistic, Penalty::l2, Solver::newton, 3U),
          std::tuple(LinearLoss::squared_hinge, Penalty::l2, Solver::coordinate_descent, 2U),
          std::tuple(LinearLoss::squared_error, Penalty::l1, Solver::coordinate_descent, 0U)}) {
      const Dataset<double> dense =
          linear_table({.rows = 500, .columns = 120, .classes = classes, .density = density});
      const LinearParameters parameters{
          .regularizer = 40, .penalty = penalty, .loss = loss, .solver = solver, .tol = 1e-6};
      CAPTURE(density, loss, classes);
      const Dataset<double> data = density < 1 ? as_csr(dense) : dense;
      const Cuda small{.memory_limit = 400'000};
      CHECK(fit_and_audit(parameters, data, small).objective ==
            Approx(fit_and_audit(parameters, data).objective).epsilon(1e-5));
    }
  }
}

TEST_CASE("streamed dual descent converges on rows that are sorted by label", "[cuda]") {
  const Dataset<double> data =
      linear_table({.rows = 1500, .columns = 56, .classes = 2, .sorted = true});
  const LinearParameters parameters{
      .regularizer = 100, .loss = LinearLoss::hinge, .dual = true, .max_iter = 300};
  CHECK(fit_and_audit(parameters, data, {.memory_limit = 500'000}).objective ==
        Approx(fit_and_audit(parameters, data).objective).epsilon(2e-4));
}

TEST_CASE("trees have the same bits in little memory", "[cuda]") {
  const Dataset<double> data = mixed_table(3000, 0, 4, 4);
  const Cuda small{.memory_limit = 900'000};
  const SnapBoostRegressor<double> boosted =
      SnapBoostRegressor<double>(exact(1, 6), small).fit(data);
  CHECK((model_bytes(boosted) == model_bytes(SnapBoostRegressor<double>(exact(1, 6)).fit(data))));
  CHECK(boosted.predict(data) ==
        snapml::SnapBoostRegressor<double>::sharing(boosted).predict(data));
  const RandomForestParameters parameters{.n_estimators = 3, .max_depth = 3, .max_features = 3};
  CHECK((model_bytes(RandomForestRegressor<double>(parameters, small).fit(data)) ==
         model_bytes(RandomForestRegressor<double>(parameters).fit(data))));
}

TEST_CASE("coordinate descent converges where every step is like the others in flight",
          "[cuda][kernels]") {
  const Shape shape{.rows = 200, .columns = 40, .classes = 2, .correlation = 0.995};
  const Dataset<double> data = linear_table(shape);
  for (const Penalty penalty : {Penalty::l2, Penalty::elasticnet}) {
    LinearParameters parameters{
        .regularizer = 100, .penalty = penalty, .loss = LinearLoss::squared_hinge, .tol = 1e-6};
    const double expected =
        audit(snapml::SupportVectorMachine<double>(parameters).fit(data), data).objective;
    parameters.solver = Solver::coordinate_descent;
    CHECK(fit_and_audit(parameters, data).objective == Approx(expected).epsilon(1e-5));
  }
}

TEST_CASE("a forest is the same from several GPUs, and the current device is left alone",
          "[cuda]") {
  std::vector<int> backwards;
  for (int id = Cuda::device_count(); id-- > 0;) backwards.push_back(id);
  const Dataset<double> data = with_classes(mixed_table(200, 0, 4, 5), 2);
  const RandomForestParameters parameters{.n_estimators = 9, .max_depth = 4};
  const std::string expected =
      model_bytes(RandomForestClassifier<double>(parameters, {1}).fit(data));
  CHECK((model_bytes(RandomForestClassifier<double>(parameters, {5, backwards}).fit(data)) ==
         expected));
  CHECK(
      LogisticRegression<double>({}, {0, backwards}).fit(linear_table({.classes = 3})).converged());
  CHECK(current_device() == 0);
}

TEST_CASE("ranks share out the GPUs, and join sparse codes into one forest", "[cuda]") {
  const auto count = static_cast<std::size_t>(Cuda::device_count());
  CHECK(Cuda().for_rank({count - 1, count}).devices_in_use() ==
        std::vector{Cuda::device_count() - 1});
  CHECK(Cuda{0, {0}}.for_rank({1, 2}).devices_in_use() == std::vector{0});
  const Dataset<double> data = as_csr(rare_words(40, 200));
  const RandomForestParameters parameters{.n_estimators = 2, .max_depth = 2, .max_features = 20};
  std::array<std::string, 3> models;
  run_thread_ranks(3, [&](Communicator& ranks) {
    const Dataset<double> own =
        data.slice(ranks.rank() == 2 ? 15 : 0, std::array{15U, 0U, 25U}.at(ranks.rank()));
    models.at(ranks.rank()) =
        model_bytes(RandomForestRegressor<double>(parameters).fit(own, {.communicator = &ranks}));
  });
  const std::string alone = model_bytes(RandomForestRegressor<double>(parameters).fit(data));
  CHECK((models == std::array{alone, alone, alone}));
}

TEST_CASE("a missing GPU or too little memory is an error, and the model is kept", "[cuda]") {
  const Dataset<double> data = mixed_table(2000, 0, 4, 6);
  SnapBoostRegressor<double> model(exact());
  const std::string before = model_bytes(model.fit(data));
  model.backend().device_ids = {Cuda::device_count()};
  check_error("device_ids has", [&] { model.fit(data); });
  model.backend().device_ids = {0, 0};
  check_error("device_ids has 0 twice", [&] { model.predict(data); });
  model.backend() = {.memory_limit = 50'000};
  CHECK_THROWS_AS(model.fit(data), DeviceError);
  check_error("too little memory", [&] { model.fit(data); });
  check_error("memory_limit is 50000 bytes", [&] { model.fit(data); });
  CHECK((model_bytes(model) == before));
  CHECK(model.backend().memory_use->at(0) == 0);
}

TEST_CASE("clusters, projections and searches stream their rows, or take them from the device",
          "[cuda][kernels]") {
  const auto rows = cloud_of<float>(Cloud::normal, 700, 24, 1);
  DeviceCopies copies;
  Dataset<float> labelled = rows;
  labelled.targets = Numbers(rows.rows());
  const auto results = [](const auto& backend, const Dataset<float>& data) {
    using Own = std::decay_t<decltype(backend)>;
    Numbers all =
        snapml::KMeans<float, Own>(
            {.n_clusters = 3, .init = Seeding::random, .n_init = 1, .max_iter = 2}, backend)
            .fit(data)
            .cluster_centers()
            .values;
    detail::append_items(
        all, snapml::PCA<float, Own>({.n_components = 2}, backend).fit_transform(data).values);
    detail::append_items(all, snapml::NearestNeighbors<float, Own>({}, backend)
                                  .fit(data)
                                  .kneighbors(data.slice(0, 9))
                                  .distances);
    return all;
  };
  const Numbers expected = results(Cpu(), rows);
  CHECK(largest_difference(results(Cuda{.memory_limit = 80'000}, rows), expected) < 1e-9);
  CHECK(largest_difference(results(Cuda(), moved_to_device(labelled, copies)), expected) < 1e-9);
}

}  // namespace snapml::test::on_backend
