// Reads a data file of any format, which is told by its content.
#pragma once

#include <string>
#include <variant>

#include "snapml/core/conform.hpp"
#include "snapml/io/csv_reader.hpp"
#include "snapml/io/file_format.hpp"
#include "snapml/io/file_share.hpp"
#include "snapml/io/ibm_snap_format.hpp"
#include "snapml/io/precision.hpp"
#include "snapml/io/snap_format.hpp"
#include "snapml/io/svmlight_reader.hpp"

namespace snapml {

/// Whether the bytes start as a gzip, bzip2, xz, zstd, lz4 or zip file does.
inline bool is_compressed(std::string_view bytes) {
  using namespace std::string_view_literals;
  const auto starts = [&](std::string_view magic) { return bytes.starts_with(magic); };
  return starts("\x1F\x8B") ||
         starts(
             "\xFD"
             "7zXZ") ||
         starts("\x28\xB5\x2F\xFD") || starts("\x04\x22\x4D\x18") || starts("PK\x03\x04") ||
         (starts("BZh") && bytes.size() > 10 && bytes.substr(4, 6) == "1AY&SY"sv);
}

[[gnu::cold]] inline FileFormat detect_format(const FileBytes& file) {
  const std::string_view bytes = file.bytes;
  if (bytes.starts_with(detail::data_file.magic)) return FileFormat::snap;
  if (detail::looks_like_ibm_snap(bytes)) return FileFormat::ibm_snap;
  const auto refuse = [&](const char* reason) { detail::fail<FileError>(file.name, reason); };
  if (bytes.starts_with(detail::model_file.magic)) refuse(" is a model, not data");
  if (bytes.starts_with(detail::checkpoint_file.magic)) refuse(" is a checkpoint, not data");
  if (is_compressed(bytes)) refuse(" is compressed or a workbook; unpack it, or save it as CSV");
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))
    refuse(" is UTF-16 text; save it as UTF-8");
  if (bytes.substr(0, 4096).find('\0') != bytes.npos) {
    refuse(" is neither UTF-8 text nor a snap file, or it is damaged");
  }
  return detail::looks_like_svmlight(detail::TextFile(file)) ? FileFormat::svmlight
                                                             : FileFormat::csv;
}

namespace detail {

[[gnu::cold]] inline void check_load_options(const LoadOptions& options) {
  if (options.part.index >= options.part.count) {
    fail<ParameterError>("part.index is ", options.part.index,
                         "; it must be below part.count, which is ", options.part.count);
  }
  if (options.part.count > 1 && options.communicator != nullptr)
    fail<ParameterError>("part is set, but the communicator chooses each rank's");
  if (options.decimal && options.decimal != '.' && options.decimal != ',') {
    fail<ParameterError>("decimal is ", quote({&*options.decimal, 1}), "; it must be '.' or ','");
  }
  check_parameter("index_base", options.index_base, Range::from_to(0, 1));
}

/// A named column is removed. One without a name is zeroed, so that the others keep their places.
template <class Scalar>
Dataset<Scalar> drop_columns(const Dataset<Scalar>& data, const std::vector<ColumnRef>& columns,
                             const std::string& file) {
  std::vector<bool> is_dropped(data.columns());
  for (const ColumnRef& column : columns) {
    is_dropped[find_column(column, data.schema.column_names, data.columns(), file)] = true;
  }
  Dataset<Scalar> result = data;
  if (data.schema.column_names.empty()) {
    result.adopt(collect_csr<Scalar>(data.rows(),
                                     [&](auto emit) {
                                       data.features.for_each_stored(
                                           [&](std::size_t row, std::size_t column, Scalar value) {
                                             if (!is_dropped[column]) emit(row, column, value);
                                           });
                                     }),
                 data.columns());
    return result;
  }
  Schema kept = data.schema;
  kept.column_names.clear();
  kept.categories.clear();
  for (std::size_t column = 0; column < data.columns(); ++column) {
    if (is_dropped[column]) continue;
    kept.column_names.push_back(data.schema.column_names[column]);
    if (!data.schema.categories.empty()) kept.categories.push_back(data.schema.categories[column]);
  }
  kept.columns = kept.column_names.size();
  result = conform(data, kept);
  result.schema = std::move(kept);
  return result;
}

/// svmlight and snap files say for themselves what their columns are for.
template <class Scalar>
Dataset<Scalar> apply_column_options(Dataset<Scalar> data, const LoadOptions& options,
                                     const std::string& file) {
  const auto contradicts = [&](const ColumnRef& column, const Values& values,
                               const SpecialColumn& stored) {
    if (column.empty() || (values.empty() && data.rows() > 0)) return !column.empty();
    return !stored.name.empty() && column.text != stored.name && column.text != "last" &&
           column.text != to_text(stored.position);
  };
  const Schema& schema = data.schema;
  if ((!options.features_only && contradicts(options.target, data.targets, schema.target)) ||
      contradicts(options.weight, data.weights, schema.weight) ||
      contradicts(options.offset, data.offsets, schema.offset) || !options.categorical.empty()) {
    fail<ParameterError>(file,
                         " is not a table, so its target, weight, offset and categorical columns "
                         "cannot be chosen now. Choose them when converting to it");
  }
  if (options.features_only) data.targets = data.weights = {};
  return options.drop.empty() ? data : drop_columns(data, options.drop, file);
}

template <class Scalar>
Dataset<Scalar> read_text(const TextFile& text, FileFormat format, LoadOptions options) {
  if (const Schema* like = options.like) {
    if (!options.decimal && !like->decimal_mark.empty()) options.decimal = like->decimal_mark[0];
    if (options.missing.empty()) options.missing = like->missing_cells;
  }
  Dataset<Scalar> data = format == FileFormat::svmlight
                             ? SvmlightReader<Scalar>(text, options).read()
                             : CsvReader<Scalar>(text, options).read();
  if (options.decimal) data.schema.decimal_mark = *options.decimal;
  data.schema.missing_cells = options.missing;
  return data;
}

template <class Scalar>
Dataset<Scalar> cut_part(const Dataset<Scalar>& data, Part part) {
  const Interval rows = even_part(data.rows(), part.count, part.index);
  return part.count > 1 ? data.slice(rows.begin, rows.size()) : data;
}

template <class Scalar>
Dataset<Scalar> read_binary(const FileBytes& file, FileFormat format, Part part, int threads) {
  if (format == FileFormat::ibm_snap)
    return cut_part(convert_scalar<Scalar>(IbmSnapReader(file).read()), part);
  const SnapFile snap(file);
  const ThreadTeam team(threads);
  return snap.description.scalar_bytes == 4
             ? convert_scalar<Scalar>(snap.map<float>(part, team), team)
             : convert_scalar<Scalar>(snap.map<double>(part, team), team);
}

/// The format of every rank's file. A blank file has no say.
[[gnu::cold]] inline FileFormat agree_on_format(Communicator& ranks, const FileBytes& file) {
  std::vector<FileFormat> formats;
  if (!is_blank(file)) formats.push_back(detect_format(file));
  const std::vector<FileFormat> all = gather_items(ranks, formats);
  if (!formats.empty() && formats[0] != all[0]) {
    fail<FileError>(file.name, " looks like ", to_string(formats[0]),
                    ", but another rank's file like ", to_string(all[0]),
                    ". If they are alike, set the format option (--format)");
  }
  return all.empty() ? FileFormat::csv : all[0];
}

template <class Scalar>
Dataset<Scalar> load_share(Communicator& ranks, const FileBytes& file, LoadOptions options) {
  check_load_options(options);
  options.threads = threads_for_rank(options.threads, ranks.node());
  const Part share = ranks.size() > 1 ? part_of_rank(ranks, file, options.own_file) : Part();
  const Part part = ranks.size() > 1 ? share : options.part;
  const FileFormat format = options.format ? *options.format : agree_on_format(ranks, file);
  const bool is_idle = ranks.size() > 1 && is_blank(file);
  const bool has_idle_rank = on_any_rank(ranks, is_idle);
  Dataset<Scalar> data;
  if (format == FileFormat::snap || format == FileFormat::ibm_snap) {
    if (!is_idle) data = read_binary<Scalar>(file, format, part, options.threads);
    const Schema shared =
        has_idle_rank ? agree_on_schema(ranks, data.schema, data.rows()) : Schema();
    if (is_idle) data.features.columns = (data.schema = shared).columns;
  } else {
    const FileBytes lent = has_idle_rank ? lend_head(ranks, file) : file;
    const TextFile text = is_idle ? TextFile(lent, {0, 0}) : TextFile(file, share);
    data = cut_part(read_text<Scalar>(text, format, options), options.part);
  }
  const bool is_table = format == FileFormat::csv || format == FileFormat::tsv;
  return is_table ? data : apply_column_options(data, options, file.name);
}

/// The bytes in a feature's value if this is a snap file, and otherwise 0.
inline std::size_t snap_scalar_bytes(const FileBytes& file) {
  return file.bytes.starts_with(data_file.magic) ? SnapFile(file).description.scalar_bytes : 0;
}

}  // namespace detail

/// A snap file of the same scalar is used where it is mapped, with no copy.
template <class Scalar>
Dataset<Scalar> load(const FileBytes& file, const LoadOptions& options = {}) {
  Communicator& ranks = detail::or_self(options.communicator);
  return detail::make_together(ranks,
                               [&] { return detail::load_share<Scalar>(ranks, file, options); });
}

#ifdef SNAPML_PRECOMPILED
extern template Dataset<float> load(const FileBytes&, const LoadOptions&);
extern template Dataset<double> load(const FileBytes&, const LoadOptions&);
#endif

template <class Scalar = float>
Dataset<Scalar> load(const std::string& path, const LoadOptions& options = {}) {
  FileBytes file;
  detail::or_self(options.communicator).tell_if_failing([&] { file = FileBytes::open(path); });
  return load<Scalar>(file, options);
}

using AnyDataset = std::variant<Dataset<float>, Dataset<double>>;

/// Holds the features as float unless that would merge values that the file tells apart.
/// A snap file keeps the scalar that it has.
/// It is a template only so that programs which do not call it do not compile both readers.
template <class Options = LoadOptions>
AnyDataset load_fitting(const FileBytes& file, Options options = {}) {
  Communicator& ranks = detail::or_self(options.communicator);
  return detail::make_together(ranks, [&]() -> AnyDataset {
    if (detail::on_any_rank(ranks, detail::snap_scalar_bytes(file) == 8))
      return load<double>(file, options);
    try {
      options.refuse_rounding = true;
      return load<float>(file, options);
    } catch (const PrecisionError&) {
      Dataset<double> data = load<double>(file, options);
      const detail::ThreadTeam team(options.threads, ranks.node());
      if (detail::needs_double(team, ranks, data.features)) return data;
      return detail::convert_scalar<float>(data, team);
    }
  });
}

}  // namespace snapml
