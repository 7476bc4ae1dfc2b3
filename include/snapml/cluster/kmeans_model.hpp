#pragma once

#include "snapml/comm/communicator.hpp"
#include "snapml/core/points.hpp"
#include "snapml/core/progress.hpp"

namespace snapml {

enum class Seeding { kmeans_plus_plus, random };

constexpr auto choices(Seeding /*tag*/) {
  using Choice = detail::Choice<Seeding>;
  return std::array{Choice{"k-means++", Seeding::kmeans_plus_plus},
                    Choice{"random", Seeding::random}};
}

// clang-format off
#define SNAPML_KMEANS_PARAMETERS(P)                                                               \
  P(int, n_clusters, 8, at_least(1),                                                              \
    "The number of clusters.")                                                                    \
  P(Seeding, init, Seeding::kmeans_plus_plus, any(),                                              \
    "How rows are drawn as the first centres, unless those are given.")                           \
  P(std::optional<int>, n_init, {}, at_least(1),                                                  \
    "The starts, of which the least inertia wins. If auto, 1, or 10 random ones.")                \
  P(int, max_iter, 300, at_least(1),                                                              \
    "The most steps from each start.")                                                            \
  P(double, tol, 1e-4, at_least(0),                                                               \
    "It stops if the centres' squared moves sum to this share of the columns' mean variance.")    \
  P(std::int64_t, random_state, 0, at_least(0),                                                   \
    "The seed of all sampling.")
// clang-format on

/// See docs/clustering.md.
struct KMeansParameters {
  SNAPML_DECLARE_PARAMETERS(SNAPML_KMEANS_PARAMETERS)
};

/// Trained centres: plain host data, wherever they were trained.
struct KMeansModel {
  Schema schema;
  /// A row for each cluster.
  Table centres;
  /// The weighted sum of the rows' squared distances to their centres.
  double inertia = 0;
  std::uint64_t iterations = 0;
  /// Those of this rank's training rows. They are not saved.
  std::vector<std::int64_t> labels{};

  /// Whether a model read from a file is safe to use.
  [[gnu::cold]] bool is_sound() const {
    return schema.is_consistent() && schema.columns > 0 && centres.columns == schema.columns &&
           centres.rows > 0 && centres.rows <= INT32_MAX &&
           centres.values.size() == centres.rows * centres.columns &&
           detail::all_finite(centres.values);
  }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.schema, self.centres, self.inertia, self.iterations);
  }
};

/// What belongs to one fit rather than to the estimator.
template <class Scalar>
struct KMeansOptions {
  /// It takes the place of the dataset's own.
  Values sample_weight{};
  /// A row for each cluster, in place of `init` and `n_init`.
  MatrixView<Scalar> initial_centers{};
  Callback callback{};
  /// Each rank passes its own rows, and all get the same centres.
  Communicator* communicator = nullptr;
  /// Its centres are the start.
  const KMeansModel* continue_from = nullptr;
};

}  // namespace snapml
