// The tuned trainer against boosting as a textbook states it: every split tried, in doubles.

#include <map>

#include "backend_under_test.hpp"

namespace snapml::test::on_backend {
namespace {

using Rows = std::vector<std::size_t>;

class TextbookBooster {
 public:
  TextbookBooster(const Dataset<double>& data, SnapBoostParameters parameters, std::size_t classes)
      : data_(data),
        parameters_(std::move(parameters)),
        classes_(classes),
        outputs_(classes > 2 ? classes : 1) {}

  /// The raw scores of the training rows.
  Numbers fit(const Numbers& base) {
    Numbers scores =
        generate(data_.rows() * outputs_, [&](std::size_t i) { return base[i % outputs_]; });
    Rows all(data_.rows());
    std::iota(all.begin(), all.end(), 0);
    for (int round = 0; round < *parameters_.num_round; ++round) {
      const Numbers before = scores;
      for (std::size_t k = 0; k < outputs_; ++k) {
        differentiate(before, k);
        grow(all, *parameters_.max_depth, &scores[k]);
      }
    }
    return scores;
  }

 private:
  struct Sum {
    double gradient = 0;
    double hessian = 0;
    void add(Sum other) { *this = {gradient + other.gradient, hessian + other.hessian}; }
  };
  struct Best {
    double gain = 1e-9;
    std::size_t column = 0;
    Numbers left_values;
  };

  /// Missing values are one more value.
  double cell(std::size_t row, std::size_t column) const {
    const double value = *data_.features.cell(row, column);
    if (std::isnan(value)) return infinity;
    return value;
  }

  void differentiate(const Numbers& scores, std::size_t k) {
    sums_.clear();
    for (std::size_t row = 0; row < data_.rows(); ++row) {
      const double score = scores[row * outputs_ + k];
      Sum sum{score - data_.targets[row], 1};
      if (classes_ > 0) {
        double total = classes_ == 2 ? 1 : 0;
        for (std::size_t j = 0; j < outputs_; ++j) total += std::exp(scores[row * outputs_ + j]);
        const double p = std::exp(score) / total;
        const auto count = static_cast<double>(classes_);
        const bool is_label = data_.targets[row] == static_cast<double>(classes_ == 2 ? 1 : k);
        sum = {p - (is_label ? 1 : 0), p * (1 - p) * (classes_ == 2 ? 1 : count / (count - 1))};
      }
      sums_.push_back({sum.gradient * data_.weights[row], sum.hessian * data_.weights[row]});
    }
  }

  double worth(Sum sum) const {
    return sum.gradient * sum.gradient / (sum.hessian + *parameters_.lambda_l2);
  }

  void try_prefixes(const std::vector<std::pair<double, Sum>>& order, Sum total, std::size_t column,
                    Best& best) const {
    Sum left;
    Numbers values;
    for (std::size_t i = 0; i + 1 < order.size(); ++i) {
      left.add(order[i].second);
      values.push_back(order[i].first);
      const Sum right{total.gradient - left.gradient, total.hessian - left.hessian};
      const double gain = worth(left) + worth(right) - worth(total);
      if (gain > best.gain && std::min(left.hessian, right.hessian) >= parameters_.min_child_weight)
        best = {gain, column, values};
    }
  }

  Best best_split(const Rows& rows, Sum total) const {
    Best best;
    for (std::size_t column = 0; column < data_.columns(); ++column) {
      std::map<double, Sum> by_value;
      for (const std::size_t row : rows) by_value[cell(row, column)].add(sums_[row]);
      std::vector<std::pair<double, Sum>> order(by_value.begin(), by_value.end());
      if (column == 0) {
        const auto step = [](const auto& group) {
          return group.second.gradient / group.second.hessian;
        };
        std::sort(order.begin(), order.end(),
                  [&](const auto& a, const auto& b) { return step(a) < step(b); });
      }
      try_prefixes(order, total, column, best);
      if (order.back().first != infinity) continue;
      std::rotate(order.begin(), order.end() - 1, order.end());
      try_prefixes(order, total, column, best);
    }
    return best;
  }

  // NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
  void grow(const Rows& rows, int depth, double* scores) const {
    Sum total;
    for (const std::size_t row : rows) total.add(sums_[row]);
    const Best best = depth > 0 ? best_split(rows, total) : Best{};
    if (best.left_values.empty()) {
      const double step = -total.gradient / (total.hessian + *parameters_.lambda_l2);
      for (const std::size_t row : rows)
        scores[row * outputs_] += *parameters_.learning_rate * step;
      return;
    }
    std::array<Rows, 2> sides;
    for (const std::size_t row : rows) {
      const Numbers& left = best.left_values;
      sides.at(std::find(left.begin(), left.end(), cell(row, best.column)) == left.end() ? 1 : 0)
          .push_back(row);
    }
    for (const Rows& side : sides) grow(side, depth - 1, scores);
  }

  const Dataset<double>& data_;
  SnapBoostParameters parameters_;
  std::size_t classes_;
  std::size_t outputs_;
  std::vector<Sum> sums_;
};

/// Uneven weights keep different splits from tying.
Dataset<double> with_weights(Dataset<double> data) {
  Random random(9);
  data.weights = generate(data.rows(), [&](std::size_t) { return 0.5 + random.uniform(); });
  return data;
}

SnapBoostParameters oracle_parameters(int rounds, int depth) {
  SnapBoostParameters parameters = exact(rounds, depth);
  parameters.learning_rate = 0.5;
  parameters.lambda_l2 = 2;
  parameters.min_child_weight = 1.5;
  parameters.categorical_features = {0};
  return parameters;
}

template <class Estimator>
void check_against_textbook(const Dataset<double>& data, const SnapBoostParameters& parameters,
                            std::size_t classes) {
  Numbers expected;
  for (const Backend& backend : backend_variants()) {
    Estimator model(parameters, backend);
    model.fit(data);
    if (expected.empty())
      expected = TextbookBooster(data, parameters, classes).fit(model.model().base_scores);
    CAPTURE(variant_name(backend));
    CHECK(largest_difference(model.predict_raw(data).values, expected) < 2e-4);
  }
}

}  // namespace

TEST_CASE("regression equals textbook boosting on every kind of column") {
  const auto [rows, sparse_columns, categories] =
      GENERATE(Catch::Generators::table<std::size_t, std::size_t, std::size_t>(
          {{60, 0, 4}, {900, 0, 9}, {900, 50, 9}, {5000, 50, 300}}));
  CAPTURE(rows, sparse_columns, categories);
  check_against_textbook<SnapBoostRegressor<double>>(
      with_weights(mixed_table(rows, sparse_columns, categories, rows)), oracle_parameters(3, 5),
      0);
}

TEST_CASE("classification equals textbook boosting") {
  const std::size_t classes = GENERATE(2U, 4U);
  check_against_textbook<SnapBoostClassifier<double>>(
      with_weights(with_classes(mixed_table(1200, 50, 6, 5), classes)), oracle_parameters(2, 4),
      classes);
}

TEST_CASE("very uneven weights, which need wide sums, equal textbook boosting") {
  Dataset<double> data = mixed_table(1000, 50, 6, 6);
  Random random(7);
  data.weights = generate(
      data.rows(), [&](std::size_t row) { return row == 17 ? 1e9 : 0.5 + random.uniform(); });
  check_against_textbook<SnapBoostRegressor<double>>(data, oracle_parameters(2, 4), 0);
}

TEST_CASE("more columns than one block holds equal textbook boosting") {
  Random random(8);
  constexpr std::size_t columns = 75;
  const Numbers x = generate(800 * columns, [&](std::size_t) { return random.whole(200); });
  const Numbers y = generate(800, [&](std::size_t row) {
    return x[row * columns + 5] * x[row * columns + 40] / 4e4 + x[row * columns + 74] / 200 +
           random.normal() / 9;
  });
  check_against_textbook<SnapBoostRegressor<double>>(with_weights(test::table(columns, x, y)),
                                                     oracle_parameters(3, 4), 0);
}

TEST_CASE("batch prediction equals the plain walk, on unseen values too") {
  const Dataset<double> data = mixed_table(2000, 50, 300, 1);
  SnapBoostRegressor<double> model({.num_round = 20, .categorical_features = {0}});
  model.fit(data);
  Numbers x = cells(mixed_table(203, 50, 400, 2));
  Random random(3);
  for (double& value : x) {
    const Numbers odd{missing, infinity, -infinity, -0.0, value + 0.5};
    value = value == gap ? missing : random.uniform() < 0.2 ? odd[random.below(odd.size())] : value;
  }
  const Dataset<double> unseen = test::table(data.columns(), x);
  const Numbers walked = generate(unseen.rows(), [&](std::size_t row) {
    return model.predict_row(unseen.features.cell(row, 0));
  });
  CHECK(model.predict(unseen) == walked);
  CHECK(model.predict(as_csr(unseen)) == walked);
  CHECK(model.predict(as_csc(unseen)) == walked);
  CHECK(model.predict(unseen.slice(0, 3)) == Numbers(walked.begin(), walked.begin() + 3));
}

}  // namespace snapml::test::on_backend
