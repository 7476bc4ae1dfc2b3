// An error in a form that can be sent to other ranks.
#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <new>
#include <string>

#include "snapml/core/error.hpp"

namespace snapml::detail {

/// Each kind comes before those that it derives from.
template <class... Kinds>
struct ErrorKinds {
  static std::size_t index_of(const std::exception& error) {
    const std::array matches{dynamic_cast<const Kinds*>(&error) != nullptr...};
    std::size_t index = 0;
    while (index < last && !matches.at(index)) ++index;
    return index;
  }

  static std::exception_ptr make(std::size_t index, const std::string& message) {
    return std::array{std::make_exception_ptr(Kinds(message))...}.at(index);
  }

  static constexpr std::size_t last = sizeof...(Kinds) - 1;
};

struct Fault {
  using Kinds = ErrorKinds<ParameterError, PrecisionError, DataError, FileError, DeviceError,
                           NotFittedError, Error>;

  std::uint64_t kind = Kinds::last;
  std::string message;

  /// The error that is being handled.
  [[gnu::cold]] static Fault current(std::size_t rank) {
    try {
      throw;
    } catch (const std::bad_alloc&) {
      return {Kinds::last, concat("rank ", rank, ": out of memory")};
    } catch (const std::exception& error) {
      return {Kinds::index_of(error), concat("rank ", rank, ": ", error.what())};
    } catch (...) {
      return {Kinds::last, concat("rank ", rank, " failed")};
    }
  }

  [[gnu::cold]] std::exception_ptr as_error() const { return Kinds::make(kind, message); }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.kind, self.message);
  }
};

}  // namespace snapml::detail
