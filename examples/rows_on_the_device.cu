// Trains on rows that a kernel has made, without their leaving the device.

#include <cstdio>
#include <snapml/snapml.hpp>

__global__ void make_rows(unsigned rows, float* x, double* y) {
  const unsigned row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  x[2 * row] = static_cast<float>(row % 101);
  x[2 * row + 1] = static_cast<float>(row % 7);
  y[row] = 3 * x[2 * row] - 2 * x[2 * row + 1];
}

int main() try {
  const snapml::Cuda backend;
  backend.devices_in_use();

  const unsigned rows = 1 << 22;
  float* x = nullptr;
  double* y = nullptr;
  if (cudaMalloc(&x, 2 * rows * sizeof(float)) != cudaSuccess ||
      cudaMalloc(&y, rows * sizeof(double)) != cudaSuccess)
    throw std::bad_alloc();
  make_rows<<<rows / 256, 256>>>(rows, x, y);

  snapml::LinearRegression<float, snapml::Cuda> model({}, backend);
  model.fit(snapml::MatrixView(x, rows, 2), std::span(y, rows));
  std::printf("the coefficients are %.3f and %.3f\n", model.coef()(0, 0), model.coef()(0, 1));
  cudaFree(x);
  cudaFree(y);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
