// This file is compiled twice, with different -march flags, and both halves are linked into one
// program. Each half uses models that the other trained. scripts/other-processors.sh builds it.

#include <cmath>
#include <cstdio>
#include <snapml/snapml.hpp>

#include "../../benchmarks/generated.hpp"

struct Models {
  snapml::SnapBoostClassifier<float> boosted{{.num_round = 20}};
  snapml::LogisticRegression<float> linear;
};

template <bool is_tuned>
struct Half {
  static Models train(const snapml::Dataset<float>& data);
  /// It takes the models by value, to free memory that the other half allocated.
  static double loss(Models models, const snapml::Dataset<float>& data);
};

#ifdef __AVX2__
using OwnHalf = Half<true>;
#else
using OwnHalf = Half<false>;
#endif

template <>
Models OwnHalf::train(const snapml::Dataset<float>& data) {
  Models models;
  models.boosted.fit(data);
  models.linear.fit(data);
  return models;
}

template <>
double OwnHalf::loss(Models models, const snapml::Dataset<float>& data) {
  const Models own = std::move(models);
  return own.boosted.evaluate(data)[1].value + own.linear.evaluate(data)[1].value;
}

#ifndef __AVX2__
int main() try {
  const auto data = snapml::benchmarks::correlated_task(20'000, 20);
  const double plain = Half<true>::loss(Half<false>::train(data), data);
  const double tuned = Half<false>::loss(Half<true>::train(data), data);
  std::printf("The halves' models have losses of %.6f and %.6f\n", plain, tuned);
  const double guessing = 2 * std::log(2);
  return std::abs(plain - tuned) < 1e-3 && plain < 0.8 * guessing ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
#endif
