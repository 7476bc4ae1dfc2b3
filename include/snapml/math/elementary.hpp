// Elementary functions without branches or library calls, so that loops over them vectorise.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "snapml/core/portability.hpp"

namespace snapml::detail {

template <class Real>
using BitsOf = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>;

template <class Real>
inline constexpr BitsOf<Real> sign_bit = std::numeric_limits<BitsOf<Real>>::min();

template <class Real>
SNAPML_SHARED BitsOf<Real> bits_of(Real value) {
  return __builtin_bit_cast(BitsOf<Real>, value);
}

template <class Real>
SNAPML_SHARED Real from_bits(BitsOf<Real> bits) {
  return __builtin_bit_cast(Real, bits);
}

/// The bits of |value|. They order as the magnitudes do, with NaN above infinity.
template <class Real>
SNAPML_SHARED BitsOf<Real> magnitude_bits(Real value) {
  return bits_of(value) & ~sign_bit<Real>;
}

/// An unsigned number that orders as the value does.
template <class Real>
SNAPML_SHARED auto ordered_bits(Real value) {
  const BitsOf<Real> flips = bits_of(value) >> (8 * sizeof(Real) - 1) | sign_bit<Real>;
  return static_cast<std::make_unsigned_t<BitsOf<Real>>>(bits_of(value) ^ flips);
}

SNAPML_SHARED double from_ordered_bits(std::uint64_t ordered) {
  constexpr std::uint64_t sign = std::uint64_t{1} << 63;
  return __builtin_bit_cast(double, ordered >= sign ? ordered ^ sign : ~ordered);
}

template <class Real>
SNAPML_SHARED Real choose(bool condition, Real if_true, Real if_false) {
  const BitsOf<Real> mask = -static_cast<BitsOf<Real>>(condition);
  return from_bits<Real>((bits_of(if_true) & mask) | (bits_of(if_false) & ~mask));
}

template <class Real>
SNAPML_SHARED Real clamp_magnitude(Real value, Real limit) {
  const auto magnitude = magnitude_bits(value);
  const auto sign = bits_of(value) ^ magnitude;
  return from_bits<Real>(sign | (magnitude < bits_of(limit) ? magnitude : bits_of(limit)));
}

/// Rounds halves away from zero. The result must fit.
SNAPML_SHARED std::int32_t nearest_integer(float value) {
  const std::int32_t sign = bits_of(value) ^ magnitude_bits(value);
  return static_cast<std::int32_t>(value + from_bits<float>(sign | bits_of(0.5F)));
}

/// e^x to a few units in the last place. It saturates at |x| = 60 for float and 700 for double,
/// short of overflow and of slow subnormal results.
template <class Real>
SNAPML_SHARED Real exponential(Real x) {
  constexpr bool single = sizeof(Real) == 4;
  constexpr int mantissa_bits = single ? 23 : 52;
  constexpr int bias = single ? 127 : 1023;
  constexpr int degree = single ? 7 : 13;
  // Adding this leaves the nearest integer in the low bits.
  constexpr auto shifter = static_cast<Real>(BitsOf<Real>{3} << (mantissa_bits - 1));
  constexpr auto log2_e = static_cast<Real>(1.4426950408889634);
  constexpr auto ln2_high = static_cast<Real>(0.693145751953125);
  constexpr auto ln2_low = static_cast<Real>(1.4286068203094173e-6);

  x = clamp_magnitude(x, static_cast<Real>(single ? 60 : 700));
  const BitsOf<Real> power = bits_of(x * log2_e + shifter) - bits_of(shifter);
  const auto whole = static_cast<Real>(static_cast<std::int32_t>(power));
  const Real rest = x - whole * ln2_high - whole * ln2_low;
  auto coefficient = static_cast<Real>(single ? 1 / 5040.0 : 1 / 6227020800.0);
  Real series = coefficient;
  SNAPML_UNROLL
  for (int term = degree; term > 0; --term) {
    coefficient = term > 2 ? coefficient * static_cast<Real>(term) : 1;
    series = series * rest + coefficient;
  }
  return series * from_bits<Real>((power + bias) << mantissa_bits);
}

/// ln(1 + x) for x from -0.3 to 0.42, by the series of 2 atanh.
template <class Real>
SNAPML_SHARED Real logarithm_near_one(Real x) {
  const Real ratio = x / (2 + x);
  Real series = 0;
  SNAPML_UNROLL
  for (int term = sizeof(Real) == 4 ? 9 : 19; term > 0; term -= 2)
    series = series * (ratio * ratio) + 2 / static_cast<Real>(term);
  return ratio * series;
}

/// ln(1 + x) for a finite x that is not negative, to a few units in the last place.
SNAPML_SHARED double logarithm_1p(double x) {
  // 1 + x is 2^power (1 + rest), with rest from -0.3 to 0.42.
  const auto bits = static_cast<std::uint64_t>(bits_of(1 + x));
  const std::uint64_t power = (bits - static_cast<std::uint64_t>(bits_of(0.7071))) >> 52;
  const double reduced = from_bits<double>(static_cast<std::int64_t>(bits - (power << 52)));
  return logarithm_near_one(choose(x < 0.4, x, reduced - 1)) +
         0.6931471805599453 * static_cast<std::int32_t>(power);
}

/// ln(x) for a positive x that is not subnormal, to a few units in the last place.
template <class Real>
SNAPML_SHARED Real logarithm(Real x) {
  constexpr bool single = sizeof(Real) == 4;
  constexpr int mantissa_bits = single ? 23 : 52;
  // x is 2^power times a number from 0.7 to 1.42.
  const BitsOf<Real> power = (bits_of(x) - bits_of(static_cast<Real>(0.7071))) >> mantissa_bits;
  const Real reduced = from_bits<Real>(bits_of(x) - (power << mantissa_bits));
  return logarithm_near_one(reduced - 1) + static_cast<Real>(0.6931471805599453) *
                                               static_cast<Real>(static_cast<std::int32_t>(power));
}

/// The largest power of two that is not above a positive x, which is not subnormal.
SNAPML_SHARED double power_of_two_below(double x) {
  return from_bits<double>(bits_of(x) >> 52 << 52);
}

/// The nearest whole number, for |x| below 2^51.
SNAPML_SHARED double nearest_whole(double x) {
  return static_cast<double>(bits_of(x + 0x1.8p52) - bits_of(0x1.8p52));
}

/// cos(2 pi x), to within 1e-15 while |x| is small. It is a number from -1 to 1 for any finite x.
SNAPML_SHARED double cosine_of_turns(double turns) {
  turns = clamp_magnitude(turns, 0x1p30);
  const double fraction = turns - static_cast<std::int32_t>(turns);
  const auto magnitude = [](double value) { return from_bits<double>(magnitude_bits(value)); };
  // The angle from -pi/2 to pi/2 whose sine is the answer.
  const double angle = 6.283185307179586 * (magnitude(magnitude(fraction) - 0.5) - 0.25);
  double series = 1;
  SNAPML_UNROLL
  for (int term = 19; term > 1; term -= 2) {
    series = 1 - series * (angle * angle) * (1.0 / (term * (term - 1)));
  }
  return angle * series;
}

}  // namespace snapml::detail
