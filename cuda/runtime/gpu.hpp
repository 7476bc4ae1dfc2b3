// A device, its memory and its launches. Work goes to the calling thread's own stream, so an object
// that passes between threads must have finished its work first.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>

#include "snapml/backend/cuda/cuda.hpp"

namespace snapml::detail::cuda {

void check(cudaError_t status, const char* action);

/// Makes a device current for a while. The caller's own choice comes back afterwards.
class DeviceScope {
 public:
  explicit DeviceScope(int id);
  DeviceScope(int id, std::nothrow_t tag);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  int wanted_;
  int earlier_ = 0;
};

inline constexpr unsigned warp_lanes = 32;
/// The start of a block's shared memory, for the functions in block.hpp.
inline constexpr std::size_t scratch_bytes = 2048;

struct LaunchShape {
  std::size_t blocks;
  unsigned threads = 256;
  std::size_t shared_bytes = scratch_bytes;
  /// The blocks' second and third dimensions.
  std::size_t layers = 1;
  unsigned planes = 1;
};

class Gpu {
 public:
  /// The backend's first device.
  explicit Gpu(const Cuda& backend);
  Gpu(const Cuda& backend, int id);

  int id() const { return id_; }
  std::size_t processors() const { return processors_; }
  /// The most that a block can have.
  std::size_t shared_bytes() const { return shared_bytes_; }
  /// Within the backend's limit. Other jobs may take some at any time.
  std::size_t free_bytes() const;
  std::shared_ptr<void> allocate(std::size_t bytes) const;

  /// To this device. Pageable memory, unlike pinned, has been read by the time that it returns.
  void copy(void* to, const void* from, std::size_t bytes,
            cudaStream_t stream = cudaStreamPerThread) const;
  void download(void* to, const void* from, std::size_t bytes) const;
  void download_lines(void* to, const void* from, std::size_t pitch, std::size_t line_bytes,
                      std::size_t lines) const;
  void clear(void* to, std::size_t bytes) const;
  void finish() const;

  /// Enough blocks to fill the device, but no more than there is work for.
  std::size_t blocks_for(std::size_t items, std::size_t per_block) const {
    return std::min(divide_up(items, per_block), 8 * processors_);
  }

  /// A shape without blocks launches nothing.
  template <class... Parameters, class... Arguments>
  void launch(LaunchShape shape, void (*kernel)(Parameters...),
              const Arguments&... arguments) const {
    if (shape.blocks == 0 || shape.layers == 0) return;
    const DeviceScope scope(id_);
    // Always the most, because other threads may be launching the same kernel.
    if (shape.shared_bytes > 48 << 10) {
      check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 static_cast<int>(shared_bytes_)),
            "asking for shared memory");
    }
    cudaLaunchConfig_t config{};
    config.gridDim = {static_cast<unsigned>(shape.blocks), static_cast<unsigned>(shape.layers),
                      shape.planes};
    config.blockDim = {shape.threads, 1, 1};
    config.dynamicSmemBytes = shape.shared_bytes;
    config.stream = cudaStreamPerThread;
    check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
  }

 private:
  int id_;
  std::size_t processors_;
  std::size_t shared_bytes_;
  std::size_t limit_;
  std::shared_ptr<MemoryUse> use_;
};

/// Device memory that is not initialised. It is kept when the array shrinks, because allocating and
/// freeing stop the whole device. An empty array's address is null.
template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(Gpu gpu) : gpu_(std::move(gpu)) {}
  DeviceArray(Gpu gpu, std::size_t size) : gpu_(std::move(gpu)) { resize(size); }
  DeviceArray(Gpu gpu, std::span<const T> items) : gpu_(std::move(gpu)) { upload(items); }
  DeviceArray(DeviceArray&&) noexcept = default;
  DeviceArray& operator=(DeviceArray&&) noexcept = default;

  T* data() const { return size_ > 0 ? static_cast<T*>(memory_.get()) : nullptr; }
  std::size_t size() const { return size_; }
  std::size_t capacity() const { return capacity_; }
  std::span<const T> span() const { return {data(), size_}; }

  /// The contents are lost if it grows. It then gets room to grow further, if there is plenty.
  T* resize(std::size_t size) {
    if (size > capacity_) {
      const std::size_t spare = std::max(size / 4, std::min(size, (1 << 20) / sizeof(T)));
      const bool has_spare = capacity_ > 0 && 64 * spare * sizeof(T) < gpu_.free_bytes();
      const std::size_t room = size + (has_spare ? spare : 0);
      memory_.reset();
      size_ = capacity_ = 0;
      memory_ = gpu_.allocate(room * sizeof(T));
      capacity_ = room;
    }
    size_ = size;
    return data();
  }

  T* zeros(std::size_t size) {
    resize(size);
    gpu_.clear(data(), size * sizeof(T));
    return data();
  }

  /// The items may be on the host or on any device.
  T* upload(std::span<const T> items) {
    resize(items.size());
    gpu_.copy(data(), items.data(), items.size_bytes());
    return data();
  }

  void download(T* to) const { gpu_.download(to, data(), size_ * sizeof(T)); }

  std::vector<T> download() const {
    std::vector<T> items(size_);
    download(items.data());
    return items;
  }

 private:
  Gpu gpu_;
  std::shared_ptr<void> memory_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

/// The device that holds this address, or nothing if the host can read it.
std::optional<int> device_holding(const void* address);

/// Waits for whatever a device may be writing there. Returns false if the host can read it.
bool await_input(const void* address);

/// For `MatrixView::download`.
void download_input(void* to, const void* from, std::size_t bytes);

}  // namespace snapml::detail::cuda
