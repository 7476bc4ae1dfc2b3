#pragma once

#include <array>
#include <optional>

#include "snapml/core/parameters.hpp"

// nvcc reads host code again when it compiles for the device, and crashes there on 64-byte vectors.
#if defined(__x86_64__) && defined(__GNUC__) && !defined(__CUDA_ARCH__)
#define SNAPML_X86 1
#endif

#define SNAPML_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define SNAPML_TARGET_BEGIN(set) \
  SNAPML_PRAGMA(clang attribute push(__attribute__((target(set))), apply_to = function))
#define SNAPML_TARGET_END SNAPML_PRAGMA(clang attribute pop)
// Picks constant lanes from two vectors. `Indices` is a vector of integers of their shape.
#define SNAPML_SHUFFLE(Indices, low, high, ...) __builtin_shufflevector(low, high, __VA_ARGS__)
#else
#define SNAPML_TARGET_BEGIN(set) SNAPML_PRAGMA(GCC push_options) SNAPML_PRAGMA(GCC target(set))
#define SNAPML_TARGET_END SNAPML_PRAGMA(GCC pop_options)
#define SNAPML_SHUFFLE(Indices, low, high, ...) __builtin_shuffle(low, high, Indices{__VA_ARGS__})
#endif

namespace snapml {

/// `baseline` is whatever the program was compiled for: SSE2, NEON or VSX at the least.
enum class InstructionSet { baseline, avx2, avx512 };

constexpr auto choices(InstructionSet /*tag*/) {
  using Choice = detail::Choice<InstructionSet>;
  return std::array{Choice{"baseline", InstructionSet::baseline},
                    Choice{"avx2", InstructionSet::avx2}, Choice{"avx512", InstructionSet::avx512}};
}

inline std::string to_string(InstructionSet set) {
  return detail::Codec<InstructionSet>::write(set);
}

/// The widest set that this processor runs.
inline InstructionSet best_instruction_set() {
#ifdef SNAPML_X86
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2")) {
    return InstructionSet::baseline;
  }
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
  return has_avx512 ? InstructionSet::avx512 : InstructionSet::avx2;
#else
  return InstructionSet::baseline;
#endif
}

namespace detail::cpu {

/// Calls `visitor` with the version of some kernels for an instruction set.
template <template <InstructionSet> class Kernels, class Visitor>
void dispatch([[maybe_unused]] InstructionSet set, const Visitor& visitor) {
#ifdef SNAPML_X86
  if (set == InstructionSet::avx512) return visitor(Kernels<InstructionSet::avx512>{});
  if (set == InstructionSet::avx2) return visitor(Kernels<InstructionSet::avx2>{});
#endif
  visitor(Kernels<InstructionSet::baseline>{});
}

}  // namespace detail::cpu
}  // namespace snapml
