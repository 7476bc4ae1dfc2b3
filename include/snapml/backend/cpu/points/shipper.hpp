// Lower bounds on the cost of moving each of some histograms onto each of some others.
//
// The sources' bins are taken a group at a time. Their costs to the targets' bins give each a
// tariff for every target, and a source then pays its bins' tariffs. So a pair costs one step for
// each of the source's entries.
#pragma once

#include "snapml/backend/cpu/points/point_set.hpp"
#include "snapml/backend/transport.hpp"

namespace snapml::detail::cpu {

/// The kernels take this many source bins, or targets, side by side.
template <class Real>
inline constexpr std::size_t transport_strip = 2 * cache_line / sizeof(Real);

#define SNAPML_KERNELS TransportKernels
#define SNAPML_KERNELS_FILE "snapml/backend/cpu/points/transport_kernels.inl"
#include "snapml/backend/cpu/for_each_instruction_set.inl"

template <class Real>
class Shipper {
 public:
  Shipper(const Host& host, const Shipping& shipping)
      : host_(host),
        shipping_(shipping),
        lines_(2 * shipping.limited + 1),
        target_bins_(shipping.targets.bins.size()),
        target_strips_(divide_up(shipping.target_rows.size(), strip)),
        group_bins_(
            std::min(round_up(divide_up(1 << 23, target_bins_ + target_strips_ * strip * lines_),
                              PairTile::length),
                     round_up(shipping.sources.bins.size() + 1, PairTile::length))),
        costs_(group_bins_ * target_bins_),
        tariffs_(target_strips_ * group_bins_ * lines_ * strip),
        totals_(Buffer<Real>::zeros(target_strips_ * shipping.source_rows.size() * strip)),
        paid_(shipping.sources.starts.data() + shipping.source_rows.begin,
              shipping.sources.starts.data() + shipping.source_rows.end) {
    if (!shipping.ground.distance) return;
    target_places_ = shipping.ground.bins.gather(shipping.targets.bins);
    target_space_ = Space(host, Points(target_places_), *shipping.ground.distance);
  }

  /// Writes a row for each source. What an empty histogram gets is of no meaning.
  void ship(double* totals) {
    const std::size_t bins = target_bins_ > 0 ? shipping_.sources.bins.size() : 0;
    for (std::size_t first = 0; first < bins; first += group_bins_) {
      const Interval group{first, std::min(bins, first + group_bins_)};
      shipping_.ground.distance ? measure_costs(group) : copy_costs(group);
      find_tariffs(group);
      pay(group);
    }
    const std::size_t targets = shipping_.target_rows.size();
    host_.run_by_cost(paid_.size(), targets, [&](Interval some, std::size_t) {
      for (std::size_t first = 0; first < targets; first += strip) {
        for (std::size_t source = some.begin; source < some.end; ++source)
          std::copy_n(totals_of(first / strip, source), std::min(strip, targets - first),
                      totals + source * targets + first);
      }
    });
  }

 private:
  static constexpr std::size_t strip = transport_strip<Real>;

  template <class Visitor>
  void with_kernels(const Visitor& visitor) const {
    dispatch<TransportKernels>(host_.set, [&]<class Kernels>(Kernels) {
      visitor(typename Kernels::template Transport<Real>{});
    });
  }

  /// Those from a strip of the group's bins, which starts at `bin`.
  Real* costs_of(std::size_t bin, std::size_t target_bin) {
    return &costs_[bin * target_bins_ + target_bin * strip];
  }
  Real* tariffs_of(std::size_t target_strip, std::size_t bin) {
    return &tariffs_[(target_strip * group_bins_ + bin) * lines_ * strip];
  }
  Real* totals_of(std::size_t target_strip, std::size_t source) {
    return &totals_[(target_strip * paid_.size() + source) * strip];
  }

  void measure_costs(Interval group) {
    const Distance distance = target_space_.distance();
    const Table places = shipping_.ground.bins.gather(
        std::span(shipping_.sources.bins).subspan(group.begin, group.size()));
    PointSet(host_, Space(host_, Points(places), distance))
        .measure(host_, target_space_, sizeof(Real) == 4 ? Accuracy::single : Accuracy::twice,
                 [&](const PairTile& tile, std::size_t) {
                   with_kernels([&](auto kernels) {
                     for (std::size_t at = 0; at < PairTile::length; at += strip) {
                       for (std::size_t bin = tile.targets.begin; bin < tile.targets.end; ++bin)
                         kernels.costs_of_keys(tile.of_target(bin) + at, distance,
                                               costs_of(tile.rows.begin + at, bin));
                     }
                   });
                 });
  }

  void copy_costs(Interval group) {
    host_.team.run_blocks(group.size(), strip, [&](Interval some, std::size_t) {
      for (std::size_t bin = 0; bin < target_bins_; ++bin) {
        for (std::size_t i = 0; i < strip; ++i) {
          const std::size_t from =
              shipping_.sources.bins[group.begin + std::min(some.begin + i, some.end - 1)];
          costs_of(some.begin, bin)[i] =
              static_cast<Real>(shipping_.ground.given_cost(from, shipping_.targets.bins[bin]));
        }
      }
    });
  }

  /// Tariffs are found across a strip of bins, and paid across a strip of targets.
  void find_tariffs(Interval group) {
    constexpr std::size_t run = 32;
    const std::size_t runs = divide_up(target_strips_, run);
    host_.team.run(divide_up(group.size(), strip) * runs, [&](std::size_t task, std::size_t) {
      const std::size_t first_bin = task / runs * strip;
      const std::size_t size = (lines_ + 1) * strip;
      Buffer<Real> found(strip * size, 0);
      const Interval strips = block_at(target_strips_, run, task % runs);
      for (std::size_t target_strip = strips.begin; target_strip < strips.end; ++target_strip) {
        const Interval targets = block_at(shipping_.target_rows.size(), strip, target_strip);
        for (std::size_t target = targets.begin; target < targets.end; ++target)
          find_tariff(first_bin, shipping_.target_rows.begin + target,
                      &found[(target - targets.begin) * size]);
        for (std::size_t bin = 0; bin < strip; ++bin) {
          Real* __restrict own = tariffs_of(target_strip, first_bin + bin);
          for (std::size_t line = 0; line < lines_; ++line, own += strip) {
            const Real* from = &found[line * strip + bin];
            SNAPML_UNROLL
            for (std::size_t i = 0; i < strip; ++i) own[i] = from[i * size];
          }
        }
      }
    });
  }

  void find_tariff(std::size_t first_bin, std::size_t target, Real* tariff) {
    const Interval entries = shipping_.targets.entries(target);
    const std::uint32_t* places = shipping_.targets.places.data() + entries.begin;
    with_kernels([&](auto kernels) {
      if (lines_ == 1)
        return kernels.find_least(costs_of(first_bin, 0), places, entries.size(), tariff);
      kernels.find_tariff(costs_of(first_bin, 0), places,
                          shipping_.targets.masses.data() + entries.begin, entries.size(),
                          shipping_.limited, tariff);
    });
  }

  void pay(Interval group) {
    const Histograms& sources = shipping_.sources;
    const std::uint32_t* places = sources.places.data();
    std::vector<std::uint64_t> ends(paid_.size());
    host_.run_by_cost(ends.size(), 50, [&](Interval some, std::size_t) {
      for (std::size_t source = some.begin; source < some.end; ++source) {
        const std::uint32_t* last =
            places + sources.starts[shipping_.source_rows.begin + source + 1];
        ends[source] = static_cast<std::uint64_t>(
            std::lower_bound(places + paid_[source], last, group.end) - places);
      }
    });
    constexpr std::size_t run = 512;
    const std::size_t runs = divide_up(paid_.size(), run);
    host_.team.run(target_strips_ * runs, [&](std::size_t task, std::size_t) {
      const std::size_t target_strip = task % target_strips_;
      const Interval some = block_at(paid_.size(), run, task / target_strips_);
      with_kernels([&](auto kernels) {
        for (std::size_t source = some.begin; source < some.end; ++source) {
          const std::size_t first = paid_[source];
          if (first == ends[source]) continue;
          kernels.pay(tariffs_of(target_strip, 0), lines_, group.begin, places + first,
                      &sources.masses[first], ends[source] - first,
                      totals_of(target_strip, source));
        }
      });
    });
    paid_ = std::move(ends);
  }

  const Host& host_;
  const Shipping& shipping_;
  std::size_t lines_;
  std::size_t target_bins_;
  std::size_t target_strips_;
  std::size_t group_bins_;
  Buffer<Real> costs_;
  Buffer<Real> tariffs_;
  Buffer<Real> totals_;
  /// For each source, the end of its entries in the groups so far.
  std::vector<std::uint64_t> paid_;
  Table target_places_;
  Space target_space_;
};

}  // namespace snapml::detail::cpu
