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

AnyDataset read_data(const FileBytes& file, const LoadOptions& options, Precision precision);

/// Says on standard error how many rows of all ranks had no target, and returns that.
std::size_t note_dropped_rows(const Request& request, const std::string& file,
                              std::size_t own_rows);

/// Refuses, before any work is done, an output that cannot be written or would replace an input.
void check_output(const Request& request, const std::string& output,
                  const std::vector<std::string>& inputs);

/// Rank 0 writes the request's output, which is standard output if it is "-" or nothing. A file is
/// replaced in one step.
void write_output(const Request& request, detail::FunctionRef<void(const ByteSink&)> produce);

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
