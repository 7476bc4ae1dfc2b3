#pragma once

#include "snapml/core/points.hpp"
#include "snapml/neighbors/neighbors.hpp"

namespace snapml {

// clang-format off
#define SNAPML_DBSCAN_PARAMETERS(P)                                                               \
  P(double, eps, 0.5, above(0),                                                                   \
    "Rows are neighbours if they are no farther apart than this.")                                \
  P(int, min_samples, 5, at_least(1),                                                             \
    "The neighbours, or their weight, that make a row a core. The row itself counts.")            \
  P(Distance, metric, Distance::euclidean, any(),                                                 \
    "How rows are compared. It cannot be inner_product.")                                         \
  P(std::optional<SearchAlgorithm>, algorithm, {}, any(),                                         \
    "If auto, a tree where the rows fill few dimensions. Both are exact.")
// clang-format on

/// See docs/clustering.md.
struct DbscanParameters {
  SNAPML_DECLARE_PARAMETERS(SNAPML_DBSCAN_PARAMETERS)
};

struct DbscanOptions {
  /// It takes the place of the dataset's own.
  Values sample_weight{};
};

/// The clusters of the training rows. It has nothing to say of others.
struct DbscanModel {
  static constexpr std::int64_t noise = -1;

  Schema schema;
  /// Clusters are numbered from 0, in the order of their first cores.
  std::vector<std::int64_t> labels;
  std::vector<std::uint64_t> core_sample_indices;
  std::uint64_t clusters = 0;

  /// Whether a model read from a file is safe to use.
  [[gnu::cold]] bool is_sound() const {
    return schema.is_consistent() &&
           std::all_of(labels.begin(), labels.end(),
                       [&](std::int64_t label) {
                         return label >= noise && std::cmp_less(label, clusters);
                       }) &&
           std::all_of(core_sample_indices.begin(), core_sample_indices.end(),
                       [&](std::uint64_t row) { return row < labels.size(); });
  }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.schema, self.labels, self.core_sample_indices, self.clusters);
  }
};

}  // namespace snapml
