// A plain stand-in for cuBLAS, which checks its arguments.

#include <algorithm>
#include <optional>

#include "linear/blas.hpp"

// NOLINTBEGIN(readability-identifier-naming): these are cuBLAS's names

struct cublasContext {
  int device = 0;
  std::optional<cudaStream_t> stream;
};

namespace {

/// Stored column by column.
struct Operand {
  const double* cells;
  int stride;
  bool is_transposed;

  bool holds(int rows, int columns) const {
    if (is_transposed) std::swap(rows, columns);
    const std::size_t count = std::size_t(stride) * std::size_t(columns - 1) + std::size_t(rows);
    return rows > 0 && columns > 0 && stride >= rows &&
           emulator::is_on_device(cells, count * sizeof(double));
  }

  double at(std::ptrdiff_t row, std::ptrdiff_t column) const {
    return cells[is_transposed ? row * stride + column : column * stride + row];
  }
};

}  // namespace

const char* cublasGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_INVALID_VALUE ? "an unsupported value" : "execution failed";
}

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  int device = 0;
  if (cudaGetDevice(&device) != cudaSuccess) return CUBLAS_STATUS_EXECUTION_FAILED;
  *handle = new cublasContext{device, {}};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDgemm_v2(cublasHandle_t handle, cublasOperation_t a_form,
                              cublasOperation_t b_form, int m, int n, int k, const double* alpha,
                              const double* a, int lda, const double* b, int ldb,
                              const double* beta, double* c, int ldc) {
  const Operand left{a, lda, a_form == CUBLAS_OP_T};
  const Operand right{b, ldb, b_form == CUBLAS_OP_T};
  int device = 0;
  if (cudaGetDevice(&device) != cudaSuccess) return CUBLAS_STATUS_EXECUTION_FAILED;
  if (device != handle->device || !handle->stream || !left.holds(m, k) || !right.holds(k, n) ||
      !Operand{c, ldc, false}.holds(m, n))
    return CUBLAS_STATUS_INVALID_VALUE;
  const auto multiply = [=, scale = *alpha, kept = *beta] {
    for (std::ptrdiff_t column = 0; column < n; ++column) {
      double* sums = c + column * ldc;
      for (int row = 0; row < m; ++row) sums[row] = kept == 0 ? 0 : kept * sums[row];
      for (int i = 0; i < k; ++i) {
        const double factor = scale * right.at(i, column);
        for (int row = 0; row < m; ++row) sums[row] += left.at(row, i) * factor;
      }
    }
  };
  return emulator::enqueue(*handle->stream, multiply) == cudaSuccess
             ? CUBLAS_STATUS_SUCCESS
             : CUBLAS_STATUS_EXECUTION_FAILED;
}

// NOLINTEND(readability-identifier-naming)

const snapml::detail::cuda::BlasFunctions& snapml::detail::cuda::blas_functions() {
  static const BlasFunctions functions{cublasGetStatusString, cublasCreate_v2, cublasDestroy_v2,
                                       cublasSetStream_v2, cublasDgemm_v2};
  return functions;
}
