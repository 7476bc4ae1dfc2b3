#include <cmath>
#include <cstdio>
#include <random>
#include <snapml/snapml.hpp>
#include <vector>

int main() try {
  const std::size_t rows = 20'000;
  const std::size_t columns = 3;
  std::mt19937 engine(1);
  std::uniform_real_distribution<float> uniform(-2, 2);
  std::vector<float> x(rows * columns);
  for (float& cell : x) cell = uniform(engine);
  std::vector<double> y(rows);
  for (std::size_t i = 0; i < rows; ++i) y[i] = std::sin(x[3 * i]) + x[3 * i + 1] * x[3 * i + 2];

  snapml::SnapBoostRegressor<float> model;
  model.fit(snapml::MatrixView(x.data(), rows, columns), y);

  const std::vector<float> row{1.0F, 0.5F, -1.0F};
  std::printf("predicted %.2f, true %.2f\n", model.predict_row(row), std::sin(1.0) - 0.5);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
