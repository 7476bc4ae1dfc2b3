// Works out from its first records how a table was written: its titles, header and width.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "snapml/io/csv_head.hpp"

namespace snapml::detail {

class Dialect {
 public:
  char delimiter;
  std::size_t width;
  /// Empty if there is no header.
  std::vector<std::string> names;
  const char* body;
  /// The body's first records.
  std::vector<Record> sample;

  [[gnu::cold]] Dialect(const TextFile& file, const LoadOptions& options)
      : file_(file), options_(options) {
    const TableHead head = read_head(file, options);
    if (head.records.empty()) fail<DataError>(file.name(), " is empty");
    if (head.records.back().cells.size() > limits::table_columns) {
      file.fail_at(head.records.back().start, "there are more than ", limits::table_columns,
                   " columns, which is the limit");
    }
    delimiter = head.delimiter;
    width = head.width;
    const Records named = from_expected_header(head.records);
    const Records table = named.empty() ? skip_titles(head.records) : named;
    const std::optional<bool> has_header = options.header   ? options.header
                                           : !named.empty() ? true
                                                            : is_header(table);
    if (!has_header) {
      file.fail_at(table[0].start,
                   "this may be a header or a row: it has numbers, but is unlike the "
                   "rows below. Set the header option (--header yes or no)");
    }
    sample.assign(table.begin() + (*has_header ? 1 : 0), table.end());
    body = sample.empty() ? file.end() : sample[0].start;
    std::erase_if(sample, [&](const Record& row) {
      return width > 1 && row.cells.size() == 1 && *row.start == '#';
    });
    if (*has_header) {
      for (const std::string_view cell : table[0].cells) names.push_back(cell_text(cell));
      width = std::max(width, names.size());
    }
    while (width > 1 && is_padding(width - 1)) --width;
    if (*has_header && names.size() < width) {
      file.fail_at(table[0].start, "the header has ", names.size(), " names, but the rows have ",
                   width, " cells");
    }
    if (*has_header) names.resize(width);
    if (delimiter == ';' && !options.decimal) check_for_thousands();
  }

  /// Whether any sampled cell of a column is neither a number nor missing.
  bool shows_text(std::size_t column) const {
    return any_row(sample, [&](const Record& row) { return is_text(row.cell(column)); });
  }

  /// Whether the first column is the unnamed one of row labels that data frames are saved with.
  bool has_row_labels() const {
    if (names.size() < 2 || !names[0].empty()) return false;
    std::vector<std::string_view> labels;
    for (const Record& row : sample) {
      if (is_text(row.cell(0)) || from_text<std::int64_t>(row.cell(0)))
        labels.push_back(row.cell(0));
    }
    sort_distinct(labels);
    return labels.size() == sample.size() ||
           !any_row(sample, [](const Record& row) { return !row.cell(0).empty(); });
  }

 private:
  using Records = std::span<const Record>;
  static constexpr std::size_t most_titles = 20;

  static bool any_row(Records rows, FunctionRef<bool(const Record&)> test) {
    for (const Record& row : rows) {
      if (test(row)) return true;
    }
    return false;
  }

  bool is_text(std::string_view cell) const {
    return !is_missing(cell, options_) && !is_number(cell, options_.decimal);
  }

  /// The records from the one that has the target's name, or a model's names, on. Or none.
  Records from_expected_header(Records records) const {
    if (options_.header == false) return {};
    const std::string& target = options_.target.text;
    const bool is_name = !target.empty() && target != "last" &&
                         from_text<std::size_t>(target).value_or(width) >= width;
    for (std::size_t i = 0; i < std::min(records.size(), most_titles); ++i) {
      Names cells;
      for (const std::string_view cell : records[i].cells) cells.push_back(cell_text(cell));
      sort_distinct(cells);
      if (records[i].cells.size() + 1 < width) continue;
      if (is_name && (i == 0 || is_text(target)) && find_sorted(cells, target))
        return records.subspan(i);
      if (options_.like == nullptr) continue;
      std::size_t found = 0;
      for (const std::string& name : options_.like->column_names)
        found += find_sorted(cells, name) ? 1U : 0U;
      // A row can hold a value that is also a name, but hardly all of them.
      if (found == options_.like->columns && (i == 0 || found > 1)) return records.subspan(i);
      if (found > 0 && i == 0 && numbers_in(records[0]).empty()) return records;
    }
    return {};
  }

  /// A title is a comment, or has text in a cell or two and nothing in the rest of the width.
  Records skip_titles(Records records) const {
    const auto is_title = [&](const Record& record) {
      const auto first = std::find_if(record.cells.begin(), record.cells.end(),
                                      [](auto cell) { return !cell.empty(); });
      if (first->starts_with('#') || first->starts_with("sep=")) return true;
      return is_text(*first) && record.filled() <= 2 && 2 * record.filled() <= width;
    };
    std::size_t titles = 0;
    while (titles + 1 < records.size() && titles < most_titles && is_title(records[titles]))
      ++titles;
    const Records rest = records.subspan(titles);
    // Lines of the table's width could be rows with few values, or the header itself.
    if (!any_row(records.first(titles),
                 [&](const Record& record) { return record.cells.size() == width; }))
      return rest;
    if (options_.header != false && is_header(rest) == true) return rest;
    return records[0].filled() == 1 && width > 2 && names_numbers(records) ? rest : records;
  }

  bool holds_numbers(Records rows, std::size_t column) const {
    std::ptrdiff_t lead = 0;
    for (const Record& row : rows) {
      const std::string_view cell = row.cell(column);
      if (!is_missing(cell, options_)) lead += is_text(cell) && !is_dressed_number(cell) ? -1 : 1;
    }
    return lead > 0;
  }

  /// Whether the first record has text above some column of numbers.
  bool names_numbers(Records table) const {
    for (std::size_t column = 0; column < width; ++column) {
      const std::string_view cell = table[0].cell(column);
      if (is_text(cell) && !is_dressed_number(cell) && holds_numbers(table.subspan(1), column))
        return true;
    }
    return false;
  }

  /// Whether some text of the first record comes again in its column.
  bool text_recurs(Records table) const {
    for (std::size_t column = 0; column < width; ++column) {
      const std::string_view cell = table[0].cell(column);
      if (is_text(cell) &&
          any_row(table.subspan(1), [&](const Record& row) { return row.cell(column) == cell; }))
        return true;
    }
    return false;
  }

  std::vector<double> numbers_in(const Record& record) const {
    std::vector<double> numbers;
    std::uint8_t spelling = 0;
    for (const std::string_view cell : record.cells) {
      if (const auto number = cell_number(cell, options_.decimal, spelling);
          number && !std::isnan(*number))
        numbers.push_back(*number);
    }
    return numbers;
  }

  /// As column numbers, years or wavelengths do.
  bool rises_evenly(const Record& record) const {
    const std::vector<double> numbers = numbers_in(record);
    if (numbers.size() < 2 || numbers[1] <= numbers[0]) return false;
    for (std::size_t i = 2; i < numbers.size(); ++i) {
      if (numbers[i] - numbers[i - 1] != numbers[1] - numbers[0]) return false;
    }
    return numbers.size() > 2 ||
           (numbers[1] - numbers[0] == 1 && (numbers[0] == 0 || numbers[0] > 1800));
  }

  /// Nothing if it cannot be told.
  std::optional<bool> is_header(Records table) const {
    const Record& first = table[0];
    const Records rows = table.subspan(1);
    const std::vector<double> numbers = numbers_in(first);
    if (numbers.empty()) {
      if (names_numbers(table)) return true;
      // Above nothing but text, a header is known by not coming again.
      for (std::size_t column = 0; column < width; ++column) {
        if (holds_numbers(rows, column)) return false;
      }
      return !text_recurs(table) && !is_known_row(first);
    }
    // A data frame without names is saved with 0,1,2 for a header.
    const bool counts = rises_evenly(first) && numbers[0] == 0 && numbers[1] == 1;
    if (names_numbers(table)) return counts ? std::optional(true) : std::nullopt;
    if (!rises_evenly(first) || text_recurs(table) ||
        any_row(rows, [&](const Record& row) { return rises_evenly(row); }))
      return false;
    if (counts && numbers.size() == first.filled() &&
        (numbers.size() >= 5 || first.cells[0].empty()))
      return true;
    const bool is_striking = rows.size() >= 10 && (numbers.size() > 2 || !counts) &&
                             (counts || numbers.size() < first.filled());
    return is_striking ? std::nullopt : std::optional(false);
  }

  /// Whether a record has some category that the model knows.
  bool is_known_row(const Record& record) const {
    if (options_.like == nullptr) return false;
    for (const Names& categories : options_.like->categories) {
      for (const std::string_view cell : record.cells) {
        if (find_sorted(categories, cell_text(cell))) return true;
      }
    }
    return false;
  }

  /// A last column with no name and nothing in it comes from a delimiter at the end of each line.
  bool is_padding(std::size_t column) const {
    if (any_row(sample, [&](const Record& row) { return !row.cell(column).empty(); })) return false;
    if (!names.empty()) return column >= names.size() || names[column].empty();
    const Schema* like = options_.like;
    if (like != nullptr && (std::cmp_equal(width, like->file_columns) ||
                            width <= like->columns + like->dropped_positions.size()))
      return false;
    for (CellCursor cursor(file_, delimiter, body); !cursor.at_end();) {
      if (!Record{cursor.position, cursor.next_record()}.cell(column).empty()) return false;
    }
    return true;
  }

  /// Semicolons go with either decimal mark. 1.200, or 1,200 beside 950, may then be a thousand and
  /// more, unless some other number shows what the mark means.
  void check_for_thousands() const {
    std::string_view doubtful;
    for (std::size_t column = 0; column < width; ++column) {
      std::string_view marked;
      bool has_hundreds = false;
      for (const Record& row : sample) {
        const std::string_view cell = row.cell(column);
        if (!is_number(cell)) continue;
        const std::size_t mark = cell.find_first_of(".,");
        if (mark != cell.npos && !groups_thousands(cell, cell[mark])) return;
        if (mark != cell.npos) marked = cell;
        has_hundreds |= mark == cell.npos && cell.size() > 1;
      }
      if (!marked.empty() && (has_hundreds || marked.find('.') != marked.npos)) doubtful = marked;
    }
    if (!doubtful.empty()) refuse_doubtful_mark(file_, doubtful);
  }

  const TextFile& file_;
  const LoadOptions& options_;
};

}  // namespace snapml::detail
