#include "linear/blas.hpp"

namespace snapml::detail::cuda {

void Blas::multiply(BlasMatrix a, BlasMatrix b, double kept, double* product, std::size_t stride) {
  const BlasFunctions& blas = blas_functions();
  const auto check_status = [&](cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS)
      fail<DeviceError>("cuBLAS failed: ", std::string(blas.status_text(status)));
  };
  const DeviceScope scope(gpu_.id());
  if (!handle_) {
    cublasHandle_t handle = nullptr;
    check_status(blas.create(&handle));
    handle_ = {handle, [destroy = blas.destroy, id = gpu_.id()](cublasHandle_t own) {
                 const DeviceScope on_own(id, std::nothrow);
                 destroy(own);
               }};
    check_status(blas.set_stream(handle, cudaStreamPerThread));
  }
  const auto form = [](BlasMatrix matrix) {
    return matrix.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  };
  const auto stride_of = [](BlasMatrix matrix) {
    return static_cast<int>(matrix.is_transposed ? matrix.columns : matrix.rows);
  };
  const double one = 1;
  check_status(blas.multiply(handle_.get(), form(a), form(b), static_cast<int>(a.rows),
                             static_cast<int>(b.columns), static_cast<int>(a.columns), &one,
                             a.cells, stride_of(a), b.cells, stride_of(b), &kept, product,
                             static_cast<int>(stride)));
}

}  // namespace snapml::detail::cuda
