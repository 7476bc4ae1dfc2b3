// What SnapBoost's parameters and options promise.

#include <set>

#include "backend_under_test.hpp"

namespace snapml::test::on_backend {
namespace {

using Regressor = SnapBoostRegressor<double>;
using Classifier = SnapBoostClassifier<double>;

double metric(const std::vector<Metric>& metrics, const std::string& name) {
  for (const Metric& each : metrics) {
    if (each.name == name) return each.value;
  }
  return missing;
}

std::set<std::uint32_t> columns_of(const detail::Forest& forest, std::size_t tree) {
  std::set<std::uint32_t> columns;
  for (const auto& node : forest.view(0).nodes_of(tree)) {
    if (!node.is_leaf()) columns.insert(node.column());
  }
  return columns;
}

}  // namespace

TEST_CASE("each objective converges to its optimum in each group") {
  const Objective objective =
      GENERATE(Objective::squared_error, Objective::poisson, Objective::gamma, Objective::tweedie,
               Objective::cross_entropy, Objective::quantile);
  const Dataset<double> data =
      test::table(1, {0, 0, 0, 0, 1, 1, 1, 1}, {0.1, 0.2, 0.3, 0.8, 0.5, 0.9, 0.9, 1});
  const Numbers predicted =
      Regressor({.num_round = 300, .objective = objective, .subsample = 1, .alpha = 0.7})
          .fit(data)
          .predict(data);
  CHECK(predicted[0] == Approx(objective == Objective::quantile ? 0.3 : 0.35).epsilon(1e-3));
  CHECK(predicted[4] == Approx(objective == Objective::quantile ? 0.9 : 0.825).epsilon(1e-3));
}

TEST_CASE("a default quantile model covers its share of unseen rows", "[long]") {
  Random random(1);
  const auto sample = [&] {
    const Numbers x = generate(4000, [&](std::size_t) { return random.uniform(); });
    return test::table(1, x, generate(4000, [&](std::size_t row) {
                         return 1000 * x[row] * (3 + random.normal());
                       }));
  };
  const Regressor model = Regressor({.objective = Objective::quantile, .alpha = 0.9}).fit(sample());
  const Dataset<double> unseen = sample();
  const Numbers predicted = model.predict(unseen);
  double covered = 0;
  for (std::size_t row = 0; row < 4000; ++row)
    covered += unseen.targets[row] <= predicted[row] ? 1.0 / 4000 : 0;
  CHECK(covered == Approx(0.9).margin(0.025));
}

TEST_CASE("targets outside an objective's domain are refused") {
  const auto fit = [](Objective objective, double target) {
    return [=] { Regressor({.objective = objective}).fit(test::table(1, {1, 2}, {1, target})); };
  };
  check_error("row 1 is -1; for the poisson objective it must be", fit(Objective::poisson, -1));
  check_error("row 1 is 0; for the gamma objective it must be above 0", fit(Objective::gamma, 0));
  check_error("from 0 to 1", fit(Objective::cross_entropy, 1.5));
  check_error("which is for a classifier", fit(Objective::logloss, 0));
}

TEST_CASE("an offset of log exposure gives rates") {
  Dataset<double> data = test::table(1, {0, 0, 1, 1}, {2, 6, 10, 50});
  const Numbers offsets{std::log(1), std::log(3), std::log(2), std::log(10)};
  const Regressor model =
      Regressor({.num_round = 300, .objective = Objective::poisson, .subsample = 1})
          .fit(data, {.offset = offsets});
  CHECK(largest_difference(model.predict(data), {2, 2, 5, 5}) < 1e-3);
  data.offsets = offsets;
  CHECK(largest_difference(model.predict(data), {2, 6, 10, 50}) < 1e-2);
}

TEST_CASE("a custom loss gives the model of the built-in loss that it copies") {
  const Dataset<double> data = with_classes(mixed_table(700, 0, 4, 2), 2);
  CustomLoss logistic;
  logistic.derivatives = [](auto targets, auto scores, auto gradients, auto hessians) {
    for (std::size_t i = 0; i < scores.size(); ++i) {
      const double p = 1 / (1 + std::exp(-scores[i]));
      gradients[i] = p - targets[i];
      hessians[i] = p * (1 - p);
    }
  };
  Random random(1);
  const Numbers weights = generate(700, [&](std::size_t) { return 1 + random.uniform(); });
  const SnapBoostParameters parameters{.num_round = 5, .max_depth = 3};
  CHECK(largest_difference(
            Classifier(parameters)
                .fit(data, {.sample_weight = weights, .loss = logistic})
                .predict_raw(data)
                .values,
            Classifier(parameters).fit(data, {.sample_weight = weights}).predict_raw(data).values) <
        1e-5);
  check_error("no value function", [&] { Classifier().fit(data, {.loss = logistic}); });
  logistic.derivatives = [](auto, auto, auto, auto hessians) { hessians[3] = -1; };
  check_error("gave row 3", [&] { Classifier(parameters).fit(data, {.loss = logistic}); });
}

TEST_CASE("predictions use the user's labels, sorted") {
  const Dataset<double> rows = test::table(1, {1, 2, 3});
  for (const Numbers& labels : {Numbers{2, 1, 2}, Numbers{1, -1, -1}, Numbers{70, 3, 16777217}}) {
    const Classifier model = Classifier(exact()).fit(rows.features, labels);
    CHECK(model.predict(rows) == labels);
    CHECK(model.predict_row(rows.features.cell(2, 0)) == labels[2]);
    CHECK(std::is_sorted(model.classes().begin(), model.classes().end()));
    Numbers probabilities(model.classes().size());
    model.predict_proba_row(rows.features.cell(0, 0), probabilities);
    CHECK(probabilities == model.predict_proba(rows.slice(0, 1)).values);
    CHECK(std::accumulate(probabilities.begin(), probabilities.end(), 0.0) == Approx(1));
  }
  const Classifier text =
      Classifier(exact()).fit(rows.features, std::vector<std::string>{"yes", "no", "yes"});
  CHECK(text.class_names() == Names{"no", "yes"});
  CHECK(text.predict(rows) == Numbers{1, 0, 1});
}

TEST_CASE("measurements given to a classifier are refused") {
  check_error("Use a regressor", [] { Classifier().fit(mixed_table(200, 0, 4, 1)); });
}

TEST_CASE("class weights shift the probabilities") {
  const Dataset<double> data = test::table(1, {1, 1, 1, 1}, {0, 0, 0, 5});
  const auto probability = [&](const std::string& weights) {
    return Classifier({.num_round = 1, .subsample = 1, .class_weight = weights})
        .fit(data)
        .predict_proba(data)(0, 1);
  };
  CHECK(probability("") == Approx(0.25));
  CHECK(probability("balanced") == Approx(0.5));
  CHECK(probability("5:9") == Approx(0.75));
  check_error("names '4', which is not a class", [&] { probability("4:2"); });
  check_error("class_weight is 'heavy'", [&] { probability("heavy"); });
}

TEST_CASE("each round draws its depth evenly from the range") {
  const Regressor model =
      Regressor({.num_round = 300, .min_max_depth = 2, .max_max_depth = 4, .learning_rate = 0.01})
          .fit(mixed_table(500, 0, 4, 3));
  std::array<int, 6> counts{};
  for (std::size_t tree = 0; tree < 300; ++tree)
    ++counts.at(detail::depth_of(model.model().view(), tree));
  CHECK(counts[2] + counts[3] + counts[4] == 300);
  for (const std::size_t depth : {2U, 3U, 4U}) CHECK(counts.at(depth) == Approx(100).margin(30));
  check_error("min_max_depth is 5",
              [] { Regressor::check_parameters({.min_max_depth = 5, .max_max_depth = 4}); });
}

TEST_CASE("a tree uses only its share of the features") {
  const Regressor model =
      Regressor({.num_round = 30, .max_depth = 8, .colsample_bytree = 0.125, .colsample_bynode = 1})
          .fit(mixed_table(2000, 0, 4, 4));
  std::size_t most = 0;
  std::set<std::uint32_t> all;
  for (std::size_t tree = 0; tree < 30; ++tree) {
    most = std::max(most, columns_of(model.model().forest, tree).size());
    all.merge(columns_of(model.model().forest, tree));
  }
  CHECK(most == 4);
  CHECK(all.size() > 24);
}

TEST_CASE("a round learns from its share of the rows, and scores them all") {
  // Each row can have a leaf to itself, so exactly the sampled rows are fitted.
  const Numbers x = generate(200, [](std::size_t row) { return static_cast<double>(row); });
  const Dataset<double> data = test::table(1, x, x);
  SnapBoostParameters parameters = exact(1, 20);
  parameters.subsample = 0.3;
  const Regressor model = Regressor(parameters).fit(data, {.record_training_loss = true});
  const Numbers predicted = model.predict(data);
  int fitted = 0;
  for (std::size_t row = 0; row < 200; ++row)
    fitted += std::abs(predicted[row] - x[row]) < 1e-3 ? 1 : 0;
  CHECK(fitted == Approx(60).margin(20));
  CHECK(model.history()[0].training_loss == metric(model.evaluate(data), "mean_squared_error"));
}

TEST_CASE("training scores, validation scores and predictions agree to the bit") {
  const Dataset<double> data = with_classes(mixed_table(3000, 50, 300, 5), 3);
  const Dataset<double> sparse = as_csc(data);
  const Classifier model =
      Classifier({.num_round = 8, .hist_nbins = 40, .categorical_features = {0}})
          .fit(data, {.validation = &sparse, .record_training_loss = true});
  CHECK(model.history().back().training_loss == model.history().back().validation);
  CHECK(model.history().back().validation == metric(model.evaluate(data), "log_loss"));
}

TEST_CASE("base_score and max_delta_step bound the first step") {
  const Dataset<double> data = test::table(1, {0, 1}, {-100, 100});
  SnapBoostParameters parameters = exact();
  parameters.base_score = 10;
  parameters.max_delta_step = 2;
  CHECK(Regressor(parameters).fit(data).predict(data) == Numbers{8, 12});
}

TEST_CASE("one split separates any two sets of categories, and others go as missing values do") {
  const std::size_t categories = GENERATE(6U, 2000U);
  const auto is_high = [](std::size_t category) { return category % 3 == 1 ? 1.0 : 0.0; };
  const Numbers x = generate(
      3 * categories, [&](std::size_t row) { return static_cast<double>(row % categories); });
  const Dataset<double> data = test::table(
      1, x, generate(x.size(), [&](std::size_t row) { return is_high(row % categories); }));
  SnapBoostParameters parameters = exact(1, 1);
  parameters.categorical_features = {0};
  const Regressor model = Regressor(parameters).fit(data);
  CHECK(largest_difference(model.predict(data), numbers(data.targets)) < 1e-5);
  CHECK(largest_difference(model.predict(test::table(1, {missing, 1e7, -1, 1.5})), Numbers(4, 0)) <
        1e-5);
  check_error("is not a whole number",
              [&] { Regressor(parameters).fit(test::table(1, {1, 0.5}, {0, 1})); });
  check_error("they start from 0",
              [&] { Regressor(parameters).fit(test::table(1, {1, -1}, {0, 1})); });
  check_error("the limit is",
              [&] { Regressor(parameters).fit(test::table(1, {1, 1e12}, {0, 1})); });
}

TEST_CASE("a column of many meaningless categories does little harm", "[long]") {
  Random random(6);
  const auto sample = [&] {
    const Numbers x = generate(2 * 5000, [&](std::size_t i) {
      return i % 2 == 0 ? random.whole(1000) : random.uniform();
    });
    return test::table(2, x, generate(5000, [&](std::size_t row) {
                         return 3 * x[2 * row + 1] + random.normal();
                       }));
  };
  const Regressor model = Regressor({.categorical_features = {0}}).fit(sample());
  CHECK(metric(model.evaluate(sample()), "mean_squared_error") < 1.1);
}

TEST_CASE("importances are shares of the gain") {
  const Dataset<double> data = test::table(3, {0, 0, 5, 0, 1, 5, 1, 0, 5, 1, 1, 5}, {0, 1, 2, 3});
  CHECK(largest_difference(Regressor(exact()).fit(data).feature_importances(), {0.8, 0.2, 0}) <
        1e-6);
}

TEST_CASE("without num_round, noise gets few rounds and signal many", "[long]") {
  Dataset<double> data = mixed_table(600, 0, 4, 7);
  const Regressor learnt = Regressor().fit(data);
  CHECK(learnt.rounds() > 30);
  CHECK(metric(learnt.evaluate(mixed_table(2000, 0, 4, 8)), "r2") > 0.8);
  Random random(9);
  data.targets = generate(600, [&](std::size_t) { return random.normal(); });
  CHECK(Regressor().fit(data).rounds() < 15);
}

TEST_CASE("with num_round, no rows are held out") {
  const Regressor model = Regressor({.num_round = 7}).fit(mixed_table(600, 0, 4, 7));
  CHECK(model.rounds() == 7);
  CHECK(model.model().forest.trees() == 7);
  CHECK(model.report().folds == 0);
  CHECK_FALSE(model.history().back().validation);
}

TEST_CASE(
    "a callback that returns false keeps the rounds so far; one that throws keeps the old model") {
  const Dataset<double> data = mixed_table(200, 0, 4, 10);
  Regressor model({.num_round = 100});
  model.fit(data, {.callback = [](const Progress& progress) { return progress.round < 3; }});
  CHECK(model.report().stop_reason == StopReason::cancelled);
  CHECK(model.predict(data) == Regressor({.num_round = 3}).fit(data).predict(data));
  CHECK_THROWS_AS(
      model.fit(data, {.callback = [](const Progress&) -> bool { throw std::range_error(""); }}),
      std::range_error);
  CHECK(model.rounds() == 3);
}

TEST_CASE("unfitted, misshapen and malformed input is refused") {
  const Dataset<double> data = test::table(2, {1, 2, 3, 4}, {0, 1});
  CHECK_THROWS_AS(Regressor().predict(data), NotFittedError);
  const Regressor model = Regressor(exact()).fit(data);
  check_error("3 feature columns; the model was trained on 2",
              [&] { model.predict(test::table(3, {1, 2, 3})); });
  check_error("the row has 1 values", [&] { model.predict_row(Numbers{1}); });
  CHECK(model.predict(test::table(2, {})).empty());

  const std::vector<int> starts{0, 2};
  const Numbers values{1, 2};
  const auto predict = [&](const std::vector<int>& indices) {
    return model.predict(
        MatrixView<double>::csr(1, 2, starts.data(), indices.data(), values.data()));
  };
  CHECK(predict({1, 0}) == model.predict(test::table(2, {2, 1})));
  check_error("row 0 of the sparse matrix has index 1 twice", [&] { predict({1, 1}); });
  check_error("it must be below 2", [&] { predict({0, -1}); });
}

TEST_CASE("metrics match their definitions") {
  const Regressor mean = Regressor(exact()).fit(test::table(1, {0, 0}, {1, 3}));
  Dataset<double> data = test::table(1, {0, 0, 0}, {0, 3, 9});
  data.weights = Numbers{1, 3, 0};
  CHECK(metric(mean.evaluate(data), "mean_squared_error") == Approx(1.75));
  CHECK(metric(mean.evaluate(data), "mean_absolute_error") == Approx(1.25));
  CHECK(metric(mean.evaluate(data), "r2") == Approx(1 - 1.75 / 1.6875));
  const Dataset<double> labelled = test::table(1, {0, 0, 0, 0}, {1, 1, 1, 2});
  const Classifier prior = Classifier(exact()).fit(labelled);
  CHECK(metric(prior.evaluate(labelled), "accuracy") == 0.75);
  CHECK(metric(prior.evaluate(labelled), "log_loss") ==
        Approx(-0.75 * std::log(0.75) - 0.25 * std::log(0.25)));
  check_error("the label '3' of row 0 was not seen",
              [&] { prior.evaluate(test::table(1, {0}, {3})); });
}

}  // namespace snapml::test::on_backend
