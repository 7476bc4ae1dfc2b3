// Values to bytes and back, for files and for messages between ranks.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "snapml/core/error.hpp"
#include "snapml/core/function_ref.hpp"
#include "snapml/core/interval.hpp"

namespace snapml::detail {

template <class T>
concept Plain = std::is_trivially_copyable_v<T> && !std::is_same_v<T, bool>;

template <Plain T>
std::string_view bytes_of(const T* items, std::size_t count) {
  return {reinterpret_cast<const char*>(items), count * sizeof(T)};
}

template <Plain T>
T load_unaligned(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
}

template <class Number>
void add_unaligned(const char* terms, std::span<Number> sums) {
  for_each_index(sums.size(), [=, own = sums.data()](std::size_t i) {
    own[i] += load_unaligned<Number>(terms + i * sizeof(Number));
  });
}

/// A string or vector is written as a 64-bit count and then its items. A struct that is not plain
/// lists its fields once, in a static `transfer(archive, self)` that serves both directions.
class ByteWriter {
 public:
  using Sink = FunctionRef<void(std::string_view)>;

  /// With a sink, large arrays are passed on without a copy, and `take` gives only what is left.
  explicit ByteWriter(std::optional<Sink> sink = {}) : sink_(sink) {}

  template <class... Values>
  void operator()(const Values&... values) {
    (write(values), ...);
  }

  /// Fields that a later format added are listed under a test of this.
  static bool has_version(std::uint32_t /*first*/) { return true; }

  std::string take() { return std::move(bytes_); }

 private:
  void append(std::string_view piece) {
    if (sink_ && piece.size() > 1 << 16) {
      (*sink_)(std::exchange(bytes_, {}));
      return (*sink_)(piece);
    }
    bytes_.append(piece);
  }

  template <class T>
  void write(const T& value) {
    if constexpr (Plain<T>) {
      append(bytes_of(&value, 1));
    } else if constexpr (requires { typename T::value_type; }) {
      write(std::uint64_t{value.size()});
      if constexpr (Plain<typename T::value_type>) {
        append(bytes_of(value.data(), value.size()));
      } else {
        for (const auto& item : value) write(item);
      }
    } else {
      T::transfer(*this, value);
    }
  }

  std::optional<Sink> sink_;
  std::string bytes_;
};

class ByteReader {
 public:
  /// `source` names the bytes in errors.
  ByteReader(std::string_view bytes, std::string source, std::uint32_t version = UINT32_MAX)
      : bytes_(bytes), source_(std::move(source)), version_(version) {}

  template <class... Values>
  void operator()(Values&... values) {
    (read(values), ...);
  }

  bool has_version(std::uint32_t first) const { return version_ >= first; }
  bool at_end() const { return bytes_.empty(); }

 private:
  template <class T>
  void read(T& value) {
    if constexpr (Plain<T>) {
      copy_to(&value, sizeof(T));
    } else if constexpr (requires { typename T::value_type; }) {
      using Item = T::value_type;
      std::uint64_t count = 0;
      read(count);
      require(count <= bytes_.size() / (Plain<Item> ? sizeof(Item) : sizeof(count)));
      value.resize(count);
      if constexpr (Plain<Item>) {
        copy_to(value.data(), count * sizeof(Item));
      } else {
        for (Item& item : value) read(item);
      }
    } else {
      T::transfer(*this, value);
    }
  }

  void copy_to(void* destination, std::size_t size) {
    require(size <= bytes_.size());
    if (size > 0) std::memcpy(destination, bytes_.data(), size);
    bytes_.remove_prefix(size);
  }

  void require(bool enough) const {
    if (!enough) fail<FileError>(source_, " is damaged: a field runs past its end");
  }

  std::string_view bytes_;
  std::string source_;
  std::uint32_t version_;
};

template <class... Values>
std::string to_bytes(const Values&... values) {
  ByteWriter writer;
  writer(values...);
  return writer.take();
}

}  // namespace snapml::detail
