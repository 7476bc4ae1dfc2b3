// Writes a data file.
#pragma once

#include <optional>
#include <string>

#include "snapml/io/file_format.hpp"
#include "snapml/io/ibm_snap_format.hpp"
#include "snapml/io/snap_format.hpp"
#include "snapml/io/text_writers.hpp"

namespace snapml {

struct SaveOptions {
  /// Unless set, the path's extension tells it.
  std::optional<FileFormat> format{};
  /// 0 takes as many as the process is allowed.
  int threads = 0;
};

namespace detail {

/// Refuses to write a file that would silently lack part of the data.
template <class Scalar>
void check_writable(const Dataset<Scalar>& data, FileFormat format) {
  check_structure(data.features);
  const auto fits = [&](const Values& values) {
    return values.empty() || values.size() == data.rows();
  };
  if (!fits(data.targets) || !fits(data.weights) ||
      data.offsets.size() % std::max<std::size_t>(1, data.rows()) != 0 ||
      data.schema.columns != data.columns() || !data.schema.is_consistent()) {
    fail<DataError>("the dataset's targets, weights, offsets or schema do not match its features");
  }
  if (format != FileFormat::svmlight && format != FileFormat::ibm_snap) return;
  if (!data.weights.empty() || !data.offsets.empty()) {
    fail<DataError>(to_string(format),
                    " cannot hold weights or offsets; use CSV or the snap format");
  }
  for (std::size_t column = 0; column < data.schema.categories.size(); ++column) {
    if (!data.schema.is_categorical(column)) continue;
    fail<DataError>(to_string(format), " cannot hold the categories of column ",
                    data.schema.column_label(column), "; drop it, or use CSV or the snap format");
  }
}

}  // namespace detail

template <class Scalar>
void write(const Dataset<Scalar>& data, const ByteSink& sink, FileFormat format, int threads) {
  detail::check_writable(data, format);
  const detail::ThreadTeam team(threads);
  const Dataset<Scalar> rows = data.with_whole_rows();
  switch (format) {
    case FileFormat::csv:
      return detail::write_table(sink, team, rows, ',');
    case FileFormat::tsv:
      return detail::write_table(sink, team, rows, '\t');
    case FileFormat::svmlight:
      return detail::write_svmlight(sink, team, rows);
    case FileFormat::snap:
      return detail::write_snap(sink, rows);
    case FileFormat::ibm_snap:
      return detail::write_ibm_snap(sink, rows);
  }
}

#ifdef SNAPML_PRECOMPILED
extern template void write(const Dataset<float>&, const ByteSink&, FileFormat, int);
extern template void write(const Dataset<double>&, const ByteSink&, FileFormat, int);
#endif

/// Replaces the file in one step, or throws and leaves it as it was.
template <class Scalar>
void save(const Dataset<Scalar>& data, const std::string& path, const SaveOptions& options = {}) {
  const std::optional<FileFormat> format =
      options.format ? options.format : format_of_extension(path);
  if (!format) {
    detail::fail<ParameterError>("the extension of ", path, " must be ",
                                 detail::Codec<FileFormat>::allowed({}));
  }
  detail::write_atomically(
      path, [&](const ByteSink& sink) { write(data, sink, *format, options.threads); });
}

}  // namespace snapml
