// How much memory a job should ask for.
#pragma once

#include "input.hpp"
#include "report.hpp"

namespace snapml::tool {

/// What training's memory depends on. The counts are of all ranks' rows.
struct JobShape {
  double ranks;
  double threads;
  double rows;
  double columns;
  /// Those that are not zero, and those that take room.
  double filled_cells;
  double stored_cells;
  bool is_sparse;
  double scalar_bytes;
  /// Text that is parsed, and what is unpacked on every rank.
  double text_bytes;
  double unpacked_bytes;
  /// The columns once categories are encoded for a linear model.
  double encoded_columns;
  /// 1 unless the targets look like more than two classes.
  double outputs;
  bool has_classes;
};

/// Adds the MiB for each rank, for each family of estimators with its default parameters.
void add_memory(Report& report, const JobShape& shape);

template <class Scalar>
JobShape measure_shape(const Request& request, const FileBytes& file, const Dataset<Scalar>& data,
                       std::size_t filled_cells);

}  // namespace snapml::tool
