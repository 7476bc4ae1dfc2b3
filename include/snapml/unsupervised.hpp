// Clusters, projections and searches.
#pragma once

#include "snapml/cluster/dbscan.hpp"
#include "snapml/cluster/kmeans.hpp"
#include "snapml/decomposition/decomposition.hpp"
#include "snapml/neighbors/movers_distance.hpp"
#include "snapml/neighbors/nearest_neighbors.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are keywords and a type
#define SNAPML_UNSUPERVISED_TRAINERS(prefix, Backend) \
  SNAPML_DBSCAN_FUNCTIONS(prefix, Backend);           \
  SNAPML_KMEANS_FUNCTIONS(prefix, Backend);           \
  SNAPML_PROJECTION_FUNCTIONS(prefix, Backend);       \
  prefix class NeighborIndex<Backend>;                \
  prefix class TransportSearch<Backend>
// NOLINTEND(bugprone-macro-parentheses)
