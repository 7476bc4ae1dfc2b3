// Reads the common spellings of numbers several times faster than std::from_chars, with the same
// results. Whatever it declines is left to std::from_chars.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>

#include "snapml/core/bytes.hpp"
#include "snapml/math/elementary.hpp"

namespace snapml::detail {

/// What a number's spelling says about its file.
struct Spelling {
  static constexpr std::uint8_t decimal_point = 1;
  static constexpr std::uint8_t decimal_comma = 2;
  /// As in 1,234.
  static constexpr std::uint8_t ambiguous_comma = 4;
  static constexpr std::uint8_t any_comma = decimal_comma | ambiguous_comma;
  /// As a float it might merge with another number.
  static constexpr std::uint8_t long_number = 8;
};

/// The scanner reads this far from where it starts.
inline constexpr std::ptrdiff_t scanner_reach = 64;

template <class Number, std::size_t count>
inline constexpr auto powers_of_ten = [] {
  std::array<Number, count> powers{1};
  for (std::size_t i = 1; i < count; ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

/// Eight bytes, with the first the lowest.
inline std::uint64_t load_text_word(const char* text) {
  const auto word = load_unaligned<std::uint64_t>(text);
  return std::endian::native == std::endian::big ? __builtin_bswap64(word) : word;
}

/// The number whose eight digits are a word's bytes. Each product joins neighbouring groups.
inline std::uint64_t combine_digits(std::uint64_t word) {
  word = (word * (10 << 8 | 1) >> 8) & 0x00FF00FF00FF00FF;
  word = (word * (100 << 16 | 1) >> 16) & 0x0000FFFF0000FFFF;
  return word * (std::uint64_t{10'000} << 32 | 1) >> 32;
}

/// Whether a number is the shortest decimal that rounds to its float, and the nearest such. That is
/// how programs write floats, and no two of them merge.
[[gnu::noinline]] inline bool suits_float(double value) {
  if (!std::isfinite(value) || value == 0) return true;
  const auto rounded = static_cast<float>(value);
  if (!std::isnormal(rounded)) return false;
  std::array<char, 32> text{};
  const char* end =
      std::to_chars(text.begin(), text.end(), rounded, std::chars_format::scientific).ptr;
  return from_text<double>({text.data(), end}) == value;
}

/// The same, and mostly far sooner, for `size`, which is digits / `power`.
[[gnu::always_inline]] inline bool suits_float(double size, std::uint64_t digits, double power) {
  if (digits < 1'000'000 || digits >= 1'000'000'000) return digits < 1'000'000;
  // All of these are in units of the last digit.
  const double rounded = static_cast<float>(size);
  const double half_step = from_bits<double>(bits_of(rounded) >> 52 << 52) * 0x1p-24 * power;
  const double miss = rounded * power - static_cast<std::uint32_t>(digits);
  const double past_tens = static_cast<std::uint32_t>(digits) % 10 + miss;
  const double to_shorter = std::min(std::abs(past_tens), 10 - past_tens);
  const double margin = std::min(0.5 - std::abs(miss), to_shorter - half_step);
  return std::abs(margin) > 1e-6 ? margin > 0 : suits_float(size);
}

inline bool is_exact_in_float(std::uint64_t whole) { return whole < 1 << 24; }

/// For digits times ten to the `exponent`. Of long whole numbers, only the exact ones pass.
[[gnu::always_inline]] inline bool scaled_suits_float(double size, std::uint64_t digits,
                                                      int exponent) {
  if (exponent < 0)
    return suits_float(size, digits,
                       powers_of_ten<double, 23>[static_cast<std::size_t>(-exponent)]);
  return exponent == 0 ? is_exact_in_float(digits) : digits < 1'000'000;
}

/// Appends up to eight digits to `number` without a branch, and returns how many there were.
[[gnu::always_inline]] inline unsigned scan_eight_digits(const char* text, std::uint64_t& number) {
  const std::uint64_t word = load_text_word(text) ^ 0x3030303030303030;
  const std::uint64_t others = ((word + 0x7676767676767676) | word) & 0x8080808080808080;
  const auto count = static_cast<unsigned>(std::countr_zero(others)) / 8;
  // In two steps, because a shift by 64 is undefined.
  number = number * powers_of_ten<std::uint64_t, 9>[count] +
           combine_digits(word << (32 - 4 * count) << (32 - 4 * count));
  return count;
}

/// Takes up to 24 digits. Past 19, `number` has overflowed.
[[gnu::always_inline]] inline unsigned scan_digits(const char* text, std::uint64_t& number) {
  unsigned count = scan_eight_digits(text, number);
  if (count == 8) count += scan_eight_digits(text + 8, number);
  if (count == 16) count += scan_eight_digits(text + 16, number);
  return count;
}

inline bool is_digit(char c) { return static_cast<unsigned char>(c - '0') < 10; }

/// Reads an exponent of one or two digits after its letter. Returns its end, or null.
inline const char* scan_exponent(const char* text, int& exponent) {
  const int sign = *text == '-' ? -1 : 1;
  text += *text == '-' || *text == '+' ? 1 : 0;
  if (!is_digit(*text)) return nullptr;
  int size = *text++ - '0';
  if (is_digit(*text)) size = size * 10 + (*text++ - '0');
  exponent += sign * size;
  return text;
}

/// Whether a value that may be two units off in its last place still rounds to the right float.
inline bool rounds_safely_to_float(double value) {
  constexpr std::int64_t halfway = 1 << 28;
  return std::abs((bits_of(value) & (2 * halfway - 1)) - halfway) > 4;
}

/// Returns the end of the number, or null if it declines. `other_mark` may stand for the decimal
/// point. The value is the nearest double, or one that rounds to the same `Scalar`.
template <class Scalar>
const char* scan_number(const char* text, char other_mark, double& value, std::uint8_t& spelling) {
  const bool negative = *text == '-';
  text += negative ? 1 : 0;
  std::uint64_t digits = 0;
  unsigned whole = 1;
  if (is_digit(text[0]) && !is_digit(text[1])) {
    digits = static_cast<unsigned>(*text - '0');
  } else {
    whole = scan_digits(text, digits);
    if (whole == 0 || whole > 19) return nullptr;
  }
  text += whole;

  int exponent = 0;
  std::uint8_t found = 0;
  if (const char mark = *text; mark == '.' || mark == other_mark) {
    const bool below_one = digits == 0;
    const unsigned fraction = scan_digits(++text, digits);
    // Zeros before the first other digit take no room.
    const unsigned zeros =
        below_one && fraction > 19
            ? static_cast<unsigned>(std::string_view(text, fraction).find_first_not_of('0'))
            : 0;
    if (fraction == 0 || fraction > 22 || (below_one ? 0 : whole) + fraction - zeros > 19)
      return nullptr;
    text += fraction;
    exponent = -static_cast<int>(fraction);
    found = Spelling::decimal_point;
    if (mark != '.')
      found = whole <= 3 && fraction == 3 && !below_one ? Spelling::ambiguous_comma
                                                        : Spelling::decimal_comma;
  }
  if ((*text | ' ') == 'e') {
    text = scan_exponent(text + 1, exponent);
    if (text == nullptr || exponent < -22 || exponent > 19) return nullptr;
  }
  // Both operands are exact if the digits fit in 53 bits, so one operation rounds correctly.
  const auto& powers = powers_of_ten<double, 23>;
  auto size = static_cast<double>(digits);
  if (exponent < 0) size /= powers[static_cast<std::size_t>(-exponent)];
  if (exponent > 0) size *= powers[static_cast<std::size_t>(exponent)];
  if (digits >> 53 != 0 && (sizeof(Scalar) == 8 || !rounds_safely_to_float(size))) return nullptr;

  value = from_bits<double>(bits_of(size) | static_cast<std::int64_t>(negative) << 63);
  const bool is_kept = sizeof(Scalar) == 8 || scaled_suits_float(size, digits, exponent);
  spelling = is_kept ? found : static_cast<std::uint8_t>(found | Spelling::long_number);
  return text;
}

/// The double that strtod gives in the C locale, if the whole text is a number.
inline std::optional<double> read_number(std::string_view text) {
  if (const auto number = from_text<double>(text)) return number;
  if (text.empty() || !is_digit(text.back())) return std::nullopt;
  // What is out of range becomes zero or infinity. On POWER, a long double has no more range.
  double unread = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + (text[0] == '+' ? 1 : 0), end, unread);
  if (error != std::errc::result_out_of_range || stop != end || text.starts_with("+-"))
    return std::nullopt;
  const std::string_view digits = text.substr(0, text.find_first_of("eE"));
  const auto exponent = digits == text ? 0 : from_text<double>(text.substr(digits.size() + 1));
  if (!exponent) return std::nullopt;
  const double places = static_cast<double>(std::min(digits.find('.'), digits.size())) -
                        static_cast<double>(digits.find_first_of("123456789"));
  return std::copysign(*exponent + places > 0 ? HUGE_VAL : 0, text[0] == '-' ? -1 : 1);
}

}  // namespace snapml::detail
