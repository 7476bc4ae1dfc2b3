// The envelope of data, model and checkpoint files: a header, a payload, and a checksum for each
// block of the payload, so that a reader verifies just the part that it uses. See
// docs/file-formats.md.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "snapml/core/threads.hpp"
#include "snapml/io/atomic_file.hpp"
#include "snapml/io/checksum.hpp"

namespace snapml::detail {

struct SealedKind {
  std::string_view magic;
  const char* description;
  std::uint32_t version;
};

inline constexpr SealedKind data_file{"\x89SNAPD\r\n", "snap data file", 1};
inline constexpr SealedKind model_file{"\x89SNAPM\r\n", "snapml model", 2};
inline constexpr SealedKind checkpoint_file{"\x89SNAPC\r\n", "snapml checkpoint", 1};

struct SealedHeader {
  static constexpr std::uint32_t native_order = 0x01020304;
  static constexpr std::uint32_t foreign_order = 0x04030201;
  static constexpr std::size_t block_bytes = std::size_t{1} << 18;

  std::array<char, 8> magic{};
  std::uint32_t byte_order = native_order;
  std::uint32_t version = 0;
  std::uint64_t payload_bytes = 0;
  std::array<std::uint64_t, 4> reserved{};
  std::uint64_t own_checksum = 0;

  std::uint64_t expected_checksum() const {
    return checksum(bytes_of(this, 1).substr(0, offsetof(SealedHeader, own_checksum)), 0);
  }
};
static_assert(sizeof(SealedHeader) == 64);

/// `produce` must write exactly `payload_bytes`.
inline void write_sealed(const ByteSink& sink, const SealedKind& kind, std::uint64_t payload_bytes,
                         FunctionRef<void(const ByteSink&)> produce) {
  SealedHeader header;
  kind.magic.copy(header.magic.data(), header.magic.size());
  header.version = kind.version;
  header.payload_bytes = payload_bytes;
  header.own_checksum = header.expected_checksum();
  sink(bytes_of(&header, 1));

  std::vector<std::uint64_t> checksums;
  std::string block;
  const auto flush = [&] {
    checksums.push_back(checksum(block, checksums.size()));
    sink(block);
    block.clear();
  };
  produce([&](std::string_view bytes) {
    while (!bytes.empty()) {
      const std::string_view part = bytes.substr(0, SealedHeader::block_bytes - block.size());
      block.append(part);
      bytes.remove_prefix(part.size());
      if (block.size() == SealedHeader::block_bytes) flush();
    }
  });
  if (!block.empty()) flush();
  sink(bytes_of(checksums.data(), checksums.size()));
}

template <class... Values>
void write_sealed_values(const ByteSink& sink, const SealedKind& kind, const Values&... values) {
  const auto write_payload = [&](const ByteSink& body) {
    ByteWriter writer(body);
    writer(values...);
    body(writer.take());
  };
  std::size_t size = 0;
  write_payload([&](std::string_view piece) { size += piece.size(); });
  write_sealed(sink, kind, size, write_payload);
}

class SealedFile {
 public:
  SealedFile(FileBytes file, const SealedKind& kind) : file_(std::move(file)) {
    const std::string_view bytes = file_.bytes;
    if (!bytes.starts_with(kind.magic)) fail<FileError>(name(), " is not a ", kind.description);
    if (bytes.size() < sizeof(SealedHeader)) refuse("it is cut short");
    const auto header = load_unaligned<SealedHeader>(bytes.data());
    if (header.byte_order == SealedHeader::foreign_order) {
      fail<FileError>(name(), " was written on a machine of the other byte order");
    }
    if (header.own_checksum != header.expected_checksum()) refuse("its header fails its checksum");
    if (header.version == 0 || header.version > kind.version) {
      fail<FileError>(name(), " has format version ", header.version, "; this snapml reads up to ",
                      kind.version);
    }
    version_ = header.version;
    payload_ = bytes.substr(sizeof(SealedHeader), header.payload_bytes);
    checksums_ = bytes.substr(sizeof(SealedHeader) + payload_.size());
    const std::size_t expected = divide_up(payload_.size(), SealedHeader::block_bytes) * 8;
    if (payload_.size() < header.payload_bytes || checksums_.size() < expected)
      refuse("it is cut short");
    if (checksums_.size() > expected) refuse("it has bytes after its end");
  }

  const std::string& name() const { return file_.name; }
  const std::shared_ptr<const void>& owner() const { return file_.owner; }
  std::uint32_t version() const { return version_; }
  std::size_t size() const { return payload_.size(); }

  /// The payload, not yet verified.
  const char* data() const { return payload_.data(); }

  /// Part of the payload, after checking the blocks that it touches.
  std::string_view verified(std::size_t first, std::size_t count,
                            const ThreadTeam& team = ThreadTeam(1)) const {
    if (first > size() || count > size() - first) refuse("a section runs past its end");
    constexpr std::size_t step = SealedHeader::block_bytes;
    team.run(count == 0 ? 0 : divide_up(first + count, step) - first / step,
             [&](std::size_t i, std::size_t) {
               const std::size_t block = first / step + i;
               if (checksum(payload_.substr(block * step, step), block) !=
                   load_unaligned<std::uint64_t>(&checksums_[block * 8])) {
                 refuse("its contents fail their checksum");
               }
             });
    return payload_.substr(first, count);
  }

  [[noreturn]] void refuse(const char* reason) const {
    fail<FileError>(name(), " is damaged: ", reason);
  }

 private:
  FileBytes file_;
  std::uint32_t version_ = 0;
  std::string_view payload_;
  std::string_view checksums_;
};

}  // namespace snapml::detail
