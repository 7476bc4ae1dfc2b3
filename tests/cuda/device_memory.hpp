// Input on a device, as a user's program would put it there.
#pragma once

#include <memory>
#include <span>
#include <vector>

namespace snapml::test {

/// Keeps its copies until it is destroyed.
class DeviceCopies {
 public:
  explicit DeviceCopies(int device = 0) : device_(device) {}

  template <class T>
  const T* of(const T* items, std::size_t count) {
    return static_cast<const T*>(copy(items, count * sizeof(T)));
  }

 private:
  const void* copy(const void* from, std::size_t bytes);

  int device_;
  std::vector<std::shared_ptr<void>> blocks_;
};

int current_device();

}  // namespace snapml::test
