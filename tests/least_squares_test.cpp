// The direct solver, against certified values and Eigen.

#include <Eigen/Dense>
#include <iterator>
#include <sstream>

#include "linear_support.hpp"

namespace snapml::test::on_backend {
namespace {

struct Certified {
  Dataset<double> data;
  /// The intercept comes first, if there is one.
  Numbers values;
  bool has_intercept = false;
};

/// A file with one predictor is a polynomial in it.
Certified read_nist(const std::string& path) {
  std::ifstream file(path);
  Certified result;
  Numbers cells;
  Numbers targets;
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    std::istringstream words(line);
    std::string name;
    double value = 0;
    if (number <= 60 && words >> name >> value && name[0] == 'B' && std::isdigit(name[1]) != 0) {
      result.has_intercept |= name == "B0";
      result.values.push_back(value);
    } else if (number > 60 && words >> value) {
      targets.push_back(value);
      Numbers row{std::istream_iterator<double>(words), {}};
      while (row.size() + (result.has_intercept ? 1 : 0) < result.values.size()) {
        row.push_back(std::pow(row[0], static_cast<double>(row.size() + 1)));
      }
      cells.insert(cells.end(), row.begin(), row.end());
    }
  }
  REQUIRE(!targets.empty());
  result.data = table(cells.size() / targets.size(), cells, targets);
  return result;
}

Numbers shortest_solution(const Dataset<double>& data) {
  const auto rows = static_cast<Eigen::Index>(data.rows());
  using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Eigen::MatrixXd x = Eigen::Map<const Matrix>(data.features.values, rows,
                                               static_cast<Eigen::Index>(data.columns()));
  x.rowwise() -= x.colwise().mean();
  const Eigen::VectorXd y = Eigen::Map<const Eigen::VectorXd>(data.targets.data(), rows);
  const Eigen::VectorXd w =
      x.completeOrthogonalDecomposition().solve((y.array() - y.mean()).matrix());
  return {w.begin(), w.end()};
}

}  // namespace

TEST_CASE("least squares gets as many of NIST's certified digits as LAPACK") {
  const char* folder = std::getenv("SNAPML_DATA_DIR");
  if (folder == nullptr) {
    WARN("SKIPPED: SNAPML_DATA_DIR is not set");
    return;
  }
  // The digits of the worst coefficient from LAPACK, through SciPy 1.17: the middle of geqrf, gelsd
  // and gelsy, rounded down.
  for (const auto& [name, digits] : std::vector<std::pair<std::string, int>>{{"Filip", 7},
                                                                             {"Longley", 10},
                                                                             {"NoInt1", 14},
                                                                             {"NoInt2", 15},
                                                                             {"Norris", 12},
                                                                             {"Pontius", 12},
                                                                             {"Wampler1", 9},
                                                                             {"Wampler2", 13},
                                                                             {"Wampler3", 9},
                                                                             {"Wampler4", 7},
                                                                             {"Wampler5", 5}}) {
    const Certified certified = read_nist(folder + ("/nist/" + name + ".dat"));
    LinearRegression<double> model(
        {.penalty = Penalty::none, .fit_intercept = certified.has_intercept});
    Numbers found = model.fit(certified.data).coef().values;
    if (certified.has_intercept) found.insert(found.begin(), model.intercept()[0]);
    double worst = 1e-16;
    for (std::size_t i = 0; i < found.size(); ++i)
      worst = std::max(worst, std::abs(found[i] / certified.values[i] - 1));
    CAPTURE(name);
    CHECK(-std::log10(worst) >= digits);
  }
}

TEST_CASE("least squares gives the shortest solution of dependent columns") {
  for (const Shape& shape :
       {Shape{.rows = 50}, Shape{.rows = 8, .columns = 20}, Shape{.rows = 9000, .columns = 40}}) {
    const Dataset<double> independent = linear_table(shape);
    Numbers values = cells(independent);
    for (double* row = values.data(); row < values.data() + values.size(); row += shape.columns) {
      row[1] = 7;
      row[2] = 4 * row[0];
      row[5] = row[3] - row[4] + 1;
    }
    const Dataset<double> data = table(shape.columns, values, numbers(independent.targets));
    LinearRegression<double> model({.regularizer = 0});
    CAPTURE(shape.rows);
    CHECK(largest_difference(model.fit(data).coef().values, shortest_solution(data)) < 1e-10);
    CHECK(largest_difference(model.fit(as_csr(data)).coef().values, shortest_solution(data)) <
          1e-10);
  }
}

TEST_CASE("least squares on wide sparse rows gives the shortest solution, however it is scaled") {
  const Shape shape{.rows = 2000, .columns = 300, .density = 0.01};
  const Dataset<double> independent = linear_table(shape);
  // Conjugate gradients finish the first, and give up on the second.
  for (const double spread : {0.0, 6.0}) {
    Numbers values = cells(independent);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::size_t column = i % shape.columns;
      values[i] = column == 2 ? 2 * values[i - 2]
                              : values[i] * std::exp(spread * static_cast<double>(column) / 300);
    }
    const Dataset<double> data = table(shape.columns, values, numbers(independent.targets));
    LinearRegression<double> model({.regularizer = 0});
    CAPTURE(spread);
    CHECK(largest_difference(model.fit(as_csr(data)).coef().values, shortest_solution(data)) <
          1e-6);
  }
}

TEST_CASE("least squares on many more columns than rows gives the shortest solution") {
  const Dataset<double> data = linear_table({.rows = 20, .columns = 400});
  LinearRegression<double> model({.regularizer = 0});
  CHECK(largest_difference(model.fit(data).coef().values, shortest_solution(data)) < 1e-8);
  CHECK(model.model().outcome.solver == Solver::newton);
}

TEST_CASE("ridge on fewer rows than columns needs no iteration, whatever the weights") {
  const Shape shape{.rows = 40, .columns = 900, .correlation = 0.5};
  const auto check = [&]<class Scalar>(Dataset<Scalar> data, bool has_intercept) {
    data.weights = generate(shape.rows, [](std::size_t row) { return double(row % 4) * 0.75; });
    data.offsets = generate(shape.rows, [](std::size_t row) { return double(row % 3) * 0.5; });
    LinearRegression<Scalar> model({.regularizer = 3, .fit_intercept = has_intercept});
    CAPTURE(sizeof(Scalar), has_intercept);
    CHECK(audit(model.fit(data), data).violation < 1e-8);
    CHECK(model.model().outcome.iterations == 0);
  };
  for (const bool has_intercept : {false, true}) {
    check(linear_table<float>(shape), has_intercept);
    check(linear_table<double>(shape), has_intercept);
  }
}

TEST_CASE("least squares on wide rows that repeat gives the shortest solution") {
  const Dataset<double> independent = linear_table({.rows = 20, .columns = 400});
  Numbers values = cells(independent);
  std::copy_n(&values[0], 400, &values[400]);
  const Dataset<double> data = table(400, values, numbers(independent.targets));
  LinearRegression<double> model({.regularizer = 0, .tol = 1e-12});
  CHECK(largest_difference(model.fit(data).coef().values, shortest_solution(data)) < 1e-6);
}

TEST_CASE("the direct solver's triangle has the columns' scatters") {
  for (const Shape& shape : {Shape{.rows = 50}, Shape{.rows = 9000, .columns = 40}}) {
    const Dataset<double> data = linear_table(shape);
    Table root;
    LinearRegression<double>({.regularizer = 0}).fit(data, {.gram_root = &root});
    const Numbers values = cells(data);
    const Numbers second =
        generate(shape.rows, [&](auto row) { return values[row * shape.columns + 1]; });
    const Eigen::ArrayXd column =
        Eigen::Map<const Eigen::ArrayXd>(second.data(), std::ssize(second));
    CHECK(root(0, 1) * root(0, 1) + root(1, 1) * root(1, 1) ==
          Approx((column - column.mean()).square().sum()));
  }
}

TEST_CASE("beside the mean loss, the regularizer grows with the rows' weight") {
  Dataset<double> data = linear_table({.rows = 50});
  data.weights = Numbers(50, 2);
  LinearRegression<double> summed({.regularizer = 25, .penalty = Penalty::elasticnet});
  LinearRegression<double> mean(
      {.regularizer = 0.25, .penalty = Penalty::elasticnet, .mean_loss = true});
  CHECK(largest_difference(mean.fit(data).coef().values, summed.fit(data).coef().values) < 1e-9);
  CHECK(100 * mean.fit_path(data, {.count = 1})[0].parameters().regularizer ==
        Approx(summed.fit_path(data, {.count = 1})[0].parameters().regularizer));
}

TEST_CASE("normal equations on many rows are as exact as a factorisation") {
  const Shape shape{.rows = 9000, .columns = 40, .correlation = 0.99};
  const Numbers expected = shortest_solution(linear_table(shape));
  CHECK(largest_difference(
            LinearRegression<double>({.regularizer = 0}).fit(linear_table(shape)).coef().values,
            expected) < 1e-10);
  CHECK(
      largest_difference(
          LinearRegression<float>({.regularizer = 0}).fit(linear_table<float>(shape)).coef().values,
          expected) < 1e-4);
}

TEST_CASE("timestamps and a large mean of the targets cost no digits") {
  Random random(1);
  const Numbers seconds = generate(500, [&](std::size_t) { return 1.7e9 + random.whole(100); });
  const Dataset<double> data = table(
      1, seconds, generate(500, [&](std::size_t row) { return 1e9 + (seconds[row] - 1.7e9) / 4; }));
  for (const Solver solver : {Solver::direct, Solver::newton, Solver::coordinate_descent}) {
    LinearRegression<double> model({.regularizer = 0, .solver = solver});
    CAPTURE(solver);
    CHECK(model.fit(data).coef().values[0] == Approx(0.25).epsilon(1e-8));
    CHECK(model.fit(as_csr(data)).coef().values[0] == Approx(0.25).epsilon(1e-8));
    CHECK(largest_difference(model.predict(data), numbers(data.targets)) < 1e-5);
  }
}

}  // namespace snapml::test::on_backend
