// Linear problems, and their objectives worked out without the library.
#pragma once

#include <numeric>

#include "backend_under_test.hpp"

namespace snapml::test {

struct Shape {
  std::size_t rows = 300;
  std::size_t columns = 6;
  /// 0 gives positive numbers, which suit every regression loss.
  std::size_t classes = 0;
  double density = 1;
  double correlation = 0;
  double noise = 1;
  /// Is added to every score, and so makes the first class rare.
  double shift = 0;
  /// Gives the columns sizes from 1e-3 to 1e6, and some of them large means.
  bool unscaled = false;
  bool sorted = false;
  std::uint64_t seed = 1;
};

/// Its cells are all floats, so that both scalars hold the same problem.
template <class Scalar = double>
Dataset<Scalar> linear_table(const Shape& shape) {
  Random random(shape.seed);
  const Numbers truth = generate(shape.columns, [&](std::size_t) { return random.normal(); });
  const double spread = std::sqrt(static_cast<double>(shape.columns) * shape.density / 2);
  std::vector<Numbers> rows(shape.rows);
  for (Numbers& row : rows) {
    const double common = random.normal() * std::sqrt(shape.correlation);
    double score = shape.shift + shape.noise * random.normal();
    row.push_back(0);
    for (std::size_t j = 0; j < shape.columns; ++j) {
      const bool is_stored = random.uniform() < shape.density;
      const double value =
          is_stored ? common + random.normal() * std::sqrt(1 - shape.correlation) : 0;
      const double size = shape.unscaled ? std::pow(10, static_cast<double>(j * 3 % 10) - 3) : 1;
      score += truth[j] * value / spread;
      row.push_back(static_cast<float>(
          (value + (shape.unscaled && is_stored && j % 4 == 1 ? 2000 : 0)) * size));
    }
    const auto classes = static_cast<double>(shape.classes);
    row[0] =
        classes > 0 ? std::floor(classes / (1.000001 + std::exp(-score))) : std::exp(score / 3);
  }
  if (shape.sorted) std::sort(rows.begin(), rows.end());
  Numbers values;
  for (const Numbers& row : rows) values.insert(values.end(), row.begin() + 1, row.end());
  return table<Scalar>(shape.columns, values,
                       generate(shape.rows, [&](std::size_t i) { return rows[i][0]; }));
}

/// The objective at a model, and by how much the model breaks the conditions for its minimum.
struct Audit {
  double objective = 0;
  /// The largest subgradient that cannot be made zero. It means nothing under a hinge.
  double violation = 0;
};

/// A row's loss and its slope, for a target that is -1 or 1 if it is a class.
inline std::pair<double, double> loss_and_slope(LinearLoss loss, double power, double y, double z) {
  const double excess = std::max(0.0, 1 - y * z);
  const double mean = std::exp(z);
  switch (loss) {
    case LinearLoss::logistic:
      return {std::log1p(std::exp(-std::abs(z))) + std::max(0.0, -y * z),
              -y / (1 + std::exp(y * z))};
    case LinearLoss::hinge:
      return {excess, excess > 0 ? -y : 0};
    case LinearLoss::squared_hinge:
      return {excess * excess, -2 * y * excess};
    case LinearLoss::poisson:
      return {(y > 0 ? y * std::log(y / mean) : 0) - y + mean, mean - y};
    case LinearLoss::gamma:
      return {std::log(mean / y) + y / mean - 1, 1 - y / mean};
    case LinearLoss::tweedie:
      return {std::pow(y, 2 - power) / (1 - power) / (2 - power) -
                  y * std::pow(mean, 1 - power) / (1 - power) +
                  std::pow(mean, 2 - power) / (2 - power),
              (mean - y) * std::pow(mean, 1 - power)};
    default:
      return {(z - y) * (z - y) / 2, z - y};
  }
}

/// Turns a row's scores into its slopes, and returns its loss. Labels count from 0.
inline double audit_row(LinearLoss loss, double power, bool has_classes, double target,
                        Numbers& scores) {
  double total = 0;
  if (loss == LinearLoss::logistic && scores.size() > 1) {
    const double own = scores[static_cast<std::size_t>(target)];
    for (double& score : scores) total += score = std::exp(score - own);
    for (double& score : scores) score /= total;
    scores[static_cast<std::size_t>(target)] -= 1;
    return std::log(total);
  }
  for (std::size_t k = 0; k < scores.size(); ++k) {
    const double sign = target == (scores.size() > 1 ? static_cast<double>(k) : 1) ? 1 : -1;
    const auto [value, slope] = loss_and_slope(loss, power, has_classes ? sign : target, scores[k]);
    total += value;
    scores[k] = slope;
  }
  return total;
}

template <class Estimator, class Scalar>
Audit audit(const Estimator& estimator, const Dataset<Scalar>& data) {
  const LinearParameters& given = estimator.parameters();
  const double strength = given.penalty == Penalty::none ? 0 : given.regularizer;
  const double l1 = strength * (given.penalty == Penalty::l1           ? 1
                                : given.penalty == Penalty::elasticnet ? given.l1_ratio
                                                                       : 0);
  const double l2 = strength - l1;
  const Table coef = estimator.coef();
  const Numbers intercept = estimator.intercept();
  const Numbers x = cells(data);
  const std::size_t width = data.columns();
  Audit result;
  Numbers gradient(coef.rows * (width + 1));
  for (std::size_t row = 0; row < data.rows(); ++row) {
    Numbers scores = intercept;
    for (std::size_t k = 0; k < coef.rows; ++k) {
      scores[k] += data.offsets.at_or(row * coef.rows + k, 0) +
                   std::inner_product(&x[row * width], &x[row * width] + width,
                                      &coef.values[k * width], 0.0);
    }
    const double weight = data.weights.at_or(row, 1);
    result.objective += weight * audit_row(estimator.model().outcome.loss, given.power,
                                           Estimator::is_classifier, data.targets[row], scores);
    for (std::size_t k = 0; k < coef.rows; ++k) {
      double* sums = &gradient[k * (width + 1)];
      for (std::size_t j = 0; j < width; ++j) sums[j] += weight * scores[k] * x[row * width + j];
      sums[width] += weight * scores[k];
    }
  }
  for (std::size_t k = 0; k < coef.rows; ++k) {
    for (std::size_t j = 0; j < width; ++j) {
      const double w = coef(k, j);
      const double slope = gradient[k * (width + 1) + j] + l2 * w;
      result.objective += l1 * std::abs(w) + l2 * w * w / 2;
      result.violation = std::max(
          result.violation, w == 0 ? std::abs(slope) - l1 : std::abs(slope + std::copysign(l1, w)));
    }
    if (given.fit_intercept)
      result.violation = std::max(result.violation, std::abs(gradient[k * (width + 1) + width]));
  }
  return result;
}

/// Calls `visitor` with the estimator that a loss belongs to.
template <class Scalar = double, class Visitor>
void with_linear(const LinearParameters& parameters, const Backend& backend,
                 const Visitor& visitor) {
  const LinearLoss loss = parameters.loss.value_or(LinearLoss::squared_error);
  if (loss == LinearLoss::logistic)
    return visitor(LogisticRegression<Scalar, Backend>(parameters, backend));
  if (loss == LinearLoss::hinge || loss == LinearLoss::squared_hinge)
    return visitor(SupportVectorMachine<Scalar, Backend>(parameters, backend));
  visitor(LinearRegression<Scalar, Backend>(parameters, backend));
}

inline std::size_t classes_for(LinearLoss loss, std::size_t classes = 2) {
  return detail::family_of(loss) == detail::LinearFamily::regression ? 0 : classes;
}

/// Fits, and checks that the fit says it converged and reports the objective that it has.
template <class Scalar>
Audit fit_and_audit(const LinearParameters& parameters, const Dataset<Scalar>& data,
                    const Backend& backend = {}) {
  Audit result;
  with_linear<Scalar>(parameters, backend, [&](auto estimator) {
    result = audit(estimator.fit(data), data);
    CHECK(estimator.converged());
    CHECK(estimator.model().outcome.objective == Approx(result.objective).epsilon(1e-5));
  });
  return result;
}

}  // namespace snapml::test
