// Puts a dataset's features into the terms of a model's schema.
#pragma once

#include <limits>
#include <unordered_map>
#include <utility>
#include <vector>

#include "snapml/core/dataset.hpp"
#include "snapml/core/function_ref.hpp"

namespace snapml::detail {

/// Where each of the data's columns goes in the model, and what its values become there.
class ColumnMap {
 public:
  static constexpr std::size_t unused = SIZE_MAX;

  [[gnu::cold]] ColumnMap(const Schema& data, std::size_t columns, bool sparse,
                          const Schema& model) {
    if (!data.column_names.empty() && !model.column_names.empty()) {
      if (data.column_names != model.column_names) match_names(data, model);
    } else if (sparse) {
      if (data.index_base != Schema::none && model.index_base != Schema::none) {
        shift_ = data.index_base - model.index_base;
      }
    } else if (columns != model.columns) {
      match_file_positions(data, columns, model);
    }
    if (data.categories.empty() && model.categories.empty()) return;
    recodings_.resize(columns);
    for (std::size_t column = 0; column < columns; ++column) {
      if (destination(column) < model.columns) match_categories(data, column, model);
    }
  }

  bool is_identity() const { return destinations_.empty() && shift_ == 0 && !recodes_; }
  bool recodes() const { return recodes_; }

  /// May be past the model's last column, in which case the column is not wanted.
  std::size_t destination(std::size_t column) const {
    return destinations_.empty() ? column + static_cast<std::size_t>(shift_)
                                 : destinations_[column];
  }

  double recode(std::size_t column, double value) const {
    if (!recodes_ || !recodings_[column]) return value;
    const auto found = recodings_[column]->find(value);
    return found == recodings_[column]->end() ? std::numeric_limits<double>::quiet_NaN()
                                              : found->second;
  }

 private:
  void match_names(const Schema& data, const Schema& model) {
    std::unordered_map<std::string_view, std::size_t> positions;
    for (std::size_t column = 0; column < data.column_names.size(); ++column) {
      const auto [entry, is_new] = positions.emplace(data.column_names[column], column);
      if (!is_new) entry->second = unused;
    }
    destinations_.assign(data.column_names.size(), unused);
    for (std::size_t column = 0; column < model.columns; ++column) {
      const auto found = positions.find(model.column_names[column]);
      if (found == positions.end()) {
        fail<DataError>("the data has no column ", model.column_label(column),
                        ", which the model was trained on");
      }
      if (found->second == unused || destinations_[found->second] != unused) {
        fail<DataError>("the name ", model.column_label(column), " is used for two columns");
      }
      destinations_[found->second] = column;
    }
  }

  // A table without names may still hold the columns that training left out, where they stood.
  void match_file_positions(const Schema& data, std::size_t columns, const Schema& model) {
    const bool has_target = !data.target.exists() && std::cmp_equal(columns, model.file_columns);
    if (has_target || columns == model.columns + model.dropped_positions.size()) {
      std::size_t next = 0;
      const auto& dropped = model.dropped_positions;
      for (std::int64_t position = 0; destinations_.size() < columns; ++position) {
        if (position == model.target.position) {
          if (has_target) destinations_.push_back(unused);
        } else {
          const bool is_dropped = std::count(dropped.begin(), dropped.end(), position) > 0;
          destinations_.push_back(is_dropped ? unused : next++);
        }
      }
      if (next == model.columns) return;
    }
    fail<DataError>("the data has ", columns, " feature columns; the model was trained on ",
                    model.columns);
  }

  void match_categories(const Schema& data, std::size_t column, const Schema& model) {
    const std::size_t target = destination(column);
    if (data.is_categorical(column)) {
      const Names& names = data.categories[column];
      if (model.is_categorical(target) && names == model.categories[target]) return;
      recode_names(data, column,
                   model.is_categorical(target) ? &model.categories[target] : nullptr);
    } else if (model.is_categorical(target) && data.file_columns != Schema::none) {
      // In a file, these numbers are names. In a bare matrix they would be the model's own codes.
      start_recoding(column) = codes_by_number(model.categories[target]);
    }
  }

  /// `known` is null if the model's column held numbers.
  void recode_names(const Schema& data, std::size_t column, const Names* known) {
    const Names& names = data.categories[column];
    const auto by_number = codes_by_number(known != nullptr ? *known : Names());
    auto& recoding = start_recoding(column);
    for (std::size_t i = 0; i < names.size(); ++i) {
      const auto code = static_cast<double>(i);
      const auto number = from_text<double>(names[i]);
      if (known == nullptr) {
        if (!number)
          fail<DataError>("column ", data.column_label(column), " has the text ", quote(names[i]),
                          ", but held numbers in training");
        recoding[code] = *number;
      } else if (const auto found = find_sorted(*known, names[i])) {
        recoding[code] = static_cast<double>(*found);
      } else if (number && by_number.contains(*number)) {
        recoding[code] = by_number.at(*number);
      }
    }
  }

  /// Lets 2.0 find the category 2.
  static std::unordered_map<double, double> codes_by_number(const Names& names) {
    std::unordered_map<double, double> codes;
    for (std::size_t code = 0; code < names.size(); ++code) {
      if (const auto number = from_text<double>(names[code]))
        codes.emplace(*number, static_cast<double>(code));
    }
    return codes;
  }

  std::unordered_map<double, double>& start_recoding(std::size_t column) {
    recodes_ = true;
    return recodings_[column].emplace();
  }

  std::vector<std::size_t> destinations_;
  std::int64_t shift_ = 0;
  std::vector<std::optional<std::unordered_map<double, double>>> recodings_;
  bool recodes_ = false;
};

/// The data with the model's columns and category codes; its labels are left alone. It is copied
/// only if they differ. A sparse matrix may stay narrower or wider than the model.
template <class Scalar>
Dataset<Scalar> conform(const Dataset<Scalar>& data, const Schema& model,
                        const ThreadTeam& team = ThreadTeam(1)) {
  check_structure(data.features, team);
  const ColumnMap map(data.schema, data.columns(), data.features.is_sparse(), model);
  if (map.is_identity()) return data;
  Dataset<Scalar> result = data.on_host();
  const MatrixView<Scalar> features = result.features;

  const auto for_each_entry = [&](FunctionRef<void(std::size_t, std::size_t, Scalar)> emit) {
    features.for_each_stored([&](std::size_t row, std::size_t column, Scalar value) {
      if (map.destination(column) >= model.columns) return;
      emit(row, map.destination(column), static_cast<Scalar>(map.recode(column, value)));
    });
  };
  if (features.is_sparse() && !map.recodes()) {
    result.adopt(collect_csr<Scalar>(features.rows, for_each_entry), model.columns);
    return result;
  }
  Buffer<Scalar> cells(features.rows * model.columns, 0);
  // Absent entries are zeros, and category 0 may have another code in the model.
  for (std::size_t column = 0; features.is_sparse() && column < features.columns; ++column) {
    if (map.destination(column) >= model.columns) continue;
    const auto zero = static_cast<Scalar>(map.recode(column, 0));
    for (std::size_t row = 0; row < features.rows; ++row) {
      cells[row * model.columns + map.destination(column)] = zero;
    }
  }
  for_each_entry([&](std::size_t row, std::size_t column, Scalar value) {
    cells[row * model.columns + column] = value;
  });
  result.adopt(std::move(cells), features.rows, model.columns);
  return result;
}

}  // namespace snapml::detail
