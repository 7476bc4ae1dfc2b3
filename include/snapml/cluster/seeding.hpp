// Draws KMeans' first centres from the rows of all ranks.
#pragma once

#include <numeric>

#include "snapml/backend/host/space.hpp"
#include "snapml/backend/points.hpp"
#include "snapml/comm/collectives.hpp"
#include "snapml/core/random.hpp"
#include "snapml/training/unlabelled_rows.hpp"

namespace snapml::detail {

/// Each row's chance of being drawn, in proportion.
struct Chances {
  static constexpr std::size_t length = PairTile::length;

  /// Padded to whole tiles.
  Buffer<double> of_rows;
  Vector of_tiles;

  explicit Chances(std::size_t rows)
      : of_rows(round_up(rows, length)), of_tiles(divide_up(rows, length)) {}

  double total() const { return std::accumulate(of_tiles.begin(), of_tiles.end(), 0.0); }

  /// The item in which `point` falls if the sizes are laid end to end, and never one of size 0.
  /// `point` becomes its distance from that item's start.
  static std::size_t find(std::span<const double> sizes, double& point) {
    std::size_t found = 0;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (sizes[i] > 0) found = i;
      if (point < sizes[i]) break;
      point -= sizes[i];
    }
    return found;
  }

  std::size_t row_at(double point) const {
    const std::size_t first = find(of_tiles, point) * length;
    return first + find({&of_rows[first], length}, point);
  }
};

class Seeder {
 public:
  /// Measures the rows against some targets, roughly.
  using Measure = FunctionRef<void(const Space&, TileReader)>;

  Seeder(const Host& host, Communicator& ranks, const Space& space, const UnlabelledRows& rows,
         RandomKey key)
      : host_(host), ranks_(ranks), space_(space), rows_(rows), key_(key), weights_(space.rows()) {
    const double heaviest = max_over(
        ranks,
        rows.weights.empty() ? 1 : *std::max_element(rows.weights.begin(), rows.weights.end()));
    for (std::size_t row = 0; row < weights_.of_rows.size(); ++row) {
      weights_.of_rows[row] = row < space.rows() ? rows.weights.at_or(row, 1) / heaviest : 0;
      weights_.of_tiles[row / Chances::length] += weights_.of_rows[row];
    }
  }

  /// Different rows, by their weights: the first to arrive if each comes at that rate.
  Table at_random(std::size_t count) const {
    std::vector<Match> arrivals;
    for (std::size_t row = 0; row < space_.rows(); ++row) {
      const std::size_t number = rows_.first_row + row;
      arrivals.push_back({-std::log(key_.uniform(number)) / weights_.of_rows[row], number});
    }
    arrivals = least_of_all_ranks(ranks_, std::move(arrivals), count);
    Table drawn{count, space_.columns(), Vector(count * space_.columns())};
    for (std::size_t i = 0; i < count; ++i) {
      if (const std::size_t row = arrivals[i].row - rows_.first_row; row < space_.rows())
        space_.read_row(row, drawn.row(i).data());
    }
    ranks_.sum_reals(drawn.values);
    return drawn;
  }

  /// Greedy k-means++: each centre is the best of a few rows, drawn by their weights times their
  /// squared distances from the centres so far.
  Table spread_out(std::size_t count, Measure measure) {
    Table centres{count, space_.columns(), {}};
    std::vector<Chances> trials;
    for (std::size_t i = 0; i < 2 + static_cast<std::size_t>(std::log(static_cast<double>(count)));
         ++i)
      trials.emplace_back(space_.rows());
    Chances nearest(space_.rows());
    std::fill_n(nearest.of_rows.data(), nearest.of_rows.size(), no_limit);
    for (std::size_t centre = 0; centre < count; ++centre) {
      // If every row lies on a centre already, any will do.
      const bool is_uniform = centre == 0 || sum_real(ranks_, nearest.total()) == 0;
      const Table candidates = draw(is_uniform ? weights_ : nearest,
                                    centre == 0 ? 1 : trials.size(), key_.child(centre));
      measure(Space(host_, Points(candidates)),
              [&](const PairTile& tile, std::size_t) { lower(tile, nearest, trials); });
      Vector totals;
      for (std::size_t i = 0; i < candidates.rows; ++i) totals.push_back(trials[i].total());
      ranks_.sum_reals(totals);
      const auto best =
          static_cast<std::size_t>(std::min_element(totals.begin(), totals.end()) - totals.begin());
      std::swap(nearest, trials[best]);
      centres.values.insert(centres.values.end(), candidates.row(best).begin(),
                            candidates.row(best).end());
    }
    return centres;
  }

 private:
  Table draw(const Chances& chances, std::size_t count, RandomKey key) const {
    const Vector totals = gather_values(ranks_, chances.total());
    Table drawn{count, space_.columns(), Vector(count * space_.columns())};
    for (std::size_t i = 0; i < count; ++i) {
      double point = key.uniform(i) * std::accumulate(totals.begin(), totals.end(), 0.0);
      if (Chances::find(totals, point) == ranks_.rank())
        space_.read_row(chances.row_at(point), drawn.row(i).data());
    }
    ranks_.sum_reals(drawn.values);
    return drawn;
  }

  void lower(const PairTile& tile, const Chances& nearest, std::vector<Chances>& trials) const {
    const std::size_t first = tile.rows.begin;
    cpu::dispatch<RowKernels>(host_.set, [&](auto kernels) {
      for (std::size_t trial = tile.targets.begin; trial < tile.targets.end; ++trial) {
        trials[trial].of_tiles[first / Chances::length] = kernels.lesser_products(
            tile.of_target(trial), &weights_.of_rows[first], &nearest.of_rows[first],
            Chances::length, &trials[trial].of_rows[first]);
      }
    });
  }

  const Host& host_;
  Communicator& ranks_;
  const Space& space_;
  const UnlabelledRows& rows_;
  RandomKey key_;
  Chances weights_;
};

}  // namespace snapml::detail
