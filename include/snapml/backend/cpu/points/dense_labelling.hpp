// Finds each row's nearest centre. A row is passed over while the centres have moved by less than
// its margin, as in Hamerly's algorithm.
#pragma once

#include "snapml/backend/cpu/points/codes.hpp"

namespace snapml::detail::cpu {

/// For each centre, the most that a margin of its rows has lost since `earlier`.
inline std::vector<float> margin_losses(const Frame& frame, const Space& centres,
                                        const Table& earlier) {
  Vector moves(centres.rows());
  std::array<double, 2> longest{};
  for (std::size_t centre = 0; centre < moves.size(); ++centre) {
    moves[centre] =
        std::sqrt(centres.squared_length(centre, earlier.row(centre).data())) * frame.unit;
    longest = {std::max(longest[0], moves[centre]),
               std::max(longest[1], std::min(longest[0], moves[centre]))};
  }
  std::vector<float> losses;
  for (const double move : moves)
    losses.push_back(static_cast<float>(
        std::min((move + longest[move == longest[0] ? 1 : 0]) * (1 + 1e-6), 3e38)));
  return losses;
}

/// One thread's part of a step.
template <class Cell>
class DenseLabeller {
 public:
  static constexpr std::size_t block_rows = 32 * PairTile::length;

  /// The rows that went through the kernel, and the exact keys that they needed.
  std::size_t examined = 0;
  std::size_t exact_keys = 0;

  DenseLabeller(const Frame& frame, const Space& points, const PointCodes<Cell>& panels,
                const Space& centres, const PointCodes<Cell>& singles, Assignment& assignment)
      : frame_(frame),
        coder_(points.instruction_set(), frame),
        points_(points),
        panels_(panels),
        singles_(singles),
        count_(centres.rows()),
        assignment_(assignment),
        probe_(points, centres),
        gathered_(1, points.columns(), panels.panel_rows),
        lows_(singles.rows * PairTile::length) {}

  /// `losses` is empty if the rows have no margins yet.
  void label(Interval block, std::span<const float> losses) {
    std::array<std::uint64_t, block_rows / PairTile::length> stale;
    const std::size_t tiles = divide_up(block.size(), PairTile::length);
    std::size_t count = 0;
    for (std::size_t tile = 0; tile < tiles; ++tile) {
      const std::size_t first = block.begin + tile * PairTile::length;
      const bool is_whole = first + PairTile::length <= block.end;
      stale[tile] = is_whole ? UINT64_MAX : (std::uint64_t{1} << (block.end - first)) - 1;
      if (is_whole && !losses.empty()) {
        dispatch<DistanceKernels>(points_.instruction_set(), [&](auto kernels) {
          stale[tile] = kernels.age_margins(&assignment_.labels[first], losses.data(),
                                            &assignment_.margins[first]);
        });
      }
      count += static_cast<std::size_t>(std::popcount(stale[tile]));
    }
    // Copying a row out of its panel misses the cache, and costs as much as meeting this many
    // centres.
    constexpr std::size_t gathering = 200;
    const bool gathers = count * (count_ + gathering) < block.size() * count_;
    for (std::size_t tile = 0; tile < tiles; ++tile) {
      const std::size_t first = block.begin + tile * PairTile::length;
      if (gathers) {
        for (std::uint64_t lanes = stale[tile]; lanes != 0; lanes &= lanes - 1)
          gather(first + static_cast<std::size_t>(std::countr_zero(lanes)));
      } else if (stale[tile] != 0) {
        label_tile(panels_, first, std::min(PairTile::length, block.end - first),
                   [first](std::size_t lane) { return first + lane; });
      }
    }
    label_gathered();
  }

 private:
  void label_gathered() {
    if (waiting_ > 0)
      label_tile(gathered_, 0, std::exchange(waiting_, 0),
                 [this](std::size_t lane) { return listed_[lane]; });
  }

  void gather(std::size_t row) {
    gathered_.copy_row(panels_, row, waiting_);
    listed_[waiting_++] = row;
    if (waiting_ == PairTile::length) label_gathered();
  }

  template <class RowOf>
  void label_tile(const PointCodes<Cell>& panels, std::size_t first, std::size_t count,
                  RowOf row_of) {
    examined += count;
    coder_.meet_tile(panels, first, singles_, {0, singles_.rows}, lows_.data());
    Ranking ranking;
    dispatch<DistanceKernels>(points_.instruction_set(), [&](auto kernels) {
      kernels.rank_tile(lows_.data(), &panels.slacks[first], singles_, count_, ranking);
    });
    for_each_index(count, [&, labels = assignment_.labels.data()](std::size_t lane) {
      labels[row_of(lane)] = static_cast<std::uint32_t>(ranking.nearest[lane]);
    });
    for_each_index(count, [&, margins = assignment_.margins.data()](std::size_t lane) {
      margins[row_of(lane)] = ranking.margins[lane];
    });
    for (std::uint64_t doubts = ranking.doubts & UINT64_MAX >> (PairTile::length - count);
         doubts != 0;) {
      const auto lane = static_cast<std::size_t>(std::countr_zero(doubts));
      doubts &= doubts - 1;
      if (doubts != 0) points_.prefetch(row_of(static_cast<std::size_t>(std::countr_zero(doubts))));
      settle(row_of(lane), &lows_[lane]);
    }
  }

  /// Finds the exact keys of the centres that may be the nearest. Ties go to the first.
  void settle(std::size_t row, const float* lows) {
    const auto scaled_key = [&](std::size_t centre) {
      ++exact_keys;
      return probe_.key(row, centre) * frame_.unit * frame_.unit;
    };
    const std::uint32_t guess = assignment_.labels[row];
    std::pair best{scaled_key(guess), guess};
    double second = no_limit;
    for (std::uint32_t centre = 0; centre < count_; ++centre) {
      std::pair other{(1 - PointCodes<Cell>::spread) * lows[centre * PairTile::length], centre};
      if (other.first >= second && other.first > best.first) [[likely]]
        continue;
      if (centre == guess) continue;
      if (other.first <= best.first) other.first = scaled_key(centre);
      if (other < best) std::swap(other, best);
      second = std::min(second, other.first);
    }
    assignment_.labels[row] = best.second;
    const double margin = std::sqrt(second) * (1 - 1e-6) - std::sqrt(best.first);
    assignment_.margins[row] = margin > 0 ? static_cast<float>(std::min(margin, 1e38)) : 0;
  }

  const Frame& frame_;
  Coder<Cell> coder_;
  const Space& points_;
  const PointCodes<Cell>& panels_;
  const PointCodes<Cell>& singles_;
  std::size_t count_;
  Assignment& assignment_;
  Probe probe_;
  PointCodes<Cell> gathered_;
  std::array<std::size_t, PairTile::length> listed_{};
  std::size_t waiting_ = 0;
  Buffer<float> lows_;
};

}  // namespace snapml::detail::cpu
