// What linear estimators do beyond finding an optimum.

#include "linear_support.hpp"

namespace snapml::test::on_backend {
namespace {

/// Two classes in rings, which no line parts.
Dataset<double> rings(std::size_t rows, std::uint64_t seed) {
  Random random(seed);
  const Numbers values = generate(2 * rows, [&](std::size_t) { return random.normal(); });
  return table(2, values, generate(rows, [&](std::size_t row) {
                 return std::hypot(values[2 * row], values[2 * row + 1]) > 1.2 ? 1 : 0;
               }));
}

}  // namespace

TEST_CASE("the values in Snap ML's manual come out") {
  const Numbers x{0, 0, 1, 1, 2, 2};
  const auto ridge = LinearRegression<double>({.regularizer = 0.1, .fit_intercept = false})
                         .fit(table(2, x, {0, 1, 2}));
  CHECK(largest_difference(ridge.coef().values, {5 / 10.1, 5 / 10.1}) < 1e-12);
  for (const bool dual : {false, true}) {
    const auto svm = SupportVectorMachine<double>({.dual = dual, .fit_intercept = false})
                         .fit(table(2, x, {-1, -1, 1}));
    CHECK(largest_difference(svm.coef().values, {0.25, 0.25}) < 1e-6);
  }
}

TEST_CASE("no solver shrinks the intercept") {
  const Dataset<double> data = table(1, Numbers(10, 0), {1, 1, 1, 1, 1, 1, 1, 1, 1, 0});
  for (const auto& [loss, expected] :
       {std::pair{LinearLoss::logistic, std::log(9)}, std::pair{LinearLoss::hinge, 1.0},
        std::pair{LinearLoss::squared_hinge, 0.8}, std::pair{LinearLoss::squared_error, 0.9}}) {
    for (const auto& [solver, dual] :
         {std::pair{Solver::newton, false}, std::pair{Solver::coordinate_descent, false},
          std::pair{Solver::coordinate_descent, true}}) {
      CAPTURE(loss, solver, dual);
      const double wanted = expected;
      with_linear({.regularizer = 1e12, .loss = loss, .solver = solver, .dual = dual}, {},
                  [&](auto estimator) {
                    CHECK(estimator.fit(data).intercept()[0] == Approx(wanted).epsilon(1e-4));
                    CHECK(estimator.converged());
                  });
    }
  }
}

TEST_CASE("extreme values get a prompt finite answer or an error", "[long]") {
  for (const LinearLoss loss : {LinearLoss::squared_error, LinearLoss::logistic, LinearLoss::hinge,
                                LinearLoss::squared_hinge, LinearLoss::poisson}) {
    CAPTURE(loss);
    with_linear({.loss = loss}, {}, [&](auto estimator) {
      const Dataset<double> huge = table(1, {-1e120, 1e120}, {0, 1});
      CHECK(largest_difference(estimator.fit(huge).predict(huge), {0, 1}) < 1e-3);
      check_error("row 1 of column 0 is 1e+200",
                  [&] { estimator.fit(table(1, {0, 1e200}, {0, 1})); });
      check_error("row 0 of column 0 is -inf",
                  [&] { estimator.fit(table(1, {-infinity, 1}, {0, 1})); });
    });
    with_linear<float>({.loss = loss}, {}, [&](auto estimator) {
      const Dataset<float> huge = table<float>(1, {-3e38, 3e38}, {0, 1});
      CHECK(largest_difference(estimator.fit(huge).predict(huge), {0, 1}) < 1e-3);
    });
  }
}

TEST_CASE("the units of the targets and weights do not matter") {
  const Dataset<float> data = linear_table<float>({.rows = 9000, .columns = 10});
  const Numbers expected =
      LinearRegression<float>({.regularizer = 300, .penalty = Penalty::l1, .tol = 1e-10})
          .fit(data)
          .coef()
          .values;
  for (const double unit : {1e-40, 1e40}) {
    for (const Solver solver : {Solver::newton, Solver::coordinate_descent}) {
      LinearRegression<float> model(
          {.regularizer = 300 * unit, .penalty = Penalty::l1, .solver = solver, .tol = 1e-6});
      CAPTURE(unit, solver);
      CHECK(largest_difference(
                model.fit(data, {.sample_weight = Numbers(data.rows(), unit)}).coef().values,
                expected) < 1e-3);
      Numbers found =
          model
              .fit(data.features,
                   generate(data.rows(), [&](std::size_t row) { return data.targets[row] * unit; }))
              .coef()
              .values;
      for (double& value : found) value /= unit;
      CHECK(largest_difference(found, expected) < 1e-3);
    }
  }
}

TEST_CASE("running out of iterations is reported, and stays with the model") {
  const Dataset<double> data = linear_table({.classes = 3, .correlation = 0.9});
  for (const bool dual : {false, true}) {
    SupportVectorMachine<double> model({.dual = dual, .max_iter = 2});
    CHECK(!model.fit(data).converged());
    CHECK(model.report().stop_reason == StopReason::last_round);
    CHECK(model.history().back().round == 2);
    CHECK(*model.history().back().gap > 1e-4 * *model.history().back().objective);
    CHECK(!reloaded(model).converged());
  }
}

TEST_CASE("the callback sees a falling objective, and can cancel") {
  const Dataset<double> data = linear_table({.classes = 2});
  Numbers seen;
  LogisticRegression<double> model;
  model.fit(data, {.callback = [&](const Progress& progress) {
              seen.push_back(*progress.objective);
              return progress.round < 2;
            }});
  CHECK(seen.size() == 3);
  CHECK(std::is_sorted(seen.rbegin(), seen.rend()));
  CHECK(model.report().stop_reason == StopReason::cancelled);
  CHECK(!model.converged());
  CHECK(audit(model, data).objective == Approx(seen.back()));
}

TEST_CASE("a warm start reaches the same optimum in fewer iterations") {
  const Dataset<double> data =
      linear_table({.rows = 3000, .columns = 30, .classes = 2, .noise = 0.3});
  for (const bool dual : {false, true}) {
    const auto first = LogisticRegression<double>({.regularizer = 10, .tol = 1e-9}).fit(data);
    LogisticRegression<double> next({.regularizer = 10.5, .dual = dual, .tol = 1e-6});
    const LinearModel::Outcome cold = next.fit(data).model().outcome;
    const LinearModel::Outcome warm =
        next.fit(data, {.continue_from = &first.model()}).model().outcome;
    CHECK(warm.iterations < cold.iterations);
    CHECK(warm.objective == Approx(cold.objective).epsilon(2e-6));
  }
}

TEST_CASE("a warm start from other data never changes the optimum") {
  const LinearParameters poisson{.regularizer = 0.01, .loss = LinearLoss::poisson};
  const auto steep = LinearRegression<double>(poisson).fit(table(1, {0, 1}, {1, 8}));
  const Dataset<double> wider = table(2, {0, 1, 1, 0, 2, 2}, {1, 2, 3});
  for (const Dataset<double>& data : {table(1, {0, 1, 60}, {1, 8, 3}), wider}) {
    LinearRegression<double> model(poisson);
    const double cold = model.fit(data).model().outcome.objective;
    CHECK(model.fit(data, {.continue_from = &steep.model()}).model().outcome.objective ==
          Approx(cold));
  }
}

TEST_CASE("a path starts where the first coefficient is about to move, and equals separate fits") {
  const Dataset<double> data = linear_table({.columns = 10, .classes = 2});
  const auto path =
      LogisticRegression<double>({.penalty = Penalty::l1}).fit_path(data, {.count = 6});
  REQUIRE(path.size() == 6);
  const double first = path[0].parameters().regularizer;
  CHECK(path[0].model().nonzeros() == 0);
  CHECK(LogisticRegression<double>({.regularizer = 0.999 * first, .penalty = Penalty::l1})
            .fit(data)
            .model()
            .nonzeros() == 1);
  CHECK(path[5].parameters().regularizer == Approx(first / 1000));
  for (const auto& fitted : path) {
    CHECK(largest_difference(
              fitted.coef().values,
              LogisticRegression<double>(fitted.parameters()).fit(data).coef().values) < 1e-4);
  }
  CHECK(SupportVectorMachine<double>().fit_path(data, {{5, 2}})[1].parameters().regularizer == 2);
  check_error("regularizer is -1", [&] { LogisticRegression<double>().fit_path(data, {{-1}}); });
}

TEST_CASE("class weights are sample weights") {
  const Dataset<double> data = linear_table({.classes = 2, .shift = 1});
  const Numbers weights =
      generate(data.rows(), [&](std::size_t row) { return data.targets[row] == 0 ? 5 : 1; });
  CHECK(LogisticRegression<double>({.class_weight = "0:5"}).fit(data).coef().values ==
        LogisticRegression<double>().fit(data, {.sample_weight = weights}).coef().values);
  const auto balanced =
      LogisticRegression<double>({.regularizer = 1e12, .class_weight = "balanced"}).fit(data);
  CHECK(balanced.intercept()[0] == Approx(0).margin(1e-6));
}

TEST_CASE("categories are one-hot encoded, and a missing or new one sets none") {
  const Dataset<double> data =
      parse("town,size,y\nOslo,1,3\nRome,2,1\n,3,4\nBern,4,1\nOslo,5,5\n", {.target = "y"});
  const Dataset<double> by_hand =
      table(4, {0, 1, 0, 1, 0, 0, 1, 2, 0, 0, 0, 3, 1, 0, 0, 4, 0, 1, 0, 5}, {3, 1, 4, 1, 5});
  const auto expected = LinearRegression<double>().fit(by_hand);
  const auto model = LinearRegression<double>().fit(data);
  CHECK(model.feature_names() ==
        std::vector<std::string>{"town=Bern", "town=Oslo", "town=Rome", "size"});
  CHECK(largest_difference(model.coef().values, expected.coef().values) < 1e-12);
  CHECK(largest_difference(LinearRegression<double>().fit(as_csr(data)).coef().values,
                           expected.coef().values) < 1e-12);
  const Numbers wanted = expected.predict(table(4, {0, 0, 1, 7, 0, 0, 0, 8}));
  CHECK(largest_difference(reloaded(model).predict(parse("size,town\n7,Rome\n8,Lima\n")), wanted) <
        1e-12);
  CHECK(model.predict_row(Numbers{2, 7}) == Approx(wanted[0]));
  check_error("row 1 of column 'size' is missing",
              [&] { model.predict(parse("size,town\n7,Rome\nNA,Rome\n")); });
  check_error("column 'size' is missing", [&] { model.predict_row(Numbers{2, missing}); });
}

TEST_CASE("of several classes, the one with the greatest raw score is predicted") {
  const Dataset<double> data = linear_table({.columns = 70, .classes = 7});
  for (const Backend& backend : backend_variants()) {
    const auto model = LogisticRegression<double>({.fit_intercept = false}, backend).fit(data);
    const auto slopes = model.coef();
    Numbers apart(slopes.row(0).begin(), slopes.row(0).end());
    detail::add_scaled(-1, slopes.row(1), apart);
    // On these rows the first two classes all but tie.
    Numbers values = cells(data);
    for (std::size_t row = 0; row < data.rows(); row += 2) {
      const std::span own(&values[70 * row], 70);
      detail::add_scaled((1e-9 - 1) * detail::dot(own, apart) / detail::dot(apart, apart), apart,
                         own);
    }
    const Dataset<double> rows = table(70, values);
    const Table scores = model.predict_raw(rows);
    const Numbers expected = generate(scores.rows, [&](std::size_t row) {
      const auto own = scores.row(row);
      return model.classes()[std::size_t(std::max_element(own.begin(), own.end()) - own.begin())];
    });
    CHECK(model.predict(rows) == expected);
    CHECK(model.predict(by_columns(rows)) == expected);
    values.back() = missing;
    check_error("row 299 of column 69", [&] { model.predict(table(70, values)); });
  }
}

TEST_CASE("normalize scales each row to length 1, in training and in prediction") {
  const Dataset<double> data = table(2, {3, 4, 0, 0, -5, 12, 2, 0}, {1, 2, 3, 4});
  const Dataset<double> scaled =
      table(2, {0.6, 0.8, 0, 0, -5 / 13.0, 12 / 13.0, 1, 0}, {1, 2, 3, 4});
  const Numbers expected = LinearRegression<double>().fit(scaled).predict(scaled);
  const auto model = LinearRegression<double>({.normalize = true}).fit(as_csr(data));
  CHECK(largest_difference(model.predict(data), expected) < 1e-12);
  CHECK(model.predict_row(Numbers{30, 40}) == Approx(expected[0]));
}

TEST_CASE("random Fourier features have the kernel as their mean product") {
  detail::FeatureMap map;
  const std::size_t count = 40'000;
  map.draw_frequencies(count, {0.3, 0.3}, 1);
  const Dataset<double> points = table(2, {0, 0, 1, 0.5, -2, 1});
  const Numbers features = cells(map.fourier_features<double>(Backend(), points.features));
  const auto product = [&](std::size_t a, std::size_t b) {
    return detail::dot(&features[a * count], &features[b * count], count);
  };
  CHECK(product(0, 0) == Approx(1).margin(0.02));
  CHECK(product(0, 1) == Approx(std::exp(-0.3 * 1.25)).margin(0.02));
  CHECK(product(1, 2) == Approx(std::exp(-0.3 * 9.25)).margin(0.02));
}

TEST_CASE("the rbf kernel parts classes that no line does") {
  const Dataset<double> training = rings(1000, 1);
  const Dataset<double> unseen = rings(5000, 2);
  CHECK(SupportVectorMachine<double>().fit(training).evaluate(unseen)[0].value < 0.7);
  CHECK(SupportVectorMachine<double>({.kernel = Kernel::rbf})
            .fit(training)
            .evaluate(unseen)[0]
            .value > 0.97);
}

TEST_CASE("a SnapBoost round that is not a tree is ridge regression on Fourier features") {
  const Dataset<double> data = linear_table({});
  SnapBoostParameters parameters = exact();
  parameters.tree_select_probability = 0;
  parameters.regularizer = 2;
  parameters.gamma = 0.1;
  const auto boosted = SnapBoostRegressor<double>(parameters).fit(data);
  const auto ridge =
      LinearRegression<double>(
          {.regularizer = 2, .kernel = Kernel::rbf, .gamma = 0.1, .n_components = 64})
          .fit(data);
  CHECK(boosted.model().forest.trees() == 0);
  CHECK(largest_difference(boosted.predict(data), ridge.predict(data)) < 1e-5);
}

TEST_CASE("SnapBoost mixes its two learners on missing values and categories, and stops early") {
  Dataset<double> data = with_classes(mixed_table(500, 0, 3, 1), 3);
  data.schema.categories.resize(data.columns());
  data.schema.categories[0] = {"a", "b", "c"};
  const Dataset<double> training = data.slice(0, 350);
  const Dataset<double> validation = data.slice(350, 150);
  SnapBoostParameters parameters{.num_round = 60,
                                 .learning_rate = 0.5,
                                 .early_stopping_rounds = 4,
                                 .tree_select_probability = 0.5};
  const auto model =
      SnapBoostClassifier<double>(parameters).fit(training, {.validation = &validation});
  CHECK(model.rounds() < model.history().size());
  CHECK(model.model().forest.trees() > 0);
  CHECK(model.model().forest.trees() < 3 * model.rounds());
  CHECK(reloaded(model).evaluate(validation)[1].value ==
        Approx(*model.history()[model.rounds() - 1].validation));

  parameters.num_round = 8;
  const Numbers unbroken =
      SnapBoostClassifier<double>(parameters).fit(training).predict_raw(validation).values;
  parameters.num_round = 4;
  const auto half = reloaded(SnapBoostClassifier<double>(parameters).fit(training));
  const auto whole =
      SnapBoostClassifier<double>(parameters).fit(training, {.continue_from = &half.model()});
  CHECK(largest_difference(whole.predict_raw(validation).values, unbroken) < 1e-3);
}

TEST_CASE("parameters that contradict each other are refused by name") {
  const auto check = [](const std::string& expected, const LinearParameters& parameters) {
    check_error(expected,
                [&] { SupportVectorMachine<double>(parameters).fit(table(1, {0, 1}, {0, 1})); });
  };
  check("regularizer is -1", {.regularizer = -1});
  check("loss is poisson; for this estimator it must be hinge or squared_hinge",
        {.loss = LinearLoss::poisson});
  check("the hinge loss needs the l2 penalty", {.penalty = Penalty::l1});
  check("solver is direct", {.solver = Solver::direct});
  check("dual is true", {.solver = Solver::newton, .dual = true});
  check("dual is true", {.penalty = Penalty::l1, .loss = LinearLoss::squared_hinge, .dual = true});
  check_error("two-class logistic", [] {
    LogisticRegression<double>({.dual = true}).fit(table(1, {0, 1, 2}, {0, 1, 2}));
  });
  check_error("the target of row 0 is 0", [] {
    LinearRegression<double>({.loss = LinearLoss::gamma}).fit(table(1, {0, 1}, {0, 1}));
  });
}

TEST_CASE("a start that fits every row exactly ends well") {
  Dataset<double> data = linear_table({.rows = 5000, .columns = 10});
  data.targets = generate(data.rows(), [&](std::size_t row) {
    return 0.3 * *data.features.cell(row, 0) - *data.features.cell(row, 1) / 7;
  });
  const auto exact_fit = LinearRegression<double>({.penalty = Penalty::none}).fit(data);
  LinearRegression<double> model({.penalty = Penalty::none, .solver = Solver::newton});
  CHECK(model.fit(data, {.continue_from = &exact_fit.model()}).converged());
  CHECK(largest_difference(model.predict(data), numbers(data.targets)) < 1e-10);
}

TEST_CASE("a row of little or no weight may hold anything finite") {
  for (const auto& [weight, value] : {std::pair{0.0, 1e50}, std::pair{1e-40, 1e9}}) {
    const Dataset<double> clean = linear_table({.rows = 3000, .classes = 3});
    Numbers values = cells(clean);
    std::fill_n(values.begin(), clean.columns(), value);
    Dataset<double> data = table(clean.columns(), values, numbers(clean.targets));
    Numbers weights(data.rows(), 1);
    weights[0] = weight;
    data.weights = weights;
    for (const Solver solver : {Solver::newton, Solver::coordinate_descent}) {
      LogisticRegression<double> model({.penalty = Penalty::l1, .solver = solver});
      const double expected = model.fit(clean.slice(1, 2999)).model().outcome.objective;
      CAPTURE(weight, solver);
      CHECK(model.fit(data).model().outcome.objective == Approx(expected).epsilon(1e-4));
      CHECK(model.converged());
    }
  }
}

}  // namespace snapml::test::on_backend
