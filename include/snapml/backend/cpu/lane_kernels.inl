// What the compiler's vectors lack an operator for. Included by other kernels.

template <class Real>
struct Lanes {
  using Reals [[gnu::vector_size(vector_bytes)]] = Real;
  static constexpr std::size_t lanes = vector_bytes / sizeof(Real);

  /// Cells of another type are converted.
  template <class Cell>
  [[gnu::always_inline]] static Reals load(const Cell* address) {
    Reals vector;
    if constexpr (std::is_same_v<Cell, Real>) {
      std::memcpy(&vector, address, sizeof(vector));
    } else {
      SNAPML_UNROLL
      for (std::size_t lane = 0; lane < lanes; ++lane)
        vector[lane] = static_cast<Real>(address[lane]);
    }
    return vector;
  }

  template <class Cell>
  [[gnu::always_inline]] static void store(const Reals& vector, Cell* address) {
    if constexpr (std::is_same_v<Cell, Real>) {
      std::memcpy(address, &vector, sizeof(vector));
    } else {
      SNAPML_UNROLL
      for (std::size_t lane = 0; lane < lanes; ++lane)
        address[lane] = static_cast<Cell>(vector[lane]);
    }
  }

  /// Writes (cells - centres) * factor. `Real` is to be the wider of the other two types. It
  /// fetches what lies `ahead` cells further on.
  template <class Scalar, class Cell>
  static void pack_row(const Scalar* cells, const Real* centres, Real factor, std::size_t columns,
                       Cell* row, std::size_t ahead) {
    __builtin_prefetch(cells + ahead);
    for (std::size_t j = 0; columns < lanes && j < columns; ++j)
      row[j] = static_cast<Cell>((cells[j] - centres[j]) * factor);
    for (std::size_t next = 0; columns >= lanes && next < columns; next += lanes) {
      // The last vector overlaps the one before.
      const std::size_t j = std::min(next, columns - lanes);
      __builtin_prefetch(cells + j + ahead);
      store((load(cells + j) - load(centres + j)) * factor, row + j);
    }
  }

  /// Of as many vectors as there are lanes.
  template <std::size_t gap = 1>
  [[gnu::always_inline]] static void transpose(Reals* square) {
    SNAPML_UNROLL
    for (std::size_t i = 0; i < lanes; ++i) {
      if ((i & gap) == 0) trade<gap>(square[i], square[i + gap], each);
    }
    if constexpr (2 * gap < lanes) transpose<2 * gap>(square);
  }

  [[gnu::always_inline]] static Reals all(Real value) { return value - Reals{}; }
  [[gnu::always_inline]] static Reals lesser(const Reals& a, const Reals& b) {
    return a < b ? a : b;
  }
  [[gnu::always_inline]] static Reals greater(const Reals& a, const Reals& b) {
    return a > b ? a : b;
  }

  /// The compiler will not vectorise sqrt, in case it has to set errno.
  template <class Vector>
  [[gnu::always_inline]] static Vector roots(Vector vector) {
    if constexpr (vector_bytes == 16) {
      for (std::size_t lane = 0; lane < lanes; ++lane) vector[lane] = std::sqrt(vector[lane]);
    } else if constexpr (sizeof(Real) == 4) {  // NOLINT(bugprone-branch-clone): it skips asm
      asm("vsqrtps %0, %0" : "+v"(vector));
    } else {
      asm("vsqrtpd %0, %0" : "+v"(vector));
    }
    return vector;
  }

  [[gnu::always_inline]] static Real sum(const Reals& vector) {
    return fold<false, lanes / 2>(vector, each)[0];
  }
  [[gnu::always_inline]] static Real greatest(const Reals& vector) {
    return fold<true, lanes / 2>(vector, each)[0];
  }

  /// Left to itself, g++ 12 may spill a mask at its own width and reload it wider, with stray bits.
  template <class Mask>
  [[gnu::always_inline]] static unsigned widened(Mask mask) {
    asm("" : "+r"(mask));
    return mask;
  }

  /// A bit for each lane of `low` that is below that of `high`.
  template <class Vector>  // or nvcc would check every branch against `Reals`
  [[gnu::always_inline]] static unsigned below(Vector low, Vector high) {
#ifdef SNAPML_X86
    constexpr bool single = sizeof(Real) == 4;
    constexpr int less_than = 1;
    constexpr int current_rounding = 4;
    if constexpr (vector_bytes == 64 && single) {
      return widened(__builtin_ia32_cmpps512_mask(low, high, less_than, 0xFFFF, current_rounding));
    } else if constexpr (vector_bytes == 64) {
      return widened(__builtin_ia32_cmppd512_mask(low, high, less_than, 0xFF, current_rounding));
    } else if constexpr (vector_bytes == 32 && single) {
      return static_cast<unsigned>(__builtin_ia32_movmskps256((Vector)(low < high)));
    } else if constexpr (vector_bytes == 32) {
      return static_cast<unsigned>(__builtin_ia32_movmskpd256((Vector)(low < high)));
    } else if constexpr (single) {
      return static_cast<unsigned>(__builtin_ia32_movmskps((Vector)(low < high)));
    }
#endif
    unsigned bits = 0;
    SNAPML_UNROLL
    for (std::size_t lane = 0; lane < lanes; ++lane)
      bits |= unsigned{low[lane] < high[lane]} << lane;
    return bits;
  }

 private:
  using Indices [[gnu::vector_size(vector_bytes)]] = BitsOf<Real>;
  static constexpr auto each = std::make_index_sequence<lanes>();

  /// The lanes of `a` that have this bit trade places with those of `b` that lack it.
  template <std::size_t gap, std::size_t... lane>
  [[gnu::always_inline]] static void trade(Reals& a, Reals& b,
                                           std::index_sequence<lane...> /*tag*/) {
    const Reals low = SNAPML_SHUFFLE(Indices, a, b, (lane & gap ? lanes + lane - gap : lane)...);
    b = SNAPML_SHUFFLE(Indices, a, b, (lane & gap ? lanes + lane : lane + gap)...);
    a = low;
  }

  template <bool takes_greater, std::size_t gap, std::size_t... lane>
  [[gnu::always_inline]] static Reals fold(const Reals& vector,
                                           std::index_sequence<lane...> /*tag*/) {
    const Reals partners = SNAPML_SHUFFLE(Indices, vector, vector, (lane ^ gap)...);
    const Reals folded = takes_greater ? greater(vector, partners) : vector + partners;
    if constexpr (gap > 1) return fold<takes_greater, gap / 2>(folded, each);
    return folded;
  }
};
