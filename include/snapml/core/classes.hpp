// Between the user's labels and class numbers.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "snapml/core/bytes.hpp"
#include "snapml/core/portability.hpp"
#include "snapml/core/schema.hpp"
#include "snapml/core/values.hpp"
#include "snapml/core/vectors.hpp"

namespace snapml::detail {

/// A model's classes, sorted.
struct ClassList {
  /// The labels or, if they are text, 0, 1, 2 and so on.
  const std::vector<double>& values;
  const Names& names;

  std::string label(std::size_t index) const {
    return names.empty() ? to_text(values[index]) : names[index];
  }

  std::optional<std::size_t> find(std::string_view text) const {
    if (!names.empty()) return find_sorted(names, text);
    const auto number = from_text<double>(text);
    return number ? find_sorted(values, *number) : std::nullopt;
  }

  /// Each row's class. A row without weight may have any label, and gets class 0.
  std::vector<std::uint16_t> number(const Values& labels, const Schema& schema,
                                    const Values& weights) const {
    std::vector<std::optional<std::size_t>> of_name;
    of_name.reserve(schema.class_names.size());
    for (const std::string& name : schema.class_names) of_name.push_back(find(name));
    // A file's numbers are labels even if the model's are text. A bare array's are positions.
    const bool by_text = !names.empty() && schema.file_columns != Schema::none;

    std::vector<std::uint16_t> classes(labels.size());
    const bool is_plain = of_name.empty() && !by_text && weights.empty();
    for (std::size_t row = is_plain ? number_quickly(labels, 0, classes.data()) : 0;
         row < labels.size(); ++row) {
      if (weights.at_or(row, 1) == 0) continue;
      const double label = labels[row];
      const auto found = !of_name.empty() ? of_name[static_cast<std::size_t>(label)]
                         : by_text        ? find(to_text(label))
                                          : find_number(label);
      if (!found) {
        const std::string text =
            of_name.empty() ? to_text(label) : schema.class_names[static_cast<std::size_t>(label)];
        fail<DataError>("the label ", quote(text), " of row ", row, " was not seen in training");
      }
      classes[row] = static_cast<std::uint16_t>(*found);
    }
    return classes;
  }

  /// Numbers whole batches of labels from `first` on, for as long as all are known. Returns the row
  /// that it got to. It does nothing for many classes. `classes` may be null.
  std::size_t number_quickly(const Values& labels, std::size_t first,
                             std::uint16_t* classes) const {
    constexpr std::size_t batch = 8;
    for (; values.size() <= 4 && first + batch <= labels.size(); first += batch) {
      Int64s numbers[batch / 2] = {};
      Int64s matches{};
      for (std::size_t k = 0; k < values.size(); ++k) {
        SNAPML_UNROLL
        for (std::size_t i = 0; i < batch / 2; ++i) {
          const auto is_equal =
              (Int64s)(load_unaligned<Doubles>(labels.data() + first + 2 * i) == values[k]);
          numbers[i] |= is_equal & static_cast<std::int64_t>(k);
          matches -= is_equal;
        }
      }
      if (matches[0] + matches[1] != batch) break;
      SNAPML_UNROLL
      for (std::size_t i = 0; i < batch; ++i) {
        if (classes != nullptr)
          classes[first + i] = static_cast<std::uint16_t>(numbers[i / 2][i % 2]);
      }
    }
    return first;
  }

  // Labels come in no order, so the search has no branches to mispredict.
  std::optional<std::size_t> find_number(double label) const {
    std::size_t at = 0;
    for (std::size_t count = values.size(); count > 1; count -= count / 2) {
      at += count / 2 * static_cast<std::size_t>(values[at + count / 2] <= label);
    }
    return !values.empty() && values[at] == label ? std::optional(at) : std::nullopt;
  }
};

}  // namespace snapml::detail
