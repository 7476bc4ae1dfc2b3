// Works out from its first records how a table was written: delimiter, titles, header and width.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "snapml/io/csv_cells.hpp"

namespace snapml::detail {

struct Record {
  const char* start;
  std::vector<std::string_view> cells;

  std::size_t filled() const {
    return cells.size() - static_cast<std::size_t>(std::count(cells.begin(), cells.end(), ""));
  }
  std::string_view cell(std::size_t column) const {
    return column < cells.size() ? cells[column] : "";
  }
};

/// The first records under one delimiter, without the blank ones.
struct TableHead {
  char delimiter;
  std::vector<Record> records;
  /// The commonest, and the share of the records that have it.
  std::size_t width = 0;
  double agreement = 0;
  double share_of_numbers = 0;

  [[gnu::cold]] TableHead(const TextFile& file, char candidate) : delimiter(candidate) {
    CellCursor cursor(file, delimiter, file.begin());
    std::size_t cells = 0;
    while (!cursor.at_end() && records.size() < 100 && (cells < 1500 || records.size() < 12)) {
      if (cursor.skip_blank_record()) continue;
      const char* start = cursor.position;
      records.push_back({start, cursor.next_record()});
      cells += records.back().cells.size();
      if (records.back().cells.size() > limits::table_columns) break;
    }
    std::size_t most = 0;
    std::size_t numbers = 0;
    for (const Record& record : records) {
      std::size_t alike = 0;
      for (const Record& other : records)
        alike += other.cells.size() == record.cells.size() ? 1U : 0U;
      if (alike > most || (alike == most && record.cells.size() > width))
        width = record.cells.size();
      most = std::max(most, alike);
      for (const std::string_view cell : record.cells) numbers += is_number(cell) ? 1U : 0U;
    }
    if (records.empty()) return;
    agreement = static_cast<double>(most) / static_cast<double>(records.size()) -
                (cursor.has_bad_quotes ? 0.1 : 0);
    share_of_numbers = static_cast<double>(numbers) / static_cast<double>(cells);
  }

  double merit() const { return width > 1 ? agreement + share_of_numbers : -1; }
};

[[gnu::cold]] inline TableHead read_head(const TextFile& file, const LoadOptions& options) {
  if (options.delimiter) return {file, *options.delimiter};
  TableHead best(file, '\t');
  for (const char candidate : {';', '|', ','}) {
    if (candidate != ',' && file.text.substr(0, 1 << 16).find(candidate) == std::string_view::npos)
      continue;
    TableHead head(file, candidate);
    // Commas also stand inside numbers, so they must do clearly better than a rarer mark.
    if (head.merit() > best.merit() + 0.05 || best.width <= 1) best = std::move(head);
  }
  // Spaces also stand inside text, so they are tried last, and only for tables of numbers.
  if (best.share_of_numbers < 0.5) {
    TableHead head(file, ' ');
    if (head.width > 1 && head.share_of_numbers > (best.width > 1 ? 0.8 : 0.3)) return head;
  }
  return best;
}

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
    TableHead head = read_head(file, options);
    if (head.records.empty()) fail<DataError>(file.name(), " is empty");
    if (head.records.back().cells.size() > limits::table_columns) {
      file.fail_at(head.records.back().start, "there are more than ", limits::table_columns,
                   " columns, which is the limit");
    }
    delimiter = head.delimiter;
    width = head.width;
    const std::span<const Record> table = skip_titles(head.records);
    const bool has_header = options.header ? *options.header : is_header(table);
    sample.assign(table.begin() + (has_header ? 1 : 0), table.end());
    body = sample.empty() ? file.end() : sample[0].start;
    if (has_header) {
      for (const std::string_view cell : table[0].cells) names.push_back(cell_text(cell));
      width = std::max(width, names.size());
    }
    while (width > 1 && is_padding(width - 1)) --width;
    if (has_header && names.size() < width) {
      file.fail_at(table[0].start, "the header has ", names.size(), " names, but the rows have ",
                   width, " cells");
    }
    if (has_header) names.resize(width);
  }

  /// Whether any sampled cell of a column is neither a number nor missing.
  bool shows_text(std::size_t column) const {
    return std::any_of(sample.begin(), sample.end(),
                       [&](const Record& record) { return is_text(record.cell(column)); });
  }

 private:
  bool is_text(std::string_view cell) const {
    return !is_missing(cell, options_) && !is_number(cell, options_.decimal);
  }

  /// A title has text in a cell or two, and nothing in the rest of the table's width.
  std::span<const Record> skip_titles(std::span<const Record> records) const {
    const auto is_title = [&](const Record& record) {
      const auto first = std::find_if(record.cells.begin(), record.cells.end(),
                                      [](auto cell) { return !cell.empty(); });
      if (record.cells.size() != width && (first->starts_with('#') || first->starts_with("sep=")))
        return true;
      return is_text(*first) && record.filled() <= 2 && 2 * record.filled() <= width;
    };
    std::size_t titles = 0;
    while (titles + 1 < records.size() && titles < 20 && is_title(records[titles])) ++titles;
    // Lines of the table's width could be rows with few values, unless a header follows them.
    const bool padded =
        std::any_of(records.begin(), records.begin() + static_cast<std::ptrdiff_t>(titles),
                    [&](const Record& record) { return record.cells.size() == width; });
    if (padded && (options_.header == false || !names_numbers(records.subspan(titles))))
      return records;
    return records.subspan(titles);
  }

  bool holds_numbers(std::span<const Record> rows, std::size_t column) const {
    std::ptrdiff_t lead = 0;
    for (const Record& row : rows) {
      const std::string_view cell = row.cell(column);
      if (!is_missing(cell, options_)) lead += is_text(cell) && !is_dressed_number(cell) ? -1 : 1;
    }
    return lead > 0;
  }

  /// Whether the first record has text above some column of numbers.
  bool names_numbers(std::span<const Record> table) const {
    for (std::size_t column = 0; column < width; ++column) {
      const std::string_view cell = table[0].cell(column);
      if (is_text(cell) && !is_dressed_number(cell) && holds_numbers(table.subspan(1), column))
        return true;
    }
    return false;
  }

  bool has_expected_name(const Record& first) const {
    const auto has = [&](const std::string& name) {
      return is_text(name) && name != "last" &&
             std::any_of(first.cells.begin(), first.cells.end(),
                         [&](auto cell) { return cell_text(cell) == name; });
    };
    const Schema* like = options_.like;
    return has(options_.target.text) || (like != nullptr && !like->column_names.empty() &&
                                         (has(like->column_names[0]) || has(like->target.name)));
  }

  /// As in 0,1,2,3, which is what a data frame without names is saved with.
  static bool counts_columns(const Record& first) {
    std::size_t next = 0;
    for (const std::string_view cell : first.cells) {
      if (is_number(cell) && cell != to_text(next++)) return false;
    }
    return next > 1;
  }

  bool is_header(std::span<const Record> table) const {
    const Record& first = table[0];
    const std::span<const Record> rows = table.subspan(1);
    if (has_expected_name(first)) return true;
    const auto number = std::find_if(first.cells.begin(), first.cells.end(),
                                     [&](auto cell) { return is_number(cell, options_.decimal); });
    const bool has_number = number != first.cells.end();
    if (names_numbers(table)) {
      if (!has_number || counts_columns(first)) return true;
      file_.fail_at(first.start,
                    "this may be a header or a row: it has text above a column of "
                    "numbers, but also the number ",
                    quote(*number), ". Set the header option");
    }
    if (has_number) return counts_columns(first) && first.cells.size() >= 5;
    // Above nothing but text, a header is known by not coming again.
    for (std::size_t column = 0; column < width; ++column) {
      const auto repeats = [&](const Record& row) {
        return row.cell(column) == first.cell(column);
      };
      if (holds_numbers(rows, column) ||
          (is_text(first.cell(column)) && std::any_of(rows.begin(), rows.end(), repeats)))
        return false;
    }
    return options_.like == nullptr || !options_.like->is_categorical(0);
  }

  /// A last column with no name and nothing in it comes from a delimiter at the end of each line.
  bool is_padding(std::size_t column) const {
    const auto is_empty = [&](const Record& record) { return record.cell(column).empty(); };
    if (!std::all_of(sample.begin(), sample.end(), is_empty)) return false;
    if (!names.empty()) return column >= names.size() || names[column].empty();
    const Schema* like = options_.like;
    if (like != nullptr && (std::cmp_equal(width, like->file_columns) ||
                            width <= like->columns + like->dropped_positions.size()))
      return false;
    for (CellCursor cursor(file_, delimiter, body); !cursor.at_end();) {
      if (!is_empty({cursor.position, cursor.next_record()})) return false;
    }
    return true;
  }

  const TextFile& file_;
  const LoadOptions& options_;
};

}  // namespace snapml::detail
