#pragma once

#include "linear/features.hpp"
#include "linear/host_steps.hpp"
#include "runtime/row_data.hpp"
#include "runtime/row_list.hpp"

namespace snapml::detail::cuda {

/// Only the features can be streamed. What each row has beside them stays on the device.
struct Design::State {
  State(const Cuda& given_backend, const AnyMatrix& matrix, std::size_t columns,
        const Responses& responses);

  /// The rows that the last pass took.
  Features& taken() { return thinning == 1 ? features : *sample; }
  PassRows rows_under(const RowLoss& loss) const { return {responses, loss, thinning}; }

  Cuda backend;
  Gpu gpu{backend};
  std::span<const double> host_weights;
  DeviceTargets targets;
  DeviceArray<double> weights;
  DeviceArray<double> offsets;
  Responses responses;
  Features features;
  HostDesign on_host;
  /// As `column_shifts` gives them.
  Vector shifts;
  bool is_far = false;

  /// The rows of thinned passes are a copy, so that those passes need not stream all the others.
  std::size_t thinning = 1;
  std::shared_ptr<const void> sample_storage;
  std::optional<Features> sample;

  /// Row by row, at the last two points. Either of them may be the last that was tried.
  DeviceArray<double> accepted{gpu};
  DeviceArray<double> trial{gpu};
  const double* last_scores = nullptr;
  /// For a softmax, at the last point tried.
  DeviceArray<double> probabilities{gpu};

  Vector ruler;
  DeviceArray<double> leverages{gpu};
  bool has_leverages = false;
  /// One for each row, for whatever step is running.
  DeviceArray<double> row_values{gpu};
  RowList hessian_rows{gpu};
  Reducer reducer{gpu};
  LineSums class_sums{gpu};
};

}  // namespace snapml::detail::cuda
