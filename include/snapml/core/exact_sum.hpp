#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

namespace snapml::detail {

/// A sum of doubles held as one long integer, so that the order of its terms, and how they were
/// shared among threads and ranks, cannot change it.
class ExactSum {
 public:
  void add(double term) {
    const auto bits = std::bit_cast<std::uint64_t>(term);
    const auto exponent = static_cast<unsigned>(bits >> 52) & 0x7FFU;
    if (exponent == 0x7FF) {
      ++words_[term > 0 ? infinite_terms : undefined_terms];
      return;
    }
    const std::uint64_t mantissa = (bits & ((1ULL << 52) - 1)) | (exponent > 0 ? 1ULL << 52 : 0);
    const unsigned position = exponent > 0 ? exponent - 1 : 0;
    const unsigned shift = position % digit_bits;
    const std::uint64_t upper = mantissa >> (digit_bits - shift);
    const std::uint64_t sign = term < 0 ? ~0ULL : 1;
    std::uint64_t* digits = &words_[position / digit_bits];
    digits[0] += sign * ((mantissa << shift) & digit_mask);
    digits[1] += sign * (upper & digit_mask);
    digits[2] += sign * (upper >> digit_bits);
  }

  ExactSum& operator+=(const ExactSum& other) {
    for (std::size_t i = 0; i < words_.size(); ++i) words_[i] += other.words_[i];
    return *this;
  }

  /// Sums combine by adding these, with wrap-around.
  std::span<std::uint64_t> words() { return words_; }

  double value() const {
    if (words_[undefined_terms] > 0) return std::numeric_limits<double>::quiet_NaN();
    if (words_[infinite_terms] > 0) return std::numeric_limits<double>::infinity();
    // Carrying into digits of either sign keeps small sums from cancelling against large digits.
    constexpr std::int64_t half = std::int64_t{1} << (digit_bits - 1);
    double total = 0;
    std::int64_t carry = 0;
    for (unsigned i = 0; i < digit_count; ++i) {
      const std::int64_t word = static_cast<std::int64_t>(words_[i]) + carry;
      carry = (word + half) >> digit_bits;
      const std::int64_t digit = word - carry * 2 * half;
      const int exponent = static_cast<int>(i * digit_bits) - 1074;
      if (digit != 0) total += std::ldexp(static_cast<double>(digit), exponent);
    }
    return total;
  }

 private:
  // Each word has room to take 2^36 terms before it would have to carry.
  static constexpr unsigned digit_bits = 27;
  static constexpr std::uint64_t digit_mask = (1ULL << digit_bits) - 1;
  static constexpr unsigned digit_count = 2046 / digit_bits + 5;
  static constexpr unsigned infinite_terms = digit_count;
  static constexpr unsigned undefined_terms = digit_count + 1;

  std::array<std::uint64_t, digit_count + 2> words_{};
};

}  // namespace snapml::detail
