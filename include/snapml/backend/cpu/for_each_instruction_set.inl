// Compiles the file SNAPML_KERNELS_FILE once for each instruction set, as the members of
// SNAPML_KERNELS<set>, so that the choice can be made at run time. Every header that the kernels
// need must be included first, and no vector may cross the edge of these regions.

template <InstructionSet set>
struct SNAPML_KERNELS;

template <>
struct SNAPML_KERNELS<InstructionSet::baseline> {
  static constexpr std::size_t vector_bytes = 16;
#include SNAPML_KERNELS_FILE
};

#ifdef SNAPML_X86
SNAPML_TARGET_BEGIN("avx2,fma,bmi2,popcnt")
template <>
struct SNAPML_KERNELS<InstructionSet::avx2> {
  static constexpr std::size_t vector_bytes = 32;
#include SNAPML_KERNELS_FILE
};
SNAPML_TARGET_END

SNAPML_TARGET_BEGIN("avx2,fma,bmi2,popcnt,avx512f,avx512vl,avx512bw,avx512dq")
template <>
struct SNAPML_KERNELS<InstructionSet::avx512> {
  static constexpr std::size_t vector_bytes = 64;
#include SNAPML_KERNELS_FILE
};
SNAPML_TARGET_END
#endif

#undef SNAPML_KERNELS
#undef SNAPML_KERNELS_FILE
