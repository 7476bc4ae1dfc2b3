// Faults that distributed learners are known for.

#include "linear_support.hpp"
#include "world.hpp"

namespace snapml::test {
namespace {

template <class Estimator>
void check_as_alone(Mpi& ranks, Estimator estimator, const Dataset<double>& own,
                    const Dataset<double>& all) {
  CAPTURE(Estimator::name);
  const Estimator alone = Estimator(estimator).fit(all);
  estimator.fit(own, {.communicator = &ranks});
  CHECK(estimator.model().schema == alone.model().schema);
  if constexpr (requires { estimator.coef(); }) {
    CHECK(estimator.model().outcome.objective ==
          Approx(alone.model().outcome.objective).epsilon(1e-4));
    CHECK(ranks.broadcast(model_bytes(estimator)) == model_bytes(estimator));
  } else {
    CHECK((model_bytes(estimator) == model_bytes(alone)));
  }
}

void check_all_models(Mpi& ranks, const Dataset<double>& own, const Dataset<double>& all) {
  check_as_alone(ranks, SnapBoostClassifier<double>({.num_round = 5}), own, all);
  check_as_alone(ranks, SnapBoostRegressor<double>({.max_num_round = 5}), own, all);
  check_as_alone(ranks, DecisionTreeClassifier<double>(), own, all);
  check_as_alone(ranks, RandomForestRegressor<double>({.n_estimators = 7, .oob_score = true}), own,
                 all);
  check_as_alone(ranks, LogisticRegression<double>(), own, all);
  check_as_alone(ranks, SupportVectorMachine<double>({.dual = true}), own, all);
  check_as_alone(
      ranks,
      LinearRegression<double>(
          {.regularizer = 0.1, .penalty = Penalty::l1, .solver = Solver::coordinate_descent}),
      own, all);
}

}  // namespace

TEST_CASE("ranks with other labels, widths or categories get one process's model") {
  on_ranks(2, [](Mpi& ranks) {
    for (const auto& texts :
         {std::array{"c,y\nred,0\nred,0\n", "c,y\nblue,1\ngreen,2\n",
                     "c,y\nred,0\nred,0\nblue,1\ngreen,2\n"},
          std::array{"0 1:1\n0 1:2\n", "1 0:4 3:1\n2 2:1\n", "0 1:1\n0 1:2\n1 0:4 3:1\n2 2:1\n"}}) {
      check_all_models(ranks, parse(texts.at(ranks.rank()), {.target = "last"}),
                       parse(texts[2], {.target = "last"}));
    }
  });
}

TEST_CASE("two rows on three ranks give one process's model") {
  on_ranks(3, [](Mpi& ranks) {
    const std::string text = "x,y\n1,0\n2,1\n";
    const Dataset<double> own = parse(text, {.target = "y", .communicator = &ranks});
    CHECK(detail::sum_count(ranks, own.rows()) == 2);
    check_all_models(ranks, own, parse(text, {.target = "y"}));
  });
}

TEST_CASE("wide and sparse rows on three ranks give one process's trees") {
  const Dataset<double> all = as_csr(with_classes(mixed_table(400, 400, 300, 1), 3));
  on_ranks(3, [&](Mpi& ranks) {
    const Dataset<double> own =
        all.slice(ranks.rank() == 2 ? 70 : 0, std::array{70U, 0U, 330U}.at(ranks.rank()));
    check_as_alone(ranks,
                   SnapBoostClassifier<double>({.num_round = 3, .categorical_features = {0}}), own,
                   all);
    check_as_alone(
        ranks,
        RandomForestClassifier<double>(
            {.n_estimators = 4, .class_weight = "balanced", .categorical_features = {0}}),
        own, all);
  });
}

TEST_CASE("columns that are dealt to the ranks in mid-solve give the same optimum", "[.large]") {
  const auto all = linear_table<float>({.rows = 2400, .columns = 4200, .correlation = 0.1});
  const LinearParameters parameters{
      .regularizer = 5, .penalty = Penalty::elasticnet, .l1_ratio = 0.001};
  const LinearModel alone = LinearRegression<float>(parameters, {1}).fit(all).model();
  REQUIRE(alone.nonzeros() * all.rows() > 1 << 23);
  on_ranks(2, [&](Mpi& ranks) {
    // With other threads, ranks run other epochs until then.
    LinearRegression<float> model(parameters, {1 + static_cast<int>(ranks.rank())});
    model.fit(all.slice(1200 * ranks.rank(), 1200), {.communicator = &ranks});
    CHECK(audit(model, all).objective == Approx(alone.outcome.objective).epsilon(1e-4));
  });
}

TEST_CASE("one rank's missing or malformed data is an error on every rank") {
  const Folder folder;
  folder.write("good", "x,y\n1,0\n2,1\n");
  folder.write("bad", "x,y\n1,0\n2,1\n3,0,0\n");
  on_ranks(3, [&](Mpi& ranks) {
    const auto load_on_second = [&](const std::string& name) {
      load<double>(folder / (ranks.rank() == 1 ? name : "good"),
                   {.target = "y", .communicator = &ranks});
    };
    check_error("absent: No such file", [&] { load_on_second("absent"); });
    check_error("bad, line 4", [&] { load_on_second("bad"); });
    const Dataset<double> own = table(1, {1, 2}, {0, ranks.rank() == 1 ? missing : 1});
    check_error("the target of row 1 is nan",
                [&] { SnapBoostClassifier<double>().fit(own, {.communicator = &ranks}); });
    check_error("it must be finite",
                [&] { r2_score(own.targets, Numbers{0, 1}, {.communicator = &ranks}); });
  });
}

TEST_CASE("exact splits, and parameters or models that differ, are refused across ranks") {
  const Dataset<double> own = table(1, {1, 2}, {0, 1});
  on_ranks(2, [&](Mpi& ranks) {
    check_error("exact splits cannot be found across 2 ranks", [&] {
      DecisionTreeRegressor<double>({.use_histograms = false}).fit(own, {.communicator = &ranks});
    });
    auto unlike = SnapBoostRegressor<double>(exact(1 + static_cast<int>(ranks.rank()))).fit(own);
    check_error("another model", [&] { unlike.evaluate(own, &ranks); });
    check_error("another model", [&] {
      SnapBoostRegressor<double>(exact()).fit(
          own, {.communicator = &ranks, .continue_from = &unlike.model()});
    });
    check_error("rank 0 has num_round 1, and rank 1 has num_round 2", [&] {
      SnapBoostRegressor<double>(exact(1 + static_cast<int>(ranks.rank())))
          .fit(own, {.communicator = &ranks});
    });
  });
}

TEST_CASE("the base score of 100 on one rank and nine zeros on another is 10") {
  on_ranks(2, [](Mpi& ranks) {
    const Numbers targets = ranks.rank() == 0 ? Numbers{100} : Numbers(9, 0);
    SnapBoostRegressor<double> model(exact());
    model.fit(table(1, Numbers(targets.size(), 1), targets), {.communicator = &ranks});
    CHECK(model.model().base_scores == Numbers{10});
  });
}

TEST_CASE("AUC is over the rows of all ranks, which stop in the same round") {
  on_ranks(2, [](Mpi& ranks) {
    const Numbers scores = ranks.rank() == 0 ? Numbers{0.1, 0.2} : Numbers{0.8, 0.9};
    CHECK(roc_auc_score(Numbers{0, 1}, scores, {.communicator = &ranks}) == 0.75);

    const Dataset<double> all = with_classes(mixed_table(400, 0, 4, 5), 2);
    const Dataset<double> validation = all.slice(300, 100);
    const Dataset<double> own_validation = validation.slice(50 * ranks.rank(), 50);
    SnapBoostClassifier<double> model(
        {.learning_rate = 0.5, .early_stopping_rounds = 3, .eval_metric = EvalMetric::auc});
    const std::size_t rounds =
        model.fit(all.slice(0, 300), {.validation = &validation}).history().size();
    model.fit(all.slice(150 * ranks.rank(), 150),
              {.validation = &own_validation, .communicator = &ranks});
    CHECK(model.report().stop_reason == StopReason::early_stopping);
    CHECK(model.history().size() == rounds);
  });
}

TEST_CASE("AUC over more rows than ranks hold of each other at once") {
  constexpr std::size_t rows = 300'000;
  Random random(1);
  const Numbers labels = generate(rows, [&](std::size_t) { return random.whole(2); });
  const Numbers scores =
      generate(rows, [&](std::size_t row) { return labels[row] + random.whole(3); });
  // Among scores 0 to 3, count the pairs.
  std::array<std::array<double, 4>, 2> counts{};
  for (std::size_t row = 0; row < rows; ++row)
    ++counts.at(labels[row] > 0 ? 1 : 0).at(static_cast<std::size_t>(scores[row]));
  double won = 0;
  double pairs = 0;
  for (std::size_t high = 0; high < 4; ++high) {
    for (std::size_t low = 0; low < 4; ++low) {
      pairs += counts[1][high] * counts[0][low];
      won += counts[1][high] * counts[0][low] * (high > low ? 1 : high == low ? 0.5 : 0);
    }
  }
  on_ranks(3, [&](Mpi& ranks) {
    const auto own = [&](const Numbers& all) {
      return std::span(all).subspan(rows / 3 * ranks.rank(), rows / 3);
    };
    CHECK(roc_auc_score(own(labels), own(scores), {.communicator = &ranks}) ==
          Approx(won / pairs).epsilon(1e-12));
  });
}

}  // namespace snapml::test
