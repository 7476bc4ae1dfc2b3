// CSV and svmlight text, formatted in parallel. Numbers read back exactly.
#pragma once

#include <string>
#include <vector>

#include "snapml/core/dataset.hpp"
#include "snapml/io/atomic_file.hpp"
#include "snapml/io/csv_cells.hpp"

namespace snapml::detail {

/// Appends text as one cell, quoted if it has to be.
inline void append_cell(std::string& line, std::string_view text, char delimiter) {
  const bool needs_quotes = text.find_first_of("\"\r\n") != text.npos ||
                            text.find(delimiter) != text.npos || trim(text) != text;
  if (needs_quotes) line += '"';
  if (looks_like_formula(text)) line += '\'';
  for (const char c : text) line.append(c == '"' ? 2 : 1, c);
  if (needs_quotes) line += '"';
}

/// Writes the lines that `append_line(text, row)` makes. `cells` is about how many one has.
inline void write_lines(const ByteSink& sink, const ThreadTeam& team, std::size_t rows,
                        std::size_t cells,
                        FunctionRef<void(std::string&, std::size_t)> append_line) {
  const std::size_t length = divide_up(32'768, cells + 1);
  std::vector<std::string> texts(4 * team.size());
  for (std::size_t first = 0; first < rows; first += length * texts.size()) {
    const std::size_t count = std::min(rows - first, length * texts.size());
    team.run_blocks(count, length, [&](Interval some, std::size_t) {
      std::string text = std::move(texts[some.begin / length]);
      text.clear();
      for (std::size_t row = some.begin; row < some.end; ++row) {
        append_line(text, first + row);
        text += '\n';
      }
      texts[some.begin / length] = std::move(text);
    });
    for (std::size_t i = 0; i < divide_up(count, length); ++i) sink(texts[i]);
  }
}

/// The name that a code stands for.
inline const std::string& name_of(const Names& names, double code) {
  if (!(code >= 0 && code < static_cast<double>(names.size()))) {
    fail<DataError>(code, " is not the position of one of the ", names.size(),
                    " names in the schema");
  }
  return names[static_cast<std::size_t>(code)];
}

/// The matrix is not CSC. The target goes where it stood, or last; weights and offsets follow.
template <class Scalar>
void write_table(const ByteSink& sink, const ThreadTeam& team, const Dataset<Scalar>& data,
                 char delimiter, bool starts_file) {
  const Schema& schema = data.schema;
  if (data.offsets.size() > data.rows())
    fail<DataError>("a table cannot hold several offsets a row; use the snap format");
  const bool keeps_place = schema.target.exists() && schema.dropped_positions.empty();
  const std::size_t target_place =
      keeps_place ? std::min(data.columns(), static_cast<std::size_t>(schema.target.position))
                  : data.columns();
  const auto append_line = [&](std::string& line, const auto& feature, const auto& special) {
    const auto cell = [&](const Values& values, const SpecialColumn& column, const char* name,
                          const Names& names) {
      if (values.empty()) return;
      special(values, column.name.empty() ? name : column.name, names);
      line += delimiter;
    };
    const std::size_t start = line.size();
    for (std::size_t column = 0; column <= data.columns(); ++column) {
      if (column == target_place) cell(data.targets, schema.target, "target", schema.class_names);
      if (column == data.columns()) break;
      feature(column);
      line += delimiter;
    }
    cell(data.weights, schema.weight, "weight", {});
    cell(data.offsets, schema.offset, "offset", {});
    if (line.size() > start) line.pop_back();
  };

  std::string header;
  append_line(
      header,
      [&](std::size_t column) {
        append_cell(header,
                    schema.column_names.empty() ? concat("x", column) : schema.column_names[column],
                    delimiter);
      },
      [&](const Values&, const std::string& name, const Names&) {
        append_cell(header, name, delimiter);
      });
  if (starts_file) sink(header + '\n');

  write_lines(sink, team, data.rows(), data.columns(), [&](std::string& line, std::size_t row) {
    std::vector<Scalar> cells(data.columns());
    data.features.for_each_stored(
        {row, row + 1}, {0, data.columns()},
        [&](std::size_t, std::size_t column, Scalar value) { cells[column] = value; });
    const auto append = [&](auto value, const Names* names) {
      // A row of empty cells would be read as a blank line.
      if (std::isnan(value)) {
        line += "NA";
      } else if (names == nullptr || names->empty()) {
        append_number(line, value);
      } else {
        append_cell(line, name_of(*names, value), delimiter);
      }
    };
    append_line(
        line,
        [&](std::size_t column) {
          append(cells[column], schema.categories.empty() ? nullptr : &schema.categories[column]);
        },
        [&](const Values& values, const std::string&, const Names& names) {
          append(values[row], &names);
        });
  });
}

/// The matrix is not CSC, and has no categories.
template <class Scalar>
void write_svmlight(const ByteSink& sink, const ThreadTeam& team, const Dataset<Scalar>& data,
                    bool starts_file) {
  const Names& names = data.schema.class_names;
  for (const std::string& name : names) {
    if (name.empty() || name.find_first_of(" \t\r\n:#,") != name.npos) {
      fail<DataError>("svmlight cannot hold the label ", quote(name),
                      "; use CSV or the snap format");
    }
  }
  const std::size_t base = data.schema.index_base == 0 ? 0 : 1;
  write_lines(sink, team, data.rows(), std::min<std::size_t>(data.columns(), 256),
              [&](std::string& line, std::size_t row) {
                if (!data.targets.empty())
                  line += names.empty() ? to_text(data.targets[row])
                                        : name_of(names, data.targets[row]);
                std::vector<std::pair<std::size_t, Scalar>> pairs;
                data.features.for_each_stored({row, row + 1}, {0, data.columns()},
                                              [&](std::size_t, std::size_t column, Scalar value) {
                                                if (value != 0) pairs.emplace_back(column, value);
                                              });
                std::sort(pairs.begin(), pairs.end(),
                          [](const auto& a, const auto& b) { return a.first < b.first; });
                // A written zero keeps a line from being blank, and tells readers the base and the
                // width.
                const bool is_first = starts_file && row == 0;
                const bool shows_base = is_first && base == 0;
                if (data.columns() > 0 && (pairs.empty() ? data.targets.empty() || shows_base
                                                         : shows_base && pairs[0].first > 0)) {
                  pairs.emplace(pairs.begin(), 0, 0);
                }
                if (is_first && data.columns() > (pairs.empty() ? 0 : pairs.back().first + 1))
                  pairs.emplace_back(data.columns() - 1, 0);
                for (const auto& [column, value] : pairs) {
                  append_number(line += ' ', column + base);
                  append_number(line += ':', value);
                }
              });
}

}  // namespace snapml::detail
