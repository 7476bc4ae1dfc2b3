// Values on which tree libraries have gone wrong.

#include "backend_under_test.hpp"

namespace snapml::test::on_backend {
namespace {

using Regressor = SnapBoostRegressor<double>;

/// The mean squared error on the rows from `first` on.
double squared_error(const Numbers& predicted, const Numbers& targets, std::size_t first) {
  double sum = 0;
  for (std::size_t row = first; row < targets.size(); ++row)
    sum += std::pow(predicted[row] - targets[row], 2);
  return sum / static_cast<double>(targets.size() - first);
}

}  // namespace

TEST_CASE("an absent entry and a stored zero are both zero") {
  const Dataset<double> dense = test::table(1, {-1, 0, 1}, {0, 1, 0});
  const Regressor model = Regressor(exact()).fit(dense);
  CHECK(largest_difference(model.predict(dense), {0, 1, 0}) < 1e-7);
  CHECK((model_bytes(Regressor(exact()).fit(as_csr(dense))) == model_bytes(model)));
  CHECK((model_bytes(Regressor(exact()).fit(as_csr(dense, true))) == model_bytes(model)));
}

TEST_CASE("infinities are ordered") {
  const Numbers x =
      GENERATE(Numbers{-infinity, 0, infinity}, Numbers{-infinity, infinity, missing});
  const Dataset<double> data = test::table(1, x, {1, 2, 4});
  CHECK(largest_difference(reloaded(Regressor(exact()).fit(data)).predict(data), {1, 2, 4}) < 1e-6);
}

TEST_CASE("bad targets and weights are refused") {
  const auto fit = [](const Numbers& targets, const Numbers& weights) {
    return [=] {
      Regressor(exact()).fit(test::table(1, {1, 2}, targets), {.sample_weight = weights});
    };
  };
  check_error("the target of row 1 is nan", fit({1, missing}, {}));
  check_error("the weight of row 0 is nan", fit({1, 2}, {missing, 1}));
  check_error("the weight of row 1 is -1", fit({1, 2}, {1, -1}));
  check_error("every weight is zero", fit({1, 2}, {0, 0}));
  check_error("2 rows have 3 targets", fit({1, 2, 3}, {}));
  check_error("2 rows have 1 weights", fit({1, 2}, {1}));
  check_error("no rows", [] { Regressor().fit(test::table(2, {})); });
}

TEST_CASE("a missing value first seen in prediction goes to the heavier child") {
  const double common = GENERATE(-5.0, 5.0);
  const Numbers x{common, common, common, 0};
  const Dataset<double> unseen = test::table(1, {missing, common, 0});
  const auto classifier = SnapBoostClassifier<double>({.num_round = 40, .subsample = 1})
                              .fit(test::table(1, x, {1, 1, 1, 0}));
  CHECK(classifier.predict_raw(unseen)(0, 0) == classifier.predict_raw(unseen)(1, 0));
  const Numbers weighted =
      Regressor(exact())
          .fit(test::table(1, x, {1, 1, 1, 7}), {.sample_weight = Numbers{1, 1, 1, 3.5}})
          .predict(unseen);
  CHECK(weighted[0] == weighted[2]);
}

TEMPLATE_TEST_CASE("close and extreme values are told apart", "", float, double) {
  std::vector<Numbers> pairs{{3e38, 3.2e38},
                             {0, 1e-9},
                             {1, std::nextafter(TestType{1}, TestType{2})},
                             {-3e38, 3e38},
                             {0, std::numeric_limits<TestType>::denorm_min()}};
  if (sizeof(TestType) == 8) pairs.push_back({16777216, 16777217});
  for (const Numbers& pair : pairs) {
    const Dataset<TestType> data = test::table<TestType>(
        1, generate(40, [&](std::size_t i) { return pair[i % 2]; }),
        generate(40, [](std::size_t i) { return static_cast<double>(i % 2); }));
    const auto model =
        SnapBoostRegressor<TestType>(exact()).fit(data, {.record_training_loss = true});
    CHECK(model.history()[0].training_loss == 0);
    CHECK(reloaded(model).predict(data) == numbers(data.targets));
    CHECK(model.predict_row(data.features.cell(1, 0)) == 1);
  }
}

TEST_CASE("a step is learnt whatever its size and level", "[long]") {
  const auto [level, step] = GENERATE(std::pair(0.0, 1e-12), std::pair(1e9, 1.0),
                                      std::pair(0.0, 1e-60), std::pair(0.0, 1e60));
  const Numbers x = generate(200, [](std::size_t i) { return static_cast<double>(i % 4); });
  const Numbers y = generate(200, [&, level = level, step = step](std::size_t i) {
    return level + (i % 4 > 1 ? step : 0);
  });
  const Dataset<float> data = test::table<float>(1, x, y);
  CHECK(largest_difference(SnapBoostRegressor<float>(exact()).fit(data).predict(data), y) <
        1e-6 * step);
  CHECK(largest_difference(SnapBoostRegressor<float>().fit(data).predict(data), y) < 1e-3 * step);
}

TEST_CASE("one huge target or weight does not blunt the other rows") {
  Random random(1);
  // Row 0 is the only one with a first feature, so one split sets it apart.
  const Numbers x = generate(
      2 * 5000, [&](std::size_t i) { return i % 2 == 0 ? (i == 0 ? 1 : 0) : random.whole(8); });
  Numbers y = generate(5000, [&](std::size_t row) { return 1 + x[2 * row + 1] / 100; });
  Numbers weights(5000, 1);
  SECTION("target") { y[0] = 1e9; }
  SECTION("weight") { weights[0] = 1e9; }
  SECTION("all weights tiny") { weights.assign(5000, 1e-9); }
  const Dataset<double> data = test::table(2, x, y);
  CHECK(squared_error(Regressor(exact(3, 5)).fit(data, {.sample_weight = weights}).predict(data), y,
                      1) < 1e-12);
}

TEST_CASE("weights that were scaled down train as well by default") {
  const Dataset<double> data = mixed_table(500, 0, 4, 2);
  const auto predictions = [&](double weight) {
    return Regressor({.num_round = 10})
        .fit(data, {.sample_weight = Numbers(500, weight)})
        .predict(data);
  };
  CHECK(largest_difference(predictions(0x1p-30), predictions(1)) < 1e-5);
}

TEST_CASE("one positive in ten thousand gets its exact Newton step") {
  const Numbers x = generate(10'000, [](std::size_t row) { return row < 100 ? 1 : 0; });
  const Dataset<double> data =
      test::table(1, x, generate(10'000, [](std::size_t row) { return row == 0 ? 1 : 0; }));
  const Table scores = SnapBoostClassifier<double>(exact()).fit(data).predict_raw(data);
  constexpr double p = 1e-4;
  CHECK(scores(0, 0) ==
        Approx(std::log(p / (1 - p)) + (1 - 100 * p) / (100 * p * (1 - p))).epsilon(1e-4));
  CHECK(scores(9999, 0) == Approx(std::log(p / (1 - p)) - 1 / (1 - p)).epsilon(1e-4));
}

TEST_CASE("a rare value that the sample misses still gets a bin") {
  const Numbers x = generate(300'000, [](std::size_t row) { return row == 123'456 ? 1 : 0; });
  const Dataset<double> data = test::table(1, x, x);
  CHECK(Regressor(exact()).fit(data).predict(data)[123'456] == Approx(1));
}

TEST_CASE("constant features predict the mean") {
  const double constant = GENERATE(0.0, 5.0, missing);
  const Dataset<double> data = test::table(2, Numbers(6, constant), {1, 2, 6});
  CHECK(Regressor(exact()).fit(data).predict(data) == Numbers{3, 3, 3});
  CHECK(largest_difference(Regressor().fit(data).predict(data), {3, 3, 3}) < 1e-9);
}

TEST_CASE("one class only is an error that quotes it") {
  check_error("every label is '7'",
              [] { SnapBoostClassifier<double>().fit(test::table(1, {1, 2}, {7, 7})); });
}

TEST_CASE("early stopping keeps the best round, also after a reload") {
  const Dataset<double> data = mixed_table(100, 0, 4, 3);
  const Numbers script{0.9, 0.4, 0.6, 0.7, 0.1};
  std::size_t calls = 0;
  CustomLoss loss;
  loss.derivatives = [](auto targets, auto scores, auto gradients, auto hessians) {
    std::transform(scores.begin(), scores.end(), targets.begin(), gradients.begin(),
                   std::minus<>());
    std::fill(hessians.begin(), hessians.end(), 1);
  };
  loss.value = [&](auto, auto, auto losses) {
    std::fill(losses.begin(), losses.end(), script.at(calls++));
  };
  const Regressor stopped = Regressor({.num_round = 5, .early_stopping_rounds = 2})
                                .fit(data, {.validation = &data, .loss = loss});
  CHECK(stopped.history().size() == 4);
  CHECK(stopped.report().stop_reason == StopReason::early_stopping);
  CHECK(reloaded(stopped).rounds() == 2);
  CHECK(reloaded(stopped).predict(data) ==
        Regressor({.num_round = 2}).fit(data, {.loss = loss}).predict(data));
}

TEST_CASE("a rising AUC does not stop training") {
  const Dataset<double> data = with_classes(mixed_table(2000, 0, 4, 4), 2);
  const auto model =
      SnapBoostClassifier<double>(
          {.num_round = 12, .early_stopping_rounds = 2, .eval_metric = EvalMetric::auc})
          .fit(data, {.validation = &data});
  CHECK(model.rounds() == 12);
  CHECK(model.history().back().validation > model.history().front().validation);
}

TEST_CASE("mostly rounded values get bins over their whole range") {
  Random random(5);
  const Numbers x = generate(50'000, [&](std::size_t row) {
    return row % 100 == 0 ? 200 * random.uniform() : random.whole(200);
  });
  const Dataset<double> data = test::table(1, x, x);
  CHECK(largest_difference(Regressor(exact(1, 12)).fit(data).predict(data), x) < 1.1);
}

TEST_CASE("one dominant row does not decide when training stops", "[long]") {
  Random random(6);
  const Numbers x = generate(2 * 1500, [&](std::size_t) { return random.normal(); });
  Numbers y =
      generate(1500, [&](std::size_t row) { return std::sin(2 * x[2 * row]) + x[2 * row + 1]; });
  Numbers weights(1500, 1);
  SECTION("weight") { weights[0] = 1e9; }
  SECTION("weights that sum to 1") {
    weights.assign(1500, 1e-9);
    weights[0] = 1;
  }
  const Dataset<double> data = test::table(2, x, y);
  CHECK(squared_error(Regressor().fit(data, {.sample_weight = weights}).predict(data), y, 1) <
        0.02);
}

TEST_CASE("one huge target does not stop the other rows from being learnt", "[long]") {
  Random random(8);
  const Numbers x = generate(2 * 3000, [&](std::size_t) { return random.normal(); });
  Numbers y =
      generate(3000, [&](std::size_t row) { return std::sin(2 * x[2 * row]) + x[2 * row + 1]; });
  y[0] = 1e4;
  const Dataset<double> data = test::table(2, x, y);
  const Numbers predicted = Regressor().fit(data).predict(data);
  int close = 0;
  for (std::size_t row = 0; row < y.size(); ++row)
    close += std::abs(predicted[row] - y[row]) < 0.2 ? 1 : 0;
  CHECK(close > 2400);
}

TEST_CASE("a rare class does not make boosting diverge when the penalty is weak", "[long]") {
  Random random(7);
  const auto sample = [&] {
    const Numbers x = generate(2 * 20'000, [&](std::size_t) { return random.normal(); });
    return test::table(2, x, generate(20'000, [&](std::size_t row) {
                         return random.uniform() < (x[2 * row] > 2.6 ? 0.7 : 0.0005) ? 1 : 0;
                       }));
  };
  const auto model = SnapBoostClassifier<double>({.num_round = 100})
                         .fit(sample(), {.sample_weight = Numbers(20'000, 1000)});
  CHECK(model.evaluate(sample())[1].value < 0.02);
}

TEST_CASE("soft targets near a half are still learnt", "[long]") {
  const Numbers x = generate(500, [](std::size_t row) { return static_cast<double>(row % 50); });
  const Numbers y = generate(500, [&](std::size_t row) { return 0.5 + 0.01 * std::sin(x[row]); });
  const Dataset<double> data = test::table(1, x, y);
  CHECK(largest_difference(
            Regressor({.objective = Objective::cross_entropy}).fit(data).predict(data), y) < 1e-3);
}

TEST_CASE("a huge weight elsewhere does not change a weighted median") {
  SnapBoostParameters parameters = exact(3);
  parameters.objective = Objective::quantile;
  const Dataset<double> data = test::table(1, {0, 0, 0, 1}, {0, 0, 1, 5});
  CHECK(
      Regressor(parameters).fit(data, {.sample_weight = Numbers{1, 1, 50, 1e9}}).predict(data)[0] ==
      1);
}

TEST_CASE("training goes on with sparse data wider than the model") {
  const Regressor first = Regressor(exact()).fit(parse("1 1:1\n2 1:2\n"));
  const Dataset<double> wider = parse("3 1:1 50000000:1\n5 1:2\n");
  CHECK(Regressor(exact()).fit(wider, {.continue_from = &first.model()}).predict(wider) ==
        Numbers{3, 5});
}

}  // namespace snapml::test::on_backend
