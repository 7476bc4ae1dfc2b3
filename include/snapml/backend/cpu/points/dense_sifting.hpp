// Runs a block of queries past all the panels of some points.
#pragma once

#include <bit>

#include "snapml/backend/cpu/points/codes.hpp"

namespace snapml::detail::cpu {

template <class Cell>
class DenseSifter {
 public:
  using Real = PointCodes<Cell>::Real;

  /// The queries are open in the sieve's first slots, and `limits` are theirs.
  DenseSifter(InstructionSet set, const Frame& frame, const Space& queries, Interval block,
              Sieve& sieve, Vector& limits)
      : frame_(frame),
        coder_(set, frame),
        singles_(block.size(), queries.columns(), 1),
        block_(block),
        sieve_(sieve),
        limits_(limits),
        terms_(block.size(), {1 / frame.unit, 0}),
        bars_(singles_.rows, -std::numeric_limits<Real>::infinity()),
        hits_(singles_.rows),
        lows_(singles_.rows * PairTile::length) {
    for (std::size_t slot = 0; slot < block.size(); ++slot) {
      frame.distance == Distance::inner_product
          ? encode_direction(queries, slot)
          : coder_.encode(queries, block.begin + slot, singles_, slot);
      set_bar(slot);
    }
  }

  /// Returns the row that it reached, which is short of the end if it had to offer many more than
  /// `allowance`: the bounds are then too loose to pay.
  std::size_t sift(const PointCodes<Cell>& panels, Interval rows, bool only_earlier,
                   std::size_t allowance) {
    std::size_t offers = 0;
    for (std::size_t first = rows.begin; first < rows.end; first += panels.panel_rows) {
      if (offers / block_.size() > allowance + first / 32) return first;
      Pairing<Cell> pairing{panels,       first,        singles_,    {0, singles_.rows},
                            lows_.data(), bars_.data(), hits_.data()};
      coder_.meet(pairing);
      for (const Hit& hit : std::span(hits_.data(), pairing.hits)) {
        offers += static_cast<std::size_t>(std::popcount(hit.lanes));
        offer(panels, first, hit, only_earlier ? block_.begin + hit.row : rows.end);
      }
    }
    return rows.end;
  }

 private:
  /// A key is a number in the frame's units, times `scale` over the unit, plus `shift`.
  struct Terms {
    double scale;
    double shift;
  };

  /// Bounds on products are tightest between rows of like lengths, so the query takes the frame's.
  void encode_direction(const Space& queries, std::size_t slot) {
    cells_.resize(queries.columns());
    zeros_.resize(queries.columns());
    queries.read_row(block_.begin + slot, cells_.data());
    const double length = std::sqrt(dot(cells_, cells_));
    const double factor = length > 1e-150 ? frame_.length / length : 1;
    terms_[slot] = {1 / factor, -2 * dot(cells_, frame_.origin) / frame_.unit};
    coder_.encode(cells_.data(), factor, zeros_.data(), singles_, slot);
  }

  double spread() const {
    return frame_.distance == Distance::inner_product ? 0 : PointCodes<Cell>::spread;
  }

  void set_bar(std::size_t slot) {
    const double bar =
        (limits_[slot] - terms_[slot].shift) * frame_.unit / terms_[slot].scale / (1 - spread());
    const double above = std::max(bar + std::abs(bar) * 1e-6 + 1e-30, -1e38);
    bars_[slot] = above < 1e38 ? static_cast<Real>(above) : std::numeric_limits<Real>::infinity();
  }

  void offer(const PointCodes<Cell>& panels, std::size_t first, const Hit& hit, std::size_t end) {
    const std::size_t slot = hit.row;
    const double earlier = limits_[slot];
    const double scale = terms_[slot].scale;
    const double inverse_unit = 1 / frame_.unit;
    for (std::uint64_t lanes = hit.lanes; lanes != 0; lanes &= lanes - 1) {
      const auto lane = static_cast<std::size_t>(std::countr_zero(lanes));
      if (first + lane >= end) break;
      const double low = lows_[slot * PairTile::length + lane];
      const double high =
          high_of(low, double{panels.slacks[first + lane]} + singles_.slacks[slot], spread());
      limits_[slot] = sieve_.offer(slot, first + lane,
                                   (1 - spread()) * low * scale * inverse_unit + terms_[slot].shift,
                                   high * scale * inverse_unit + terms_[slot].shift);
    }
    if (limits_[slot] != earlier) set_bar(slot);
  }

  const Frame& frame_;
  Coder<Cell> coder_;
  PointCodes<Cell> singles_;
  Interval block_;
  Sieve& sieve_;
  Vector& limits_;
  std::vector<Terms> terms_;
  std::vector<Real> bars_;
  std::vector<Hit> hits_;
  Buffer<Real> lows_;
  Vector cells_;
  Vector zeros_;
};

}  // namespace snapml::detail::cpu
