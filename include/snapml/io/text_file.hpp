// What the readers of text share: lines, pieces for threads, and errors that say where.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string_view>
#include <vector>

#include "snapml/core/threads.hpp"
#include "snapml/io/file_bytes.hpp"
#include "snapml/io/load_options.hpp"
#include "snapml/io/number_scanner.hpp"

namespace snapml::detail {

inline std::size_t count_byte(std::string_view text, char wanted) {
  // Short fixed runs with a narrow counter vectorise under -O2.
  constexpr std::size_t run = 128;
  std::size_t count = 0;
  for (; text.size() >= run; text.remove_prefix(run)) {
    std::uint8_t in_run = 0;
    for (std::size_t i = 0; i < run; ++i)
      in_run = static_cast<std::uint8_t>(in_run + (text[i] == wanted ? 1 : 0));
    count += in_run;
  }
  return count + static_cast<std::size_t>(std::count(text.begin(), text.end(), wanted));
}

class TextFile {
 public:
  /// Without a byte-order mark or an end-of-file mark.
  std::string_view text;
  /// A carriage return before a line feed counts as a space.
  char newline = '\n';

  /// `part` is the share of the bytes whose rows are read. If its count is 0, none are.
  explicit TextFile(const FileBytes& file, Part part = {})
      : text(file.bytes), name_(file.name), part_(part) {
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    if (text.ends_with('\x1A')) text.remove_suffix(1);
    // The first line ending outside quotes is taken for the file's.
    bool in_quotes = false;
    for (std::size_t i = 0; i < std::min<std::size_t>(text.size(), 1 << 20); ++i) {
      in_quotes ^= text[i] == '"';
      if (in_quotes || (text[i] != '\n' && text[i] != '\r')) continue;
      const std::size_t after = text.find_first_not_of('\r', i);
      if (after == text.npos || text[after] != '\n') newline = '\r';
      break;
    }
    check_line_lengths();
  }

  const std::string& name() const { return name_; }
  const char* begin() const { return text.data(); }
  const char* end() const { return text.data() + text.size(); }

  const char* line_end(const char* position) const {
    const void* found = std::memchr(position, newline, static_cast<std::size_t>(end() - position));
    return found != nullptr ? static_cast<const char*>(found) : end();
  }

  const char* next_line(const char* position) const {
    const char* stop = line_end(position);
    return stop == end() ? stop : stop + 1;
  }

  /// This part of the lines from `start` on.
  std::string_view own_lines(const char* start) const {
    if (part_.count == 0) return {end(), end()};
    const Interval own =
        even_part(static_cast<std::size_t>(end() - start), part_.count, part_.index);
    const auto cut_at = [&](std::size_t offset) {
      return offset == 0 ? start : next_line(start + offset);
    };
    return {cut_at(own.begin), cut_at(own.end)};
  }

  /// Runs of whole lines, enough of them to balance the threads.
  std::vector<std::string_view> pieces(std::string_view lines, const ThreadTeam& team) const {
    const std::size_t length = std::max<std::size_t>(1 << 16, lines.size() / (16 * team.size()));
    std::vector<std::string_view> result;
    for (; !lines.empty(); lines.remove_prefix(result.back().size()))
      result.emplace_back(lines.data(), next_line(&lines[std::min(length, lines.size() - 1)]));
    return result;
  }

  std::size_t count_lines(std::string_view piece) const {
    return count_byte(piece, newline) + (piece.ends_with(newline) ? 0 : 1);
  }

  [[gnu::cold]] std::string place(const char* position) const {
    return concat(name_, ", line ", 1 + count_byte({begin(), position}, newline));
  }

  template <class Kind = DataError, class... Parts>
  [[noreturn]] void fail_at(const char* position, Parts... parts) const {
    fail<Kind>(place(position), ": ", std::move(parts)...);
  }

  /// For the features' values that the scanners declined.
  template <class Scalar>
  void check_fits(double value, const char* position, const LoadOptions& options) const {
    if (std::isinf(static_cast<Scalar>(value)) && !std::isinf(value)) {
      fail_at<PrecisionError>(position, value, " is too large for a float; use double precision");
    }
    if (sizeof(Scalar) == 4 && options.refuse_rounding && !suits_float(value))
      refuse_rounding(position);
  }

  [[noreturn]] void refuse_rounding(const char* position) const {
    // This is often only a cue to read doubles, so the lines of earlier parts are not counted.
    fail<PrecisionError>(part_.index == 0 ? place(position) : name_,
                         ": a number has more digits than a float is sure to keep");
  }

 private:
  /// Each step goes back from the limit to a line's end, so it touches little of the file.
  void check_line_lengths() const {
    for (std::string_view rest = text; rest.size() > limits::line_bytes;) {
      const std::size_t last = rest.rfind(newline, limits::line_bytes);
      if (last == rest.npos)
        fail_at(rest.data(), "the line has more than ", limits::line_bytes,
                " bytes, which is the limit");
      rest.remove_prefix(last + 1);
    }
  }

  std::string name_;
  Part part_;
};

inline bool is_missing(std::string_view cell, const LoadOptions& options) {
  constexpr std::array<std::string_view, 10> usual{"NA",  "?",    "NaN",  "nan",  "N/A",
                                                   "n/a", "#N/A", "<NA>", "NULL", "null"};
  const auto is_among = [&](const auto& cells) {
    return std::find(cells.begin(), cells.end(), cell) != cells.end();
  };
  return cell.empty() || (options.missing.empty() ? is_among(usual) : is_among(options.missing));
}

/// Pieces are parsed in parallel into places sized for the most that each could hold. This moves a
/// piece's items down to close the gap before it.
template <class Item>
void close_gap(Item* items, std::size_t from, std::size_t to, std::size_t count) {
  if (from != to && count > 0) std::memmove(items + to, items + from, count * sizeof(Item));
}

}  // namespace snapml::detail
