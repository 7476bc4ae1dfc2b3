#include "runtime/gpu.hpp"

#include <numeric>

namespace snapml {
namespace detail::cuda {
namespace {

std::size_t attribute_of(int id, cudaDeviceAttr attribute) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, id), "asking about a GPU");
  return static_cast<std::size_t>(value);
}

/// CUDA keeps the last error for whoever asks next, and that may be the user's own code.
void forget(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
}

cudaPointerAttributes locate(const void* address) {
  cudaPointerAttributes attributes{};
  if (address != nullptr) check(cudaPointerGetAttributes(&attributes, address), "locating memory");
  return attributes;
}

std::string size_text(std::size_t bytes) {
  return bytes < 10 << 20 ? concat(bytes, " bytes") : concat(bytes >> 20, " MiB");
}

}  // namespace

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  forget(status);
  fail<DeviceError>("CUDA failed while ", action, ": ", std::string(cudaGetErrorString(status)));
}

DeviceScope::DeviceScope(int id) : wanted_(id) {
  check(cudaGetDevice(&earlier_), "choosing a GPU");
  if (wanted_ != earlier_) check(cudaSetDevice(wanted_), "choosing a GPU");
}

DeviceScope::DeviceScope(int id, std::nothrow_t /*tag*/) : wanted_(id), earlier_(id) {
  forget(cudaGetDevice(&earlier_));
  if (wanted_ != earlier_) forget(cudaSetDevice(wanted_));
}

DeviceScope::~DeviceScope() {
  if (wanted_ != earlier_) forget(cudaSetDevice(earlier_));
}

Gpu::Gpu(const Cuda& backend) : Gpu(backend, backend.devices_in_use()[0]) {}

Gpu::Gpu(const Cuda& backend, int id)
    : id_(id),
      processors_(attribute_of(id, cudaDevAttrMultiProcessorCount)),
      shared_bytes_(attribute_of(id, cudaDevAttrMaxSharedMemoryPerBlockOptin)),
      limit_(backend.memory_limit > 0 ? backend.memory_limit : SIZE_MAX),
      use_(backend.memory_use) {}

std::size_t Gpu::free_bytes() const {
  const DeviceScope scope(id_);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "measuring free memory");
  const std::size_t used = use_->at(static_cast<std::size_t>(id_));
  return std::min(free, limit_ - std::min(limit_, used));
}

std::shared_ptr<void> Gpu::allocate(std::size_t bytes) const {
  const DeviceScope scope(id_);
  std::atomic<std::size_t>& used = use_->at(static_cast<std::size_t>(id_));
  const bool is_allowed = (used += bytes) <= limit_;
  void* block = nullptr;
  const cudaError_t status = is_allowed ? cudaMalloc(&block, bytes) : cudaErrorMemoryAllocation;
  if (status != cudaSuccess) used -= bytes;
  if (status == cudaErrorMemoryAllocation) {
    if (is_allowed) forget(status);
    fail<DeviceError>("GPU ", id_, " has too little memory: ", size_text(bytes),
                      " more are needed beside the ", size_text(used), " in use, and ",
                      is_allowed ? size_text(free_bytes()) + " are free"
                                 : "memory_limit is " + size_text(limit_));
  }
  check(status, "allocating memory");
  return {block, [kept = use_, id = id_, &used, bytes](void* freed) {
            const DeviceScope own(id, std::nothrow);
            forget(cudaFree(freed));
            used -= bytes;
          }};
}

void Gpu::copy(void* to, const void* from, std::size_t bytes, cudaStream_t stream) const {
  if (bytes == 0) return;
  const DeviceScope scope(id_);
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copying");
}

void Gpu::download(void* to, const void* from, std::size_t bytes) const {
  copy(to, from, bytes);
  finish();
}

void Gpu::download_lines(void* to, const void* from, std::size_t pitch, std::size_t line_bytes,
                         std::size_t lines) const {
  const DeviceScope scope(id_);
  check(cudaMemcpy2DAsync(to, line_bytes, from, pitch, line_bytes, lines, cudaMemcpyDefault,
                          cudaStreamPerThread),
        "copying");
  finish();
}

void Gpu::clear(void* to, std::size_t bytes) const {
  if (bytes == 0) return;
  const DeviceScope scope(id_);
  check(cudaMemsetAsync(to, 0, bytes, cudaStreamPerThread), "clearing memory");
}

void Gpu::finish() const {
  const DeviceScope scope(id_);
  check(cudaStreamSynchronize(cudaStreamPerThread), "waiting for the GPU");
}

std::optional<int> device_holding(const void* address) {
  const cudaPointerAttributes attributes = locate(address);
  return attributes.type == cudaMemoryTypeDevice ? std::optional(attributes.device) : std::nullopt;
}

bool await_input(const void* address) {
  const cudaPointerAttributes attributes = locate(address);
  if (attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged) {
    const DeviceScope scope(attributes.device);
    check(cudaDeviceSynchronize(), "waiting for the input");
  }
  return attributes.type == cudaMemoryTypeDevice;
}

std::shared_ptr<const void> copy_if_on_device(const void* start, std::size_t bytes) {
  if (bytes == 0 || !await_input(start)) return nullptr;
  const auto copy = std::make_shared<Buffer<std::byte>>(bytes);
  download_input(copy->data(), start, bytes);
  return {copy, copy->data()};
}

void download_input(void* to, const void* from, std::size_t bytes) {
  const DeviceScope scope(locate(from).device);
  check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "copying input");
}

}  // namespace detail::cuda

int Cuda::device_count() {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}

std::vector<int> Cuda::devices_in_use() const {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    cudaGetLastError();
    detail::fail<DeviceError>(
        "no CUDA GPU can be used. It takes an NVIDIA GPU and its driver, and "
        "CUDA says: ",
        std::string(cudaGetErrorString(status)));
  }
  for (const int id : device_ids) {
    if (id < 0 || id >= count)
      detail::fail<DeviceError>("device_ids has ", id, "; it must be from 0 to ", count - 1);
    if (std::count(device_ids.begin(), device_ids.end(), id) > 1)
      detail::fail<ParameterError>("device_ids has ", id, " twice");
  }
  if (!device_ids.empty()) return device_ids;
  int current = 0;
  detail::cuda::check(cudaGetDevice(&current), "choosing a GPU");
  return {current};
}

Cuda Cuda::for_rank(NodeShare node) const {
  Cuda own = *this;
  own.threads = detail::threads_for_rank(threads, node);
  // A program that has made another device current has shared them out itself.
  if (node.ranks == 1 || !device_ids.empty() || devices_in_use()[0] != 0) return own;
  std::vector<int> all(static_cast<std::size_t>(device_count()));
  std::iota(all.begin(), all.end(), 0);
  own.device_ids = node.deal(all);
  return own;
}

}  // namespace snapml
