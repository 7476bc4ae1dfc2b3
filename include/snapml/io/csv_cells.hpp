// Splitting a table's records into cells, and telling what a cell spells.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "snapml/io/text_file.hpp"

namespace snapml::detail {

/// Walks a table's cells. With a space as the delimiter, any run of spaces and tabs is one.
class CellCursor {
 public:
  const char* position;
  /// Whether the last cell ended its record.
  bool at_record_end = true;
  /// Whether some quoted cell was not closed, or was followed by more text.
  bool has_bad_quotes = false;

  CellCursor(const TextFile& file, char delimiter, const char* start)
      : position(start), end_(file.end()), delimiter_(delimiter), newline_(file.newline) {}

  bool at_end() const { return position == end_; }

  /// The next cell, trimmed and without its outer quotes. Inner quotes are still doubled.
  std::string_view next() {
    skip_spaces();
    const bool is_quoted = !at_end() && *position == '"';
    const std::string_view quoted = is_quoted ? take_quoted() : std::string_view();
    const char* start = position;
    const char* stop = start;
    while (stop != end_ && !ends_cell(*stop)) ++stop;
    const std::string_view plain = trim({start, stop});
    has_bad_quotes |= is_quoted && !plain.empty();
    position = stop;
    if (delimiter_ == ' ') skip_spaces();
    at_record_end = at_end() || *position == newline_;
    if (!at_end() && (at_record_end || delimiter_ != ' ')) ++position;
    return is_quoted ? trim(quoted) : plain;
  }

  std::vector<std::string_view> next_record() {
    std::vector<std::string_view> cells;
    do {
      cells.push_back(next());
    } while (!at_record_end && cells.size() <= limits::table_columns);
    return cells;
  }

  /// Passes over the next record if all its cells are empty.
  bool skip_blank_record() {
    CellCursor ahead = *this;
    do {
      if (!ahead.next().empty()) return false;
    } while (!ahead.at_record_end);
    *this = ahead;
    return true;
  }

 private:
  bool ends_cell(char c) const {
    return c == delimiter_ || c == newline_ || (c == '\t' && delimiter_ == ' ');
  }

  void skip_spaces() {
    const auto is_space = [&](char c) {
      return c == ' ' || ((c == '\t' || c == '\r') && c != delimiter_ && c != newline_);
    };
    while (!at_end() && is_space(*position)) ++position;
  }

  std::string_view take_quoted() {
    const char* start = ++position;
    for (const char* stop = start; stop != end_; ++stop) {
      if (*stop != '"') continue;
      if (stop + 1 == end_ || stop[1] != '"') {
        position = stop + 1;
        return {start, stop};
      }
      ++stop;
    }
    has_bad_quotes = true;
    position = end_;
    return {start, end_};
  }

  const char* end_;
  char delimiter_;
  char newline_;
};

/// Whether a spreadsheet would run this text as a formula. Writers put an apostrophe before it.
inline bool looks_like_formula(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of('\'')));
  if (text.size() < 2) return false;
  return text[0] == '=' || (std::string_view("+-@").find(text[0]) != text.npos &&
                            text.find_first_of("(|!") != text.npos);
}

/// The text that a cell stands for.
inline std::string cell_text(std::string_view cell) {
  if (cell.starts_with('\'') && looks_like_formula(cell)) cell.remove_prefix(1);
  std::string text;
  for (std::size_t i = 0; i < cell.size(); ++i) {
    if (cell.substr(i, 2) == "\r\n") continue;
    text += cell[i];
    if (cell.substr(i, 2) == "\"\"") ++i;
  }
  return text;
}

/// Whether the marks in a number's whole part stand every three digits.
inline bool groups_thousands(std::string_view whole, char mark) {
  whole.remove_prefix(std::min(whole.size(), whole.find_first_not_of("+-")));
  for (std::size_t i = 0; i < whole.size(); ++i) {
    if ((whole[i] == mark) != (i > 0 && (whole.size() - i) % 4 == 0)) return false;
  }
  return !whole.starts_with('0');
}

/// The number that a cell spells, if it spells one.
inline std::optional<double> cell_number(std::string_view cell, std::optional<char> decimal,
                                         std::uint8_t& spelling) {
  const bool has_comma = cell.find(',') != cell.npos;
  if (!has_comma && decimal != ',') {
    const auto number = read_number(cell);
    if (number && cell.find('.') != cell.npos) spelling |= Spelling::decimal_point;
    return number;
  }
  const char mark = decimal.value_or(',');
  const std::string_view whole = cell.substr(0, cell.find(mark));
  std::string plain(whole);
  if (const char group = mark == ',' ? '.' : ','; whole.find(group) != whole.npos) {
    if (!decimal || !groups_thousands(whole, group)) return std::nullopt;
    std::erase(plain, group);
  }
  if (whole.size() < cell.size()) plain.append(".").append(cell.substr(whole.size() + 1));
  const auto number = read_number(plain);
  if (number)
    spelling |= groups_thousands(cell, ',') ? Spelling::ambiguous_comma : Spelling::decimal_comma;
  return number;
}

[[noreturn]] inline void refuse_doubtful_mark(const TextFile& file, std::string_view cell) {
  file.fail_at(cell.data(), "the mark in ", quote(cell),
               " may be for decimals or thousands. Set the decimal option (--decimal)");
}

inline bool is_number(std::string_view cell, std::optional<char> decimal = {}) {
  std::uint8_t spelling = 0;
  return cell_number(cell, decimal, spelling).has_value();
}

/// Whether a cell is a number dressed for display, as $1,200.50, 15% or (3) are.
inline bool is_dressed_number(std::string_view cell) {
  std::string bare(cell);
  for (const std::string_view dressing :
       {"$", "€", "£", "¥", "%", "'", " ", "\u00A0", "\u202F", "\u2212", "(", ")"}) {
    for (std::size_t at = 0; (at = bare.find(dressing)) != bare.npos;)
      bare.erase(at, dressing.size());
  }
  if (bare.ends_with('-')) bare.pop_back();
  return is_number(bare) || is_number(bare, '.') || is_number(bare, ',');
}

}  // namespace snapml::detail
