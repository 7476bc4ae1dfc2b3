#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>
#include <span>
#include <type_traits>
#include <vector>

namespace snapml::detail {

inline constexpr std::size_t cache_line = 64;

/// Large blocks come straight from the kernel, so that they can use huge pages and go back
/// to it when freed.
class RawMemory {
 public:
  struct Release {
    std::size_t bytes;
    void operator()(void* block) const {
      if (is_mapped(bytes)) {
        ::munmap(block, bytes);
      } else {
        ::operator delete(block, std::align_val_t{cache_line});
      }
    }
  };
  using Pointer = std::unique_ptr<void, Release>;

  static bool is_mapped(std::size_t bytes) { return bytes >= huge_page; }

  static Pointer allocate(std::size_t bytes) {
    if (!is_mapped(bytes)) return {::operator new(bytes, std::align_val_t{cache_line}), {bytes}};
    void* block = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (block == MAP_FAILED) throw std::bad_alloc();
    ask_for_huge_pages(block, bytes);
    return {block, {bytes}};
  }

  /// For the whole pages in a block.
  static void ask_for_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
    static const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
    if (std::align(page, page, block, bytes) != nullptr)
      ::madvise(block, bytes / page * page, MADV_HUGEPAGE);
#endif
  }

 private:
  static constexpr std::size_t huge_page = std::size_t{2} << 20;
};

/// For a result. Touching a large one first in small pages can take longer than computing it.
template <class T>
std::vector<T> zeroed_vector(std::size_t size) {
  std::vector<T> items;
  items.reserve(size);
  if (RawMemory::is_mapped(size * sizeof(T)))
    RawMemory::ask_for_huge_pages(items.data(), size * sizeof(T));
  items.resize(size);
  return items;
}

/// Starts a std::vector on a cache line.
template <class T>
struct LineAllocator {
  using value_type = T;

  LineAllocator() = default;
  template <class Other>
  LineAllocator(LineAllocator<Other> /*other*/) {}

  T* allocate(std::size_t count) {
    return static_cast<T*>(RawMemory::allocate(count * sizeof(T)).release());
  }
  void deallocate(T* items, std::size_t count) { RawMemory::Release{count * sizeof(T)}(items); }
  bool operator==(const LineAllocator&) const = default;
};

/// An array that starts on a cache line and is not initialised.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) : memory_(RawMemory::allocate(size * sizeof(T))) {}
  Buffer(std::size_t size, T value) : Buffer(size) { std::fill_n(data(), size, value); }

  /// Large blocks come cleared, and are left for the threads that use them to touch first.
  static Buffer zeros(std::size_t size) {
    return RawMemory::is_mapped(size * sizeof(T)) ? Buffer(size) : Buffer(size, T{});
  }

  T* data() { return static_cast<T*>(memory_.get()); }
  const T* data() const { return static_cast<const T*>(memory_.get()); }
  std::size_t size() const { return memory_ ? memory_.get_deleter().bytes / sizeof(T) : 0; }
  bool empty() const { return size() == 0; }
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }

  /// Makes room for `size` items. The contents are lost if it has to grow.
  void make_room(std::size_t size) {
    if (size <= this->size()) return;
    memory_.reset();
    *this = Buffer(size);
  }

 private:
  RawMemory::Pointer memory_{nullptr, {0}};
};

}  // namespace snapml::detail
