// A table's first records, and the delimiter that makes the best sense of them.
#pragma once

#include <algorithm>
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
  /// Of the cells: unquoted text with what could be another delimiter in it.
  double share_of_doubtful = 0;

  [[gnu::cold]] TableHead(const TextFile& file, char candidate) : delimiter(candidate) {
    CellCursor cursor(file, delimiter, file.begin());
    std::size_t cells = 0;
    while (!cursor.at_end() && records.size() < 100 && (cells < 1500 || records.size() < 24)) {
      if (cursor.skip_blank_record()) continue;
      const char* start = cursor.position;
      records.push_back({start, cursor.next_record()});
      cells += records.back().cells.size();
      if (records.back().cells.size() > limits::table_columns) break;
    }
    for (const Record& record : records) {
      double alike = 0;
      for (const Record& other : records)
        alike += other.cells.size() == record.cells.size() ? 1 : 0;
      alike /= static_cast<double>(records.size());
      if (alike > agreement || (alike == agreement && record.cells.size() > width))
        width = record.cells.size();
      agreement = std::max(agreement, alike);
      for (const std::string_view cell : record.cells) {
        if (is_number(cell)) {
          share_of_numbers += 1 / static_cast<double>(cells);
        } else if (cell.find_first_of(",;|\t") != cell.npos &&
                   (cell.data() == file.begin() || cell.data()[-1] != '"')) {
          share_of_doubtful += 1 / static_cast<double>(cells);
        }
      }
    }
    if (cursor.has_bad_quotes) agreement -= 0.1;
  }

  double merit() const { return width > 1 ? 2 * agreement - share_of_doubtful : -2; }
};

[[gnu::cold]] inline TableHead read_head(const TextFile& file, const LoadOptions& options) {
  if (options.delimiter) return {file, *options.delimiter};
  TableHead best(file, ',');
  // The rarer a mark is within cells, the likelier that it is there as the delimiter.
  for (const char candidate : {'|', ';', '\t'}) {
    if (file.text.substr(0, 1 << 16).find(candidate) == std::string_view::npos) continue;
    TableHead head(file, candidate);
    if (head.width > 1 && head.merit() >= best.merit()) best = std::move(head);
  }
  // Spaces also stand inside text, so they come last.
  if (best.width <= 1 || (best.delimiter == ',' && best.share_of_numbers < 0.5)) {
    TableHead head(file, ' ');
    const bool is_even = head.agreement > 0.9 && head.width > 2;
    if (head.width > 1 &&
        (best.width > 1 ? head.share_of_numbers > 0.8 : is_even || head.share_of_numbers > 0.3))
      return head;
  }
  return best;
}

}  // namespace snapml::detail
