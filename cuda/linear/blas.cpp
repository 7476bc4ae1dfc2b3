#include "linear/blas.hpp"

namespace snapml::detail::cuda {
namespace {

void check_blas(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    fail<DeviceError>("cuBLAS failed: ", std::string(blas_functions().status_text(status)));
}

std::shared_ptr<cublasContext> make_handle(int device) {
  const BlasFunctions& blas = blas_functions();
  cublasHandle_t made = nullptr;
  check_blas(blas.create(&made));
  std::shared_ptr<cublasContext> handle(made, [destroy = blas.destroy, device](cublasHandle_t own) {
    const DeviceScope scope(device, std::nothrow);
    destroy(own);
  });
  check_blas(blas.set_stream(made, cudaStreamPerThread));
  return handle;
}

}  // namespace

void Blas::multiply(BlasMatrix a, BlasMatrix b, double kept, double* product, std::size_t stride) {
  const auto form = [](BlasMatrix matrix) {
    return matrix.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  };
  const auto stride_of = [](BlasMatrix matrix) {
    return static_cast<int>(matrix.is_transposed ? matrix.columns : matrix.rows);
  };
  const DeviceScope scope(gpu_.id());
  if (!handle_) handle_ = make_handle(gpu_.id());
  const double one = 1;
  check_blas(blas_functions().multiply(handle_.get(), form(a), form(b), static_cast<int>(a.rows),
                                       static_cast<int>(b.columns), static_cast<int>(a.columns),
                                       &one, a.cells, stride_of(a), b.cells, stride_of(b), &kept,
                                       product, static_cast<int>(stride)));
}

}  // namespace snapml::detail::cuda
