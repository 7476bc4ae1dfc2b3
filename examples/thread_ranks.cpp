// Data-parallel training, with threads standing in for the ranks of a cluster.

#include <cmath>
#include <cstdio>
#include <snapml/comm/thread_ranks.hpp>
#include <snapml/ensemble/snapboost.hpp>
#include <vector>

int main() try {
  snapml::run_thread_ranks(3, [](snapml::Communicator& ranks) {
    // Each rank holds a third of the curve, and learns all of it.
    std::vector<double> x;
    std::vector<double> y;
    for (int i = 0; i < 1000; ++i) {
      x.push_back(static_cast<double>(ranks.rank()) + i / 1000.0);
      y.push_back(std::sin(x.back()));
    }
    snapml::SnapBoostRegressor<double> model({.num_round = 100}, {.threads = 1});
    model.fit({x.data(), x.size(), 1}, y, {.communicator = &ranks});
    const double at = 2.5;
    std::printf("rank %zu: sin(2.5) is about %.3f\n", ranks.rank(), model.predict_row(&at));
  });
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
