#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "snapml/core/limits.hpp"
#include "snapml/core/text.hpp"

namespace snapml {

/// Sorted, distinct names. A cell or label holds a position among them.
using Names = std::vector<std::string>;

/// A column of a table that is not a feature.
struct SpecialColumn {
  std::string name;
  /// Among the file's columns, or -1 if there is no such column.
  std::int64_t position = -1;

  bool exists() const { return position >= 0; }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.name, self.position);
  }

  bool operator==(const SpecialColumn&) const = default;
};

/// What the columns and labels of a dataset mean. A model keeps the schema it was trained on.
struct Schema {
  static constexpr std::int64_t none = -1;

  std::uint64_t columns = 0;
  /// Empty, or one for each column.
  std::vector<std::string> column_names;
  /// Empty, or one list for each column. A column of numbers has an empty list.
  std::vector<Names> categories;
  /// Empty unless the labels are text.
  Names class_names;
  /// The index that an svmlight file gave to column 0.
  std::int64_t index_base = none;
  /// The rest is for tables: the file's width, and its columns that are not features.
  std::int64_t file_columns = none;
  SpecialColumn target;
  SpecialColumn weight;
  SpecialColumn offset;
  /// All of those but the target.
  std::vector<std::int64_t> dropped_positions;
  /// How the user said that numbers and missing values are spelt, if they did.
  std::string decimal_mark;
  std::vector<std::string> missing_cells;

  bool is_categorical(std::size_t column) const {
    return column < categories.size() && !categories[column].empty();
  }

  /// Its name, or the index that its file gave it.
  std::string column_name(std::size_t column) const {
    if (!column_names.empty()) return column_names[column];
    return detail::to_text(column + (index_base == 1 ? 1 : 0));
  }

  /// How messages refer to a column.
  std::string column_label(std::size_t column) const {
    return column < column_names.size() ? detail::quote(column_names[column])
                                        : detail::to_text(column);
  }

  /// Whether a schema read from a file can be trusted.
  bool is_consistent() const {
    const auto is_increasing = [](const auto& items) {
      return std::adjacent_find(items.begin(), items.end(), std::greater_equal<>()) == items.end();
    };
    const auto in_file = [&](std::int64_t position) {
      return position >= 0 && position < file_columns;
    };
    return columns <= limits::columns && (column_names.empty() || column_names.size() == columns) &&
           (categories.empty() || categories.size() == columns) &&
           std::all_of(categories.begin(), categories.end(), is_increasing) &&
           is_increasing(class_names) && index_base >= none && index_base <= 1 &&
           (!target.exists() || in_file(target.position)) &&
           std::all_of(dropped_positions.begin(), dropped_positions.end(), in_file);
  }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.columns, self.column_names, self.categories, self.class_names, self.index_base,
            self.file_columns, self.target, self.weight, self.offset, self.dropped_positions,
            self.decimal_mark, self.missing_cells);
  }

  bool operator==(const Schema&) const = default;
};

namespace detail {

template <class Item>
void sort_distinct(std::vector<Item>& items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

/// The position of `item` among sorted items.
template <class Item, class Key>
std::optional<std::size_t> find_sorted(const std::vector<Item>& items, const Key& item) {
  const auto found = std::lower_bound(items.begin(), items.end(), item);
  if (found == items.end() || *found != item) return std::nullopt;
  return static_cast<std::size_t>(found - items.begin());
}

}  // namespace detail
}  // namespace snapml
