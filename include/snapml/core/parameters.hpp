// An estimator declares each parameter once, in a list of (type, name, default, range, help).
// Validation, flags, Python keywords, saved models and the manual's tables all come from that list.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "snapml/core/error.hpp"

#define SNAPML_PARAMETER_FIELD(type, name, initial, range, help) type name = initial;
#define SNAPML_PARAMETER_VISIT(type, name, initial, range, help) \
  visitor(#name, self.name, ::snapml::detail::Range::range, help);

#define SNAPML_DECLARE_PARAMETERS(list)                             \
  list(SNAPML_PARAMETER_FIELD) template <class Self, class Visitor> \
  static void visit(Self& self, const Visitor& visitor) {           \
    list(SNAPML_PARAMETER_VISIT)                                    \
  }

namespace snapml {

/// A parameter and its value, as text.
struct ParameterDescription {
  std::string name;
  /// One of "integer", "real", "amount", "boolean", "choice", "text" and "integers".
  std::string kind;
  /// "auto" if the estimator is left to choose.
  std::string value;
  std::string allowed;
  std::string help;
};

namespace detail {

inline constexpr std::string_view automatic = "auto";

struct Range {
  static constexpr double unbounded = std::numeric_limits<double>::infinity();

  double low = -unbounded;
  double high = unbounded;
  bool includes_low = false;
  bool includes_high = false;

  static Range any() { return {}; }
  static Range at_least(double low) { return {low, unbounded, true, false}; }
  static Range above(double low) { return {low, unbounded, false, false}; }
  static Range from_to(double low, double high) { return {low, high, true, true}; }
  static Range between(double low, double high) { return {low, high, false, false}; }
  static Range fraction() { return {0, 1, false, true}; }

  bool contains(double value) const {
    return (includes_low ? value >= low : value > low) &&
           (includes_high ? value <= high : value < high);
  }

  [[gnu::cold]] std::string text() const {
    if (low == -unbounded) return "any finite number";
    if (includes_low && includes_high) return concat("from ", low, " to ", high);
    std::string lower = concat(includes_low ? "at least " : "above ", low);
    if (high == unbounded) return lower;
    return concat(lower, includes_high ? " and at most " : " and below ", high);
  }
};

/// One spelling of an enumerator. An enumeration lists them in `choices(Enumeration)`.
template <class Enumeration>
struct Choice {
  std::string_view name;
  Enumeration value;
};

/// How a type of parameter is written, read and checked.
template <class T>
struct Codec {
  static constexpr std::string_view kind = std::integral<T> ? "integer" : "real";
  static std::string write(T value) { return to_text(value); }
  static std::optional<T> read(std::string_view text) { return from_text<T>(text); }
  static bool is_within(T value, Range range) { return range.contains(static_cast<double>(value)); }
  static std::string allowed(Range range) {
    return (std::integral<T> ? "a whole number, " : "") + range.text();
  }
};

template <class T>
  requires std::is_enum_v<T>
struct Codec<T> {
  static constexpr std::string_view kind = "choice";
  static std::string write(T value) {
    for (const auto& choice : choices(value)) {
      if (choice.value == value) return std::string(choice.name);
    }
    return to_text(static_cast<int>(value));
  }
  static std::optional<T> read(std::string_view text) {
    for (const auto& choice : choices(T{})) {
      if (choice.name == text) return choice.value;
    }
    return std::nullopt;
  }
  static bool is_within(T value, Range /*range*/) { return read(write(value)).has_value(); }
  static std::string allowed(Range /*range*/) {
    std::string names;
    for (const auto& choice : choices(T{})) {
      names.append(names.empty() ? "one of " : ", ").append(choice.name);
    }
    return names;
  }
};

template <>
struct Codec<bool> {
  static constexpr std::string_view kind = "boolean";
  static std::string write(bool value) { return value ? "true" : "false"; }
  static std::optional<bool> read(std::string_view text) {
    if (text == "true" || text == "True" || text == "yes" || text == "1") return true;
    if (text == "false" || text == "False" || text == "no" || text == "0") return false;
    return std::nullopt;
  }
  static bool is_within(bool /*value*/, Range /*range*/) { return true; }
  static std::string allowed(Range /*range*/) { return "true or false"; }
};

template <>
struct Codec<std::string> {
  static constexpr std::string_view kind = "text";
  static std::string write(const std::string& value) { return value; }
  static std::optional<std::string> read(std::string_view text) { return std::string(text); }
  static bool is_within(const std::string& /*value*/, Range /*range*/) { return true; }
  static std::string allowed(Range /*range*/) { return "text"; }
};

template <>
struct Codec<std::vector<int>> {
  static constexpr std::string_view kind = "integers";
  static std::string write(const std::vector<int>& values) {
    std::string text;
    for (const int value : values) append_number(text.append(text.empty() ? "" : ","), value);
    return text;
  }
  static std::optional<std::vector<int>> read(std::string_view text) {
    std::vector<int> values;
    bool all_numbers = true;
    for_each_piece(text, ',', [&](std::string_view piece) {
      const auto value = from_text<int>(piece);
      all_numbers &= value.has_value();
      values.push_back(value.value_or(0));
    });
    return all_numbers ? std::optional(values) : std::nullopt;
  }
  static bool is_within(const std::vector<int>& values, Range range) {
    bool within = true;
    for (const int value : values) within &= range.contains(value);
    return within;
  }
  static std::string allowed(Range range) { return "whole numbers, each " + range.text(); }
};

template <class T>
struct Codec<std::optional<T>> : Codec<T> {
  static std::string write(const std::optional<T>& value) {
    return value ? Codec<T>::write(*value) : std::string(automatic);
  }
  static std::optional<std::optional<T>> read(std::string_view text) {
    const std::optional<T> value = Codec<T>::read(text);
    if (!value && text != automatic) return std::nullopt;
    return std::make_optional(value);
  }
  static bool is_within(const std::optional<T>& value, Range range) {
    return !value || Codec<T>::is_within(*value, range);
  }
};

template <class T>
[[gnu::cold, gnu::noinline]] void check_parameter(const char* name, const T& value, Range range) {
  if (Codec<T>::is_within(value, range)) return;
  fail<ParameterError>(name, " is ", Codec<T>::write(value), "; it must be ",
                       Codec<T>::allowed(range));
}

template <class T>
[[gnu::cold, gnu::noinline]] void read_parameter(const char* name, T& value, Range range,
                                                 std::string_view text) {
  auto read = Codec<T>::read(text);
  if (!read)
    fail<ParameterError>(name, " is ", quote(text), "; it must be ", Codec<T>::allowed(range));
  check_parameter(name, *read, range);
  value = std::move(*read);
}

template <class T>
[[gnu::cold, gnu::noinline]] void describe_parameter(std::vector<ParameterDescription>& list,
                                                     const char* name, const T& value, Range range,
                                                     const char* help) {
  list.push_back(
      {name, std::string(Codec<T>::kind), Codec<T>::write(value), Codec<T>::allowed(range), help});
}

}  // namespace detail

/// Throws a ParameterError for the first parameter that is out of range.
template <class Parameters>
void validate_parameters(const Parameters& parameters) {
  Parameters::visit(parameters, [](const char* name, const auto& value, detail::Range range,
                                   const char*) { detail::check_parameter(name, value, range); });
}

template <class Parameters>
std::vector<ParameterDescription> describe_parameters(const Parameters& parameters) {
  std::vector<ParameterDescription> list;
  Parameters::visit(
      parameters, [&](const char* name, const auto& value, detail::Range range, const char* help) {
        detail::describe_parameter(list, name, value, range, help);
      });
  return list;
}

/// Sets a parameter from its text.
template <class Parameters>
void set_parameter(Parameters& parameters, std::string_view name, std::string_view text) {
  bool found = false;
  Parameters::visit(parameters,
                    [&](const char* candidate, auto& value, detail::Range range, const char*) {
                      if (name != candidate) return;
                      detail::read_parameter(candidate, value, range, text);
                      found = true;
                    });
  if (!found) detail::fail<ParameterError>("there is no parameter ", detail::quote(name));
}

}  // namespace snapml
