// What decision trees and random forests promise their users.

#include <pthread.h>

#include <numeric>
#include <set>

#include "backend_under_test.hpp"

namespace snapml::test::on_backend {
namespace {

template <class Scalar = double>
Numbers fitted_values(const Dataset<Scalar>& data, const DecisionTreeParameters& parameters = {}) {
  return reloaded(DecisionTreeRegressor<Scalar>(parameters).fit(data)).predict(data);
}

/// The weight in one tree's leaves.
double weight_in(const CartModel& model, std::size_t tree) {
  const float* weights = model.leaf_weights.data();
  return std::accumulate(weights + model.forest.tree_starts[tree],
                         weights + model.forest.tree_starts[tree + 1], 0.0);
}

void run_on_a_small_stack(std::function<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 256 << 10);
  pthread_t thread;
  const auto start = [](void* erased) -> void* {
    (*static_cast<std::function<void()>*>(erased))();
    return nullptr;
  };
  REQUIRE(pthread_create(&thread, &attributes, start, &work) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

}  // namespace

TEST_CASE("trees and forests have the same bits for any number of threads", "[long]") {
  const bool use_histograms = GENERATE(true, false);
  Dataset<double> data = GENERATE(mixed_table(4000, 0, 300, 1), mixed_table(1500, 400, 4, 2));
  Random random(3);
  if (use_histograms)
    data.weights = generate(data.rows(), [&](std::size_t) { return random.uniform(); });
  const Dataset<double> labelled = with_classes(data, 4);
  const auto bytes = [&](int threads) {
    const DecisionTreeParameters tree{
        .max_depth = 7, .use_histograms = use_histograms, .categorical_features = {0}};
    RandomForestParameters forest{
        .n_estimators = 2, .use_histograms = use_histograms, .oob_score = true};
    return model_bytes(DecisionTreeRegressor<double>(tree, {threads}).fit(data)) +
           model_bytes(RandomForestClassifier<double>(forest, {threads}).fit(labelled));
  };
  const std::string alone = bytes(1);
  CHECK((bytes(2) == alone));
  CHECK((bytes(5) == alone));
}

TEST_CASE("a forest with sampling is the same from sparse rows, and over ranks", "[long]") {
  const Dataset<double> data = with_classes(mixed_table(300, 400, 4, 1), 3);
  const RandomForestParameters parameters{.n_estimators = 11,
                                          .class_weight = "balanced",
                                          .categorical_features = {0},
                                          .oob_score = true};
  const std::string expected = model_bytes(RandomForestClassifier<double>(parameters).fit(data));
  CHECK((model_bytes(RandomForestClassifier<double>(parameters).fit(as_csc(data))) == expected));
  std::array<std::string, 2> of_ranks;
  run_thread_ranks(2, [&](Communicator& ranks) {
    const Dataset<double> own = ranks.rank() == 0 ? data.slice(0, 7) : data.slice(7, 293);
    RandomForestClassifier<double> forest(parameters, {ranks.rank() == 0 ? 1 : 2});
    of_ranks[ranks.rank()] = model_bytes(forest.fit(own, {.communicator = &ranks}));
  });
  CHECK((of_ranks[0] == expected && of_ranks[1] == expected));
}

TEST_CASE("a tree separates awkward values and learns awkward targets") {
  const DecisionTreeParameters parameters{.use_histograms = GENERATE(true, false)};
  const Numbers two{0, 1};
  for (const Numbers& pair : {Numbers{3e38, 3.2e38}, Numbers{0, 1e-9}, Numbers{1, 1 + 0x1p-23},
                              Numbers{-infinity, infinity}})
    CHECK(fitted_values(table<float>(1, pair, two), parameters) == two);
  CHECK(fitted_values(table(1, {16777216, 16777217}, two), parameters) == two);
  const Numbers three{0, 1, 2};
  CHECK(fitted_values(table(1, {-infinity, 0, infinity}, three), parameters) == three);
  CHECK(fitted_values(table(1, {missing, 0, infinity}, three), parameters) == three);
  CHECK(fitted_values(table(1, {7, 7, 7}, {1, 2, 6}), parameters) == Numbers{3, 3, 3});

  DecisionTreeParameters stump = parameters;
  stump.max_depth = 1;
  for (const Numbers& step : {Numbers{0, 0, 1e-12, 1e-12}, Numbers{1e9, 1e9, 1e9 + 1, 1e9 + 1},
                              Numbers{0, 0, 1e-300, 1e-300}, Numbers{-1e100, -1e100, 1e100, 1e100}})
    CHECK(fitted_values(table(1, {0, 1, 2, 3}, step), stump) == step);
  // No first split gains anything here.
  const Numbers exclusive_or{0, 1, 1, 0};
  CHECK(fitted_values(table(2, {0, 0, 0, 1, 1, 0, 1, 1}, exclusive_or), parameters) ==
        exclusive_or);
}

TEST_CASE("one huge target or weight costs the other rows no accuracy") {
  constexpr std::size_t rows = 300'000;
  const Numbers cells =
      generate(rows, [](std::size_t row) { return static_cast<double>(row % 100); });
  Numbers targets = generate(rows, [&](std::size_t row) { return cells[row] > 37 ? 1.000001 : 1; });
  Dataset<double> data = table(1, cells, targets);
  for (const double heavy : {1e9, 1e9 + 0.5}) {
    data.weights = generate(rows, [&](std::size_t row) { return row == 0 ? heavy : 1; });
    CHECK((fitted_values(data, {.max_depth = 1}) == targets));
  }
  data.weights = Numbers(rows, 1e-9);
  CHECK((fitted_values(data, {.max_depth = 1}) == targets));
  Numbers with_outlier = cells;
  with_outlier[0] = -1;
  targets[0] = 1e9;
  CHECK((fitted_values(table(1, with_outlier, targets), {.max_depth = 2}) == targets));
}

TEST_CASE("exact thresholds lie halfway, and what training never saw goes to the heavier side") {
  const auto tree =
      DecisionTreeRegressor<double>({.use_histograms = false})
          .fit(table(2, {0, 1, 0, 9, 0, 9, 1, 2, 1, 2, 1, 2, 1, 2}, {0, 1, 1, 9, 9, 9, 9}));
  CHECK(tree.predict(table(2, {0, 5, 0, 5.001, 0, missing, missing, 0})) == Numbers{0, 1, 1, 9});
  const auto by_category = DecisionTreeRegressor<double>({.categorical_features = {0}})
                               .fit(table(1, {0, 1, 2, 1, 3}, {5, 7, 5, 7, 7}));
  CHECK(by_category.depth() == 1);
  CHECK(by_category.predict(table(1, {2, 3, 4, missing, 0.5})) == Numbers{5, 7, 7, 7, 7});
}

TEST_CASE("exact splits tell 256 values from each other and from a missing one") {
  const Numbers targets = generate(257, [](std::size_t row) { return static_cast<double>(row); });
  Numbers cells = targets;
  cells.back() = missing;
  CHECK(fitted_values(table(1, cells, targets), {.use_histograms = false}) == targets);
}

TEST_CASE("a column of many categories is split on for signal, and not for noise") {
  Random random(1);
  const Numbers cells =
      generate(2 * 2000, [&](std::size_t i) { return random.whole(i % 2 == 0 ? 400 : 2); });
  const auto share_of_categories = [&](double effect) {
    const Numbers targets = generate(2000, [&](std::size_t row) {
      return effect * std::fmod(cells[2 * row], 2) + 0.4 * cells[2 * row + 1] + random.normal();
    });
    return DecisionTreeRegressor<double>({.max_depth = 1, .categorical_features = {0}})
        .fit(table(2, cells, targets))
        .feature_importances()[0];
  };
  CHECK(share_of_categories(0) == 0);
  CHECK(share_of_categories(2) == 1);
}

TEST_CASE("the limits on a tree's growth hold") {
  const Dataset<double> data = mixed_table(400, 0, 4, 1);
  const auto smallest_leaf = [&](const DecisionTreeParameters& parameters) {
    const CartModel model = DecisionTreeRegressor<double>(parameters).fit(data).model();
    std::set<float> weights(model.leaf_weights.begin(), model.leaf_weights.end());
    return *weights.upper_bound(0);
  };
  CHECK(smallest_leaf({}) == 1);
  CHECK(smallest_leaf({.min_samples_leaf = 7}) == 7);
  CHECK(smallest_leaf({.min_samples_leaf = 0.0126}) == 6);
  CHECK(smallest_leaf({.min_weight_fraction_leaf = 0.0126}) == 6);
  CHECK(smallest_leaf({.min_samples_split = 401}) == 400);
  CHECK(DecisionTreeRegressor<double>({.min_samples_split = 1.0}).fit(data).depth() == 1);
  CHECK(DecisionTreeRegressor<double>({.max_depth = 3}).fit(data).depth() == 3);
  const Dataset<double> line = table(1, {0, 1, 2, 3}, {0, 1, 2, 3});
  CHECK(fitted_values(line, {.hist_nbins = 2}) == Numbers{0.5, 0.5, 2.5, 2.5});

  // The first split takes 1/3 off an impurity of 11/18, and the second 1/9 at the most.
  const Dataset<double> few = table(1, {0, 1, 2, 3, 4, 5}, {2, 2, 2, 0, 1, 0});
  const auto pruned = DecisionTreeClassifier<double>({.min_impurity_decrease = 0.2}).fit(few);
  CHECK(largest_difference(pruned.predict_proba(table(1, {4})).values, {2.0 / 3, 1.0 / 3, 0}) <
        1e-15);
}

TEST_CASE("a node draws its features evenly, and does not count those that it cannot split on",
          "[long]") {
  Random random(1);
  const Numbers cells =
      generate(200 * 12, [&](std::size_t i) { return i % 12 < 6 ? random.uniform() : 0; });
  const Dataset<double> data =
      table(12, cells, generate(200, [&](std::size_t row) { return cells[12 * row]; }));
  for (const auto& [amount, share] :
       {std::pair<Amount, double>{1, 1.0 / 6}, {"sqrt", 0.5}, {0.2, 1.0 / 3}, {1.0, 1}}) {
    const auto forest =
        RandomForestRegressor<double>({.n_estimators = 600, .max_depth = 1, .max_features = amount})
            .fit(data);
    CHECK(forest.feature_importances()[0] == Approx(share).margin(0.06));
  }
  const Dataset<double> twins =
      table(12, generate(200 * 12, [&](std::size_t i) { return cells[i % 12 == 1 ? i - 1 : i]; }),
            numbers(data.targets));
  CHECK(RandomForestRegressor<double>({.n_estimators = 600, .max_depth = 1})
            .fit(twins)
            .feature_importances()[1] == Approx(0.5).margin(0.06));
  // Each of these is constant in most nodes, and yet every row gets a leaf.
  const Dataset<double> one_hot =
      table(20, generate(400, [](std::size_t i) { return i % 21 == 0 ? 1 : 0; }),
            generate(20, [](std::size_t row) { return static_cast<double>(row); }));
  CHECK(fitted_values(one_hot, {.max_features = 1}) == numbers(one_hot.targets));
}

TEST_CASE("each tree draws max_samples rows, and a row without weight is never one") {
  Dataset<double> data = mixed_table(300, 0, 4, 1);
  const auto forest =
      RandomForestRegressor<double>({.n_estimators = 3, .max_samples = 0.25}).fit(data);
  for (std::size_t tree = 0; tree < 3; ++tree) CHECK(weight_in(forest.model(), tree) == 75);
  CHECK(forest.export_text(0) != forest.export_text(1));
  const RandomForestParameters five{.n_estimators = 5, .oob_score = true};
  const auto shorter = RandomForestRegressor<double>(five).fit(data.slice(100, 200));
  data.weights = generate(300, [](std::size_t row) { return row < 100 ? 0 : 1; });
  const auto weighted = RandomForestRegressor<double>(five).fit(data);
  CHECK(weighted.predict(data) == shorter.predict(data));
  CHECK(weighted.oob_score() == shorter.oob_score());
  CHECK(RandomForestRegressor<double>({.n_estimators = 5, .random_state = 1})
            .fit(data)
            .predict(data) != weighted.predict(data));
}

TEST_CASE("the out-of-bag score is that of the trees that did not draw each row") {
  // Targets are distinct, so a full tree has drawn a row exactly if it predicts it.
  const Dataset<double> data = mixed_table(200, 0, 4, 1);
  const auto forest =
      RandomForestRegressor<double>({.n_estimators = 4, .oob_score = true}).fit(data);
  const LeafIndices leaves = forest.apply(data);
  Numbers targets;
  Numbers means;
  for (std::size_t row = 0; row < data.rows(); ++row) {
    Numbers others;
    for (std::size_t tree = 0; tree < 4; ++tree) {
      const double value = forest.model().view().root(tree)[leaves(row, tree)].value;
      if (value != data.targets[row]) others.push_back(value);
    }
    if (others.empty()) continue;
    targets.push_back(data.targets[row]);
    means.push_back(std::accumulate(others.begin(), others.end(), 0.0) /
                    static_cast<double>(others.size()));
  }
  CHECK(targets.size() < data.rows());
  CHECK(reloaded(forest).oob_score() == Approx(r2_score(targets, means)).epsilon(1e-12));
  check_error("oob_score false",
              [&] { RandomForestRegressor<double>({.n_estimators = 1}).fit(data).oob_score(); });
}

TEST_CASE("a forest that is continued is the forest of one fit") {
  const Dataset<double> data = mixed_table(200, 0, 4, 1);
  const auto first = RandomForestRegressor<double>({.n_estimators = 2}).fit(data);
  RandomForestRegressor<double> forest({.n_estimators = 5, .oob_score = true});
  const auto whole = forest.fit(data);
  forest.fit(data, {.continue_from = &first.model()});
  CHECK(forest.predict(data) == whole.predict(data));
  CHECK(forest.oob_score() == whole.oob_score());
  CHECK(largest_difference(forest.feature_importances(), whole.feature_importances()) < 1e-12);
  check_error("other columns",
              [&] { forest.fit(table(1, {0, 1}, {0, 1}), {.continue_from = &first.model()}); });
  check_error("at least the 2 trees", [&] {
    RandomForestRegressor<double>({.n_estimators = 1}).fit(data, {.continue_from = &first.model()});
  });
}

TEST_CASE("a weighted bootstrap draws by weight, and counts each draw alike") {
  Dataset<double> data =
      table(1, Numbers(400, 0), generate(400, [](auto row) { return row % 4 == 3 ? 1 : 0; }));
  data.weights = generate(400, [](auto row) { return std::array{0.0, 0.5, 1.5, 6.0}[row % 4]; });
  const auto forest =
      RandomForestRegressor<double>({.n_estimators = 30, .weighted_bootstrap = true}).fit(data);
  CHECK(weight_in(forest.model(), 0) == 300);
  CHECK(forest.predict(data)[0] == Approx(0.75).margin(0.02));
}

TEST_CASE("the details of a fit give each leaf's rows and deviation") {
  Dataset<double> data = table(1, {1, 0, 0, 1, 1}, {1e9 + 1, 2, 6, 1e9 + 1, 1e9 + 5});
  data.weights = Numbers{1, 1, 1, 2, 1};
  CartDetails details;
  DecisionTreeRegressor<double>().fit(data, {.details = &details});
  CHECK(details.leaves.rows == std::vector<std::uint32_t>{2, 3});
  CHECK(details.leaves.deviations[0] == Approx(2));
  CHECK(details.leaves.deviations[1] == Approx(std::sqrt(3)));
}

TEST_CASE("a forest's probabilities are measured as probabilities, and class weights move them") {
  const Dataset<double> data = table(1, {0, 0, 0, 0, 1}, {3, 3, 3, 70, 70});
  const auto tree = reloaded(DecisionTreeClassifier<double>().fit(data));
  CHECK(tree.predict(data) == Numbers{3, 3, 3, 3, 70});
  CHECK(tree.predict_row(Numbers{0}) == 3);
  CHECK(tree.predict_proba(data.slice(3, 2)).values == Numbers{0.75, 0.25, 0, 1});
  CHECK(tree.evaluate(data)[1].value == Approx(-(3 * std::log(0.75) + std::log(0.25)) / 5));
  CHECK(DecisionTreeClassifier<double>({.class_weight = "70:9"})
            .fit(data)
            .predict_proba(data)(0, 1) == 0.75);
}

TEST_CASE("a cancelled forest keeps the trees that it has reported") {
  const Dataset<double> data = mixed_table(100, 0, 4, 1);
  RandomForestRegressor<double> forest({}, {2});
  forest.fit(data, {.callback = [](const Progress& progress) { return progress.round < 11; }});
  CHECK(forest.report().stop_reason == StopReason::cancelled);
  CHECK(forest.predict(data) ==
        RandomForestRegressor<double>({.n_estimators = 11}).fit(data).predict(data));
}

TEST_CASE("a tree twenty thousand levels deep needs no stack to train, save, load or apply",
          "[long]") {
  // Each row has a column of its own, so every split takes off one row.
  constexpr std::size_t rows = 20'001;
  Dataset<double> data({nullptr, rows, rows},
                       generate(rows, [](std::size_t row) { return static_cast<double>(row); }));
  data.adopt(detail::collect_csr<double>(rows,
                                         [](auto emit) {
                                           for (std::size_t row = 0; row < rows; ++row)
                                             emit(row, row, 1);
                                         }),
             rows);
  std::size_t depth = 0;
  std::size_t text_size = 0;
  Numbers predicted;
  run_on_a_small_stack([&] {
    // The stack is the host's, and a GPU would take minutes over so many features at each level.
    const auto tree =
        reloaded(snapml::DecisionTreeRegressor<double>({.max_features = 1}, {1}).fit(data));
    depth = tree.depth();
    predicted = tree.predict(data.slice(0, 100));
    text_size = tree.export_text().size() + tree.export_graphviz().size();
  });
  CHECK(depth == rows - 1);
  CHECK(predicted == numbers(data.targets.slice(0, 100)));
  CHECK(text_size < 500 * rows);
}

TEST_CASE("a tree as text and as a graph shows users' names as text") {
  const Dataset<double> data = parse(
      "\"a\"\"\\\nb\",coat,kind\n1,fur,cat\n1,fur,cat\n1,<b>&lt;,\"x\"\"\"\n3,fur,dog\n3,fur,"
      "dog\n3,<b>&lt;,dog\n3,fur,dog\n",
      {.target = "kind"});
  const auto tree = DecisionTreeClassifier<double>().fit(data);
  CHECK(tree.export_text() ==
        "0) all rows\n"
        "  1) a\"\\ b <= 2\n"
        "    3) coat not in {<b>&lt;}: class cat 100% (weight 2)\n"
        "    4) coat in {<b>&lt;}: class x\" 100% (weight 1)\n"
        "  2) a\"\\ b > 2 or missing: class dog 100% (weight 4)\n");
  CHECK(tree.export_graphviz().contains(R"(0 [label="a\"\\ b <= 2"];)"));
  CHECK(tree.export_graphviz().contains("{<b>&amp;lt;}"));
  CHECK(tree.apply(data).values == std::vector<std::uint32_t>{3, 3, 4, 2, 2, 2, 2});
}

TEST_CASE("bad parameters and damaged forests are refused") {
  Dataset<double> data = table(1, {0, 1, 2, 2}, {0, 1, 2, 0});
  const auto refuses = [&](const std::string& message, const RandomForestParameters& parameters) {
    check_error(message, [&] { RandomForestClassifier<double>(parameters).fit(data); });
  };
  refuses("max_features is 1.5", {.max_features = 1.5});
  refuses("min_samples_split is 1;", {.min_samples_split = 1});
  refuses("must be gini or entropy", {.criterion = Criterion::squared_error});
  refuses("needs bootstrap", {.bootstrap = false, .oob_score = true});
  refuses("at most the 4 rows", {.max_samples = 5});
  check_error("'half'", [] { [[maybe_unused]] const Amount amount("half"); });

  const auto forest =
      RandomForestClassifier<double>({.n_estimators = 2, .bootstrap = false}).fit(data);
  CartModel damaged = forest.model();
  CHECK(damaged.is_sound());
  damaged.class_shares.resize(3);
  CHECK(!damaged.is_sound());
  damaged = forest.model();
  damaged.forest.nodes[0].left = 3;
  CHECK(!damaged.is_sound());
  data.offsets = Numbers(12);
  refuses("take no offsets", {});
  check_error("take no offsets", [&] { forest.predict(data); });
}

}  // namespace snapml::test::on_backend
