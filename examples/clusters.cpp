// Projects three noisy blobs onto a plane, clusters them in two ways, and finds a row's neighbours.

#include <cstdio>
#include <random>
#include <snapml/unsupervised.hpp>
#include <vector>

int main() try {
  const std::size_t rows = 3000;
  const std::size_t columns = 30;
  std::mt19937 engine(1);
  std::normal_distribution<float> noise;
  std::vector<float> cells(rows * columns);
  for (std::size_t i = 0; i < cells.size(); ++i)
    cells[i] = noise(engine) + (i / columns % 3 == i % 3 ? 4.0F : 0.0F);
  const snapml::MatrixView x(cells.data(), rows, columns);

  snapml::PCA<float> pca({.n_components = 2});
  const snapml::Table plane = pca.fit_transform(x);
  std::printf("the first component has %.0f%% of the variance\n",
              100 * pca.explained_variance_ratio()[0]);

  snapml::KMeans<float> kmeans({.n_clusters = 3});
  kmeans.fit(x);
  std::printf("KMeans: inertia %.0f after %zu steps\n", kmeans.inertia(), kmeans.n_iter());

  snapml::DBSCAN<double> dbscan({.eps = 1, .min_samples = 10});
  dbscan.fit(snapml::MatrixView(plane.values.data(), plane.rows, plane.columns));
  std::printf("DBSCAN: %zu clusters\n", dbscan.n_clusters());

  snapml::NearestNeighbors<float> index({.n_neighbors = 3});
  const snapml::Neighbors found = index.fit(x).kneighbors();
  for (const std::size_t row : found.indices_of(0)) std::printf("row %zu is near row 0\n", row);
  return dbscan.n_clusters() == 3 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
