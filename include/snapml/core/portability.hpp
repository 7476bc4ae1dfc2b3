#pragma once

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "snapml reads NaN as a missing value: add -fno-finite-math-only after -ffast-math or -Ofast"
#endif

// Marks scalar maths that every backend shares.
#ifdef __CUDACC__
#define SNAPML_SHARED __host__ __device__ __forceinline__
#else
#define SNAPML_SHARED [[gnu::always_inline]] inline
#endif

// Asks for the next loop to be unrolled whole, which -O2 does not do by itself.
#ifdef __CUDACC__
#define SNAPML_UNROLL
#else
#define SNAPML_UNROLL _Pragma("GCC unroll 16")
#endif
