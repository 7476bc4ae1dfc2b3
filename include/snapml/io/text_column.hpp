// From what each thread and rank saw of a text column to its sorted names.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "snapml/comm/collectives.hpp"
#include "snapml/io/csv_cells.hpp"
#include "snapml/io/dictionary.hpp"

namespace snapml::detail {

class TextColumn {
 public:
  Names names;

  /// `seen` has a dictionary for each thread, and `spell` gives the text that an entry stands for.
  [[gnu::cold]] TextColumn(std::span<const Dictionary* const> seen, const LoadOptions& options,
                           FunctionRef<std::string(std::string_view)> spell) {
    Communicator& ranks = or_self(options.communicator);
    for (const Dictionary* dictionary : seen) {
      for (const Dictionary::Entry& entry : dictionary->entries) {
        if (!is_missing(entry.text, options)) names.push_back(spell(entry.text));
      }
    }
    sort_distinct(names);
    names = gather_items(ranks, std::move(names));
    if (ranks.size() > 1) sort_distinct(names);
    tallies_.resize(names.size());
    for (const Dictionary* dictionary : seen) {
      std::vector<double>& codes = codes_.emplace_back();
      for (const Dictionary::Entry& entry : dictionary->entries) {
        const std::size_t count = dictionary->count(codes.size());
        codes.push_back(std::nan(""));
        if (is_missing(entry.text, options)) continue;
        const std::size_t code = *find_sorted(names, spell(entry.text));
        codes.back() = static_cast<double>(code);
        Tally& tally = tallies_[code];
        tally.count += count;
        if (tally.first == nullptr || entry.text.data() < tally.first)
          tally.first = entry.text.data();
      }
    }
    std::vector<std::uint64_t> counts;
    for (const Tally& tally : tallies_) counts.push_back(tally.count);
    ranks.sum(counts);
    for (std::size_t i = 0; i < counts.size(); ++i) tallies_[i].count = counts[i];
  }

  /// The position among `names` of one thread's entry, or NaN if it is missing.
  double code(std::size_t thread, double entry) const {
    return codes_[thread][static_cast<std::size_t>(entry)];
  }

  /// Refuses a column that is more likely numbers with a fault than categories.
  [[gnu::cold]] void check_is_not_numbers(const TextFile& file, const std::string& label,
                                          const LoadOptions& options) const {
    std::size_t number_cells = 0;
    std::size_t text_cells = 0;
    std::size_t texts = 0;
    bool all_dressed = true;
    bool has_placeholder = false;
    Names units;
    std::optional<std::size_t> first_text;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (is_number(names[i], options.decimal)) {
        number_cells += tallies_[i].count;
        continue;
      }
      ++texts;
      if (const char* first = tallies_[i].first;
          first != nullptr && (!first_text || first < tallies_[*first_text].first))
        first_text = i;
      text_cells += tallies_[i].count;
      all_dressed = all_dressed && is_dressed_number(names[i]);
      has_placeholder |= is_placeholder(names[i]);
      if (units.size() < 2 && (units.empty() || units[0] != unit_of(names[i])))
        units.emplace_back(unit_of(names[i]));
    }
    // Every rank comes to the same verdict, but only one that has such a cell can point to it.
    if (!first_text) return;
    const auto refuse = [&](const char* reason) {
      fail<DataError>(file.place(tallies_[*first_text].first), ", ", label, ": ",
                      quote(names[*first_text]), reason,
                      ", or name the column as categorical (--categorical)");
    };
    constexpr std::size_t few = 20;
    if (all_dressed || (texts > few && units.size() == 1 && !units[0].empty())) {
      refuse(
          " is a formatted number. Save plain numbers, set the decimal option (--decimal) if marks "
          "group the thousands");
    }
    // A short list such as 2, 3, 4, more is a set of categories.
    const bool is_short_list = !has_placeholder && names.size() <= few / 2 && text_cells > 1 &&
                               9 * text_cells > number_cells;
    if ((number_cells >= text_cells && !is_short_list) ||
        (names.size() - texts > few && texts <= 3)) {
      refuse(
          " is not a number, but the column holds numbers. Correct it, list it as a missing value "
          "(--missing)");
    }
  }

 private:
  /// As people and spreadsheets write for a number that they do not have.
  static bool is_placeholder(std::string_view text) {
    return text.starts_with('#') || text == "None" || text == "none" ||
           text.find_first_not_of("-.*_/ ") == text.npos;
  }

  /// What follows the number that a text starts with.
  static std::string_view unit_of(std::string_view text) {
    const std::size_t end = text.find_first_not_of("0123456789.,-");
    return end == 0 || end == text.npos ? "" : trim(text.substr(end));
  }

  struct Tally {
    /// On all ranks.
    std::size_t count = 0;
    /// On this one.
    const char* first = nullptr;
  };

  std::vector<Tally> tallies_;
  std::vector<std::vector<double>> codes_;
};

}  // namespace snapml::detail
