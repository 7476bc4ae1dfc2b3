// A loss of your own: pseudo-Huber, which outliers do not pull far.

#include <cmath>
#include <cstdio>
#include <snapml/ensemble/snapboost.hpp>
#include <vector>

int main() try {
  std::vector<double> x;
  std::vector<double> y;
  for (int i = 0; i < 1000; ++i) {
    x.push_back(i % 10);
    y.push_back(i % 47 == 0 ? 1000 : i % 10);
  }

  snapml::CustomLoss huber;
  huber.derivatives = [](auto targets, auto scores, auto gradients, auto hessians) {
    for (std::size_t i = 0; i < scores.size(); ++i) {
      // This hessian bounds the loss from above, so no step overshoots.
      hessians[i] = 1 / std::hypot(1.0, scores[i] - targets[i]);
      gradients[i] = (scores[i] - targets[i]) * hessians[i];
    }
  };

  snapml::SnapBoostRegressor<double> model({.num_round = 200});
  model.fit({x.data(), x.size(), 1}, y, {.loss = huber});
  std::printf("at 7: %.2f\n", model.predict_row(&x[7]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
