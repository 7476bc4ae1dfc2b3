// A simulation that trains on the data that its ranks already hold. Each rank has a stretch of a
// rod through which heat spreads, and all learn a model that predicts many time steps at once.
//
//   mpirun -n 4 example_in_a_simulation

#include <mpi.h>

#include <cmath>
#include <cstdio>
#include <snapml/comm/mpi.hpp>
#include <snapml/ensemble/snapboost.hpp>
#include <vector>

namespace {

constexpr std::size_t cells = 4000;

/// The temperatures of this rank's cells, between two that belong to its neighbours on a ring.
using Stretch = std::vector<float>;

void swap_ends(Stretch& heat, int rank, int ranks) {
  const int left = (rank + ranks - 1) % ranks;
  const int right = (rank + 1) % ranks;
  MPI_Sendrecv(&heat[1], 1, MPI_FLOAT, left, 0, &heat[cells + 1], 1, MPI_FLOAT, right, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(&heat[cells], 1, MPI_FLOAT, right, 1, heat.data(), 1, MPI_FLOAT, left, 1,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/// Warm material conducts better.
void step(Stretch& heat, int rank, int ranks) {
  const Stretch before = heat;
  const auto flow = [&](std::size_t from, std::size_t to) {
    return 0.1F * (before[from] + before[to]) * (before[from] - before[to]);
  };
  for (std::size_t i = 1; i <= cells; ++i) heat[i] += flow(i - 1, i) + flow(i + 1, i);
  swap_ends(heat, rank, ranks);
}

void simulate_and_learn(snapml::Mpi& ranks) {
  const auto rank = static_cast<int>(ranks.rank());
  const auto size = static_cast<int>(ranks.size());
  Stretch start(cells + 2);
  for (std::size_t i = 1; i <= cells; ++i) {
    const auto place = static_cast<double>(ranks.rank() * cells + i);
    start[i] = static_cast<float>(0.5 + 0.3 * std::sin(place / 3) + 0.2 * std::sin(place / 17));
  }
  swap_ends(start, rank, size);
  Stretch later = start;
  for (int time = 0; time < 20; ++time) step(later, rank, size);

  // A row is a cell and its two neighbours. The view reads them in place, though rows overlap.
  const snapml::Dataset<float> own(snapml::MatrixView<float>::strided(start.data(), cells, 3, 1, 1),
                                   Stretch(later.begin() + 1, later.end() - 1));
  snapml::SnapBoostRegressor<float> model({.num_round = 100});
  model.fit(own, {.communicator = &ranks});
  for (const snapml::Metric& metric : model.evaluate(own, &ranks)) {
    if (rank == 0) std::printf("%s %.4g\n", metric.name.c_str(), metric.value);
  }
}

}  // namespace

int main(int count, char** arguments) {
  int threading = 0;
  MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &threading);
  int status = 0;
  try {
    snapml::Mpi ranks(MPI_COMM_WORLD);
    simulate_and_learn(ranks);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    status = 1;
  }
  MPI_Finalize();
  return status;
}
