// What becomes of each column of a table.
#pragma once

#include <unordered_map>
#include <utility>
#include <vector>

#include "snapml/io/column_lookup.hpp"
#include "snapml/io/csv_dialect.hpp"

namespace snapml::detail {

struct PlannedColumn {
  /// The first three index a row's special values.
  enum Role : std::uint8_t { target, weight, offset, feature, dropped };
  static constexpr std::size_t special_roles = 3;

  Role role = feature;
  bool is_text = false;
  /// Whether the user or a model has said if it is text.
  bool is_settled = false;
  /// Among the features.
  std::uint32_t index = 0;

  bool is_numeric_feature() const { return role == feature && !is_text; }
};

class TablePlan {
 public:
  std::vector<PlannedColumn> columns;
  /// All but the categories and class names.
  Schema schema;

  [[gnu::cold]] TablePlan(const TextFile& file, const Dialect& dialect, const LoadOptions& options)
      : columns(dialect.width), file_(file), names_(dialect.names) {
    if (dialect.has_row_labels()) columns[0].role = PlannedColumn::dropped;
    options.like != nullptr ? follow(*options.like, options) : obey(options);
    if (options.like != nullptr) take_kinds(*options.like);
    for (const ColumnRef& column : options.categorical) settle(columns[find(column)], true);
    for (std::size_t position = 0; position < columns.size(); ++position) {
      PlannedColumn& column = columns[position];
      if (options.features_only && column.role <= PlannedColumn::weight)
        column.role = PlannedColumn::dropped;
      if (column.role == PlannedColumn::weight || column.role == PlannedColumn::offset)
        settle(column, false);
      if (!column.is_settled)
        column.is_text = column.role != PlannedColumn::dropped && dialect.shows_text(position);
      describe(position);
    }
    schema.file_columns = static_cast<std::int64_t>(columns.size());
  }

  /// How messages refer to a column.
  std::string label(std::size_t position) const {
    return names_.empty() ? concat("column ", position + 1, " (position ", position, ")")
                          : concat("column ", position + 1, " (", quote(names_[position]), ")");
  }

 private:
  std::size_t find(const ColumnRef& column) const {
    return find_column(column, names_, columns.size(), file_.name());
  }

  static void settle(PlannedColumn& column, bool is_text) {
    column.is_text = is_text;
    column.is_settled = true;
  }

  void assign(std::size_t position, PlannedColumn::Role role) {
    if (columns[position].role < PlannedColumn::feature && columns[position].role != role) {
      fail<ParameterError>(label(position),
                           " cannot be more than one of target, weight and offset");
    }
    for (PlannedColumn& column : columns)
      column.role = column.role == role ? PlannedColumn::dropped : column.role;
    columns[position].role = role;
  }

  bool goes_by_name(const Schema& model) const {
    return !names_.empty() && !model.column_names.empty();
  }

  void obey(const LoadOptions& options) {
    for (const ColumnRef& column : options.drop)
      columns[find(column)].role = PlannedColumn::dropped;
    // A file to predict for need not have the target that was named in training.
    const std::string& target = options.target.text;
    const bool may_lack_target = options.features_only && !names_.empty() &&
                                 std::count(names_.begin(), names_.end(), target) == 0;
    if (!target.empty() && !may_lack_target) assign(find(target), PlannedColumn::target);
    if (!options.weight.empty()) assign(find(options.weight), PlannedColumn::weight);
    if (!options.offset.empty()) assign(find(options.offset), PlannedColumn::offset);
  }

  std::size_t count_features() const {
    std::size_t features = 0;
    for (const PlannedColumn& column : columns)
      features += column.role == PlannedColumn::feature ? 1 : 0;
    return features;
  }

  void follow(const Schema& model, const LoadOptions& options) {
    if (goes_by_name(model)) follow_names(model);
    obey(options);
    if (!goes_by_name(model) && count_features() != model.columns) {
      follow_positions(model);
      obey(options);
    }
    const auto is_offset = [](const PlannedColumn& column) {
      return column.role == PlannedColumn::offset;
    };
    if (model.offset.exists() && options.offset.empty() &&
        std::none_of(columns.begin(), columns.end(), is_offset)) {
      fail<DataError>(file_.name(), " lacks the offset column that the model was trained with");
    }
  }

  void follow_names(const Schema& model) {
    for (std::size_t i = 0; i < model.columns; ++i)
      model_columns_.emplace(model.column_names[i], i);
    Names present = names_;
    sort_distinct(present);
    for (const std::string& name : model.column_names) {
      if (!find_sorted(present, name)) refuse_absent_column(name, names_, file_.name());
    }
    for (std::size_t position = 0; position < columns.size(); ++position) {
      const std::string& name = names_[position];
      const bool is_feature = model_columns_.contains(name);
      columns[position].role = is_feature ? PlannedColumn::feature : PlannedColumn::dropped;
      if (is_feature) continue;
      if (model.target.exists() && name == model.target.name)
        assign(position, PlannedColumn::target);
      if (model.weight.exists() && name == model.weight.name)
        assign(position, PlannedColumn::weight);
      if (model.offset.exists() && name == model.offset.name)
        assign(position, PlannedColumn::offset);
    }
  }

  /// The table may be laid out as the training file was, with or without its target.
  void follow_positions(const Schema& model) {
    // This is the name that the writers give to a target that had none.
    const auto named = std::find(names_.begin(), names_.end(), "target");
    if (named != names_.end() && count_features() == model.columns + 1) {
      return assign(static_cast<std::size_t>(named - names_.begin()), PlannedColumn::target);
    }
    const bool is_whole = std::cmp_equal(columns.size(), model.file_columns);
    if (!is_whole &&
        !(model.target.exists() && std::cmp_equal(columns.size() + 1, model.file_columns)))
      return;
    if (is_whole && model.target.exists())
      assign(static_cast<std::size_t>(model.target.position), PlannedColumn::target);
    for (const std::int64_t position : model.dropped_positions) {
      const auto here = static_cast<std::size_t>(
          position - (!is_whole && position > model.target.position ? 1 : 0));
      if (here >= columns.size()) continue;
      columns[here].role = position == model.weight.position   ? PlannedColumn::weight
                           : position == model.offset.position ? PlannedColumn::offset
                                                               : PlannedColumn::dropped;
    }
  }

  void take_kinds(const Schema& model) {
    const std::size_t features = count_features();
    for (std::size_t position = 0, next = 0; position < columns.size(); ++position) {
      PlannedColumn& column = columns[position];
      if (column.role == PlannedColumn::target) settle(column, !model.class_names.empty());
      // A wrong width is reported when the data meets the model.
      if (column.role != PlannedColumn::feature || features != model.columns) continue;
      settle(column,
             model.is_categorical(goes_by_name(model) ? model_columns_[names_[position]] : next++));
    }
  }

  void describe(std::size_t position) {
    PlannedColumn& column = columns[position];
    if (column.role == PlannedColumn::feature) {
      column.index = static_cast<std::uint32_t>(schema.columns++);
      if (!names_.empty()) schema.column_names.push_back(names_[position]);
      return;
    }
    const SpecialColumn special{names_.empty() ? "" : names_[position],
                                static_cast<std::int64_t>(position)};
    if (column.role == PlannedColumn::weight) schema.weight = special;
    if (column.role == PlannedColumn::offset) schema.offset = special;
    if (column.role == PlannedColumn::target) {
      schema.target = special;
    } else {
      schema.dropped_positions.push_back(special.position);
    }
  }

  const TextFile& file_;
  const std::vector<std::string>& names_;
  std::unordered_map<std::string_view, std::size_t> model_columns_;
};

}  // namespace snapml::detail
