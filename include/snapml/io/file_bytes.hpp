#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>

#include "snapml/core/error.hpp"

namespace snapml {
namespace detail {

[[noreturn, gnu::cold]] inline void fail_with_errno(const char* action, const std::string& path) {
  const int code = errno;
  fail<FileError>("cannot ", action, " ", path, ": ", std::generic_category().message(code));
}

class FileDescriptor {
 public:
  explicit FileDescriptor(int descriptor) : descriptor_(descriptor) {}
  FileDescriptor(const FileDescriptor&) = delete;
  FileDescriptor& operator=(const FileDescriptor&) = delete;
  ~FileDescriptor() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }

  int get() const { return descriptor_; }

 private:
  int descriptor_;
};

}  // namespace detail

/// The whole of a file, or bytes that stand for one. Copies share them.
struct FileBytes {
  std::string_view bytes;
  /// What errors call it.
  std::string name;
  std::shared_ptr<const void> owner;

  static FileBytes from_string(std::string contents, std::string name) {
    // Reserving moves even a short string to the heap, where it is aligned for any number.
    contents.reserve(64);
    auto owned = std::make_shared<const std::string>(std::move(contents));
    return {*owned, std::move(name), owned};
  }

  static FileBytes open(const std::string& path) {
    const detail::FileDescriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (file.get() < 0) detail::fail_with_errno("open", path);
    return from_descriptor(file.get(), path);
  }

  /// Maps a regular file into memory, and reads anything else to its end.
  static FileBytes from_descriptor(int descriptor, std::string name) {
    struct stat status{};
    if (::fstat(descriptor, &status) != 0) detail::fail_with_errno("read", name);
    if (S_ISREG(status.st_mode) && status.st_size > 0 && ::lseek(descriptor, 0, SEEK_CUR) == 0) {
      const auto size = static_cast<std::size_t>(status.st_size);
      void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
      if (start == MAP_FAILED) detail::fail_with_errno("map", name);
      return {{static_cast<const char*>(start), size},
              std::move(name),
              std::shared_ptr<void>(start, [size](void* mapped) { ::munmap(mapped, size); })};
    }
    std::string contents;
    std::array<char, 1 << 16> block{};
    while (const ssize_t count = ::read(descriptor, block.data(), block.size())) {
      if (count < 0 && errno != EINTR) detail::fail_with_errno("read", name);
      if (count > 0) contents.append(block.data(), static_cast<std::size_t>(count));
    }
    return from_string(std::move(contents), std::move(name));
  }
};

}  // namespace snapml
