// Finds the few columns that matter by following the lasso's path, and judging it on other rows.

#include <cstdio>
#include <random>
#include <snapml/snapml.hpp>
#include <vector>

int main() try {
  const std::size_t rows = 600;
  const std::size_t columns = 200;
  std::mt19937 engine(1);
  std::normal_distribution<float> normal;
  std::vector<float> x(rows * columns);
  for (float& cell : x) cell = normal(engine);
  std::vector<double> y(rows);
  for (std::size_t i = 0; i < rows; ++i)
    y[i] = 3 * x[i * columns + 7] - 2 * x[i * columns + 50] + normal(engine);

  const snapml::Dataset<float> data(snapml::MatrixView(x.data(), rows, columns), y);
  const snapml::Dataset<float> unseen = data.slice(300, 300);
  const snapml::LinearRegression<float> lasso({.penalty = snapml::Penalty::l1});
  double best = 0;
  for (const auto& model : lasso.fit_path(data.slice(0, 300), {.count = 10})) {
    const double r2 = snapml::r2_score(unseen.targets, model.predict(unseen));
    std::printf("regularizer %7.2f: %3zu columns, R2 %.3f\n", model.parameters().regularizer,
                model.model().nonzeros(), r2);
    best = std::max(best, r2);
  }
  return best > 0.9 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
