// Trains on a GPU from a plain C++ program, which links snapml::cuda.

#include <cstdio>
#include <random>
#include <snapml/cuda.hpp>
#include <vector>

int main() try {
  const std::size_t rows = 100'000;
  std::mt19937 engine(1);
  std::normal_distribution<float> normal;
  std::vector<float> x(2 * rows);
  for (float& cell : x) cell = normal(engine);
  std::vector<double> y(rows);
  for (std::size_t i = 0; i < rows; ++i) y[i] = x[2 * i] > x[2 * i + 1] ? 1 : 0;

  snapml::SnapBoostClassifier<float, snapml::Cuda> model({.num_round = 50});
  model.fit(snapml::MatrixView(x.data(), rows, 2), y);

  // One row is predicted on the host.
  std::printf("the class of (1, -1) is %g\n", model.predict_row(std::vector{1.0F, -1.0F}));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
