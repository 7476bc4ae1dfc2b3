#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>

#include "snapml/core/parameters.hpp"

namespace snapml {

/// How many of some rows or columns, as in scikit-learn: an integer is a count, a floating-point
/// number is a share, and "sqrt" and "log2" are those of the whole. So 1 is one, and 1.0 is all.
struct Amount {
  enum class Kind { count, share, sqrt, log2 };

  Kind kind = Kind::count;
  double value = 0;

  template <std::integral Count>
  Amount(Count count) : value(static_cast<double>(count)) {}
  template <std::floating_point Share>
  Amount(Share share) : kind(Kind::share), value(share) {}
  Amount(Kind function) : kind(function) {}
  template <std::size_t length>
  Amount(const char (&text)[length]);  // NOLINT(modernize-avoid-c-arrays): a literal

  /// Not rounded.
  double of(std::uint64_t whole) const {
    const auto all = static_cast<double>(whole);
    if (kind == Kind::sqrt) return std::sqrt(all);
    if (kind == Kind::log2) return std::log2(all);
    return kind == Kind::share ? value * all : value;
  }

  bool operator==(const Amount&) const = default;
};

namespace detail {

/// The range is that of a count.
template <>
struct Codec<Amount> {
  static constexpr std::string_view kind = "amount";

  static std::string write(Amount amount) {
    if (amount.kind == Amount::Kind::sqrt) return "sqrt";
    if (amount.kind == Amount::Kind::log2) return "log2";
    const std::string text = to_text(amount.value);
    const bool seems_count = text.find_first_not_of("-0123456789") == text.npos;
    return amount.kind == Amount::Kind::share && seems_count ? text + ".0" : text;
  }

  static std::optional<Amount> read(std::string_view text) {
    if (text == "sqrt") return Amount::Kind::sqrt;
    if (text == "log2") return Amount::Kind::log2;
    if (const auto count = from_text<std::int64_t>(text)) return *count;
    if (const auto share = from_text<double>(text)) return *share;
    return std::nullopt;
  }

  static bool is_within(Amount amount, Range range) {
    if (amount.kind == Amount::Kind::share) return Range::fraction().contains(amount.value);
    return amount.kind != Amount::Kind::count || range.contains(amount.value);
  }

  static std::string allowed(Range range) {
    return concat("a count of ", range.text(), ", a share up to 1.0, sqrt or log2");
  }
};

}  // namespace detail

template <std::size_t length>
Amount::Amount(const char (&text)[length]) {  // NOLINT(modernize-avoid-c-arrays)
  detail::read_parameter("an amount", *this, detail::Range::at_least(0), text);
}

}  // namespace snapml
