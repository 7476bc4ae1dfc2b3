// Only `ctest -C large` runs this. It needs 14 GB.

#include "support.hpp"

namespace snapml::test {

TEST_CASE("models learn from the cells past the first 2^31", "[.large]") {
  constexpr std::size_t columns = 128;
  constexpr std::size_t near_rows = (std::size_t{1} << 31) / columns;
  constexpr std::size_t rows = near_rows + near_rows / 16;
  constexpr std::size_t period = 1024;
  Random random(1);
  const Numbers pattern = generate(period * columns, [&](std::size_t) { return random.uniform(); });
  const std::vector<float> block(pattern.begin(), pattern.end());
  std::vector<float> x(rows * columns);
  for (std::size_t row = 0; row < rows; row += period) std::ranges::copy(block, &x[row * columns]);
  // Only the far rows have the mark, which is all that the target depends on.
  Numbers y(rows);
  for (std::size_t row = near_rows; row < rows; ++row) {
    x[row * columns + 77] += 100;
    y[row] = 1;
  }
  const MatrixView<float> matrix(x.data(), rows, columns);
  const auto error_of = [&](auto model) {
    return largest_difference(model.fit(matrix, y).predict(matrix), y);
  };
  CHECK(error_of(LinearRegression<float>()) < 0.01);
  CHECK(error_of(LogisticRegression<float>()) == 0);
  CHECK(error_of(SnapBoostClassifier<float>({.num_round = 5, .learning_rate = 1})) == 0);
  CHECK(error_of(DecisionTreeClassifier<float>()) == 0);

  const auto labels = KMeans<float>({.n_clusters = 2}).fit(matrix).labels();
  CHECK(std::ranges::count(labels, labels.back()) == rows - near_rows);
  CHECK(PCA<float>({.n_components = 1}).fit(matrix).explained_variance()[0] ==
        Approx(100.0 * 100 * 16 / 17 / 17).epsilon(1e-3));
}

}  // namespace snapml::test
