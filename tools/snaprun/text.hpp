// Splitting, joining and quoting text, and the errors that quote it.

#pragma once

#include <charconv>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace snaprun {

using Words = std::vector<std::string>;

constexpr std::string_view blanks = " \t\r\n";
constexpr std::string_view letters_and_digits =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

/// A wrong command line, as opposed to a machine that is not ready.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <class Error = std::runtime_error, class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw Error(concat(parts...));
}

inline std::string counted(int count, std::string_view noun) {
  return concat(count, ' ', noun, count == 1 ? "" : "s");
}

inline bool is_alphanumeric_or(std::string_view others, std::string_view text) {
  return text.find_first_not_of(concat(letters_and_digits, others)) == text.npos;
}

/// The pieces between any of the separators, without the empty ones.
inline Words split(std::string_view text, std::string_view separators) {
  Words pieces;
  for (std::size_t start = 0; (start = text.find_first_not_of(separators, start)) != text.npos;) {
    const std::size_t end = text.find_first_of(separators, start);
    pieces.emplace_back(text.substr(start, end - start));
    start = end;
  }
  return pieces;
}

inline std::string join(const Words& words, std::string_view separator) {
  std::string text;
  for (const std::string& word : words) text += concat(&word == &words[0] ? "" : separator, word);
  return text;
}

inline void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

inline std::optional<int> to_integer(std::string_view text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// The word as a POSIX shell reads it back.
inline std::string quote(std::string_view word) {
  if (!word.empty() && is_alphanumeric_or("_-+=.,:/@%", word)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

inline std::string quote_all(Words words) {
  for (std::string& word : words) word = quote(word);
  return join(words, " ");
}

/// Splits at blanks outside quotes, and expands nothing.
inline Words unquote(std::string_view text) {
  Words words;
  char open_quote = 0;
  bool in_word = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (open_quote == 0 && blanks.contains(letter)) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (open_quote == 0 && (letter == '\'' || letter == '"')) {
      open_quote = letter;
    } else if (letter == open_quote) {
      open_quote = 0;
    } else {
      const bool escapes = letter == '\\' && open_quote != '\'' && at + 1 < text.size();
      words.back() += escapes ? text[++at] : letter;
    }
  }
  if (open_quote != 0) fail<UsageError>("a quote is not closed in: ", text);
  return words;
}

}  // namespace snaprun
