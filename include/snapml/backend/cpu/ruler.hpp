// Finds a value's rank among up to 255 thresholds, by two comparisons with sixteen thresholds at
// once or, where a register holds sixteen floats, by a binary search for that many values at once.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "snapml/backend/cpu/instruction_set.hpp"
#include "snapml/core/interval.hpp"
#include "snapml/math/elementary.hpp"

namespace snapml::detail::cpu {

/// Where some thresholds are in an array: the last of each group; the groups; and, for floats, a
/// complete search tree in which node i has children 2i and 2i + 1. All are padded with infinity.
struct Ruler {
  static constexpr std::size_t group = 16;
  static constexpr std::size_t most_thresholds = 255;

  std::size_t start = 0;
  std::size_t thresholds = 0;

  std::size_t levels() const { return static_cast<std::size_t>(std::bit_width(thresholds)); }
  std::size_t tree_offset() const { return group + (thresholds / group + 1) * group; }
};

/// Values that lie `stride` apart.
template <class Scalar>
struct StridedValues {
  const Scalar* first;
  std::ptrdiff_t stride;
  std::size_t count;

  Scalar operator[](std::size_t i) const { return first[static_cast<std::ptrdiff_t>(i) * stride]; }
  StridedValues from(std::size_t i) const {
    return {first + static_cast<std::ptrdiff_t>(i) * stride, stride, count - i};
  }
};

#define SNAPML_KERNELS RulerKernels
#define SNAPML_KERNELS_FILE "snapml/backend/cpu/ruler_kernels.inl"
#include "snapml/backend/cpu/for_each_instruction_set.inl"

/// Values are rounded to `Real` before they are compared.
template <class Real>
class Rulers {
 public:
  /// The thresholds are in order.
  Ruler add(std::span<const double> thresholds) {
    const Ruler ruler{cells_.size(), thresholds.size()};
    const std::size_t leaves = sizeof(Real) == 4 ? std::size_t{1} << ruler.levels() : 0;
    cells_.resize(ruler.start + ruler.tree_offset() + round_up(leaves, 2 * Ruler::group), infinity);
    Real* own = &cells_[ruler.start];
    for (std::size_t rank = 0; rank < thresholds.size(); ++rank) {
      own[Ruler::group + rank] = round_down(thresholds[rank]);
      if ((rank + 1) % Ruler::group == 0) own[rank / Ruler::group] = own[Ruler::group + rank];
      if (leaves == 0) continue;
      own[ruler.tree_offset() + ((leaves + rank + 1) >> (std::countr_zero(rank + 1) + 1))] =
          own[Ruler::group + rank];
    }
    return ruler;
  }

  /// Writes `base` plus the number of thresholds below each value, which for NaN is none. Returns
  /// false if there is surely no NaN.
  template <class Scalar>
  bool rank(InstructionSet set, Ruler ruler, StridedValues<Scalar> values, std::uint8_t base,
            std::uint8_t* ranks) const {
    bool may_have_missing = false;
    dispatch<RulerKernels>(set, [&]<class Kernels>(Kernels /*tag*/) {
      may_have_missing =
          Kernels::template For<Real>::rank(&cells_[ruler.start], ruler, values, base, ranks);
    });
    return may_have_missing;
  }

 private:
  static constexpr Real infinity = std::numeric_limits<Real>::infinity();

  static Real round_down(double value) {
    const auto nearest = static_cast<Real>(value);
    return nearest > value ? std::nextafter(nearest, -infinity) : nearest;
  }

  std::vector<Real> cells_;
};

}  // namespace snapml::detail::cpu
