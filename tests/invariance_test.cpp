// A model's bits depend on its data and parameters, and on nothing else.

#include <sys/wait.h>

#include "backend_under_test.hpp"

namespace snapml::test::on_backend {
namespace {

/// `cuts` says where each rank's rows start and the last's end.
template <class Estimator>
std::vector<std::string> fit_on_ranks(const Dataset<double>& data,
                                      const SnapBoostParameters& parameters,
                                      const std::vector<std::size_t>& cuts) {
  std::vector<std::string> models(cuts.size() - 1);
  run_thread_ranks(models.size(), [&](Communicator& ranks) {
    const std::size_t rank = ranks.rank();
    Estimator model(parameters, {.threads = rank == 1 ? 2 : 1});
    models[rank] = model_bytes(
        model.fit(data.slice(cuts[rank], cuts[rank + 1] - cuts[rank]), {.communicator = &ranks}));
  });
  return models;
}

template <class Estimator>
void check_invariance(const Dataset<double>& data, const SnapBoostParameters& parameters) {
  const std::string expected = model_bytes(Estimator(parameters, {.threads = 1}).fit(data));
  const auto matches = [&](const std::string& bytes) { return bytes == expected; };
  for (const int threads : {2, 5})
    CHECK(matches(model_bytes(Estimator(parameters, {.threads = threads}).fit(data))));
  CHECK(matches(model_bytes(Estimator(parameters).fit(as_csr(data)))));
  CHECK(matches(model_bytes(Estimator(parameters).fit(as_csc(data)))));
  const std::size_t rows = data.rows();
  for (const std::string& bytes :
       fit_on_ranks<Estimator>(data, parameters, {0, rows / 7, rows / 7, rows - 1, rows}))
    CHECK(matches(bytes));
}

}  // namespace

TEST_CASE("threads, ranks and layout do not change a regressor", "[long]") {
  const Objective objective =
      GENERATE(Objective::squared_error, Objective::tweedie, Objective::quantile);
  Dataset<double> data = mixed_table(9000, 50, 300, 1);
  data.targets =
      generate(data.rows(), [&](std::size_t row) { return std::abs(data.targets[row]); });
  data.offsets =
      generate(data.rows(), [](std::size_t row) { return static_cast<double>(row % 5) / 10; });
  check_invariance<SnapBoostRegressor<double>>(data, {.num_round = 6,
                                                      .objective = objective,
                                                      .colsample_bytree = 0.7,
                                                      .categorical_features = {0}});
}

TEST_CASE("threads, ranks and layout do not change a weighted classifier", "[long]") {
  const double heaviest = GENERATE(2.0, 0.37, 1e12);
  Dataset<double> data = with_classes(mixed_table(5000, 0, 8, 2), 3);
  data.weights = generate(data.rows(), [&](std::size_t row) {
    return row == 99 ? heaviest : static_cast<double>(row % 3);
  });
  check_invariance<SnapBoostClassifier<double>>(data,
                                                {.num_round = 4, .categorical_features = {0}});
}

TEST_CASE("threads, ranks and layout do not change the choice of rounds", "[long]") {
  check_invariance<SnapBoostClassifier<double>>(
      with_classes(mixed_table(400, 0, 8, 3), 2),
      {.learning_rate = 0.5, .early_stopping_rounds = 3, .class_weight = "0:1.5"});
}

TEST_CASE("threads, ranks and layout do not change bins that come from a sample", "[long]") {
  Random random(4);
  constexpr std::size_t rows = 230'000;
  const Numbers x = generate(3 * rows, [&](std::size_t i) {
    return i % 3 == 2 && random.uniform() < 0.7 ? 0 : random.normal();
  });
  const Numbers y =
      generate(rows, [&](std::size_t row) { return x[3 * row] * x[3 * row + 1] + x[3 * row + 2]; });
  check_invariance<SnapBoostRegressor<double>>(test::table(3, x, y), {.num_round = 3});
}

TEST_CASE("whole weights equal repeated rows, and a row of weight 0 is as if deleted") {
  const Dataset<double> source = with_classes(mixed_table(600, 0, 5, 5), 3);
  Random random(6);
  Numbers x = cells(source);
  for (std::size_t i = 0; i < x.size(); ++i)
    x[i] = x[i] == gap ? missing : i % 32 == 31 ? random.normal() : x[i];
  Numbers labels = numbers(source.targets);
  labels[0] = 99;
  const Numbers weights =
      generate(600, [](std::size_t row) { return static_cast<double>(row % 4); });
  Numbers repeated_x;
  Numbers repeated_labels;
  for (std::size_t row = 0; row < 600; ++row) {
    for (std::size_t copy = 0; copy < row % 4; ++copy) {
      repeated_x.insert(repeated_x.end(), &x[row * 32], &x[row * 32] + 32);
      repeated_labels.push_back(labels[row]);
    }
  }
  const SnapBoostParameters parameters{.num_round = 5, .subsample = 1, .categorical_features = {0}};
  const auto weighted = SnapBoostClassifier<double>(parameters)
                            .fit(test::table(32, x, labels), {.sample_weight = weights});
  const auto copied =
      SnapBoostClassifier<double>(parameters).fit(test::table(32, repeated_x, repeated_labels));
  CHECK(weighted.classes() == Numbers{0, 1, 2});
  CHECK(weighted.predict_proba(source).values == copied.predict_proba(source).values);
}

TEST_CASE("six rounds with sampling equal three, a reload, and three more") {
  const Dataset<double> data = with_classes(mixed_table(1500, 50, 20, 7), 3);
  SnapBoostParameters parameters{
      .num_round = 6, .colsample_bytree = 0.8, .categorical_features = {0}};
  const auto whole = SnapBoostClassifier<double>(parameters).fit(data);
  parameters.num_round = 3;
  const auto half = reloaded(SnapBoostClassifier<double>(parameters).fit(data));
  const auto resumed =
      SnapBoostClassifier<double>(parameters).fit(data, {.continue_from = &half.model()});
  CHECK(resumed.rounds() == 6);
  CHECK((detail::to_bytes(resumed.model()) == detail::to_bytes(whole.model())));
}

TEST_CASE("the seed changes a sampled model") {
  const Dataset<double> data = mixed_table(300, 0, 4, 8);
  const auto predictions = [&](int seed) {
    return SnapBoostRegressor<double>({.num_round = 3, .random_state = seed})
        .fit(data)
        .predict(data);
  };
  CHECK(predictions(1) != predictions(2));
}

TEST_CASE("ranks agree on classes, categories and width") {
  const std::array<std::string, 3> texts =
      GENERATE(std::array<std::string, 3>{"c,y\nred,a\nred,a\n", "c,y\nblue,b\ngreen,c\n",
                                          "c,y\nred,a\nred,a\nblue,b\ngreen,c\n"},
               std::array<std::string, 3>{"0 1:1\n0 1:2\n", "1 0:4 3:1\n2 2:1\n",
                                          "0 1:1\n0 1:2\n1 0:4 3:1\n2 2:1\n"});
  const std::string expected =
      model_bytes(SnapBoostClassifier<double>(exact()).fit(parse(texts[2], {.target = "last"})));
  std::array<std::string, 2> models;
  run_thread_ranks(2, [&](Communicator& ranks) {
    const Dataset<double> own = parse(texts.at(ranks.rank()), {.target = "last"});
    models.at(ranks.rank()) =
        model_bytes(SnapBoostClassifier<double>(exact()).fit(own, {.communicator = &ranks}));
  });
  CHECK((models == std::array{expected, expected}));
}

TEST_CASE("the base score weighs rows, not ranks, and an empty rank takes part") {
  Numbers y(10, 0);
  y[0] = 100;
  const auto models = fit_on_ranks<SnapBoostRegressor<double>>(test::table(1, Numbers(10, 1), y),
                                                               exact(), {0, 1, 10, 10});
  const auto model =
      SnapBoostRegressor<double>::read(ModelFile(FileBytes::from_string(models[2], "model")));
  CHECK(model.model().base_scores == Numbers{10});
}

TEST_CASE("bad data on one rank is an error on every rank") {
  std::array<std::string, 3> messages;
  run_thread_ranks(3, [&](Communicator& ranks) {
    try {
      SnapBoostRegressor<double>(exact()).fit(
          test::table(1, {1, 2}, {1, ranks.rank() == 1 ? missing : 2}), {.communicator = &ranks});
    } catch (const Error& error) {
      messages.at(ranks.rank()) = error.what();
    }
  });
  for (const std::string& message : messages) CHECK(message.contains("the target of row 1 is nan"));
}

TEST_CASE("one rank's callback cancels all ranks in the same round") {
  const Dataset<double> data = mixed_table(200, 0, 4, 9);
  std::array<std::size_t, 2> rounds{};
  run_thread_ranks(2, [&](Communicator& ranks) {
    const auto callback = [&](const Progress& progress) {
      return ranks.rank() == 0 || progress.round < 4;
    };
    rounds.at(ranks.rank()) = SnapBoostRegressor<double>({.num_round = 50})
                                  .fit(data.slice(100 * ranks.rank(), 100),
                                       {.callback = callback, .communicator = &ranks})
                                  .rounds();
  });
  CHECK(rounds == std::array<std::size_t, 2>{4, 4});
}

TEST_CASE("a child process can train after its parent has used threads") {
  const Dataset<double> data = mixed_table(6000, 0, 4, 10);
  const auto train = [&] {
    // CUDA cannot be used after a fork.
    return model_bytes(
        snapml::SnapBoostRegressor<double>({.num_round = 3}, {.threads = 2}).fit(data));
  };
  const std::string expected = train();
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(60);
    ::_exit(train() == expected ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  CHECK(status == 0);
}

}  // namespace snapml::test::on_backend
