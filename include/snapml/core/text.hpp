// Numbers to text and back, exactly, whatever the locale.
#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace snapml::detail {

/// Appends the shortest text that reads back as `value`. Whole numbers get no exponent.
template <class Number>
void append_number(std::string& text, Number value) {
  if constexpr (std::floating_point<Number>) {
    if (value != 0 && std::abs(value) < 1e15 && value == std::trunc(value)) {
      return append_number(text, static_cast<std::int64_t>(value));
    }
  }
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
}

template <class Number>
std::string to_text(Number value) {
  std::string text;
  append_number(text, value);
  return text;
}

/// The number that the whole of `text` spells, if it spells one.
template <class Number>
std::optional<Number> from_text(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

inline std::string_view trim(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\r'; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

/// Calls `visit` with each piece of `text` between separators, trimmed.
template <class Visitor>
void for_each_piece(std::string_view text, char separator, Visitor&& visit) {
  while (!text.empty()) {
    const std::size_t end = text.find(separator);
    visit(trim(text.substr(0, end)));
    text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  }
}

/// A user's text as a message shows it: quoted, cut if long, and without control characters.
inline std::string quote(std::string_view text) {
  constexpr std::size_t longest = 80;
  std::string shown = "'";
  for (const char c : text.substr(0, longest))
    shown += static_cast<unsigned char>(c) < ' ' ? '?' : c;
  return shown.append(text.size() > longest ? "...'" : "'");
}

/// Joins text and numbers. They are passed by value, so that literals of any length share code.
template <class... Parts>  // NOLINTNEXTLINE(performance-unnecessary-value-param)
[[gnu::cold, gnu::noinline]] std::string concat(Parts... parts) {
  std::string text;
  const auto append = [&]<class Part>(const Part& part) {
    if constexpr (std::is_arithmetic_v<Part>) {
      append_number(text, part);
    } else {
      text.append(part);
    }
  };
  (append(parts), ...);
  return text;
}

}  // namespace snapml::detail
