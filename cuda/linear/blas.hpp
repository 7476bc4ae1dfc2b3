#pragma once

#include <cublas_v2.h>

#include "runtime/gpu.hpp"

namespace snapml::detail::cuda {

struct BlasFunctions {
  decltype(&cublasGetStatusString) status_text;
  decltype(&cublasCreate_v2) create;
  decltype(&cublasDestroy_v2) destroy;
  decltype(&cublasSetStream_v2) set_stream;
  decltype(&cublasDgemm_v2) multiply;
};

/// cuBLAS is loaded at its first use. It is hundreds of megabytes, which a program that never needs
/// it should not have to map, or even to have.
const BlasFunctions& blas_functions();

/// A matrix in device memory, column by column without gaps.
struct BlasMatrix {
  const double* cells;
  std::size_t rows;
  std::size_t columns;
  bool is_transposed = false;

  BlasMatrix transposed() const { return {cells, columns, rows, !is_transposed}; }
};

class Blas {
 public:
  explicit Blas(Gpu gpu) : gpu_(std::move(gpu)) {}

  /// Sets `product` to `a` times `b`, plus `kept` times itself. Its columns are `stride` apart.
  void multiply(BlasMatrix a, BlasMatrix b, double kept, double* product, std::size_t stride);

 private:
  Gpu gpu_;
  /// It is made at its first use, and holds memory of its own on the device.
  std::shared_ptr<cublasContext> handle_;
};

}  // namespace snapml::detail::cuda
