// The inner loop of the table reader: records to rows, on one thread.
#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "snapml/core/buffer.hpp"
#include "snapml/io/cell_scanner.hpp"
#include "snapml/io/csv_plan.hpp"
#include "snapml/io/dictionary.hpp"

namespace snapml::detail {

/// Parses rows, and remembers what it saw in each column.
template <class Scalar>
class alignas(cache_line) RowParser {
 public:
  using Specials = std::array<double, PlannedColumn::special_roles>;

  struct Seen {
    /// Text in a column that was taken for numbers.
    bool has_text = false;
    Dictionary dictionary;
  };

  std::vector<Seen> seen;
  /// Whether any column `has_text`.
  bool found_text = false;
  std::size_t empty_rows = 0;
  /// Those of all numbers, and a cell that has a comma.
  std::uint8_t spellings = 0;
  const char* first_comma = nullptr;

  RowParser(const TextFile& file, char delimiter, const TablePlan& plan, const LoadOptions& options)
      : seen(plan.columns.size()),
        file_(file),
        delimiter_(delimiter),
        plan_(plan),
        options_(options),
        next_{{file.end(), delimiter, file.newline}},
        number_runs_(seen.size() + 1),
        other_mark_(delimiter == ',' || options.decimal ? '.' : ','),
        refused_spellings_(sizeof(Scalar) == 4 && options.refuse_rounding ? Spelling::long_number
                                                                          : 0) {
    // The scanners know neither grouped thousands nor a number that stands for a missing value.
    may_scan_ = options.decimal != ',';
    for (const std::string& cell : options.missing)
      may_scan_ &= !std::isfinite(read_number(cell).value_or(NAN));
    for (std::size_t column = seen.size(); may_scan_ && column-- > 0;) {
      if (plan.columns[column].is_numeric_feature())
        number_runs_[column] = number_runs_[column + 1] + 1;
    }
  }

  /// Parses the record at `position` and moves past it. A text cell is stored as its number in the
  /// column's dictionary. Returns false if it is not a row.
  bool parse(const char*& position, Scalar* features, Specials& specials) {
    const char* record = position;
    if (!is_digit(*record) && *record != '-' && skip_non_row(position)) return false;
    if (record != next_.start) next_.restart(record);
    next_.ended_record = false;
    const bool may_look_back = record - file_.begin() >= scanner_look_back;
    for (std::size_t column = 0; column < seen.size();) {
      if (next_.ended_record) refuse_width(record);
      const PlannedColumn plan = plan_.columns[column];
      if (const std::size_t run = number_runs_[column]; run > 0 && may_look_back) {
        const std::size_t taken =
            refused_spellings_ != 0
                ? take_short_numbers<sizeof(Scalar) == 4>(&features[plan.index], run)
                : take_short_numbers<false>(&features[plan.index], run);
        column += taken;
        if (taken == run || next_.ended_record) continue;
      }
      const bool is_plain = may_look_back && next_.end != nullptr &&
                            (take_known_text(column, features, specials) ||
                             take_plain_cell(column, features, specials));
      if (!is_plain) take_cell(column, features, specials);
      ++column;
    }
    position = next_.start;
    if (!next_.ended_record) {
      CellCursor cursor(file_, delimiter_, position);
      if (!cursor.skip_blank_record()) refuse_width(record);
      position = cursor.position;
    }
    return true;
  }

 private:
  /// The cell that comes next, if nothing in it hides a separator.
  struct NextCell {
    SeparatorFinder separators;
    const char* start = nullptr;
    /// Null near the end of the file.
    const char* end = nullptr;
    /// Whether the cell before was the last of its record.
    bool ended_record = false;

    void restart(const char* position) {
      separators.restart(start = position);
      end = separators.next();
    }

    [[gnu::always_inline]] void advance(char delimiter) {
      ended_record = *end != delimiter;
      start = end + 1;
      end = separators.next();
    }
  };

  /// Passes over a blank record, or a comment that cannot be mistaken for a row.
  bool skip_non_row(const char*& position) {
    CellCursor cursor(file_, delimiter_, position);
    if (cursor.skip_blank_record()) {
      const std::string_view line = trim({position, file_.line_end(position)});
      // One column's missing value is written as an empty pair of quotes.
      if (seen.size() == 1 && line == "\"\"") return false;
      empty_rows += line.empty() ? 0U : 1U;
      position = cursor.position;
      return true;
    }
    if (*position != '#' || seen.size() == 1 || cursor.next_record().size() > 1) return false;
    position = cursor.position;
    return true;
  }

  /// Takes up to `count` neighbouring features, and returns how many. Most cells pass through here.
  template <bool judges_length>
  [[gnu::noinline]] std::size_t take_short_numbers(Scalar* features, std::size_t count) {
    ShortNumberScanner<judges_length> scanner;
    const char delimiter = delimiter_;
    std::size_t taken = 0;
    for (double value = 0; taken < count && next_.end != nullptr;) {
      if (!scanner.scan(next_.start, next_.end, value)) {
        const std::string_view cell(next_.start, next_.end);
        if (cell.size() > 4 || delimiter == ' ' || !is_missing(cell, options_)) break;
        value = std::numeric_limits<double>::quiet_NaN();
      }
      features[taken++] = static_cast<Scalar>(value);
      next_.advance(delimiter);
      if (next_.ended_record) break;
    }
    note(scanner.spelling(), true);
    return taken;
  }

  [[gnu::always_inline]] bool take_known_text(std::size_t column, Scalar* features,
                                              Specials& specials) {
    if (delimiter_ == ' ') return false;
    const std::uint32_t entry = seen[column].dictionary.add_if_known({next_.start, next_.end});
    if (entry == Dictionary::unknown) return false;
    store(plan_.columns[column], entry, features, specials);
    next_.advance(delimiter_);
    return true;
  }

  /// Takes a number or a dropped cell between two separators, unless it is out of the ordinary.
  [[gnu::noinline]] bool take_plain_cell(std::size_t column, Scalar* features, Specials& specials) {
    const PlannedColumn plan = plan_.columns[column];
    std::string_view text = trim({next_.start, next_.end});
    if (text.starts_with('"')) {
      if (text.size() < 2 || text.find('"', 1) != text.size() - 1) return false;
      text = trim(text.substr(1, text.size() - 2));
    }
    double value = 0;
    if (plan.role == PlannedColumn::dropped) {
      // Runs of spaces, and tabs among them, are left to the cursor.
      if (delimiter_ == ' ') return false;
    } else {
      std::uint8_t spelling = 0;
      const auto scan =
          plan.role == PlannedColumn::feature ? scan_number<Scalar> : scan_number<double>;
      if (plan.is_text || !may_scan_ ||
          scan(text.data(), other_mark_, value, spelling) != text.data() + text.size())
        return false;
      note(spelling, plan.role == PlannedColumn::feature);
    }
    store(plan, value, features, specials);
    next_.advance(delimiter_);
    return true;
  }

  static void store(PlannedColumn plan, double value, Scalar* features, Specials& specials) {
    if (plan.role == PlannedColumn::feature) features[plan.index] = static_cast<Scalar>(value);
    if (plan.role < PlannedColumn::feature) specials[plan.role] = value;
  }

  void note(std::uint8_t spelling, bool in_feature) {
    if ((spelling & refused_spellings_) != 0 && in_feature) file_.refuse_rounding(next_.start);
    if ((spelling & Spelling::any_comma) != 0 && first_comma == nullptr) first_comma = next_.start;
    spellings |= spelling;
  }

  /// Any cell, however it is written.
  [[gnu::noinline]] void take_cell(std::size_t column, Scalar* features, Specials& specials) {
    const PlannedColumn plan = plan_.columns[column];
    CellCursor cursor(file_, delimiter_, next_.start);
    const std::string_view cell = cursor.next();
    if (cursor.has_bad_quotes)
      refuse(next_.start, column, "a quote is not closed, or text follows it");
    // With runs of spaces as delimiters no cell is empty, so the row is short.
    if (delimiter_ == ' ' && cell.empty() && cursor.at_record_end && cell.data()[-1] != '"')
      refuse(next_.start, column, "the row ends too soon");
    if (plan.role != PlannedColumn::dropped) {
      const double value =
          plan.is_text ? add_text(cell, cursor.position, column) : number(cell, column);
      if (plan.is_numeric_feature()) file_.check_fits<Scalar>(value, next_.start, options_);
      store(plan, value, features, specials);
    }
    if (cursor.position - 1 == next_.end) {
      next_.advance(delimiter_);
    } else {
      next_.restart(cursor.position);
    }
    next_.ended_record = cursor.at_record_end;
  }

  /// `after` is where the next cell starts.
  double add_text(std::string_view cell, const char* after, std::size_t column) {
    std::string_view spelling(next_.start, after);
    if (spelling.ends_with(delimiter_) || spelling.ends_with(file_.newline))
      spelling.remove_suffix(1);
    const std::uint32_t entry =
        seen[column].dictionary.add(delimiter_ == ' ' ? cell : spelling, cell);
    if (entry >= limits::categories) {
      refuse(cell.data(), column,
             concat("there are more than ", limits::categories,
                    " different values, which is the limit; drop the column"));
    }
    return entry;
  }

  double number(std::string_view cell, std::size_t column) {
    if (is_missing(cell, options_)) return std::nan("");
    std::uint8_t spelling = 0;
    if (const auto value = cell_number(cell, options_.decimal, spelling)) {
      note(spelling, false);
      return *value;
    }
    if (plan_.columns[column].is_settled)
      refuse(cell.data(), column, quote(cell) + " is not a number, which this column must hold");
    found_text = seen[column].has_text = true;
    return 0;
  }

  [[noreturn]] void refuse(const char* position, std::size_t column,
                           const std::string& reason) const {
    fail<DataError>(file_.place(position), ", ", plan_.label(column), ": ", reason);
  }

  [[noreturn]] void refuse_width(const char* record) const {
    file_.fail_at(record, "there are ", CellCursor(file_, delimiter_, record).next_record().size(),
                  " cells, but the table has ", seen.size(), " columns");
  }

  const TextFile& file_;
  char delimiter_;
  const TablePlan& plan_;
  const LoadOptions& options_;
  NextCell next_;
  /// For each column, the numeric features in a row from it on.
  std::vector<std::size_t> number_runs_;
  char other_mark_;
  std::uint8_t refused_spellings_;
  bool may_scan_;
};

}  // namespace snapml::detail
