#pragma once

#include <array>
#include <optional>

#include "snapml/core/parameters.hpp"

#if defined(__x86_64__) && defined(__GNUC__)
#define SNAPML_X86 1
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

}  // namespace snapml
