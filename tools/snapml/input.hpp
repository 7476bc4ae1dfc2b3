// The program's files: standard input and output, compressed input, and the choice of scalar.
#pragma once

#include <string>
#include <vector>

#include "commands.hpp"
#include "snapml/io/load.hpp"

namespace snapml::tool {

/// "-" is standard input. A compressed file is unpacked.
FileBytes open_input(const std::string& path);

AnyDataset read_data(const FileBytes& file, const LoadOptions& options, Precision precision);

/// Says on standard error how many rows had no target.
void note_dropped_rows(const std::string& file, std::size_t rows);

/// Refuses, before any work is done, an output that cannot be written or would replace an input.
void check_output(const std::string& output, const std::vector<std::string>& inputs);

/// "-" or nothing is standard output. A file is replaced in one step.
void write_output(const std::string& path, detail::FunctionRef<void(const ByteSink&)> produce);

template <class Scalar>
void require_target(const std::string& file, const Dataset<Scalar>& data) {
  note_dropped_rows(file, data.dropped_rows);
  if (!data.targets.empty() || data.rows() == 0) return;
  detail::fail<DataError>(file,
                          " has no target. In a table, give its column with --target NAME, "
                          "--target POSITION or --target last");
}

}  // namespace snapml::tool
