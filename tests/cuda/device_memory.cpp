#include "device_memory.hpp"

#include <cuda_runtime.h>

#include <stdexcept>

namespace snapml::test {
namespace {

void must(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

}  // namespace

const void* DeviceCopies::copy(const void* from, std::size_t bytes) {
  const int earlier = current_device();
  void* block = nullptr;
  must(cudaSetDevice(device_));
  must(cudaMalloc(&block, bytes));
  blocks_.emplace_back(block, cudaFree);
  must(cudaMemcpy(block, from, bytes, cudaMemcpyDefault));
  must(cudaSetDevice(earlier));
  return block;
}

int current_device() {
  int device = 0;
  must(cudaGetDevice(&device));
  return device;
}

}  // namespace snapml::test
