// Reads svmlight (LIBSVM) text in parallel, straight into the final CSR arrays.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "snapml/core/dataset.hpp"
#include "snapml/io/text_column.hpp"

namespace snapml::detail {

/// Walks the words of one line, up to a comment.
struct WordCursor {
  const char* position;
  const char* end;

  static bool is_space(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

  /// Empty at the end.
  std::string_view next() {
    while (position != end && is_space(*position)) ++position;
    const char* start = position;
    while (position != end && !is_space(*position) && *position != '#') ++position;
    return {start, position};
  }
};

/// Whether most of the first lines that have more than a label go on with pairs. A table can have
/// a time of day in one column, but hardly in all.
[[gnu::cold]] inline bool looks_like_svmlight(const TextFile& file) {
  const auto is_pair = [](std::string_view word) {
    const std::size_t colon = word.find(':');
    return colon != word.npos && word.rfind(':') == colon &&
           word.find_first_of(";\"|") == word.npos &&
           (word.starts_with("qid:") || read_number(word.substr(0, colon)));
  };
  int votes = 0;
  int lead = 0;
  std::size_t lines = 0;
  for (const char* line = file.begin(); line != file.end() && votes < 9 && lines++ < 10'000;
       line = file.next_line(line)) {
    WordCursor words{line, file.line_end(line)};
    const std::string_view first = words.next();
    const std::string_view second = words.next();
    const std::string_view third = words.next();
    const bool is_plain = first.find_first_of(",;|") == first.npos;
    if (second.empty() && is_plain && !is_pair(first)) continue;
    ++votes;
    lead += (second.empty() ? is_plain
                            : is_pair(second) && (third.empty() || is_pair(third)) &&
                                  (is_plain || second.find(',') == second.npos))
                ? 1
                : -1;
  }
  return votes > 0 && lead >= 0;
}

template <class Scalar>
class SvmlightReader {
 public:
  SvmlightReader(const TextFile& file, const LoadOptions& options)
      : file_(file),
        options_(options),
        ranks_(or_self(options.communicator)),
        team_(options.threads),
        labels_(team_.size()) {}

  Dataset<Scalar> read() {
    reserve();
    text_labels_ = options_.like != nullptr && !options_.like->class_names.empty();
    parse();
    if (!text_labels_ && any(&Piece::has_text_label)) {
      text_labels_ = true;
      parse();
    }
    // Rows are dropped for lacking a label only if some have one.
    if (has_labels_ && !any(&Piece::has_label)) {
      has_labels_ = false;
      parse();
    }
    Dataset<Scalar> data;
    if (text_labels_ && has_labels_) name_classes(data.schema);
    settle_columns(data.schema);
    close_gaps(data.dropped_rows);
    if (has_labels_) data.targets = std::move(targets_);
    data.adopt(std::move(csr_), data.schema.columns);
    return data;
  }

 private:
  struct alignas(cache_line) Piece {
    std::string_view text;
    Interval rows{};
    Interval entries{};
    std::size_t unlabelled = 0;
    std::size_t thread = 0;
    /// One more than the highest index.
    std::size_t index_bound = 0;
    const char* line_with_zero = nullptr;
    bool has_label = false;
    bool has_text_label = false;
  };

  bool any(bool Piece::* flag) const {
    return on_any_rank(ranks_, std::any_of(pieces_.begin(), pieces_.end(),
                                           [&](const Piece& piece) { return piece.*flag; }));
  }

  void reserve() {
    for (const std::string_view text : file_.pieces(file_.own_lines(file_.begin()), team_))
      pieces_.push_back({text});
    team_.run(pieces_.size(), [&](std::size_t i, std::size_t) {
      pieces_[i].rows.end = file_.count_lines(pieces_[i].text);
      pieces_[i].entries.end = count_byte(pieces_[i].text, ':');
    });
    std::size_t rows = 0;
    std::size_t entries = 0;
    for (Piece& piece : pieces_) {
      piece.rows.begin = std::exchange(rows, rows + piece.rows.end);
      piece.entries.begin = std::exchange(entries, entries + piece.entries.end);
    }
    targets_.resize(rows);
    csr_->starts.resize(rows + 1);
    csr_->indices = Buffer<std::uint32_t>(entries);
    csr_->values = Buffer<Scalar>(entries);
  }

  void parse() {
    team_.run(pieces_.size(), [&](std::size_t i, std::size_t thread) {
      Piece& piece = pieces_[i];
      piece = {piece.text,
               {piece.rows.begin, piece.rows.begin},
               {piece.entries.begin, piece.entries.begin},
               0,
               thread};
      const char* end = piece.text.data() + piece.text.size();
      for (const char* line = piece.text.data(); line != end;) {
        const char* stop = file_.line_end(line);
        parse_line({line, stop}, piece);
        line = stop == end ? end : stop + 1;
      }
    });
  }

  void parse_line(WordCursor words, Piece& piece) {
    const char* line = words.position;
    std::string_view label = words.next();
    if (label.empty()) return;
    if (label.find(':') != label.npos) {
      words.position = line;
      label = {};
    }
    const std::size_t first = piece.entries.end;
    const std::size_t last = parse_pairs(words, first);
    if (has_labels_) {
      targets_[piece.rows.end] = label_value(label, piece);
      if (std::isnan(targets_[piece.rows.end])) {
        ++piece.unlabelled;
        return;
      }
      piece.has_label = true;
    }
    csr_->starts[piece.rows.end++] = first;
    piece.entries.end = last;
    if (first == last) return;
    piece.index_bound = std::max(piece.index_bound, csr_->indices[last - 1] + std::size_t{1});
    if (csr_->indices[first] == 0 && piece.line_with_zero == nullptr) piece.line_with_zero = line;
  }

  double label_value(std::string_view label, Piece& piece) {
    if (is_missing(label, options_)) return std::nan("");
    if (label.find(',') != label.npos) {
      file_.fail_at(label.data(), quote(label), " has a comma; a row can have only one label");
    }
    if (text_labels_) return labels_[piece.thread].add(label, label);
    const auto number = read_number(label);
    piece.has_text_label |= !number;
    return number.value_or(0);
  }

  /// Stores a line's pairs in order of index from entry `first` on, and returns where they end.
  std::size_t parse_pairs(WordCursor words, const std::size_t first) {
    const char* line = words.position;
    std::uint32_t* indices = csr_->indices.data();
    Scalar* values = csr_->values.data();
    const char* scan_limit = std::min(
        words.end, file_.end() - std::min<std::ptrdiff_t>(scanner_reach + 10, file_.end() - line));
    const bool refuses_long = sizeof(Scalar) == 4 && options_.refuse_rounding;
    std::size_t entry = first;
    bool increasing = true;
    for (std::uint64_t least = 0;; least = indices[entry++] + std::uint64_t{1}) {
      std::uint64_t index = 0;
      double value = 0;
      std::uint8_t spelling = 0;
      const char* stop = nullptr;
      if (const char* at = words.position; at < scan_limit && *at == ' ') {
        const unsigned digits = scan_eight_digits(at + 1, index);
        if (digits > 0 && at[digits + 1] == ':')
          stop = scan_number<Scalar>(at + digits + 2, '.', value, spelling);
      }
      if (stop != nullptr && WordCursor::is_space(*stop) && index < limits::columns) {
        if (refuses_long && (spelling & Spelling::long_number) != 0) file_.refuse_rounding(stop);
        words.position = stop;
      } else if (!take_pair(words, index, value)) {
        break;
      }
      indices[entry] = static_cast<std::uint32_t>(index);
      values[entry] = static_cast<Scalar>(value);
      increasing &= index >= least;
    }
    if (!increasing) sort_row({first, entry}, line);
    return entry;
  }

  /// Any pair, however it is written. Returns false at the end of the line.
  [[gnu::noinline]] bool take_pair(WordCursor& words, std::uint64_t& index, double& value) const {
    std::string_view word = words.next();
    while (word.starts_with("qid:")) word = words.next();
    if (word.empty()) return false;
    const std::size_t colon = word.find(':');
    const std::string_view digits = word.substr(0, colon);
    if (colon == word.npos || digits.empty() ||
        !std::all_of(digits.begin(), digits.end(), is_digit)) {
      file_.fail_at(word.data(), quote(word),
                    " is not a pair of an index and a value, such as 3:0.5, as svmlight needs");
    }
    index = from_text<std::uint64_t>(digits).value_or(UINT64_MAX);
    if (index >= limits::columns) {
      file_.fail_at(word.data(), "index ", quote(digits), " is past the limit of ", limits::columns,
                    " columns");
    }
    const std::string_view text = word.substr(colon + 1);
    const auto number =
        !text.empty() && is_missing(text, options_) ? std::nan("") : read_number(text);
    if (!number) file_.fail_at(word.data(), "the value in ", quote(word), " is not a number");
    value = *number;
    file_.check_fits<Scalar>(value, word.data(), options_);
    return true;
  }

  void sort_row(Interval entries, const char* line) {
    const std::vector<Scalar> values(&csr_->values[entries.begin],
                                     csr_->values.data() + entries.end);
    std::vector<std::uint64_t> keys;
    for (std::size_t i = 0; i < entries.size(); ++i)
      keys.push_back(std::uint64_t{csr_->indices[entries.begin + i]} << 32 | i);
    std::sort(keys.begin(), keys.end());
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (i > 0 && keys[i] >> 32 == keys[i - 1] >> 32)
        file_.fail_at(line, "index ", keys[i] >> 32, " is there twice");
      csr_->indices[entries.begin + i] = static_cast<std::uint32_t>(keys[i] >> 32);
      csr_->values[entries.begin + i] = values[keys[i] & UINT32_MAX];
    }
  }

  void name_classes(Schema& schema) {
    std::vector<const Dictionary*> seen;
    for (const Dictionary& labels : labels_) seen.push_back(&labels);
    TextColumn text(seen, options_, [](std::string_view label) { return std::string(label); });
    if (options_.like == nullptr) text.check_is_not_numbers(file_, "the label", options_);
    for (const Piece& piece : pieces_) {
      for (std::size_t row = piece.rows.begin; row < piece.rows.end; ++row) {
        targets_[row] = text.code(piece.thread, targets_[row]);
      }
    }
    schema.class_names = std::move(text.names);
  }

  /// Indices count from 1 unless a 0 occurs. A model trained from another base shifts them later.
  void settle_columns(Schema& schema) {
    std::size_t bound = 0;
    const char* line_with_zero = nullptr;
    for (const Piece& piece : pieces_) {
      bound = std::max(bound, piece.index_bound);
      if (line_with_zero == nullptr) line_with_zero = piece.line_with_zero;
    }
    bound = static_cast<std::size_t>(max_over(ranks_, static_cast<double>(bound)));
    const bool has_zero = on_any_rank(ranks_, line_with_zero != nullptr);
    const bool model_counts_from_zero = options_.like != nullptr && options_.like->index_base == 0;
    schema.index_base = options_.index_base.value_or(has_zero || model_counts_from_zero ? 0 : 1);
    schema.columns = bound;
    if (schema.index_base == 0) return;
    if (line_with_zero != nullptr)
      file_.fail_at(line_with_zero, "there is an index 0, but the index base is 1");
    schema.columns -= bound > 0 ? 1 : 0;
    team_.run(pieces_.size(), [&](std::size_t i, std::size_t) {
      std::uint32_t* indices = csr_->indices.data() + pieces_[i].entries.begin;
      for_each_index(pieces_[i].entries.size(), [=](std::size_t entry) { --indices[entry]; });
    });
  }

  void close_gaps(std::size_t& unlabelled) {
    std::size_t rows = 0;
    std::size_t entries = 0;
    for (const Piece& piece : pieces_) {
      close_gap(csr_->indices.data(), piece.entries.begin, entries, piece.entries.size());
      close_gap(csr_->values.data(), piece.entries.begin, entries, piece.entries.size());
      close_gap(targets_.data(), piece.rows.begin, rows, piece.rows.size());
      for (std::size_t row = piece.rows.begin; row < piece.rows.end; ++row) {
        csr_->starts[rows++] = csr_->starts[row] - piece.entries.begin + entries;
      }
      entries += piece.entries.size();
      unlabelled += piece.unlabelled;
    }
    targets_.resize(rows);
    csr_->starts.resize(rows + 1);
    csr_->starts[rows] = entries;
  }

  const TextFile& file_;
  const LoadOptions& options_;
  Communicator& ranks_;
  ThreadTeam team_;
  std::vector<Dictionary> labels_;
  bool has_labels_ = !options_.features_only;
  bool text_labels_ = false;
  std::vector<Piece> pieces_;
  std::vector<double> targets_;
  std::shared_ptr<CsrStorage<Scalar>> csr_ = std::make_shared<CsrStorage<Scalar>>();
};

}  // namespace snapml::detail
