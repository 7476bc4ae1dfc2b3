#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "snapml/core/error.hpp"
#include "snapml/io/load_options.hpp"

namespace snapml::detail {

[[noreturn, gnu::cold]] inline void refuse_absent_column(const std::string& name,
                                                         const std::vector<std::string>& names,
                                                         const std::string& file) {
  constexpr std::size_t most_listed = 30;
  std::string listed;
  for (std::size_t i = 0; i < std::min(names.size(), most_listed); ++i)
    listed.append(i > 0 ? ", " : "").append(quote(names[i]));
  fail<DataError>(file, " has no column ", quote(name), "; its columns are ", listed,
                  names.size() > most_listed ? " and more" : "");
}

/// The position that `reference` means among a file's `width` columns. `names` may be empty.
[[gnu::cold]] inline std::size_t find_column(const ColumnRef& reference,
                                             const std::vector<std::string>& names,
                                             std::size_t width, const std::string& file) {
  const std::string& text = reference.text;
  if (const auto found = std::find(names.begin(), names.end(), text); found != names.end()) {
    if (std::find(found + 1, names.end(), text) != names.end()) {
      fail<DataError>(file, " has two columns named ", quote(text), "; give a position");
    }
    return static_cast<std::size_t>(found - names.begin());
  }
  if (text == "last" && width > 0) return width - 1;
  if (const auto position = from_text<std::size_t>(text); position && *position < width)
    return *position;
  if (names.empty()) {
    fail<DataError>(file, " has no column ", quote(text), ": it has ", width,
                    " columns and no header. Give a position from 0, or last, or set the header "
                    "option (--header yes)");
  }
  refuse_absent_column(text, names, file);
}

}  // namespace snapml::detail
