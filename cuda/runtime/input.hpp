#pragma once

#include "runtime/gpu.hpp"

namespace snapml::detail::cuda {

/// A copy on the host of some cells of a dense matrix, which may be on a device.
template <class Scalar>
Dataset<Scalar> gather_dense(const Cuda& backend, const MatrixView<Scalar>& matrix,
                             std::span<const std::uint32_t> rows, Interval columns);

}  // namespace snapml::detail::cuda
