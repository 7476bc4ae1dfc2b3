// A fit that is stopped and goes on from its checkpoint ends as an unbroken one does.

#include "backend_under_test.hpp"
#include "linear_support.hpp"

namespace snapml::test::on_backend {
namespace {

/// Each run is ended after `rounds`, and the next has another number of ranks. Returns the runs.
template <class Estimator>
std::size_t fit_in_stages(Estimator& estimator, const Dataset<double>& data, std::size_t rounds,
                          const typename Estimator::Options& given = {}) {
  const Folder folder;
  for (std::size_t runs = 1; runs < 100; ++runs) {
    run_thread_ranks(1 + runs % 3, [&](Communicator& ranks) {
      const auto share = [&](const Dataset<double>& all) {
        const detail::Interval rows = detail::own_part(ranks, all.rows());
        return all.slice(rows.begin, rows.size());
      };
      typename Estimator::Options options = given;
      options.callback = [seen = std::size_t{0}, rounds](const Progress&) mutable {
        return ++seen < rounds;
      };
      options.communicator = &ranks;
      options.checkpoint = {folder / "work"};
      Dataset<double> validation;
      if constexpr (requires { options.validation; }) {
        if (given.validation != nullptr)
          options.validation = &(validation = share(*given.validation));
      }
      const Estimator fitted = Estimator(estimator.parameters()).fit(share(data), options);
      if (ranks.rank() == 0) estimator = fitted;
    });
    if (estimator.report().stop_reason != StopReason::cancelled) return runs;
  }
  return 0;
}

template <class Estimator>
void check_stages(Estimator estimator, const Dataset<double>& data, std::size_t rounds,
                  const typename Estimator::Options& options = {}) {
  const Estimator unbroken = Estimator(estimator).fit(data, options);
  CHECK(fit_in_stages(estimator, data, rounds, options) > 2);
  CHECK(estimator.report().resumed_rounds >= 2 * rounds);
  CHECK(estimator.history().size() == unbroken.history().size());
  CHECK((model_bytes(estimator) == model_bytes(unbroken)));
}

const auto stop_at_third = [](const Progress& progress) { return progress.round < 3; };

}  // namespace

TEST_CASE("boosting goes on from a checkpoint to the bit, on other ranks") {
  Dataset<double> data = mixed_table(90, 2, 5, 1);
  SECTION("with sampling, categories, weights and offsets") {
    data.weights = generate(90, [](std::size_t row) { return static_cast<double>(row % 4) / 3; });
    data.offsets = generate(90, [](std::size_t row) { return std::sin(row); });
    check_stages(
        SnapBoostRegressor<double>({.num_round = 7, .max_depth = 2, .categorical_features = {0}}),
        data, 3);
  }
  SECTION("with three classes and folds") {
    check_stages(SnapBoostClassifier<double>({.max_depth = 1, .max_num_round = 5, .num_folds = 3}),
                 with_classes(data, 3), 2);
  }
  SECTION("with validation data that stops it early, after an earlier model") {
    const Dataset<double> validation = mixed_table(40, 2, 5, 2);
    const auto earlier = SnapBoostRegressor<double>(exact(1, 1)).fit(data);
    check_stages(SnapBoostRegressor<double>(
                     {.max_depth = 2, .learning_rate = 0.7, .early_stopping_rounds = 4}),
                 data, 2, {.validation = &validation, .continue_from = &earlier.model()});
  }
}

TEST_CASE("boosting's trials of settings go on from a checkpoint", "[long]") {
  check_stages(SnapBoostRegressor<double>({.max_num_round = 9}), mixed_table(200, 0, 5, 3), 4);
}

TEST_CASE("ridge rounds go on from a checkpoint", "[long]") {
  const Dataset<double> data = linear_table({.rows = 80, .classes = 3});
  const SnapBoostParameters parameters{
      .max_depth = 2, .max_num_round = 8, .tree_select_probability = 0.5, .n_components = 8};
  const Folder folder;
  SnapBoostClassifier<double> model(parameters);
  const std::string unbroken = model_bytes(model.fit(data));
  model.fit(data, {.callback = [](const Progress& progress) { return progress.round < 5; },
                   .checkpoint = {folder / "work"}});
  CHECK(model.model().forest.trees() < 5 * 6 * 3);
  CHECK((model_bytes(model.fit(data, {.checkpoint = {folder / "work"}})) == unbroken));
}

TEST_CASE("a forest goes on from a checkpoint to the bit, on other ranks") {
  Dataset<double> data = with_classes(mixed_table(60, 2, 5, 4), 3);
  data.weights = generate(60, [](std::size_t row) { return static_cast<double>(row % 3) / 2; });
  RandomForestClassifier<double> forest(
      {.n_estimators = 2 * static_cast<int>(Backend().host_team().size()) + 7,
       .max_depth = 3,
       .categorical_features = {0},
       .oob_score = true});
  check_stages(forest, data, 1);
}

TEST_CASE("a linear model goes on from a checkpoint to the same optimum") {
  const LinearParameters parameters =
      GENERATE(LinearParameters{.loss = LinearLoss::logistic},
               LinearParameters{.loss = LinearLoss::squared_hinge, .dual = true},
               LinearParameters{.penalty = Penalty::l1, .loss = LinearLoss::squared_hinge});
  const Dataset<double> data = as_csr(linear_table({.rows = 60, .classes = 3, .density = 0.7}));
  CAPTURE(*parameters.loss, parameters.penalty);
  with_linear(parameters, {1}, [&](auto estimator) {
    const double least = audit(estimator.fit(data), data).objective;
    CHECK(fit_in_stages(estimator, data, 4) > 1);
    CHECK(estimator.report().resumed_rounds > 0);
    CHECK(estimator.converged());
    CHECK(audit(estimator, data).objective == Approx(least).epsilon(1e-4));
  });
}

TEST_CASE("a checkpoint of another fit, or a damaged one, is refused and left alone") {
  const Folder folder;
  const Dataset<double> data = table(1, {1, 2, 3, 4}, {0, 1, 0, 1});
  const Checkpoint checkpoint{folder / "work"};
  SnapBoostRegressor<double> model(exact(5));
  model.fit(data, {.callback = stop_at_third, .checkpoint = checkpoint});
  const std::string saved = folder.read("work");

  const auto check_refuses = [&](const std::string& reason, auto estimator, const auto& rows) {
    check_error(reason, [&] { estimator.fit(rows, {.checkpoint = checkpoint}); });
  };
  check_refuses("that had 'num_round 5'", SnapBoostRegressor<double>(exact(6)), data);
  check_refuses("that was of a 'boosting regressor'", SnapBoostClassifier<double>(exact(5)), data);
  check_refuses("that was of a", RandomForestRegressor<double>(), data);
  check_refuses("that was of a", LinearRegression<double>(), data);
  check_refuses("'precision double'", SnapBoostRegressor<float>(exact(5)),
                table<float>(1, {1, 2, 3, 4}, {0, 1, 0, 1}));
  check_refuses("other data", model, table(1, {1, 2, 3, 5}, {0, 1, 0, 1}));
  check_refuses("other data", model, table(1, {1, 2, 3, 4}, {0, 1, 1, 0}));
  check_refuses("other data", model, table(1, {2, 1, 3, 4}, {1, 0, 0, 1}));
  check_error("other data", [&] {
    model.fit(data, {.sample_weight = Numbers{1, 1, 1, 2}, .checkpoint = checkpoint});
  });
  check_error("'validation data none'",
              [&] { model.fit(data, {.validation = &data, .checkpoint = checkpoint}); });
  CHECK((folder.read("work") == saved));
  CHECK(model.fit(as_csc(data), {.checkpoint = checkpoint}).report().resumed_rounds == 3);

  const Checkpoint logistic{folder / "logistic"};
  LogisticRegression<double>().fit(data, {.checkpoint = logistic});
  check_error("that was of a 'logistic linear classifier'",
              [&] { SupportVectorMachine<double>().fit(data, {.checkpoint = logistic}); });

  folder.write("work", saved.substr(0, saved.size() - 1));
  check_refuses("cut short", model, data);
  folder.write("work", "notes");
  check_refuses("is not a snapml checkpoint", model, data);
  check_error("cannot write", [&] { model.fit(data, {.checkpoint = {folder / "absent/work"}}); });
}

TEST_CASE("a checkpoint is saved at its interval") {
  const Folder folder;
  const Dataset<double> data = table(1, {1, 2, 3, 4}, {0, 1, 0, 1});
  const double seconds = GENERATE(0.0, 1e6);
  const Checkpoint checkpoint{folder / "work", seconds};
  const auto crash = [](const Progress& progress) {
    return progress.round < 4 ? true : throw Error("crash");
  };
  SnapBoostRegressor<double> model(exact(5));
  check_error("crash", [&] { model.fit(data, {.callback = crash, .checkpoint = checkpoint}); });
  model.fit(data, {.checkpoint = checkpoint});
  CHECK(model.report().resumed_rounds == (seconds == 0 ? 3 : 0));
}

TEST_CASE("checkpoints of version 1 still open") {
  const Dataset<double> data =
      parse("x,kind,y\n1,a,no\n2,b,no\n3,a,yes\n4,b,no\n5,a,yes\n6,b,yes\n", {.target = "y"});
  const auto check_goes_on = [&](const std::string& name, auto estimator, double tolerance) {
    const Folder folder;
    std::filesystem::copy(SNAPML_TEST_DATA "/v1-" + name + ".checkpoint", folder / "work");
    const Numbers unbroken = estimator.fit(data).predict_proba(data).values;
    CHECK(estimator.fit(data, {.checkpoint = {folder / "work"}}).report().resumed_rounds == 3);
    CHECK(largest_difference(estimator.predict_proba(data).values, unbroken) <= tolerance);
  };
  check_goes_on("boosting", SnapBoostClassifier<double>(exact(5, 1)), 1e-5);
  check_goes_on("forest", RandomForestClassifier<double>({.n_estimators = 5, .max_features = 1}),
                1e-9);
  check_goes_on("linear", LogisticRegression<double>({.regularizer = 0.01}), 1e-3);
}

}  // namespace snapml::test::on_backend
