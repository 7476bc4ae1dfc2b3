// The checks that every estimator passes. A new estimator joins by getting a case in the list.

#include <atomic>

#include "linear_support.hpp"

namespace {

std::atomic<std::size_t> allocations = 0;

}  // namespace

// Replacing these counts every allocation in the test program.
void* operator new(std::size_t size) {
  ++allocations;
  if (void* block = std::malloc(size + (size == 0 ? 1 : 0))) return block;
  throw std::bad_alloc();
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(size);
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }

namespace snapml::test::on_backend {
namespace {

/// `make` gives an estimator with sampling off. Two fits of one problem agree to `tolerance`.
template <class Made>
struct Case {
  using Estimator = Made;
  static constexpr bool takes_missing = false;
  static constexpr double tolerance = 1e-4;
};

template <class Made, int tree_percent = 100>
struct Boosted : Case<Made> {
  static constexpr bool takes_missing = true;
  static constexpr double tolerance = tree_percent == 100 ? 0 : 1e-4;
  static Made make() {
    SnapBoostParameters parameters = exact(6);
    parameters.learning_rate = 0.3;
    parameters.tree_select_probability = tree_percent / 100.0;
    return Made(parameters, {1});
  }
};

template <class Made>
struct Cart : Case<Made> {
  static constexpr bool takes_missing = true;
  // Leaves' means are summed in the order of the rows.
  static constexpr double tolerance = 1e-14;
  static Made make() {
    typename Made::Parameters parameters{.max_depth = 5, .max_features = 2};
    if constexpr (requires { parameters.bootstrap; }) {
      parameters.n_estimators = 9;
      parameters.bootstrap = false;
    }
    return Made(parameters, {1});
  }
};

template <class Made, Penalty penalty = Penalty::l2, Kernel kernel = Kernel::linear>
struct Linear : Case<Made> {
  static Made make() {
    return Made({.penalty = penalty, .tol = 1e-12, .kernel = kernel, .n_components = 20}, {1});
  }
};

using Cases =
    std::tuple<Boosted<SnapBoostRegressor<double>>, Boosted<SnapBoostClassifier<double>, 50>,
               Linear<LinearRegression<double>, Penalty::elasticnet>,
               Linear<LogisticRegression<double>, Penalty::l2, Kernel::rbf>,
               Linear<SupportVectorMachine<double>>, Cart<DecisionTreeRegressor<double>>,
               Cart<RandomForestClassifier<double>>>;

template <class Estimator>
Dataset<double> data_for() {
  return linear_table(
      {.rows = 120, .columns = 4, .classes = Estimator::is_classifier ? 3U : 0U, .density = 0.6});
}

}  // namespace

TEMPLATE_LIST_TEST_CASE("dense equals sparse", "", Cases) {
  const Dataset<double> data = data_for<typename TestType::Estimator>();
  const auto model = TestType::make().fit(data);
  const Numbers expected = model.predict_raw(data).values;
  for (const Dataset<double>& sparse : {as_csr(data), as_csr(data, true), as_csc(data)}) {
    CHECK(largest_difference(TestType::make().fit(sparse).predict_raw(data).values, expected) <=
          TestType::tolerance);
    CHECK(largest_difference(model.predict_raw(sparse).values, expected) < 1e-12);
  }
  // Columns that a sparse matrix lacks are zeros, and those that the model lacks are ignored.
  CHECK(largest_difference(model.predict_raw(as_csr(table(2, {1, 2}))).values,
                           model.predict_raw(table(4, {1, 2, 0, 0})).values) < 1e-12);
  CHECK(largest_difference(model.predict_raw(as_csr(table(5, {1, 2, 0, 3, 9}))).values,
                           model.predict_raw(table(4, {1, 2, 0, 3})).values) < 1e-12);
}

TEMPLATE_LIST_TEST_CASE("weights equal repeated rows", "", Cases) {
  const Dataset<double> data = data_for<typename TestType::Estimator>();
  const Numbers weights =
      generate(data.rows(), [](std::size_t row) { return static_cast<double>(row % 4); });
  Numbers values;
  Numbers targets;
  for (std::size_t row = 0; row < data.rows(); ++row) {
    for (std::size_t copy = 0; copy < row % 4; ++copy) {
      values.insert(values.end(), data.features.cell(row, 0), data.features.cell(row + 1, 0));
      targets.push_back(data.targets[row]);
    }
  }
  CHECK(largest_difference(
            TestType::make().fit(data, {.sample_weight = weights}).predict_raw(data).values,
            TestType::make().fit(table(4, values, targets)).predict_raw(data).values) <=
        TestType::tolerance);
}

TEMPLATE_LIST_TEST_CASE("a saved model loads as it was", "", Cases) {
  using Estimator = TestType::Estimator;
  const Dataset<double> data = data_for<Estimator>();
  const Folder folder;
  const Estimator model = TestType::make().fit(data);
  model.save(folder / "model");
  const Estimator loaded = Estimator::load(folder / "model");
  CHECK(loaded.predict_raw(data).values == model.predict_raw(data).values);
  CHECK((model_bytes(loaded) == folder.read("model")));
  folder.write("cut", folder.read("model").substr(0, 200));
  check_error("cut short", [&] { Estimator::load(folder / "cut"); });
}

TEMPLATE_LIST_TEST_CASE("one rank equals three", "", Cases) {
  const Dataset<double> data = data_for<typename TestType::Estimator>();
  std::vector<Numbers> scores(3);
  Numbers metrics(3);
  run_thread_ranks(3, [&](Communicator& ranks) {
    constexpr std::array<std::size_t, 4> cuts{0, 2, 2, 120};
    const Dataset<double> own =
        data.slice(cuts[ranks.rank()], cuts[ranks.rank() + 1] - cuts[ranks.rank()]);
    const auto model = TestType::make().fit(own, {.communicator = &ranks});
    scores[ranks.rank()] = model.predict_raw(data).values;
    metrics[ranks.rank()] = model.evaluate(own, &ranks)[1].value;
  });
  const auto alone = TestType::make().fit(data);
  CHECK(largest_difference(scores[0], alone.predict_raw(data).values) <= TestType::tolerance);
  CHECK((scores[1] == scores[0] && scores[2] == scores[0]));
  CHECK(largest_difference(metrics, Numbers(3, alone.evaluate(data)[1].value)) <=
        TestType::tolerance);
}

TEMPLATE_LIST_TEST_CASE("a bad cell on one rank is an error on all", "", Cases) {
  std::array<bool, 2> threw{};
  run_thread_ranks(2, [&](Communicator& ranks) {
    const double bad = ranks.rank() == 1 ? missing : 1;
    const Dataset<double> own =
        TestType::takes_missing ? table(1, {0, 1}, {0, bad}) : table(1, {0, bad}, {0, 1});
    try {
      TestType::make().fit(own, {.communicator = &ranks});
    } catch (const Error& error) {
      threw[ranks.rank()] = std::string(error.what()).contains("row 1");
    }
  });
  CHECK((threw[0] && threw[1]));
}

TEMPLATE_LIST_TEST_CASE("one row is predicted as a batch is, with no allocation", "", Cases) {
  const Dataset<double> data = data_for<typename TestType::Estimator>();
  const auto model = TestType::make().fit(data);
  Numbers one_by_one(data.rows());
  const std::size_t before = allocations;
  for (std::size_t row = 0; row < data.rows(); ++row)
    one_by_one[row] = model.predict_row(data.features.cell(row, 0));
  const std::size_t after = allocations;
  CHECK(after == before);
  CHECK(largest_difference(one_by_one, model.predict(data)) < 1e-12);
  CHECK(allocations > after);
}

TEMPLATE_LIST_TEST_CASE("empty, NaN, wrong-width and unfitted input is refused", "", Cases) {
  const Dataset<double> data = data_for<typename TestType::Estimator>();
  auto model = TestType::make();
  CHECK_THROWS_AS(model.predict(data), NotFittedError);
  CHECK_THROWS_AS(model.predict_row(data.features.values), NotFittedError);
  CHECK_THROWS_AS(model_bytes(model), NotFittedError);

  const Numbers expected = model.fit(data).predict(data);
  CHECK(model.predict(data.slice(0, 0)).empty());
  check_error("no rows", [&] { model.fit(data.slice(0, 0)); });
  check_error("2 rows have 3 targets", [&] { model.fit(table(1, {0, 1}, {0, 1, 1})); });
  check_error("the target of row 1 is nan", [&] { model.fit(table(1, {0, 1}, {0, missing})); });
  check_error("the weight of row 0 is nan",
              [&] { model.fit(table(1, {0, 1}, {0, 1}), {.sample_weight = Numbers{missing, 1}}); });
  check_error("every weight is zero",
              [&] { model.fit(table(1, {0, 1}, {0, 1}), {.sample_weight = Numbers{0, 0}}); });
  check_error("has 3 feature columns", [&] { model.predict(table(3, {1, 2, 3})); });
  check_error("the row has 3 values", [&] { model.predict_row(Numbers{1, 2, 3}); });
  if (model.is_classifier)
    check_error("only one class", [&] { model.fit(table(1, {0, 1}, {1, 1})); });
  const Dataset<double> gappy = table(4, {1, 2, 3, 4, 1, 2, missing, 4}, {0, 1});
  if (TestType::takes_missing) {
    CHECK(std::isfinite(model.predict_raw(gappy).values.back()));
  } else {
    for (const Dataset<double>& each : {gappy, as_csr(gappy)}) {
      check_error("row 1 of column 2 is missing", [&] { model.fit(each); });
      check_error("row 1 of column 2 is missing", [&] { model.predict(each); });
    }
  }
  CHECK(model.predict(data) == expected);
}

}  // namespace snapml::test::on_backend
