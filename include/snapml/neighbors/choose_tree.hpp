#pragma once

#include <optional>

#include "snapml/backend/host/kd_tree.hpp"
#include "snapml/core/random.hpp"
#include "snapml/neighbors/shortlist.hpp"

namespace snapml::detail {

/// How many leaves it takes to find the nearest row to each of a few others.
inline double leaves_visited(const Host& host, const Space& rows, const Space& queries) {
  const KdTree tree(host, rows);
  std::size_t leaves = 0;
  shortlist(host, queries, rows, {.count = 3}, [&](const Sifting& sifting) {
    leaves = sift_tree(host, tree, queries, sifting.sieves);
  });
  return static_cast<double>(leaves) / static_cast<double>(queries.rows());
}

/// Whether the rows fill so few dimensions that a tree will pass over most of them. With some
/// dozens of columns, that is foretold from how its work grows between two samples.
inline bool suits_tree(const Host& host, const Space& space) {
  constexpr std::uint32_t sampled = 4096;
  constexpr std::uint32_t probes = 64;
  if (space.columns() <= 7) return true;
  if (space.columns() > 64 || space.rows() < 4 * sampled) return false;
  std::vector<std::size_t> listed;
  for (std::uint32_t i = 0; i < sampled + probes; ++i)
    listed.push_back(
        RandomKey(0, Draw::rows).shuffled(i, static_cast<std::uint32_t>(space.rows())));
  const Table cells = space.gather(listed);
  const Space both(host, Points(cells), space.distance());
  const Space queries = both.slice({sampled, listed.size()});
  const double fewer = leaves_visited(host, both.slice({0, sampled / 4}), queries);
  const double more = leaves_visited(host, both.slice({0, sampled}), queries);
  const double quadruplings = std::log2(static_cast<double>(space.rows()) / sampled) / 2;
  // A leaf costs as much as meeting this many rows in bytes.
  constexpr double leaf_cost = 700;
  return leaf_cost * more * std::pow(std::max(more / fewer, 1.0), quadruplings) <
         static_cast<double>(space.rows());
}

/// A tree of the rows, if one is asked for or would pay.
inline std::optional<KdTree> choose_tree(const Host& host, const Space& space,
                                         std::optional<SearchAlgorithm> algorithm) {
  if (algorithm == SearchAlgorithm::kd_tree && space.distance() == Distance::inner_product)
    fail<ParameterError>("algorithm is kd_tree, which cannot search by the inner product");
  if (algorithm == SearchAlgorithm::kd_tree && space.columns() > 1024)
    fail<ParameterError>("algorithm is kd_tree, which takes at most 1024 columns; there are ",
                         space.columns());
  if (space.rows() == 0 || algorithm == SearchAlgorithm::brute || !KdTree::can_hold(space))
    return std::nullopt;
  if (!algorithm && !suits_tree(host, space)) return std::nullopt;
  return KdTree(host, space);
}

}  // namespace snapml::detail
