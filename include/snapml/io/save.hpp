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
  /// 0 takes as many as the process is allowed, or a rank's share of those.
  int threads = 0;
  /// The ranks whose rows go into the one file, in their order. Rank 0 writes it.
  Communicator* communicator = nullptr;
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

template <class Scalar>
void write_rows(const Dataset<Scalar>& data, const ByteSink& sink, FileFormat format,
                const ThreadTeam& team, Communicator& ranks) {
  check_writable(data, format);
  const Dataset<Scalar> rows = in_shared_terms(ranks, data);
  if (format == FileFormat::snap) return write_snap(sink, ranks, rows);
  if (format == FileFormat::ibm_snap) {
    if (ranks.size() > 1) fail<ParameterError>("only one process can write IBM's snap layout");
    return write_ibm_snap(sink, rows);
  }
  const bool is_last = ranks.rank() + 1 == ranks.size();
  const bool starts_file = sum_before(ranks, rows.rows()) == 0 && (rows.rows() > 0 || is_last);
  write_in_turn(ranks, sink, [&](const ByteSink& own) {
    if (format == FileFormat::svmlight) return write_svmlight(own, team, rows, starts_file);
    write_table(own, team, rows, format == FileFormat::csv ? ',' : '\t', starts_file);
  });
}

}  // namespace detail

/// Only rank 0's sink is used.
template <class Scalar>
void write(const Dataset<Scalar>& data, const ByteSink& sink, FileFormat format, int threads,
           Communicator* communicator = nullptr) {
  Communicator& ranks = detail::or_self(communicator);
  const auto on_first_rank = [&](std::string_view bytes) {
    if (ranks.rank() == 0) sink(bytes);
  };
  ranks.fail_together([&] {
    detail::write_rows(data, on_first_rank, format, detail::ThreadTeam(threads, ranks.node()),
                       ranks);
  });
}

#ifdef SNAPML_PRECOMPILED
extern template void write(const Dataset<float>&, const ByteSink&, FileFormat, int, Communicator*);
extern template void write(const Dataset<double>&, const ByteSink&, FileFormat, int, Communicator*);
#endif

/// Replaces the file in one step, or throws and leaves it as it was.
template <class Scalar>
void save(const Dataset<Scalar>& data, const std::string& path, const SaveOptions& options = {}) {
  Communicator& ranks = detail::or_self(options.communicator);
  ranks.fail_together([&] {
    const std::optional<FileFormat> format =
        options.format ? options.format : format_of_extension(path);
    if (!format) {
      detail::fail<ParameterError>("the extension of ", path, " must be ",
                                   detail::Codec<FileFormat>::allowed({}));
    }
    detail::write_on_first_rank(ranks, path, [&](const ByteSink& sink) {
      write(data, sink, *format, options.threads, &ranks);
    });
  });
}

}  // namespace snapml
