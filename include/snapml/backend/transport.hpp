// What the search by Word or Earth Mover's Distance gives a backend.
#pragma once

#include "snapml/core/points.hpp"

namespace snapml::detail {

/// What it costs to move mass from one bin to another.
struct Ground {
  /// A dense row for each bin: its place, or the costs from it.
  Points bins;
  /// Between the places. Without it, the rows are costs.
  std::optional<Distance> distance;
  /// Whether the costs are read with the two bins exchanged.
  bool is_reversed = false;

  double given_cost(std::size_t from, std::size_t to) const {
    return bins.visit([&](const auto& costs) -> double {
      return is_reversed ? *costs.cell(to, from) : *costs.cell(from, to);
    });
  }
};

/// Rows of masses that sum to 1, unless they are empty.
struct Histograms {
  /// The bins that any row has, in order.
  std::vector<std::uint32_t> bins;
  std::vector<std::uint64_t> starts{0};
  /// Each row's positions among `bins`, in order.
  Buffer<std::uint32_t> places;
  Buffer<double> masses;

  std::size_t rows() const { return starts.size() - 1; }
  Interval entries(std::size_t row) const { return {starts[row], starts[row + 1]}; }
};

/// Each bin of each source ships its mass to each target's bins, from the nearest. The first
/// `limited` of them take no more than their own mass, and the next takes the rest.
///
/// With costs c[0] <= c[1] <= ..., that comes to mass c[0], plus for each later one c[i] - c[i - 1]
/// times the mass that those before it have no room for.
struct Shipping {
  const Ground& ground;
  const Histograms& sources;
  Interval source_rows;
  const Histograms& targets;
  Interval target_rows;
  std::size_t limited;
};

}  // namespace snapml::detail
