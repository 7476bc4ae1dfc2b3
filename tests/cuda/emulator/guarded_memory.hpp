#pragma once

#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>

namespace emulator {

#ifdef __SANITIZE_ADDRESS__
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

/// Device or shared memory. It starts as NaNs, which are also huge indices. ASan sees any access
/// beyond its ends; without ASan, margins show stray writes.
class GuardedMemory {
 public:
  explicit GuardedMemory(std::size_t size)
      : size_(size), block_(static_cast<std::byte*>(::operator new(size + 2 * margin, alignment))) {
    for (std::size_t i = 0; i < size + 2 * margin; ++i) block_.get()[i] = poison(i);
  }

  std::byte* data() const { return block_.get() + margin; }
  std::size_t size() const { return size_; }

  bool has_clean_margins() const {
    bool is_clean = true;
    for (std::size_t i = 0; i != margin; ++i) {
      is_clean &= block_.get()[i] == poison(i) && data()[size_ + i] == poison(size_ + i);
    }
    return is_clean;
  }

  /// Under ASan, the host cannot touch what is hidden.
  void hide() const { ASAN_POISON_MEMORY_REGION(data(), size_); }
  void show() const { ASAN_UNPOISON_MEMORY_REGION(data(), size_); }

 private:
  static constexpr std::align_val_t alignment{256};
  static constexpr std::size_t margin = is_sanitized ? 0 : 256;

  struct Release {
    void operator()(std::byte* block) const { ::operator delete(block, alignment); }
  };

  static std::byte poison(std::size_t at) { return std::byte(at % 4 == 2 ? 0xFB : 0xFF); }

  std::size_t size_;
  std::unique_ptr<std::byte, Release> block_;
};

}  // namespace emulator
