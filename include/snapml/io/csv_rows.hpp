// The inner loop of the table reader: records to rows, on one thread.
#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "snapml/core/buffer.hpp"
#include "snapml/io/csv_plan.hpp"
#include "snapml/io/dictionary.hpp"

namespace snapml::detail {

/// Parses rows, and remembers what it saw in each column.
template <class Scalar>
class alignas(cache_line) RowParser {
 public:
  using Specials = std::array<double, PlannedColumn::special_roles>;

  struct Seen {
    std::uint8_t spelling = 0;
    /// Text in a column that was taken for numbers.
    bool has_text = false;
    Dictionary dictionary;
  };

  std::vector<Seen> seen;

  RowParser(const TextFile& file, char delimiter, const TablePlan& plan, const LoadOptions& options)
      : seen(plan.columns.size()),
        file_(file),
        delimiter_(delimiter),
        plan_(plan),
        options_(options) {
    // The scanner knows neither grouped thousands nor a number that stands for a missing value.
    const auto& missing = options.missing;
    may_scan_ = options.decimal != ',' &&
                std::none_of(missing.begin(), missing.end(), [](const std::string& cell) {
                  return std::isfinite(read_number(cell).value_or(NAN));
                });
  }

  /// Parses the record at `position` and moves past it. A text cell is stored as its number in the
  /// column's dictionary. Returns false for a blank record.
  bool parse(const char*& position, Scalar* features, Specials& specials) {
    const char* record = position;
    if (!is_digit(*record) && *record != '-') {
      CellCursor cursor(file_, delimiter_, record);
      if (cursor.skip_blank_record()) {
        position = cursor.position;
        return false;
      }
    }
    const char delimiter = delimiter_;
    const char other_mark = delimiter == ',' || options_.decimal ? '.' : ',';
    const bool refuses_long = sizeof(Scalar) == 4 && options_.refuse_rounding;
    const char* at = record;
    bool ended = false;
    for (std::size_t column = 0; column < seen.size(); ++column) {
      if (ended) refuse_width(record);
      const PlannedColumn plan = plan_.columns[column];
      if (plan.role == PlannedColumn::feature && !plan.is_text && may_scan_ &&
          file_.end() - at > scanner_reach) {
        double value = 0;
        std::uint8_t spelling = 0;
        const char* stop =
            scan_number<Scalar>(*at == ' ' ? at + 1 : at, other_mark, value, spelling);
        if (stop != nullptr && (*stop == delimiter || ends_line(stop))) {
          if (refuses_long && (spelling & Spelling::long_number) != 0) file_.refuse_rounding(at);
          features[plan.index] = static_cast<Scalar>(value);
          seen[column].spelling |= spelling;
          ended = *stop != delimiter;
          at = stop + 1;
          continue;
        }
      }
      CellCursor cursor(file_, delimiter, at);
      take_cell(cursor, column, features, specials);
      ended = cursor.at_record_end;
      at = cursor.position;
    }
    if (!ended) {
      CellCursor cursor(file_, delimiter, at);
      if (!cursor.skip_blank_record()) refuse_width(record);
      at = cursor.position;
    }
    position = at;
    return true;
  }

 private:
  /// Moves `stop` to the last byte of a line ending, if one starts there.
  bool ends_line(const char*& stop) const {
    if (*stop == '\r' && stop[1] == file_.newline) ++stop;
    return *stop == file_.newline;
  }

  /// Any cell, however it is written.
  [[gnu::noinline]] void take_cell(CellCursor& cursor, std::size_t column, Scalar* features,
                                   Specials& specials) {
    const PlannedColumn plan = plan_.columns[column];
    const char* start = cursor.position;
    const std::string_view cell = cursor.next();
    if (cursor.has_bad_quotes) refuse(start, column, "a quote is not closed, or text follows it");
    if (plan.role == PlannedColumn::dropped) return;

    const double value = plan.is_text ? add_text(cell, column) : number(cell, column);
    if (plan.role == PlannedColumn::feature) {
      features[plan.index] =
          plan.is_text ? static_cast<Scalar>(value) : file_.narrow<Scalar>(value, start, options_);
    } else {
      specials[plan.role] = value;
    }
  }

  double add_text(std::string_view cell, std::size_t column) {
    const std::uint32_t entry = seen[column].dictionary.add(cell);
    if (entry >= limits::categories) {
      refuse(cell.data(), column,
             concat("there are more than ", limits::categories,
                    " different values, which is the limit; drop the column"));
    }
    return entry;
  }

  double number(std::string_view cell, std::size_t column) {
    if (is_missing(cell, options_)) return std::nan("");
    if (const auto value = cell_number(cell, options_.decimal, seen[column].spelling))
      return *value;
    if (plan_.columns[column].is_settled)
      refuse(cell.data(), column, quote(cell) + " is not a number, which this column must hold");
    seen[column].has_text = true;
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
  bool may_scan_;
};

}  // namespace snapml::detail
