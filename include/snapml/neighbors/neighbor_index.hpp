// One rank's rows, ready to be searched. It names no backend.
#pragma once

#include "snapml/neighbors/choose_tree.hpp"
#include "snapml/neighbors/shared_search.hpp"
#include "snapml/training/together.hpp"
#include "snapml/training/unlabelled_rows.hpp"

namespace snapml {

// clang-format off
#define SNAPML_NEIGHBORS_PARAMETERS(P)                                                            \
  P(int, n_neighbors, 5, at_least(1),                                                             \
    "How many rows kneighbors finds, unless it is told.")                                         \
  P(double, radius, 1, any(),                                                                     \
    "How far radius_neighbors looks, unless it is told.")                                         \
  P(Distance, metric, Distance::euclidean, any(),                                                 \
    "How rows are compared.")                                                                     \
  P(std::optional<SearchAlgorithm>, algorithm, {}, any(),                                         \
    "If auto, a tree where the rows fill few dimensions. Both are exact.")
// clang-format on

/// See docs/search.md.
struct NeighborsParameters {
  SNAPML_DECLARE_PARAMETERS(SNAPML_NEIGHBORS_PARAMETERS)
};

struct NeighborsOptions {
  /// Each rank fits its own rows. All then make the same searches, each with its own queries, so
  /// this must outlive them.
  Communicator* communicator = nullptr;
};

namespace detail {

/// The nearest `k` rows or, without that, those within the radius.
struct Question {
  std::optional<int> k;
  double radius = 0;

  Wanted checked(Communicator& ranks, std::size_t rows, Distance distance) const {
    if (k) return {checked_count(ranks, *k, rows)};
    check_same_settings(ranks, {concat("radius ", radius)});
    check_parameter("radius", radius,
                    distance == Distance::inner_product ? Range::any() : Range::at_least(0));
    return {.limit = key_of_radius(distance, radius)};
  }
};

template <class Backend>
class NeighborIndex {
 public:
  NeighborIndex(const Backend& backend, Communicator& ranks, const UnlabelledRows& rows,
                const NeighborsParameters& parameters);

  Communicator& ranks() const { return ranks_; }
  const Schema& schema() const { return schema_; }
  SearchAlgorithm algorithm() const {
    return tree_ ? SearchAlgorithm::kd_tree : SearchAlgorithm::brute;
  }

  Neighbors search(const Points& queries, Question question) const;
  Neighbors search_self(Question question) const;

 private:
  /// By keys, among this rank's rows.
  Neighbors search_here(const Space& queries, Wanted wanted) const {
    const Host host = backend_.host();
    return shortlist(host, queries, space_, wanted, [&](const Sifting& sifting) {
      if (tree_ && KdTree::can_hold(queries)) {
        sift_tree(host, *tree_, queries, sifting.sieves);
      } else {
        points_.sift(host, queries, sifting);
      }
    });
  }

  Backend backend_;
  Communicator& ranks_;
  Schema schema_;
  std::size_t first_row_;
  std::size_t all_rows_;
  Space space_;
  std::optional<KdTree> tree_;
  Backend::PointSet points_;
};

template <class Backend>
NeighborIndex<Backend>::NeighborIndex(const Backend& backend, Communicator& ranks,
                                      const UnlabelledRows& rows,
                                      const NeighborsParameters& parameters)
    : backend_(backend),
      ranks_(ranks),
      schema_(rows.schema),
      first_row_(rows.first_row),
      all_rows_(rows.all_rows),
      space_(backend.host(), rows.points, parameters.metric, schema_, Space::Ownership::keeps),
      tree_(choose_tree(backend.host(), space_, parameters.algorithm)),
      points_(backend.make_point_set(space_)) {}

template <class Backend>
Neighbors NeighborIndex<Backend>::search(const Points& queries, Question question) const {
  const Host host = backend_.host();
  const Distance distance = space_.distance();
  const Wanted wanted = question.checked(ranks_, all_rows_, distance);
  const Space own(host, queries, distance, schema_);
  Neighbors found =
      search_all_ranks(ranks_, space_.rows(), own, wanted.count, [&](const Points& asked) {
        return search_here(ranks_.size() == 1 ? own : Space(host, asked, distance), wanted);
      });
  host.run_by_cost(found.distances.size(), 4, [&](Interval some, std::size_t) {
    for (double& key : std::span(found.distances).subspan(some.begin, some.size()))
      key = distance_of_key(distance, key);
  });
  return found;
}

template <class Backend>
Neighbors NeighborIndex<Backend>::search_self(Question question) const {
  const std::size_t most = question.checked(ranks_, all_rows_ - 1, space_.distance()).count;
  if (question.k) ++*question.k;
  Neighbors found = search(space_, question);
  std::size_t kept = 0;
  for (std::size_t query = 0, at = 0; query < found.queries(); ++query) {
    const std::size_t first = kept;
    for (; at < found.starts[query + 1]; ++at) {
      if (found.indices[at] == first_row_ + query || kept - first == most) continue;
      found.indices[kept] = found.indices[at];
      found.distances[kept++] = found.distances[at];
    }
    found.starts[query] = first;
  }
  found.starts.back() = kept;
  found.indices.resize(kept);
  found.distances.resize(kept);
  return found;
}

}  // namespace detail
}  // namespace snapml
