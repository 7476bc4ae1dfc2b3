// Included by ruler.hpp.

#include "snapml/backend/cpu/lane_kernels.inl"
#include "snapml/backend/cpu/permute_kernels.inl"

template <class Real>
struct For {
  using Reals [[gnu::vector_size(vector_bytes)]] = Real;
  static constexpr std::size_t lanes = vector_bytes / sizeof(Real);

  /// How many of a sorted group are below a value. None is below NaN.
  [[gnu::always_inline]] static std::size_t count_below(const Real* group, Real value) {
    unsigned bits = 0;
    SNAPML_UNROLL
    for (std::size_t i = 0; i < Ruler::group; i += lanes) {
      Reals some;
      std::memcpy(&some, group + i, vector_bytes);
      bits |= Lanes<Real>::below(some, value - Reals{}) << i;
    }
    return static_cast<std::size_t>(vector_bytes > 16 ? __builtin_popcount(bits)
                                                      : __builtin_ctz(~bits));
  }

  template <bool has_groups>
  [[gnu::always_inline]] static std::size_t rank_of(const Real* ruler, Real value) {
    const std::size_t first = has_groups ? count_below(ruler, value) * Ruler::group : 0;
    return first + count_below(ruler + Ruler::group + first, value);
  }

  template <bool has_groups, class Scalar>
  [[gnu::always_inline]] static bool rank_each(const Real* __restrict ruler,
                                               StridedValues<Scalar> values, std::uint8_t base,
                                               std::uint8_t* __restrict ranks) {
    // A sum is the cheapest way to notice a NaN.
    constexpr std::size_t batch = 4;
    Real sum = 0;
    std::size_t i = 0;
    for (; i + batch <= values.count; i += batch) {
      std::array<Real, batch> some;
      SNAPML_UNROLL
      for (std::size_t j = 0; j < batch; ++j) {
        some[j] = static_cast<Real>(values[i + j]);
        ranks[i + j] = static_cast<std::uint8_t>(base + rank_of<has_groups>(ruler, some[j]));
      }
      sum += (some[0] + some[1]) + (some[2] + some[3]);
    }
    for (; i < values.count; ++i) {
      const auto value = static_cast<Real>(values[i]);
      ranks[i] = static_cast<std::uint8_t>(base + rank_of<has_groups>(ruler, value));
      sum += value;
    }
    return std::isnan(sum);
  }

  using Indices [[gnu::vector_size(vector_bytes), gnu::may_alias, gnu::aligned(4)]] = BitsOf<Real>;
  static constexpr std::size_t together = 8;

  template <class Scalar, std::size_t... lane>
  [[gnu::always_inline]] static Reals load(const Scalar* values, std::ptrdiff_t stride,
                                           std::index_sequence<lane...> /*each*/) {
    if (stride == 1) return Reals{static_cast<Real>(values[lane])...};
    return Reals{static_cast<Real>(values[static_cast<std::ptrdiff_t>(lane) * stride])...};
  }

  /// One level of several searches, in a level of the tree that takes `count` vectors.
  template <std::size_t count>
  [[gnu::always_inline]] static void descend(const Real* level, const Reals* values,
                                             Indices* nodes) {
    using Table [[gnu::vector_size(vector_bytes)]] = BitsOf<Real>;
    Table table[count];  // NOLINT(modernize-avoid-c-arrays)
    SNAPML_UNROLL
    for (std::size_t i = 0; i < count; ++i) std::memcpy(&table[i], level + i * lanes, vector_bytes);
    SNAPML_UNROLL
    for (std::size_t i = 0; i < together; ++i) {
      const Table twice = nodes[i] + nodes[i];
      nodes[i] = (Reals)pick<count>(table, (Table)nodes[i]) < values[i] ? twice + 1 : twice;
    }
  }

  /// Takes a whole number of times `together` vectors.
  template <class Scalar>
  static bool search_tree(const Real* tree, std::size_t levels, StridedValues<Scalar> values,
                          std::uint8_t base, std::uint8_t* ranks) {
    using Ranks [[gnu::vector_size(lanes)]] = std::uint8_t;
    const BitsOf<Real> offset = base - (1 << levels);
    Reals sums{};
    for (std::size_t first = 0; first < values.count; first += together * lanes) {
      Reals own[together];      // NOLINT(modernize-avoid-c-arrays)
      Indices nodes[together];  // NOLINT(modernize-avoid-c-arrays)
      SNAPML_UNROLL
      for (std::size_t i = 0; i < together; ++i) {
        own[i] = load(values.from(first + i * lanes).first, values.stride,
                      std::make_index_sequence<lanes>());
        nodes[i] = Indices{} + 1;
        sums += own[i];
      }
      for (std::size_t level = 0; level < std::min<std::size_t>(levels, 5); ++level)
        descend<2>(tree, own, nodes);
      if (levels > 5) descend<2>(tree + 32, own, nodes);
      if (levels > 6) descend<4>(tree + 64, own, nodes);
      if (levels > 7) descend<8>(tree + 128, own, nodes);
      SNAPML_UNROLL
      for (std::size_t i = 0; i < together; ++i) {
        const Ranks found = __builtin_convertvector(nodes[i] + offset, Ranks);
        std::memcpy(ranks + first + i * lanes, &found, lanes);
      }
    }
    Real sum = 0;
    for (std::size_t lane = 0; lane < lanes; ++lane) sum += sums[lane];
    return std::isnan(sum);
  }

  template <class Scalar>
  static bool rank(const Real* cells, Ruler ruler, StridedValues<Scalar> values, std::uint8_t base,
                   std::uint8_t* ranks) {
    bool may_have_missing = false;
    if constexpr (lanes == 16) {
      const std::size_t searched = values.count - values.count % (together * lanes);
      may_have_missing =
          searched > 0 && search_tree<Scalar>(cells + ruler.tree_offset(), ruler.levels(),
                                              {values.first, values.stride, searched}, base, ranks);
      if (searched == values.count) return may_have_missing;
      values = values.from(searched);
      ranks += searched;
    }
    return (ruler.thresholds < Ruler::group ? rank_each<false>(cells, values, base, ranks)
                                            : rank_each<true>(cells, values, base, ranks)) ||
           may_have_missing;
  }
};
