// The CUDA runtime's calls, with the checks that a GPU makes and some that it does not.

#include "grid.hpp"
#include "machine.hpp"

extern "C" int __sanitizer_get_ownership(const volatile void* pointer);  // NOLINT: ASan's

namespace emulator {
namespace {

Machine machine;
thread_local int current_device = 0;
thread_local std::string last_fault;

cudaError_t refuse(cudaError_t error, std::string fault) {
  last_fault = std::move(fault);
  return error;
}

/// One call of the runtime's.
cudaError_t call(const std::function<cudaError_t()>& work) {
  const std::lock_guard lock(machine.mutex);
  if (machine.settings.devices == 0) return refuse(cudaErrorNoDevice, "no device is detected");
  if (++machine.statistics.calls == machine.settings.failing_call)
    return refuse(cudaErrorUnknown, "the call was told to fail");
  return work();
}

CUstream_st& stream_of(cudaStream_t handle) {
  thread_local std::map<int, CUstream_st*> own;
  if (handle != cudaStreamPerThread) return *handle;
  CUstream_st*& stream = own[current_device];
  if (stream == nullptr) stream = &machine.streams.emplace_back(CUstream_st{current_device});
  return *stream;
}

/// Null is every stream.
cudaError_t wait_for(const CUstream_st* stream) {
  machine.run([&] { return stream != nullptr && stream->jobs.empty(); });
  if (machine.fault.empty()) return cudaSuccess;
  return refuse(cudaErrorLaunchFailure, std::exchange(machine.fault, {}));
}

cudaError_t add_job(cudaStream_t stream, CUstream_st::Job job) {
  stream_of(stream).jobs.push_back(std::move(job));
  return cudaSuccess;
}

void count_upload(const CUstream_st& own, std::size_t bytes) {
  machine.statistics.uploaded_bytes += bytes;
  for (const CUstream_st& other : machine.streams) {
    const auto is_kernel = [](const CUstream_st::Job& job) { return job.is_kernel; };
    if (&other != &own && std::any_of(other.jobs.begin(), other.jobs.end(), is_kernel))
      ++machine.statistics.overlapped_uploads;
  }
}

/// Whether a word points to the start of a block of the host's, or into another device's memory.
bool is_stray(const void* word) {
  if (const Allocation* found = machine.find(word, 1)) return found->device != current_device;
  if constexpr (is_sanitized) return __sanitizer_get_ownership(word) != 0;
  return false;
}

bool fits_limits(const cudaLaunchConfig_t& config, const void* kernel) {
  const auto [x, y, z] = config.gridDim;
  const auto allowed = machine.allowed_shared_bytes.try_emplace({current_device, kernel}, 48 << 10);
  return x - 1 < 0x7FFF'FFFF && y - 1 < 65'535 && z - 1 < 65'535 && config.blockDim.x - 1 < 1024 &&
         config.blockDim.y == 1 && config.blockDim.z == 1 &&
         config.dynamicSmemBytes <= allowed.first->second;
}

}  // namespace

void reset(const Settings& settings) {
  const std::lock_guard lock(machine.mutex);
  machine.run();
  machine.fault.clear();
  machine.settings = settings;
  machine.statistics = {};
  machine.allowed_shared_bytes.clear();
  machine.random.seed(settings.seed);
}

Statistics statistics() {
  const std::lock_guard lock(machine.mutex);
  return machine.statistics;
}

std::size_t allocated_bytes() {
  const std::lock_guard lock(machine.mutex);
  std::size_t bytes = 0;
  for (const auto& [start, each] : machine.allocations) bytes += each.memory.size();
  return bytes;
}

bool is_on_device(const void* start, std::size_t bytes) {
  const std::lock_guard lock(machine.mutex);
  const Allocation* found = machine.find(start, bytes);
  return found != nullptr && found->device == current_device;
}

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work) {
  return call([&] { return add_job(stream, {std::move(work), nullptr, true}); });
}

cudaError_t allow_shared_bytes(const void* kernel, int bytes) {
  return call([&] {
    if (std::cmp_greater(bytes, machine.settings.shared_bytes))
      return refuse(cudaErrorInvalidValue, "more shared memory than the device has");
    machine.allowed_shared_bytes[{current_device, kernel}] = static_cast<std::size_t>(bytes);
    return cudaSuccess;
  });
}

cudaError_t launch(const cudaLaunchConfig_t& config, const void* kernel,
                   std::span<const void* const> parameters, std::function<void()> thread) {
  return call([&] {
    if (!fits_limits(config, kernel) || parameters.size_bytes() > 4096 ||
        stream_of(config.stream).device != current_device)
      return refuse(cudaErrorInvalidConfiguration, "the launch is past a limit");
    if (std::any_of(parameters.begin(), parameters.end(), is_stray))
      return refuse(cudaErrorInvalidValue, "a kernel is given memory that is not its device's");
    ++machine.statistics.launches;
    machine.statistics.devices_used.insert(current_device);
    const auto run = [config, thread = std::move(thread)] {
      if (!machine.fault.empty()) return;
      machine.fault =
          run_grid({config, thread, machine.random, machine.settings, machine.statistics.barriers});
    };
    return add_job(config.stream, {run, nullptr, true});
  });
}

}  // namespace emulator

using namespace emulator;

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names

const char* cudaGetErrorString(cudaError_t /*error*/) { return last_fault.c_str(); }

cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaGetDeviceCount(int* count) {
  return call([&] { return *count = machine.settings.devices, cudaSuccess; });
}

cudaError_t cudaGetDevice(int* device) {
  return call([&] { return *device = current_device, cudaSuccess; });
}

cudaError_t cudaSetDevice(int device) {
  return call([&] {
    if (device < 0 || device >= machine.settings.devices)
      return refuse(cudaErrorInvalidDevice, "invalid device ordinal");
    return current_device = device, cudaSuccess;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  return call([&] {
    *value = attribute == cudaDevAttrMultiProcessorCount
                 ? machine.settings.processors
                 : static_cast<int>(machine.settings.shared_bytes);
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceSynchronize() {
  return call([] { return wait_for(nullptr); });
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return call([&] {
    *total = machine.settings.memory_bytes;
    *free = *total - machine.used_bytes(current_device);
    return cudaSuccess;
  });
}

cudaError_t cudaMalloc(void** block, std::size_t bytes) {
  return call([&] {
    const std::size_t used = machine.used_bytes(current_device) + bytes;
    if (used > machine.settings.memory_bytes)
      return refuse(cudaErrorMemoryAllocation, "out of memory");
    machine.statistics.peak_bytes = std::max(machine.statistics.peak_bytes, used);
    GuardedMemory memory(bytes);
    memory.hide();
    std::byte* start = memory.data();
    machine.allocations.emplace(start, Allocation{std::move(memory), current_device});
    return *block = start, cudaSuccess;
  });
}

// It cannot be told to fail, so that a leak is always the caller's.
cudaError_t cudaFree(void* block) {
  const std::lock_guard lock(machine.mutex);
  machine.run();
  return machine.allocations.erase(static_cast<std::byte*>(block)) == 1 ? cudaSuccess
                                                                        : cudaErrorInvalidValue;
}

cudaError_t cudaMallocHost(void** block, std::size_t bytes) {
  return call([&] {
    std::vector<std::byte> memory(bytes);
    std::byte* start = memory.data();
    machine.pinned.emplace(start, std::move(memory));
    return *block = start, cudaSuccess;
  });
}

cudaError_t cudaFreeHost(void* block) {
  const std::lock_guard lock(machine.mutex);
  machine.run();
  return machine.pinned.erase(static_cast<std::byte*>(block)) == 1 ? cudaSuccess
                                                                   : cudaErrorInvalidValue;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return call([&] {
    const Allocation* found = machine.find(pointer, 1);
    *attributes = {found != nullptr ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered,
                   found != nullptr ? found->device : -1};
    return cudaSuccess;
  });
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  return call([&] {
    if (!is_on_device(to, bytes)) return refuse(cudaErrorInvalidValue, "a fill out of range");
    return add_job(stream, {[=] { std::memset(to, value, bytes); }});
  });
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  const cudaError_t error = cudaMemcpyAsync(to, from, bytes, kind, cudaStreamPerThread);
  return error != cudaSuccess ? error : cudaStreamSynchronize(cudaStreamPerThread);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

// An upload reads pageable memory at once, and pinned memory only when its turn comes.
cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from,
                              std::size_t from_pitch, std::size_t width, std::size_t height,
                              cudaMemcpyKind /*kind*/, cudaStream_t stream) {
  const auto copy_lines = [=](void* target, std::size_t step, const void* source,
                              std::size_t source_step) {
    for (std::size_t line = 0; line < height; ++line) {
      std::memcpy(static_cast<char*>(target) + line * step,
                  static_cast<const char*>(source) + line * source_step, width);
    }
  };
  return call([&] {
    const auto overruns = [&](const void* start, std::size_t pitch) {
      return pitch < width || (height > 1 && pitch > 0x7FFF'FFFF) ||
             machine.find(start, 1) != machine.find(start, pitch * (height - 1) + width);
    };
    if (width == 0 || height == 0 || overruns(to, to_pitch) || overruns(from, from_pitch))
      return refuse(cudaErrorInvalidValue, "a copy out of range");
    if (machine.find(from, 1) != nullptr) {
      if (machine.find(to, 1) == nullptr) machine.statistics.downloaded_bytes += width * height;
      add_job(stream, {[=] { copy_lines(to, to_pitch, from, from_pitch); }});
      return machine.find(to, 1) == nullptr ? wait_for(&stream_of(stream)) : cudaSuccess;
    }
    count_upload(stream_of(stream), width * height);
    if (machine.is_pinned(from))
      return add_job(stream, {[=] { copy_lines(to, to_pitch, from, from_pitch); }});
    const auto staged = std::make_shared<std::vector<char>>(width * height);
    copy_lines(staged->data(), width, from, from_pitch);
    return add_job(stream, {[=] { copy_lines(to, to_pitch, staged->data(), width); }});
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return call([&] {
    *stream = &machine.streams.emplace_back(CUstream_st{current_device});
    return cudaSuccess;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const std::lock_guard lock(machine.mutex);
  machine.run([&] { return stream->jobs.empty(); });
  machine.streams.remove_if([&](const CUstream_st& each) { return &each == stream; });
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return call([&] { return wait_for(&stream_of(stream)); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event) {
  return call([&] { return add_job(stream, {[] {}, event->is_reached}); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return call([&] { return *event = new CUevent_st{current_device}, cudaSuccess; });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return call([&] {
    machine.run([&] { return !event->is_reached || *event->is_reached; });
    return cudaSuccess;
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return call([&] {
    if (event->device != stream_of(stream).device)
      return refuse(cudaErrorInvalidResourceHandle, "the event is another device's");
    event->is_reached = std::make_shared<bool>(false);
    return add_job(stream, {[flag = event->is_reached] { *flag = true; }});
  });
}

// NOLINTEND(readability-identifier-naming)
