#pragma once

#include <stdexcept>
#include <utility>

#include "snapml/core/text.hpp"

namespace snapml {

/// The base of every error that the library throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A parameter or option is out of range, or contradicts another.
class ParameterError : public Error {
 public:
  using Error::Error;
};

/// Data is malformed, or does not suit the model.
class DataError : public Error {
 public:
  using Error::Error;
};

/// A file has more digits than a float keeps, and the reader was told not to round.
class PrecisionError : public DataError {
 public:
  using DataError::DataError;
};

/// A file cannot be opened or written, or is damaged.
class FileError : public Error {
 public:
  using Error::Error;
};

/// There is no GPU, it has too little memory, or a call to CUDA failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

class NotFittedError : public Error {
 public:
  using Error::Error;
};

namespace detail {

template <class Kind, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Parts... parts) {
  throw Kind(concat(std::move(parts)...));
}

}  // namespace detail
}  // namespace snapml
