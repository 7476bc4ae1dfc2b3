// Reads a table in parallel. Threads parse pieces of the file straight into the final matrix.
#pragma once

#include <array>
#include <atomic>
#include <exception>
#include <vector>

#include "snapml/core/dataset.hpp"
#include "snapml/io/csv_rows.hpp"
#include "snapml/io/text_column.hpp"

namespace snapml::detail {

template <class Scalar>
class CsvReader {
 public:
  CsvReader(const TextFile& file, const LoadOptions& options)
      : file_(file),
        options_(options),
        ranks_(or_self(options.communicator)),
        team_(options.threads),
        dialect_(file, options),
        plan_(file, dialect_, options),
        width_(plan_.schema.columns) {}

  Dataset<Scalar> read() {
    agree_on_columns();
    reserve(file_.pieces(file_.own_lines(dialect_.body), team_));
    // Columns whose text starts late are found by parsing. The first pass gives up at once on
    // finding one, unless other ranks need to know where it ends; the second finds all the rest.
    for (bool gives_up = ranks_.size() == 1;; gives_up = false) {
      if (!parse(gives_up)) {
        // A line break inside quotes was taken for the end of a record.
        reserve({own_records()});
      } else if (!find_more_text()) {
        break;
      }
    }
    check_decimal_marks();

    Dataset<Scalar> data;
    data.schema = plan_.schema;
    for (const RowParser<Scalar>& parser : parsers_) data.empty_rows += parser.empty_rows;
    name_categories(data.schema);
    const std::size_t rows = close_gaps(data.dropped_rows);
    data.adopt(std::move(features_), rows, width_);
    for (std::vector<double>& values : specials_) values.resize(values.empty() ? 0 : rows);
    data.targets = std::move(specials_[PlannedColumn::target]);
    data.weights = std::move(specials_[PlannedColumn::weight]);
    data.offsets = std::move(specials_[PlannedColumn::offset]);
    return data;
  }

 private:
  enum class Ending { clean, overran, failed };

  struct Piece {
    std::string_view text;
    std::size_t first_row = 0;
    std::size_t rows = 0;
    std::size_t unlabelled = 0;
    std::size_t thread = 0;
    bool is_parsed = false;
    bool overran = false;
    std::exception_ptr error{};
  };

  /// Files of the ranks' own may start differently.
  void agree_on_columns() {
    if (ranks_.size() == 1) return;
    const std::string first_name = ranks_.broadcast(file_.name());
    if (const std::string own = to_bytes(plan_.schema); ranks_.broadcast(own) != own)
      fail<DataError>(file_.name(), " has other columns, or another header, than ", first_name);
    find_more_text();
  }

  /// Where records begin can be told for sure only by passing over all that come before.
  std::string_view own_records() const {
    const std::string_view lines = file_.own_lines(dialect_.body);
    CellCursor cursor(file_, dialect_.delimiter, dialect_.body);
    const auto first_record_from = [&](const char* line) {
      if (line == file_.end()) return line;
      while (cursor.position < line || !cursor.at_record_end) cursor.next();
      return cursor.position;
    };
    const char* first = first_record_from(lines.data());
    return {first, first_record_from(lines.data() + lines.size())};
  }

  void reserve(const std::vector<std::string_view>& texts) {
    pieces_.assign(texts.size(), {});
    team_.run(texts.size(), [&](std::size_t i, std::size_t) {
      pieces_[i] = {texts[i], 0,
                    std::min(file_.count_lines(texts[i]), texts[i].size() / dialect_.width + 2)};
    });
    std::size_t rows = 0;
    for (Piece& piece : pieces_) piece.first_row = std::exchange(rows, rows + piece.rows);
    features_.make_room(rows * width_);
    for (const PlannedColumn& column : plan_.columns) {
      if (column.role < PlannedColumn::feature) specials_[column.role].resize(rows);
    }
  }

  /// Returns false if a record ran from one piece into the next.
  bool parse(bool gives_up) {
    parsers_.clear();
    for (std::size_t thread = 0; thread < team_.size(); ++thread) {
      parsers_.emplace_back(file_, dialect_.delimiter, plan_, options_);
    }
    for (Piece& piece : pieces_) piece = {piece.text, piece.first_row};
    std::atomic<std::size_t> first_fault = pieces_.size();
    team_.run(pieces_.size(), [&](std::size_t i, std::size_t thread) {
      if (i > first_fault) return;
      parse_piece(pieces_[i], thread);
      if (pieces_[i].error || pieces_[i].overran || (gives_up && parsers_[thread].found_text))
        first_fault = i;
    });
    // An error counts only if every piece before it, on every rank, ended where a record does.
    const auto faulty = std::find_if(pieces_.begin(), pieces_.end(), [](const Piece& piece) {
      return !piece.is_parsed || piece.error || piece.overran;
    });
    const Ending own = faulty == pieces_.end() || !faulty->is_parsed ? Ending::clean
                       : faulty->error                               ? Ending::failed
                                                                     : Ending::overran;
    const std::vector<Ending> endings = gather_values(ranks_, own);
    for (std::size_t rank = 0; rank < endings.size(); ++rank) {
      if (endings[rank] == Ending::failed && rank == ranks_.rank())
        std::rethrow_exception(faulty->error);
      if (endings[rank] != Ending::clean) return endings[rank] != Ending::overran;
    }
    return true;
  }

  void parse_piece(Piece& piece, std::size_t thread) {
    RowParser<Scalar>& parser = parsers_[thread];
    const char* position = piece.text.data();
    const char* end = position + piece.text.size();
    std::size_t row = piece.first_row;
    std::size_t unlabelled = 0;
    try {
      for (typename RowParser<Scalar>::Specials values{}; position < end;) {
        const char* record = position;
        if (!parser.parse(position, features_.data() + row * width_, values)) continue;
        if (lacks_target(parser, values[PlannedColumn::target])) {
          ++unlabelled;
          continue;
        }
        if (!std::isfinite(values[PlannedColumn::weight] + values[PlannedColumn::offset])) {
          file_.fail_at(record, "the weight or offset is missing or infinite");
        }
        for (std::size_t role = 0; role < values.size(); ++role) {
          if (!specials_[role].empty()) specials_[role][row] = values[role];
        }
        ++row;
      }
    } catch (const Error&) {
      piece.error = std::current_exception();
    }
    piece = {piece.text,     piece.first_row, row - piece.first_row, unlabelled, thread, true,
             position > end, piece.error};
  }

  bool lacks_target(const RowParser<Scalar>& parser, double target) const {
    if (!plan_.schema.target.exists()) return false;
    const auto position = static_cast<std::size_t>(plan_.schema.target.position);
    if (!plan_.columns[position].is_text) return std::isnan(target);
    return is_missing(
        parser.seen[position].dictionary.entries[static_cast<std::size_t>(target)].text, options_);
  }

  /// Whether text turned up, past the first records, in a column that was taken for numbers.
  bool find_more_text() {
    std::vector<std::uint64_t> finders(plan_.columns.size());
    for (std::size_t i = 0; i < finders.size(); ++i) {
      finders[i] = plan_.columns[i].is_text ? 1 : 0;
      for (const RowParser<Scalar>& parser : parsers_) finders[i] += parser.seen[i].has_text;
    }
    ranks_.sum(finders);
    bool found = false;
    for (std::size_t i = 0; i < finders.size(); ++i)
      found |= finders[i] > 0 && !std::exchange(plan_.columns[i].is_text, true);
    return found;
  }

  [[gnu::cold]] void check_decimal_marks() const {
    if (options_.decimal) return;
    unsigned spellings = 0;
    const char* comma = file_.end();
    for (const RowParser<Scalar>& parser : parsers_) {
      spellings |= parser.spellings;
      if (parser.first_comma != nullptr) comma = std::min(comma, parser.first_comma);
    }
    const bool has_comma = (spellings & Spelling::any_comma) != 0;
    for (const unsigned other : gather_values(ranks_, spellings)) spellings |= other;
    if (!has_comma) return;
    const std::string_view cell = CellCursor(file_, dialect_.delimiter, comma).next();
    if ((spellings & Spelling::decimal_point) != 0) {
      file_.fail_at(comma, quote(cell),
                    " has a comma, but other numbers have a point. Correct it, or set the decimal "
                    "option (--decimal)");
    }
    if (dialect_.delimiter != ';' && (spellings & Spelling::decimal_comma) == 0)
      refuse_doubtful_mark(file_, cell);
  }

  /// Sorts each text column's names, and replaces the threads' numbers for them.
  void name_categories(Schema& schema) {
    std::vector<std::pair<PlannedColumn, TextColumn>> texts;
    for (std::size_t i = 0; i < plan_.columns.size(); ++i) {
      const PlannedColumn plan = plan_.columns[i];
      if (!plan.is_text || plan.role == PlannedColumn::dropped) continue;
      std::vector<const Dictionary*> seen;
      for (const RowParser<Scalar>& parser : parsers_) seen.push_back(&parser.seen[i].dictionary);
      texts.emplace_back(
          plan, TextColumn(seen, options_, [](std::string_view cell) { return cell_text(cell); }));
      if (!plan.is_settled)
        texts.back().second.check_is_not_numbers(file_, plan_.label(i), options_);
    }
    team_.run(texts.empty() ? 0 : pieces_.size(), [&](std::size_t i, std::size_t) {
      const Piece& piece = pieces_[i];
      for (std::size_t row = piece.first_row; row < piece.first_row + piece.rows; ++row) {
        for (const auto& [plan, text] : texts) {
          if (plan.role == PlannedColumn::target) {
            specials_[plan.role][row] = text.code(piece.thread, specials_[plan.role][row]);
          } else {
            Scalar& cell = features_[row * width_ + plan.index];
            cell = static_cast<Scalar>(text.code(piece.thread, cell));
          }
        }
      }
    });
    for (auto& [plan, text] : texts) {
      if (plan.role == PlannedColumn::feature) schema.categories.resize(width_);
      (plan.role == PlannedColumn::target ? schema.class_names : schema.categories[plan.index]) =
          std::move(text.names);
    }
  }

  std::size_t close_gaps(std::size_t& unlabelled) {
    std::size_t rows = 0;
    for (const Piece& piece : pieces_) {
      close_gap(features_.data(), piece.first_row * width_, rows * width_, piece.rows * width_);
      for (std::vector<double>& values : specials_) {
        if (!values.empty()) close_gap(values.data(), piece.first_row, rows, piece.rows);
      }
      rows += piece.rows;
      unlabelled += piece.unlabelled;
    }
    return rows;
  }

  const TextFile& file_;
  const LoadOptions& options_;
  Communicator& ranks_;
  ThreadTeam team_;
  Dialect dialect_;
  TablePlan plan_;
  std::size_t width_;
  std::vector<Piece> pieces_;
  std::vector<RowParser<Scalar>> parsers_;
  Buffer<Scalar> features_;
  std::array<std::vector<double>, PlannedColumn::special_roles> specials_;
};

}  // namespace snapml::detail
