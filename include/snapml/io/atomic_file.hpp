#pragma once

#include <dirent.h>

#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <functional>

#include "snapml/core/function_ref.hpp"
#include "snapml/io/file_bytes.hpp"

namespace snapml {

/// Takes the next bytes of a file.
using ByteSink = detail::FunctionRef<void(std::string_view)>;

namespace detail {

inline void write_to_descriptor(int descriptor, const std::string& name,
                                FunctionRef<void(const ByteSink&)> produce) {
  produce([&](std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t count = ::write(descriptor, bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) fail_with_errno("write", name);
      if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
    }
  });
}

/// Where a file is written before it replaces `path`.
struct Drafts {
  /// With links followed.
  std::string target;
  std::string folder;
  /// Of their names.
  std::string prefix;

  explicit Drafts(const std::string& path) {
    std::array<char, PATH_MAX> resolved{};
    target = ::realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
    folder = target.substr(0, target.rfind('/') + 1);
    prefix = concat(".snapml-", std::hash<std::string>()(target.substr(folder.size())), "-");
  }

  /// A process that is killed while it writes leaves its draft behind.
  void remove_all() const {
    DIR* listing = ::opendir((folder + ".").c_str());
    if (listing == nullptr) return;
    while (const dirent* entry = ::readdir(listing)) {
      if (std::string_view(entry->d_name).starts_with(prefix))
        ::unlinkat(::dirfd(listing), entry->d_name, 0);
    }
    ::closedir(listing);
  }
};

/// Writes a new file beside `path` and renames it into place, so that a failure or a crash leaves
/// the old one whole. A link is followed, and a device or pipe is written to directly.
inline void write_atomically(const std::string& path, FunctionRef<void(const ByteSink&)> produce) {
  struct stat old{};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    const FileDescriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (file.get() < 0) fail_with_errno("write", path);
    return write_to_descriptor(file.get(), path, produce);
  }
  if (exists && ::access(path.c_str(), W_OK) != 0) fail_with_errno("write", path);
  const Drafts drafts(path);
  static std::atomic<unsigned> attempts = 0;
  std::string temporary;
  int descriptor = -1;
  do {
    temporary = concat(drafts.folder, drafts.prefix, ::getpid(), "-", attempts++, ".tmp");
    descriptor = ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor < 0 && errno == EEXIST);
  if (descriptor < 0) fail_with_errno("write", path);

  const FileDescriptor file(descriptor);
  try {
    if (exists) ::fchmod(descriptor, old.st_mode & 0777);
    write_to_descriptor(descriptor, path, produce);
    if (::fsync(descriptor) != 0 || std::rename(temporary.c_str(), drafts.target.c_str()) != 0) {
      fail_with_errno("write", path);
    }
  } catch (...) {
    ::unlink(temporary.c_str());
    throw;
  }
}

}  // namespace detail
}  // namespace snapml
