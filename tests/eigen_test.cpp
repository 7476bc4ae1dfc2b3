#include <Eigen/Core>
#include <Eigen/SparseCore>

#include "support.hpp"

using namespace snapml;
using namespace snapml::test;

TEST_CASE("Eigen matrices, maps, blocks and sparse matrices are taken as they are") {
  Random random(1);
  Eigen::MatrixXf outer(70, 6);
  for (float& value : outer.reshaped())
    value = random.uniform() < 0.5 ? 0 : static_cast<float>(random.normal());
  const auto block = outer.block(3, 1, 60, 4);
  const Eigen::MatrixXf by_column = block;
  const Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> by_row = block;
  const Eigen::VectorXf y = by_column.col(0) - 2 * by_column.col(3);
  const Eigen::SparseMatrix<float> csc = by_column.sparseView();
  Eigen::SparseMatrix<float, Eigen::RowMajor, std::int64_t> with_gaps = csc;
  with_gaps.reserve(Eigen::VectorXi::Constant(60, 2));
  REQUIRE_FALSE(with_gaps.isCompressed());
  CHECK(MatrixView<float>(block).values == &outer(3, 1));

  SnapBoostRegressor<float> model({.min_max_depth = 3, .max_max_depth = 4});
  const Numbers expected = model.fit(by_row, y).predict(by_row);
  CHECK(largest_difference(expected, {y.begin(), y.end()}) < 1);
  const auto check = [&](const auto& matrix) {
    CHECK(model.fit(matrix, y).predict(matrix) == expected);
  };
  check(by_column);
  check(block);
  check(Eigen::Map<const Eigen::MatrixXf>(by_row.data(), 4, 60).transpose());
  check(csc);
  check(with_gaps);
  CHECK(model.predict(with_gaps.middleRows(10, 5)) == Numbers(&expected[10], &expected[15]));
  CHECK(model.predict_row(by_column.row(7)) == expected[7]);
  CHECK(model.predict_row(by_row.row(7)) == expected[7]);
}

TEST_CASE("labels may be an Eigen expression or a strided column") {
  Eigen::Matrix<double, 4, 2, Eigen::RowMajor> x;
  x << 1, 0, 2, 0, 3, 5, 4, 5;
  SnapBoostClassifier<double> model(exact());
  CHECK(model.fit(x, x.col(1)).predict(x) == Numbers{0, 0, 5, 5});
  CHECK(model.fit(x, (x.col(0).array() > 1).cast<int>()).predict(x) == Numbers{0, 1, 1, 1});
}
