// The fast path through a table. Finding the ends of cells first, 64 bytes at a time, lets the
// processor work on several cells at once, and lets a number be read without a branch.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "snapml/core/vectors.hpp"
#include "snapml/io/number_scanner.hpp"

namespace snapml::detail {

/// A bit for each byte of a comparison's result.
template <class Comparison>
[[gnu::always_inline]] inline unsigned bit_per_byte(Comparison result) {
#ifdef __SSE2__
  return static_cast<unsigned>(__builtin_ia32_pmovmskb128(std::bit_cast<Chars>(result)));
#else
  const auto gather = [&](std::size_t first) {
    const std::uint64_t flags = load_text_word(reinterpret_cast<const char*>(&result) + first);
    return static_cast<unsigned>((flags & 0x0101010101010101) * 0x0102040810204080 >> 56);
  };
  return gather(0) | gather(8) << 8;
#endif
}

/// Gives the delimiters and line ends of a text in order, whether or not they are within quotes.
class SeparatorFinder {
 public:
  /// It stops short of `end`, so that a number scanner can run from any place that it has passed.
  SeparatorFinder(const char* end, char delimiter, char newline)
      : end_(end),
        delimiter_(static_cast<unsigned char>(delimiter)),
        newline_(static_cast<unsigned char>(newline)) {}

  void restart(const char* position) {
    unread_ = position;
    found_ = 0;
  }

  /// Null near the end.
  [[gnu::always_inline]] const char* next() {
    while (found_ == 0) {
      if (end_ - unread_ < block + scanner_reach + 1) return nullptr;
      SNAPML_UNROLL
      for (std::ptrdiff_t i = 0; i < block; i += 16) {
        const auto bytes = load_unaligned<SixteenBytes>(unread_ + i);
        found_ |= std::uint64_t{bit_per_byte((bytes == delimiter_) | (bytes == newline_))} << i;
      }
      unread_ += block;
    }
    const char* separator = unread_ - block + std::countr_zero(found_);
    found_ &= found_ - 1;
    return separator;
  }

 private:
  static constexpr std::ptrdiff_t block = 64;

  const char* end_;
  unsigned char delimiter_;
  unsigned char newline_;
  const char* unread_ = nullptr;
  std::uint64_t found_ = 0;
};

/// `ShortNumberScanner` reads this far back from the end of its cell.
inline constexpr std::ptrdiff_t scanner_look_back = 17;

/// A mask of the last `count` of sixteen bytes.
inline SixteenBytes last_bytes(std::size_t count) {
  static constexpr std::array<std::uint64_t, 4> halves{0, 0, ~0ULL, ~0ULL};
  return load_unaligned<SixteenBytes>(reinterpret_cast<const char*>(halves.data()) + count);
}

/// The number whose sixteen digits are a vector's bytes.
[[gnu::always_inline]] inline std::int64_t combine_digits(SixteenBytes digits) {
#ifdef __SSE2__
  const auto twos =
      std::bit_cast<Shorts>(std::bit_cast<UnsignedShorts>(digits) * (10 << 8 | 1) >> 8);
  const auto fours = __builtin_ia32_pmaddwd128(twos, Shorts{100, 1, 100, 1, 100, 1, 100, 1});
  const auto eights = __builtin_ia32_pmaddwd128(__builtin_ia32_packssdw128(fours, fours),
                                                Shorts{10'000, 1, 10'000, 1});
  const std::uint64_t both = std::bit_cast<std::array<std::uint64_t, 2>>(eights)[0];
  return static_cast<std::int64_t>((both & UINT32_MAX) * 100'000'000 + (both >> 32));
#else
  const auto* halves = reinterpret_cast<const char*>(&digits);
  return static_cast<std::int64_t>(combine_digits(load_text_word(halves)) * 100'000'000 +
                                   combine_digits(load_text_word(halves + 8)));
#endif
}

/// Reads cells of up to 15 digits and a point, perhaps after a minus.
/// Unless it `judges_length`, it calls no number long.
template <bool judges_length>
class ShortNumberScanner {
 public:
  /// Returns false for any other cell.
  [[gnu::always_inline]] bool scan(const char* start, const char* end, double& value) {
    if (end - start == 1) {
      value = *start - '0';
      return is_digit(*start);
    }
    const bool negative = *start == '-';
    const auto length = static_cast<std::size_t>(end - start) - static_cast<std::size_t>(negative);
    if (length - 1 >= 15) return false;
    const auto text = load_unaligned<SixteenBytes>(end - 16);
    const unsigned in_cell = 0xFFFF0000U >> length;
    const unsigned others = ~bit_per_byte(text - '0' <= 9) & in_cell & 0xFFFF;
    if (others == 0) {
      const std::int64_t number = combine_digits((text - '0') & last_bytes(length));
      value = static_cast<double>(number) * signed_powers[static_cast<std::size_t>(negative)];
      has_long_ |= judges_length && !is_exact_in_float(static_cast<std::uint64_t>(number));
      return true;
    }
    const unsigned point = bit_per_byte(text == '.') & in_cell;
    if (((others ^ point) | (point & (point - 1))) != 0 || length == 1) return false;

    // The digits before the point come from a load one byte earlier, which closes the gap.
    const auto decimals = static_cast<std::size_t>(15 - std::countr_zero(point));
    const SixteenBytes stays = last_bytes(decimals);
    const SixteenBytes joined = (text & stays) | (load_unaligned<SixteenBytes>(end - 17) & ~stays);
    const std::int64_t number = combine_digits((joined - '0') & last_bytes(length - 1));
    value = static_cast<double>(number) /
            signed_powers[2 * decimals + static_cast<std::size_t>(negative)];
    has_point_ = true;
    has_long_ |= judges_length && !suits_float(std::abs(value), static_cast<std::uint64_t>(number),
                                               signed_powers[2 * decimals]);
    return true;
  }

  /// Of all the cells so far.
  std::uint8_t spelling() const {
    return static_cast<std::uint8_t>((has_point_ ? Spelling::decimal_point : 0) |
                                     (has_long_ ? Spelling::long_number : 0));
  }

 private:
  static constexpr auto signed_powers = [] {
    std::array<double, 32> powers{1, -1};
    for (std::size_t i = 2; i < powers.size(); ++i) powers[i] = powers[i - 2] * 10;
    return powers;
  }();

  bool has_point_ = false;
  bool has_long_ = false;
};

}  // namespace snapml::detail
