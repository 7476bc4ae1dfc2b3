// Every solver against the conditions for a minimum, and against each other.

#include "linear_support.hpp"

namespace snapml::test::on_backend {
namespace {

constexpr std::array smooth_losses{LinearLoss::squared_error, LinearLoss::logistic,
                                   LinearLoss::squared_hinge, LinearLoss::poisson,
                                   LinearLoss::gamma,         LinearLoss::tweedie};

std::string name_of(LinearLoss loss) { return detail::Codec<LinearLoss>::write(loss); }

LinearParameters tight(LinearParameters parameters) {
  parameters.tol = 1e-13;
  return parameters;
}

/// With default settings, in both scalars, the objective is within 1e-4 of a tight solve's.
void check_defaults(LinearParameters parameters, Shape shape, bool sparse = false) {
  CAPTURE(name_of(*parameters.loss), parameters.penalty, shape.rows, shape.columns, shape.classes,
          shape.seed, sparse);
  const auto arrange = [&](const auto& data) { return sparse ? as_csr(data) : data; };
  const double from_floats =
      fit_and_audit(parameters, arrange(linear_table<float>(shape))).objective;
  const Dataset<double> data = arrange(linear_table(shape));
  const double from_doubles = fit_and_audit(parameters, data).objective;
  parameters.tol = 1e-8;
  const double least = fit_and_audit(parameters, data).objective;
  CHECK(from_floats <= least * (1 + 1e-4));
  CHECK(from_doubles <= least * (1 + 1e-4));
}

}  // namespace

TEST_CASE("every smooth loss and penalty meets the optimality conditions, by both primal solvers") {
  for (const LinearLoss loss : smooth_losses) {
    for (const Penalty penalty : {Penalty::l2, Penalty::l1, Penalty::elasticnet, Penalty::none}) {
      for (const Solver solver : {Solver::newton, Solver::coordinate_descent}) {
        const bool is_plain = penalty == Penalty::l1 || penalty == Penalty::none;
        Dataset<double> data = linear_table(
            {.rows = 150, .classes = classes_for(loss, is_plain ? 2 : 3), .density = 0.6});
        Random random(2);
        data.weights = generate(
            data.rows(), [&](std::size_t row) { return row % 7 == 0 ? 0 : 2 * random.uniform(); });
        data.offsets = generate(data.rows() * (classes_for(loss) > 0 && !is_plain ? 3 : 1),
                                [&](std::size_t) { return random.normal() / 3; });
        const LinearParameters parameters{.regularizer = 4,
                                          .penalty = penalty,
                                          .loss = loss,
                                          .solver = solver,
                                          .dual = false,
                                          .tol = 1e-11,
                                          .fit_intercept = penalty != Penalty::elasticnet};
        CAPTURE(name_of(loss), penalty, solver);
        CHECK(fit_and_audit(parameters, data).violation < 1e-4);
        CHECK(fit_and_audit(parameters, as_csr(data)).violation < 1e-4);
      }
    }
  }
}

TEST_CASE(
    "dual coordinate descent finds the primal solver's optimum, and its gap is a true bound") {
  for (const LinearLoss loss : {LinearLoss::squared_error, LinearLoss::logistic, LinearLoss::hinge,
                                LinearLoss::squared_hinge}) {
    for (const bool fit_intercept : {true, false}) {
      Dataset<double> data = linear_table(
          {.rows = 1500, .columns = 120, .classes = classes_for(loss), .density = 0.3, .shift = 1});
      data.weights =
          generate(data.rows(), [](std::size_t row) { return static_cast<double>(row % 3); });
      data.offsets =
          generate(data.rows(), [](std::size_t row) { return static_cast<double>(row % 5) / 10; });
      LinearParameters parameters{.regularizer = 100,
                                  .loss = loss,
                                  .solver = Solver::newton,
                                  .tol = 1e-8,
                                  .fit_intercept = fit_intercept};
      const double least = fit_and_audit(parameters, data).objective;
      parameters.solver = Solver::coordinate_descent;
      parameters.tol = 1e-5;
      for (const int threads : {1, 4}) {
        CAPTURE(name_of(loss), fit_intercept, threads);
        with_linear(parameters, {threads}, [&](auto estimator) {
          estimator.fit(threads == 1 ? as_csr(data) : data);
          CHECK(estimator.converged());
          CHECK(audit(estimator, data).objective == Approx(least).epsilon(1e-5));
          for (const Progress& progress : estimator.history())
            CHECK(*progress.objective - *progress.gap <= least * (1 + 1e-12));
        });
      }
    }
  }
}

TEST_CASE("defaults reach the optimum on unscaled, correlated, sorted and imbalanced data",
          "[long]") {
  std::uint64_t seed = 0;
  for (const LinearLoss loss : {LinearLoss::squared_error, LinearLoss::logistic, LinearLoss::hinge,
                                LinearLoss::squared_hinge, LinearLoss::poisson}) {
    for (const Penalty penalty : {Penalty::l2, Penalty::l1}) {
      if (loss == LinearLoss::hinge && penalty == Penalty::l1) continue;
      for (Shape shape :
           {Shape{.rows = 3000, .columns = 12, .unscaled = true, .sorted = true},
            Shape{.rows = 3000, .columns = 12, .correlation = 0.9999, .noise = 0.01},
            Shape{.rows = 4000, .columns = 12, .density = 0.3, .shift = 4.5, .unscaled = true},
            Shape{.rows = 60, .columns = 1100, .density = 0.5, .correlation = 0.9}}) {
        shape.seed = ++seed;
        shape.classes = classes_for(loss);
        check_defaults({.penalty = penalty, .loss = loss}, shape,
                       shape.density < 1 && penalty == Penalty::l2);
      }
    }
  }
}

TEST_CASE("a softmax converges with a whole Hessian, with a block for each class, and with none") {
  const LinearParameters parameters{.loss = LinearLoss::logistic};
  check_defaults(parameters, {.rows = 2000, .columns = 10, .classes = 5, .unscaled = true});
  check_defaults(parameters, {.rows = 400, .columns = 150, .classes = 6, .correlation = 0.5});
  check_defaults(parameters, {.rows = 300, .columns = 2500, .classes = 4, .density = 0.01}, true);
}

TEST_CASE("a rare column that the warm start's sample misses is still fitted", "[long]") {
  const std::size_t rows = 120'000;
  Random random(3);
  Numbers values(2 * rows);
  Numbers targets(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    // Sorted by class. Rows 300 to 329 lie between two runs of the sample.
    const bool is_rare = row >= 300 && row < 330;
    targets[row] = row >= rows - 600 || is_rare ? 1 : 0;
    values[2 * row] = random.normal() + (row >= rows - 600 ? 2 : 0);
    values[2 * row + 1] = is_rare ? 1000 : 0;
  }
  const Dataset<float> data = table<float>(2, values, targets);
  for (const LinearLoss loss :
       {LinearLoss::squared_error, LinearLoss::logistic, LinearLoss::hinge}) {
    CAPTURE(name_of(loss));
    with_linear<float>({.loss = loss, .solver = Solver::newton}, {}, [&](auto estimator) {
      CHECK(estimator.fit(data).converged());
      CHECK(estimator.predict_raw(data.slice(300, 1)).values[0] > 0.9);
    });
  }
}

TEST_CASE("primal coordinate descent on several threads finds the optimum of one") {
  const Dataset<double> data =
      as_csr(linear_table({.rows = 700, .columns = 1500, .classes = 2, .density = 0.3}));
  const LinearParameters parameters{
      .regularizer = 5, .penalty = Penalty::l1, .loss = LinearLoss::logistic, .tol = 1e-7};
  const Audit serial = fit_and_audit(parameters, data, {1});
  CHECK(serial.violation < 0.01);
  CHECK(fit_and_audit(parameters, data, {4}).objective == Approx(serial.objective).epsilon(1e-6));
}

TEST_CASE("every instruction set and layout gives the same model") {
  for (const std::size_t columns : {3U, 37U}) {
    for (const std::size_t classes : {2U, 5U}) {
      const Dataset<float> data =
          linear_table<float>({.rows = 2503, .columns = columns, .classes = classes});
      const LinearParameters parameters{.loss = LinearLoss::logistic, .tol = 1e-6};
      const Audit expected = fit_and_audit(tight(parameters), data);
      CHECK(expected.violation < 1e-3);

      // By column, and with NaN in the gaps between rows.
      std::vector<float> by_column(data.rows() * columns);
      std::vector<float> padded(data.rows() * (columns + 3), std::nanf(""));
      data.features.for_each_stored([&](std::size_t row, std::size_t column, float value) {
        by_column[column * data.rows() + row] = padded[row * (columns + 3) + column] = value;
      });
      const auto stride = static_cast<std::ptrdiff_t>(columns + 3);
      for (const Backend& backend : backend_variants(3)) {
        for (const MatrixView<float>& view :
             {data.features,
              MatrixView(by_column.data(), data.rows(), columns, Order::column_major),
              MatrixView<float>::strided(padded.data(), data.rows(), columns, stride, 1)}) {
          CAPTURE(columns, classes, variant_name(backend), view.row_stride);
          const Dataset<float> arranged(view, data.targets);
          CHECK(fit_and_audit(parameters, arranged, backend).objective ==
                Approx(expected.objective).epsilon(1e-6));
        }
      }
    }
  }
}

TEST_CASE("the same threads give the same bits") {
  const Dataset<double> dense =
      linear_table({.rows = 1200, .columns = 300, .classes = 2, .density = 0.4});
  const auto repeats = [](const LinearParameters& parameters, const Dataset<double>& data) {
    const auto bytes = [&] {
      return model_bytes(LogisticRegression<double>(parameters, {3}).fit(data));
    };
    return bytes() == bytes();
  };
  CHECK(repeats({.regularizer = 50}, dense));
  // A GPU's blocks add up sparse rows, and take coordinate steps, in whatever order they come.
  if (!std::is_same_v<Backend, Cpu>) return;
  const Dataset<double> sparse = as_csr(dense);
  CHECK(repeats({.regularizer = 50}, sparse));
  CHECK(repeats({.regularizer = 50, .dual = true}, sparse));
  CHECK(repeats({.regularizer = 5, .penalty = Penalty::l1, .solver = Solver::coordinate_descent},
                sparse));
}

TEST_CASE("three ranks find the optimum of one, by every solver") {
  for (const LinearParameters& given :
       {LinearParameters{.solver = Solver::direct}, LinearParameters{.loss = LinearLoss::hinge},
        LinearParameters{.regularizer = 30, .loss = LinearLoss::hinge, .dual = true},
        LinearParameters{.regularizer = 9, .penalty = Penalty::l1, .loss = LinearLoss::logistic},
        LinearParameters{.regularizer = 9,
                         .penalty = Penalty::l1,
                         .loss = LinearLoss::poisson,
                         .solver = Solver::coordinate_descent}}) {
    LinearParameters parameters = given;
    parameters.tol = 1e-7;
    const Dataset<double> data =
        linear_table({.rows = 400,
                      .classes = classes_for(given.loss.value_or(LinearLoss::gamma), 3),
                      .density = 0.5,
                      .sorted = true});
    const double least = fit_and_audit(parameters, data).objective;
    CAPTURE(given.loss.value_or(LinearLoss::squared_error), given.regularizer);
    Numbers objectives(3);
    run_thread_ranks(3, [&](Communicator& ranks) {
      // One rank is sparse, one empty and one dense.
      const Dataset<double> own = ranks.rank() == 0 ? as_csr(data).slice(0, 90)
                                                    : data.slice(90, ranks.rank() == 1 ? 0 : 310);
      with_linear(parameters, {1}, [&](auto estimator) {
        objectives[ranks.rank()] =
            audit(estimator.fit(own, {.communicator = &ranks}), data).objective;
      });
    });
    CHECK(objectives == Numbers(3, objectives[0]));
    CHECK(objectives[0] == Approx(least).epsilon(2e-7));
  }
}

TEST_CASE("dual descent over ranks takes few more epochs than alone", "[long]") {
  const Dataset<double> data = linear_table({.rows = 600, .columns = 30, .classes = 2});
  const LinearParameters parameters{.dual = true};
  const std::size_t alone =
      LogisticRegression<double>(parameters, {1}).fit(data).report().rounds_kept;
  FitReport report;
  run_thread_ranks(4, [&](Communicator& ranks) {
    LogisticRegression<double> model(parameters, {1});
    model.fit(data.slice(150 * ranks.rank(), 150), {.communicator = &ranks});
    if (ranks.rank() == 0) report = model.report();
  });
  CHECK(report.stop_reason == StopReason::converged);
  CHECK(report.rounds_kept < 10 * alone);
}

TEST_CASE("a penalty so strong that the model gains almost nothing still gives it a direction") {
  const Dataset<float> data = linear_table<float>({.rows = 6000, .columns = 40, .classes = 2});
  for (const LinearLoss loss :
       {LinearLoss::squared_error, LinearLoss::logistic, LinearLoss::squared_hinge}) {
    for (const bool dual : {false, true}) {
      CAPTURE(name_of(loss), dual);
      with_linear<float>({.regularizer = 1e8, .loss = loss, .dual = dual}, {}, [&](auto estimator) {
        CHECK(roc_auc_score(data.targets, estimator.fit(data).predict_raw(data)) > 0.8);
      });
    }
  }
}

}  // namespace snapml::test::on_backend
