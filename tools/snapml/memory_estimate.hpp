// How much memory a job should ask for.
#pragma once

#include "commands.hpp"
#include "report.hpp"
#include "snapml/core/dataset.hpp"

namespace snapml::tool {

/// The bytes of all ranks' files that are parsed, and those that each rank holds whole.
struct SourceBytes {
  double parsed;
  double held;
};

/// Adds the MiB that a rank needs, for each family of estimators with its default parameters.
/// `filled_cells` are this rank's that are not zero.
template <class Scalar>
void add_memory_estimate(Report& report, const Request& request, SourceBytes source,
                         const Dataset<Scalar>& data, std::size_t filled_cells);

}  // namespace snapml::tool
