// Included by sweep_engine.hpp.

#include "snapml/backend/cpu/permute_kernels.inl"

using Bytes [[gnu::vector_size(vector_bytes), gnu::may_alias]] = std::int8_t;
using Marks [[gnu::vector_size(vector_bytes), gnu::may_alias]] = std::uint8_t;
using Quads [[gnu::vector_size(vector_bytes)]] = std::uint32_t;

/// Makes `turns` negative in the rows that have a split's mark and go right.
template <class Vector>
[[gnu::always_inline]] static void note_turns(Vector marks, Vector mark, Vector ranks, Vector rank,
                                              Vector& turns) {
#if defined(SNAPML_X86) && !defined(__clang__)
  if constexpr (sizeof(Vector) == 64) {
    // Comparisons are the scarce operation here, and a saturating difference saves one.
    using Chars64 [[gnu::vector_size(64)]] = char;
    const auto marked = __builtin_ia32_pcmpeqb512_mask((Chars64)marks, (Chars64)mark, ~0ULL);
    turns = (Vector)__builtin_ia32_psubsb512_mask((Chars64)rank, (Chars64)ranks, (Chars64)turns,
                                                  marked);
    return;
  }
#endif
  turns |= (marks == mark) & (ranks > rank);
}

template <std::size_t count>
[[gnu::always_inline]] static void sweep_vectors(const SweptSplit* split,
                                                 std::span<const Tier> tiers,
                                                 const std::uint8_t* lines, std::uint8_t* marks) {
  Marks own[count] = {};  // NOLINT(modernize-avoid-c-arrays)
  for (const Tier tier : tiers) {
    Bytes turns[count] = {};  // NOLINT(modernize-avoid-c-arrays)
    for (const SweptSplit* end = split + tier.splits; split != end; ++split) {
      const auto* ranks =
          reinterpret_cast<const Bytes*>(lines + std::size_t{split->line} * sweep_rows);
      const auto rank = (Bytes)(Quads{} + split->rank);
      const auto mark = (Bytes)(Quads{} + split->mark);
      SNAPML_UNROLL
      for (std::size_t i = 0; i < count; ++i)
        note_turns((Bytes)own[i], mark, ranks[i], rank, turns[i]);
    }
    const auto bit = (Marks)(Quads{} + (four_times << tier.depth % 8));
    if (tier.depth < 8) {
      SNAPML_UNROLL
      for (std::size_t i = 0; i < count; ++i) own[i] |= (Marks)(turns[i] < 0) & bit;
      continue;
    }
    auto* highs = reinterpret_cast<Marks*>(marks + sweep_rows);
    const auto high_byte = (Marks)(Quads{} + tier.high_byte * four_times);
    SNAPML_UNROLL
    for (std::size_t i = 0; i < count; ++i)
      highs[i] |= (Marks)((turns[i] < 0) & (highs[i] == high_byte)) & bit;
  }
  SNAPML_UNROLL
  for (std::size_t i = 0; i < count; ++i) reinterpret_cast<Marks*>(marks)[i] = own[i];
}

/// Gives each row the mark of the exit that it leaves a crown by. `marks` is a line of low bytes,
/// and a line of high ones that start as zeros.
static void sweep(const SweptSplit* splits, std::span<const Tier> tiers, const std::uint8_t* lines,
                  std::size_t rows, std::uint8_t* marks) {
  constexpr std::size_t most = vector_bytes == 64 ? 8 : 4;
  std::size_t row = 0;
  for (; row + most / 2 * vector_bytes < rows; row += most * vector_bytes)
    sweep_vectors<most>(splits, tiers, lines + row, marks + row);
  for (; row < rows; row += 2 * vector_bytes)
    sweep_vectors<2>(splits, tiers, lines + row, marks + row);
}

/// Up to `32 * pairs` doubles, held in registers as their low and high halves, from which a
/// permutation picks those of sixteen rows.
template <std::size_t pairs>
struct HeldValues {
  using Halves [[gnu::vector_size(64), gnu::may_alias]] = std::int32_t;
  using Sums [[gnu::vector_size(64), gnu::may_alias]] = double;
  using EachLane = std::make_index_sequence<16>;

  template <std::size_t half, std::size_t... lane>
  [[gnu::always_inline]] static Halves unzip(const double* values,
                                             std::index_sequence<lane...> /*each*/) {
    Halves first;
    Halves second;
    std::memcpy(&first, values, 64);
    std::memcpy(&second, values + 8, 64);
    return SNAPML_SHUFFLE(Halves, first, second, (2 * lane + half)...);
  }

  template <std::size_t first_row, std::size_t... lane>
  [[gnu::always_inline]] static Sums zip(Halves low, Halves high,
                                         std::index_sequence<lane...> /*each*/) {
    return (Sums)SNAPML_SHUFFLE(Halves, low, high, (first_row + lane / 2 + lane % 2 * 16)...);
  }

  template <std::size_t... lane>
  [[gnu::always_inline]] static Halves widen(const std::uint8_t* marks,
                                             std::index_sequence<lane...> /*each*/) {
    return Halves{marks[lane]...};
  }

  static void add(const double* values, const std::uint8_t* marks, std::size_t rows, double* sums) {
    Halves lows[2 * pairs];   // NOLINT(modernize-avoid-c-arrays)
    Halves highs[2 * pairs];  // NOLINT(modernize-avoid-c-arrays)
    SNAPML_UNROLL
    for (std::size_t i = 0; i < 2 * pairs; ++i) {
      lows[i] = unzip<0>(values + 16 * i, EachLane());
      highs[i] = unzip<1>(values + 16 * i, EachLane());
    }
    for (std::size_t row = 0; row < rows; row += 16) {
      const Halves own = widen(marks + row, EachLane());
      const Halves low = pick<2 * pairs>(lows, own);
      const Halves high = pick<2 * pairs>(highs, own);
      reinterpret_cast<Sums*>(sums + row)[0] += zip<0>(low, high, EachLane());
      reinterpret_cast<Sums*>(sums + row)[1] += zip<8>(low, high, EachLane());
    }
  }
};

/// Adds the value of each row's mark to its sum, for rows up to a multiple of sixteen.
template <class = void>  // so that only AVX-512 compiles the permutations
static void add_values(std::span<const double> values, const std::uint8_t* __restrict marks,
                       std::size_t rows, double* __restrict sums) {
  if constexpr (vector_bytes == 64) {
    if (values.size() <= 32) return HeldValues<1>::add(values.data(), marks, rows, sums);
    if (values.size() <= 64) return HeldValues<2>::add(values.data(), marks, rows, sums);
    if (values.size() <= most_held_values)
      return HeldValues<4>::add(values.data(), marks, rows, sums);
  }
  const auto add_each = [=](const auto& mark_of) __attribute__((always_inline)) {
    for (std::size_t row = 0; row < rows; row += 8) {
      SNAPML_UNROLL
      for (std::size_t i = row; i < row + 8; i += 2)
        reinterpret_cast<Doubles*>(sums)[i / 2] +=
            Doubles{values[mark_of(i)], values[mark_of(i + 1)]};
    }
  };
  if (values.size() <= 256) return add_each([=](std::size_t i) { return marks[i]; });
  add_each([=](std::size_t i) { return mark_at(marks, i); });
}
