// Points whose distances come from the distance kernel. They start in bytes where that can pay, and
// go over to finer codes where those prove too coarse.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "snapml/backend/cpu/points/dense_labelling.hpp"
#include "snapml/backend/cpu/points/dense_sifting.hpp"

namespace snapml::detail::cpu {

class DensePoints {
 public:
  explicit DensePoints(Space space) : space_(std::move(space)), frame_(space_) {}

  void sift(const Host& host, const Space& queries, const Sifting& sifting) const {
    if (!suits_whole(host, 8)) return sift_in<float>(host, queries, sifting);
    // Bytes leave each query tens of exact keys to find, which only many rows make up for.
    const bool has_few_rows = space_.rows() < 300 * (sifting.expected + 5);
    has_few_rows ? sift_in<Short>(host, queries, sifting) : sift_in<Byte>(host, queries, sifting);
  }

  void measure(const Host& host, const Space& targets, Accuracy accuracy, TileReader read) {
    if (accuracy == Accuracy::twice) {
      measure_in<double>(host, targets, 0x1p20 * slack_share<double>(), read);
    } else if (accuracy == Accuracy::single) {
      measure_in<float>(host, targets, 64 * slack_share<float>(), read);
    } else if (!suits_whole(host, 16) || measures_in_floats_) {
      measure_in<float>(host, targets, 0.1, read);
    } else {
      measures_in_floats_ = 4 * measure_in<Byte>(host, targets, 0.1, read) > space_.rows();
    }
  }

  void label(const Host& host, const Space& centres, Assignment& assignment) {
    const bool has_margins = !assignment.margins.empty();
    const auto losses =
        has_margins ? margin_losses(frame_, centres, assignment.centres) : std::vector<float>();
    assignment.margins.resize(space_.rows());
    if (suits_whole(host, 256) && coarse_labellings_ == 0) {
      coarse_labellings_ = label_in<Byte>(host, centres, losses, assignment) ? 0 : 1;
    } else if (suits_whole(host, 8) && coarse_labellings_ < 2) {
      coarse_labellings_ = label_in<Short>(host, centres, losses, assignment) ? 1 : 2;
    } else {
      label_in<float>(host, centres, losses, assignment);
    }
    assignment.centres = centres.table();
  }

 private:
  template <class Cell>
  struct Lazy {
    std::once_flag once;
    PointCodes<Cell> codes;
  };

  template <class Cell>
  const PointCodes<Cell>& panels(const Host& host) const {
    auto& own = std::get<Lazy<Cell>>(panels_);
    std::call_once(own.once, [&] { own.codes = encode_all<Cell>(host, frame_, space_, true); });
    return own.codes;
  }

  /// With more columns, the sums of bytes' products could overflow.
  bool suits_whole(const Host& host, std::size_t least_columns) const {
    return host.set != InstructionSet::baseline && space_.columns() >= least_columns &&
           space_.columns() <= 65'000;
  }

  /// A row's slack over its squared length. Rounding mostly does far less harm than that.
  template <class Real>
  double slack_share() const {
    return std::numeric_limits<Real>::epsilon() * static_cast<double>(space_.columns() + 8);
  }

  template <class Cell>
  void sift_in(const Host& host, const Space& queries, const Sifting& sifting) const {
    // A block's codes stay in the cache while every panel passes by.
    const std::size_t most = std::clamp<std::size_t>(200'000 / space_.columns(), 24, 192);
    const std::size_t blocks = round_up(divide_up(queries.rows(), most), host.team.size());
    const std::size_t length =
        round_up(divide_up(queries.rows() + 1, blocks + (blocks == 0 ? 1 : 0)), 6);
    const PointCodes<Cell>& codes = panels<Cell>(host);
    host.team.run_blocks(queries.rows(), length, [&](Interval block, std::size_t thread) {
      Sieve& sieve = *sifting.sieves[thread];
      Vector limits(block.size());
      for (std::size_t slot = 0; slot < block.size(); ++slot)
        limits[slot] = sieve.open(slot, block.begin + slot);
      Interval rows{0, sifting.only_earlier ? block.end : space_.rows()};
      rows.begin = DenseSifter<Cell>(host.set, frame_, queries, block, sieve, limits)
                       .sift(codes, rows, sifting.only_earlier,
                             codes.is_whole ? 400 + 10 * sifting.expected : space_.rows());
      if (rows.size() > 0) {
        DenseSifter<float>(host.set, frame_, queries, block, sieve, limits)
            .sift(panels<float>({ThreadTeam(1), host.set}), rows, sifting.only_earlier,
                  space_.rows());
      }
      for (std::size_t slot = 0; slot < block.size(); ++slot) sieve.close(slot);
    });
  }

  /// Returns how many keys had to be found exactly.
  template <class Cell>
  std::size_t measure_in(const Host& host, const Space& targets, double tolerance,
                         TileReader read) const {
    using Real = PointCodes<Cell>::Real;
    constexpr std::size_t most_targets = 48;
    const PointCodes<Cell>& own = panels<Cell>(host);
    const PointCodes<Cell> singles = encode_all<Cell>(host, frame_, targets, false);
    std::atomic<std::size_t> exact_keys = 0;
    const std::size_t work = (own.depth + 16) * (singles.rows + 8);
    const std::size_t length = round_up(divide_up(1 << 22, work), PairTile::length);
    host.team.run_blocks(space_.rows(), length, [&](Interval run, std::size_t thread) {
      const Coder<Cell> coder(host.set, frame_);
      Probe probe(space_, targets);
      Buffer<Real> lows(most_targets * PairTile::length);
      Buffer<double> keys(most_targets * PairTile::length);
      std::size_t found = 0;
      for (std::size_t first = run.begin; first < run.end; first += PairTile::length) {
        for (std::size_t top = 0; top < targets.rows(); top += most_targets) {
          const PairTile tile{{first, std::min(run.end, first + PairTile::length)},
                              {top, std::min(targets.rows(), top + most_targets)},
                              keys.data()};
          coder.meet_tile(own, first, singles, {top, round_up(tile.targets.end, 2)}, lows.data());
          found += fill_tile(tile, lows.data(), &own.slacks[first], singles.slacks.data(),
                             static_cast<Real>(tolerance), probe);
          read(tile, thread);
        }
      }
      exact_keys += found;
    });
    return exact_keys;
  }

  template <class Real>
  std::size_t fill_tile(const PairTile& tile, const Real* lows, const Real* slacks,
                        const Real* target_slacks, Real tolerance, Probe& probe) const {
    std::size_t found = 0;
    for (std::size_t target = tile.targets.begin; target < tile.targets.end;
         ++target, lows += PairTile::length) {
      double* keys = tile.of_target(target);
      std::uint64_t doubts = 0;
      dispatch<DistanceKernels>(space_.instruction_set(), [&](auto kernels) {
        doubts = kernels.estimate_line(lows, slacks, target_slacks[target], tolerance,
                                       1 / frame_.unit, keys);
      });
      for (; doubts != 0; doubts &= doubts - 1, ++found) {
        const auto lane = static_cast<std::size_t>(std::countr_zero(doubts));
        if (lane >= tile.rows.size()) break;
        keys[lane] = probe.key(tile.rows.begin + lane, target);
      }
      std::fill(keys + tile.rows.size(), keys + PairTile::length, 0.0);
    }
    return found;
  }

  /// Returns false if the exact keys that were needed cost more than finer codes would.
  template <class Cell>
  bool label_in(const Host& host, const Space& centres, std::span<const float> losses,
                Assignment& assignment) const {
    const PointCodes<Cell>& own = panels<Cell>(host);
    const PointCodes<Cell> singles = encode_all<Cell>(host, frame_, centres, false);
    std::vector<std::unique_ptr<DenseLabeller<Cell>>> labellers(host.team.size());
    const std::size_t share =
        round_up(divide_up(space_.rows(), 8 * host.team.size()), PairTile::length);
    const std::size_t least =
        round_up(divide_up(1 << 19, own.depth * singles.rows), PairTile::length);
    host.team.run_blocks(space_.rows(),
                         std::min(std::max(share, least), DenseLabeller<Cell>::block_rows),
                         [&](Interval block, std::size_t thread) {
                           if (!labellers[thread])
                             labellers[thread] = std::make_unique<DenseLabeller<Cell>>(
                                 frame_, space_, own, centres, singles, assignment);
                           labellers[thread]->label(block, losses);
                         });
    std::size_t examined = space_.rows() / 2 + 1;
    std::size_t exact_keys = 0;
    for (const auto& labeller : labellers) {
      examined += labeller ? labeller->examined / 2 : 0;
      exact_keys += labeller ? labeller->exact_keys : 0;
    }
    const std::size_t columns = space_.columns();
    return exact_keys * (columns + 200) * 12 < examined * columns * (centres.rows() + 16);
  }

  Space space_;
  Frame frame_;
  mutable std::tuple<Lazy<Byte>, Lazy<Short>, Lazy<float>, Lazy<double>> panels_;
  bool measures_in_floats_ = false;
  /// How many kinds of code have proved too coarse for that.
  int coarse_labellings_ = 0;
};

}  // namespace snapml::detail::cpu
