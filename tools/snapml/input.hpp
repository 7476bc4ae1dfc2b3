// The program's files: standard input and output, compressed input, and the choice of scalar.
#pragma once

#include <string>
#include <vector>

#include "commands.hpp"
#include "snapml/io/load.hpp"

namespace snapml::tool {

/// "-" is standard input. A compressed file is unpacked.
FileBytes open_input(const std::string& path);

/// Rank 0 reads it for all, as only rank 0 has written it.
FileBytes open_model(const Request& request, const std::string& path);

/// Of all the ranks' files, with a file that they share counted once.
std::size_t total_bytes(const Request& request, const FileBytes& file);

FileFormat format_of(const Request& request, const FileBytes& file);

/// A file that goes with a model, or with a training file, has its columns settled by that.
LoadOptions options_like(const Schema& schema, const Request& request);

/// For rows whose target, if the request names one, is only to be left out.
LoadOptions options_without_target(const Request& request, const FileBytes& file);

/// Products magnify rounding, and a small file costs nothing in doubles.
Precision precision_for_arithmetic(const Request& request, const FileBytes& file);

AnyDataset read_data(const FileBytes& file, const LoadOptions& options, Precision precision);

/// Says on standard error how many rows of all ranks had no target, and returns that.
std::size_t note_dropped_rows(const Request& request, const std::string& file,
                              std::size_t own_rows);

/// Says the same of rows that have no value at all, and so get no result.
void note_empty_rows(const Request& request, const std::string& file, std::size_t own_rows);

/// Says, on all ranks, which file a DataError is about.
void naming_file(const Request& request, const std::string& file, detail::FunctionRef<void()> work);

/// Refuses, before any work is done, an output that cannot be written or would replace an input.
void check_output(const Request& request, const std::string& output,
                  const std::vector<std::string>& inputs);

/// Rank 0 writes the request's output, which is standard output if it is "-" or nothing. A file is
/// replaced in one step.
void write_output(const Request& request, detail::FunctionRef<void(const ByteSink&)> produce);

/// The lines of all ranks, in order. `columns` is about how many numbers one has.
void write_csv(const Request& request, const std::string& header, std::size_t rows,
               std::size_t columns,
               detail::FunctionRef<void(std::string&, std::size_t)> append_line);

void write_clusters(const Request& request, const std::vector<std::int64_t>& labels);

/// Returns how many rows of all ranks had none.
template <class Scalar>
std::size_t require_target(const Request& request, const std::string& file,
                           const Dataset<Scalar>& data) {
  const std::size_t dropped = note_dropped_rows(request, file, data.dropped_rows);
  if (!data.targets.empty() || data.rows() == 0) return dropped;
  detail::fail<DataError>(file,
                          " has no target. In a table, give its column with --target NAME, "
                          "--target POSITION or --target last");
}

}  // namespace snapml::tool
