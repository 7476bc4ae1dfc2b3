// Trains each estimator on a generated table. Where MPI was found, the same program runs on a
// cluster: each rank makes a share of the rows, and all get the same models.
//
//   example_every_estimator
//   mpirun -n 4 example_every_estimator

#include <cstdio>
#include <random>
#include <snapml/snapml.hpp>
#include <vector>

#ifdef WITH_MPI
#include <snapml/comm/mpi.hpp>
#endif

namespace {

using snapml::Communicator;
using Data = snapml::Dataset<float>;

bool is_first(const Communicator* ranks) { return ranks == nullptr || ranks->rank() == 0; }

void show(const Communicator* ranks, std::string_view name, const std::string& what, double value) {
  if (is_first(ranks))
    std::printf("%-26s %s %.3f\n", std::string(name).c_str(), what.c_str(), value);
}

/// Without a communicator, a fit is local.
template <class Estimator>
void learn(Estimator model, const Data& data, Communicator* ranks) {
  model.fit(data, {.communicator = ranks});
  const snapml::Metric metric = model.evaluate(data, ranks).front();
  show(ranks, Estimator::name, metric.name, metric.value);
}

void train_all(Communicator* ranks) {
  const std::size_t rows = 2000;
  const std::size_t columns = 5;
  std::mt19937 engine(ranks == nullptr ? 0 : ranks->rank());
  std::normal_distribution<float> normal;
  std::vector<float> cells(rows * columns);
  for (float& cell : cells) cell = normal(engine);
  std::vector<double> amounts;
  std::vector<double> signs;
  for (std::size_t row = 0; row < rows; ++row) {
    amounts.push_back(2 * cells[row * columns] - cells[row * columns + 1] + normal(engine) / 2);
    signs.push_back(amounts.back() > 0 ? 1 : -1);
  }
  const snapml::MatrixView x(cells.data(), rows, columns);

  const Data classes(x, signs);
  learn(snapml::LogisticRegression<float>(), classes, ranks);
  learn(snapml::SupportVectorMachine<float>(), classes, ranks);
  learn(snapml::DecisionTreeClassifier<float>({.max_depth = 5}), classes, ranks);
  learn(snapml::RandomForestClassifier<float>({.max_depth = 5}), classes, ranks);
  learn(snapml::SnapBoostClassifier<float>({.num_round = 30}), classes, ranks);

  const Data numbers(x, amounts);
  learn(snapml::LinearRegression<float>(), numbers, ranks);
  learn(snapml::DecisionTreeRegressor<float>({.max_depth = 5}), numbers, ranks);
  learn(snapml::RandomForestRegressor<float>({.max_depth = 5}), numbers, ranks);
  learn(snapml::SnapBoostRegressor<float>({.num_round = 30}), numbers, ranks);

  snapml::KMeans<float> kmeans({.n_clusters = 4});
  show(ranks, "kmeans", "inertia", kmeans.fit(x, {.communicator = ranks}).inertia());

  snapml::PCA<float> pca({.n_components = 2});
  show(ranks, "pca", "variance", pca.fit(x, {.communicator = ranks}).explained_variance()[0]);

  snapml::TruncatedSVD<float> svd({.n_components = 2});
  svd.fit(x, {.communicator = ranks});
  show(ranks, "truncated-svd", "singular value", svd.singular_values()[0]);

  snapml::NearestNeighbors<float> index;
  index.fit(x, {.communicator = ranks});
  show(ranks, "neighbours", "distance", index.kneighbors().distances[0]);

  // DBSCAN runs in one process, so this is of one rank's rows.
  snapml::DBSCAN<float> dbscan({.eps = 1});
  show(ranks, "dbscan", "clusters", static_cast<double>(dbscan.fit(x).n_clusters()));
}

}  // namespace

int main() try {
#ifdef WITH_MPI
  int threading = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
  {
    snapml::Mpi ranks(MPI_COMM_WORLD);
    train_all(&ranks);
  }
  MPI_Finalize();
#else
  train_all(nullptr);
#endif
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
