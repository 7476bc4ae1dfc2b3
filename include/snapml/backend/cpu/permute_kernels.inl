// Table look-ups within AVX-512's registers. Included by other kernels.

/// Each lane's entry of a table of `count` vectors, each of sixteen 32-bit integers. Only the low
/// bits of an index are read.
template <std::size_t count, class Vector>
[[gnu::always_inline]] static Vector pick(const Vector* table, Vector indices) {
  if constexpr (count > 2) {
    const Vector low = pick<count / 2>(table, indices);
    const Vector high = pick<count / 2>(table + count / 2, indices);
    return (indices & static_cast<int>(8 * count)) != 0 ? high : low;
  } else {
#ifndef __clang__
    return __builtin_shuffle(table[0], table[count - 1], indices);
#elif defined(SNAPML_X86)
    return __builtin_ia32_vpermi2vard512(table[0], indices, table[count - 1]);
#endif
  }
}
