#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

namespace snapml::detail {

template <class Signature>
class FunctionRef;

/// A borrowed callable, for parameters. It keeps plumbing from being compiled once per lambda.
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <std::invocable<Arguments...> Callable>
  FunctionRef(const Callable& callable)
      // NOLINTNEXTLINE(performance-unnecessary-value-param): the signature is the caller's
      : callable_(&callable), call_([](const void* erased, Arguments... arguments) -> Result {
          return (*static_cast<const Callable*>(erased))(std::forward<Arguments>(arguments)...);
        }) {}

  Result operator()(Arguments... arguments) const {
    return call_(callable_, std::forward<Arguments>(arguments)...);
  }

 private:
  const void* callable_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace snapml::detail
