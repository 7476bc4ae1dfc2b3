// The distance kernel, and the loops before and after it. Included by codes.hpp.

#include "snapml/backend/cpu/lane_kernels.inl"

/// As many vectors as leave registers for six rows' sums.
static constexpr std::size_t panel_vectors = vector_bytes == 64 ? 4 : 2;
static constexpr std::size_t panel_bytes = panel_vectors * vector_bytes;

using Integers [[gnu::vector_size(vector_bytes)]] = std::int32_t;
using Singles = Lanes<float>;
using Wide = Lanes<double>;

/// Writes cells * factor - origin, and returns the sum of their squares. `moved` is padded with
/// zeros.
template <class Scalar, class Real>
static double move_row(const Scalar* cells, double factor, const double* origin,
                       std::size_t columns, Real* moved) {
  if (columns < Wide::lanes) {
    double squares = 0;
    for (std::size_t j = 0; j < columns; ++j) {
      const double cell = cells[j] * factor - origin[j];
      moved[j] = static_cast<Real>(std::clamp(cell, -1e30, 1e30));
      squares += cell * cell;
    }
    return squares;
  }
  Wide::Reals squares[2] = {};
  std::size_t j = 0;
  for (; j + Wide::lanes <= columns; j += Wide::lanes) {
    const auto some = Wide::load(cells + j) * factor - Wide::load(origin + j);
    Wide::store(some, moved + j);
    // Two sums take turns, so that neither waits for itself.
    const auto sum = squares[0] + some * some;
    squares[0] = squares[1];
    squares[1] = sum;
  }
  if (j < columns) {
    // The last vector overlaps the one before.
    static constexpr std::array<double, 16> is_new{0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1};
    const std::size_t last = columns - Wide::lanes;
    const auto some = Wide::load(cells + last) * factor - Wide::load(origin + last);
    Wide::store(some, moved + last);
    squares[0] += some * some * Wide::load(&is_new[8 - (j - last)]);
  }
  return Wide::sum(squares[0] + squares[1]);
}

/// Writes a code from -levels to levels for each cell, plus `offset`. A step is at least
/// `least_scale`.
template <class Cell>
static Rounded round_row(const float* cells, std::size_t columns, int levels, float least_scale,
                         int offset, std::int32_t* words) {
  using Narrow [[gnu::vector_size(Singles::lanes * sizeof(Cell))]] = std::make_unsigned_t<Cell>;
  Singles::Reals sizes = Singles::all(1e-18F);
  for (std::size_t j = 0; j < columns; j += Singles::lanes) {
    const auto some = Singles::load(cells + j);
    sizes = Singles::greater(sizes, Singles::greater(some, -some));
  }
  const float scale = std::max(Singles::greatest(sizes) / static_cast<float>(levels), least_scale);
  const float inverse = 1 / scale;
  Singles::Reals errors{};
  Singles::Reals sums{};
  Integers squares{};
  for (std::size_t j = 0; j < columns; j += Singles::lanes) {
    const auto some = Singles::load(cells + j);
    // Positive numbers are cut downwards.
    const Integers codes = __builtin_convertvector(some * inverse + 32768.5F, Integers) - 32768;
    const auto whole = __builtin_convertvector(codes, typename Singles::Reals);
    errors += (some - whole * scale) * (some - whole * scale);
    sums += whole;
    squares += codes * codes;
    const Narrow narrow = __builtin_convertvector(codes + offset, Narrow);
    std::memcpy(words + j * sizeof(Cell) / 4, &narrow, sizeof(narrow));
  }
  const double length = Singles::sum(__builtin_convertvector(squares, typename Singles::Reals));
  return {scale, length * scale * scale, Singles::sum(errors),
          static_cast<std::int32_t>(Singles::sum(sums))};
}

/// `fuses` says that the processor has VNNI.
template <class Cell, bool fuses>
static void meet(Pairing<Cell>& pairing, int byte_offset) {
  // Without it, bytes need two more registers.
  constexpr std::size_t height = PointCodes<Cell>::has_bytes && !fuses ? 4 : 6;
  const std::size_t rounds = pairing.which.size() / height + pairing.which.size() % height / 2;
  const auto* next = pairing.panels.words.data() +
                     (pairing.first + pairing.panels.panel_rows) * pairing.panels.depth;
  pairing.ahead = {reinterpret_cast<const char*>(next), panel_bytes / rounds};
  std::size_t row = pairing.which.begin;
  for (; row + height <= pairing.which.end; row += height)
    meet_rows<Cell, fuses, height>(pairing, row, byte_offset);
  for (; row < pairing.which.end; row += 2) meet_rows<Cell, fuses, 2>(pairing, row, byte_offset);
}

template <class Cell, bool fuses, std::size_t height>
[[gnu::always_inline]] static void meet_rows(Pairing<Cell>& pairing, std::size_t top,
                                             int byte_offset) {
  using Own = Lanes<typename PointCodes<Cell>::Real>;
  using Words = Lanes<typename PointCodes<Cell>::Word>;
  const std::size_t depth = pairing.panels.depth;
  const auto* panel = &pairing.panels.words[pairing.first * depth];
  const auto* singles = &pairing.singles.words[top * depth];
  Lookahead ahead = pairing.ahead;

  // Integer sums are held as the bits of reals too, or g++ 12 would copy them about at every step.
  typename Own::Reals sums[height][panel_vectors] = {};
  for (std::size_t i = 0; i < depth; ++i, panel += panel_vectors * Own::lanes) {
    ahead.advance();
    typename Words::Reals across[panel_vectors];
    SNAPML_UNROLL
    for (std::size_t v = 0; v < panel_vectors; ++v) across[v] = Words::load(panel + v * Own::lanes);
    SNAPML_UNROLL
    for (std::size_t r = 0; r < height; ++r) {
      const auto single = Words::all(singles[r * depth + i]);
      SNAPML_UNROLL
      for (std::size_t v = 0; v < panel_vectors; ++v)
        sums[r][v] = add_product<Cell, fuses>(sums[r][v], across[v], single);
    }
  }
  pairing.ahead = ahead;
  const auto* bases = &pairing.panels.bases[pairing.first];
  const auto* scales = pairing.panels.scales.data();
  SNAPML_UNROLL
  for (std::size_t r = 0; r < height; ++r) {
    SNAPML_UNROLL
    for (std::size_t v = 0; v < panel_vectors; ++v) {
      auto twice = 2 * sums[r][v];
      if constexpr (PointCodes<Cell>::is_whole) {
        auto products = (Integers)sums[r][v];
        if constexpr (PointCodes<Cell>::has_bytes)
          products -= byte_offset * pairing.singles.sums_of_codes[top + r];
        twice = __builtin_convertvector(products, typename Own::Reals) *
                Own::load(scales + pairing.first + v * Own::lanes) *
                (2 * pairing.singles.scales[top + r]);
      }
      sums[r][v] = Own::load(bases + v * Own::lanes) + pairing.singles.bases[top + r] - twice;
    }
  }
  SNAPML_UNROLL
  for (std::size_t r = 0; r < height; ++r) write_lows(pairing, top + r, sums[r]);
}

/// The compiler has no operator for these sums of products, and its functions would tie them to a
/// target.
template <class Cell, bool fuses, class Reals, class Words>
[[gnu::always_inline]] static Reals add_product(Reals sum, Words across, Words single) {
  if constexpr (!PointCodes<Cell>::is_whole) {
    sum += across * single;
  } else if constexpr (std::is_same_v<Cell, Short> && fuses) {  // NOLINT(bugprone-branch-clone)
    asm("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(across), "v"(single));
  } else if constexpr (std::is_same_v<Cell, Short>) {
    Words products;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
        : "+v"(sum), "=&v"(products)
        : "v"(across), "v"(single));
  } else if constexpr (fuses) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(across), "v"(single));
  } else {
    Words products;
    asm("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
        : "+v"(sum), "=&v"(products)
        : "v"(across), "v"(single), "v"(0x1'0001 - Words{}));
  }
  return sum;
}

template <class Cell, class Reals>
[[gnu::always_inline]] static void write_lows(Pairing<Cell>& pairing, std::size_t row,
                                              const Reals* lows) {
  using Own = Lanes<typename PointCodes<Cell>::Real>;
  if (pairing.bars != nullptr) {
    const Reals bar = Own::all(pairing.bars[row]);
    Reals least = bar;
    SNAPML_UNROLL
    for (std::size_t v = 0; v < panel_vectors; ++v) least = Own::lesser(lows[v], least);
    if (Own::below(least, bar) == 0) [[likely]]
      return;
    std::uint64_t lanes = 0;
    SNAPML_UNROLL
    for (std::size_t v = 0; v < panel_vectors; ++v)
      lanes |= std::uint64_t{Own::below(lows[v], bar)} << v * Own::lanes;
    *pairing.hits++ = {row, lanes};
  }
  auto* line = pairing.lows + (row - pairing.which.begin) * PairTile::length;
  SNAPML_UNROLL
  for (std::size_t v = 0; v < panel_vectors; ++v) Own::store(lows[v], line + v * Own::lanes);
}

template <class Index>
[[gnu::always_inline]] static Singles::Reals look_up(const float* table, const Index* indices) {
  Singles::Reals found;
  SNAPML_UNROLL
  for (std::size_t lane = 0; lane < Singles::lanes; ++lane) found[lane] = table[indices[lane]];
  return found;
}

/// Returns a bit for each that is not positive.
[[gnu::always_inline]] static std::uint64_t store_margins(const Singles::Reals& margins,
                                                          float* address) {
  Singles::store(margins, address);
  return Singles::below(Singles::all(0), margins) ^ ((1U << Singles::lanes) - 1);
}

/// Takes their centres' losses from a tile's margins. Returns a bit for each that is used up.
static std::uint64_t age_margins(const std::uint32_t* labels, const float* losses, float* margins) {
  std::uint64_t stale = 0;
  for (std::size_t at = 0; at < PairTile::length; at += Singles::lanes)
    stale |=
        store_margins(Singles::load(margins + at) * (1 - 0x1p-22F) - look_up(losses, labels + at),
                      margins + at)
        << at;
  return stale;
}

/// Finds the least lows of a tile's rows, over all the single ones.
template <class Cell>
static void rank_tile(const float* lows, const float* slacks, const PointCodes<Cell>& singles,
                      std::size_t count, Ranking& ranking) {
  // Several vectors at once hide the wait for each comparison.
  for (std::size_t start = 0; start < PairTile::length; start += panel_vectors * Singles::lanes) {
    Singles::Reals first[panel_vectors];
    Singles::Reals second[panel_vectors];
    Integers nearest[panel_vectors] = {};
    SNAPML_UNROLL
    for (std::size_t v = 0; v < panel_vectors; ++v) first[v] = second[v] = Singles::all(3e38F);
    for (std::size_t row = 0; row < count; ++row) {
      SNAPML_UNROLL
      for (std::size_t v = 0; v < panel_vectors; ++v) {
        const auto low = Singles::load(lows + row * PairTile::length + start + v * Singles::lanes);
        second[v] = Singles::lesser(second[v], Singles::greater(first[v], low));
        nearest[v] = low < first[v] ? static_cast<std::int32_t>(row) - Integers{} : nearest[v];
        first[v] = Singles::lesser(low, first[v]);
      }
    }
    SNAPML_UNROLL
    for (std::size_t v = 0; v < panel_vectors; ++v) {
      const std::size_t at = start + v * Singles::lanes;
      std::memcpy(&ranking.nearest[at], &nearest[v], vector_bytes);
      const auto both =
          Singles::load(slacks + at) + look_up(singles.slacks.data(), &ranking.nearest[at]);
      constexpr auto spread = static_cast<float>(PointCodes<Cell>::spread + 1e-6);
      const auto farthest_own = Singles::roots((1 + spread) * (first[v] + 2 * both));
      const auto nearest_other =
          Singles::roots((1 - spread) * Singles::greater(second[v], Singles::all(0)));
      ranking.doubts |= store_margins(nearest_other - farthest_own, &ranking.margins[at]) << at;
    }
  }
}

/// Turns a line of lows into keys. Returns a bit for each whose slacks are not below `tolerance`
/// times itself.
template <class Real>
static std::uint64_t estimate_line(const Real* lows, const Real* slacks, Real own_slack,
                                   Real tolerance, double inverse_unit, double* keys) {
  using Own = Lanes<Real>;
  std::uint64_t trusted = 0;
  std::array<Real, PairTile::length> estimates;
  for (std::size_t at = 0; at < PairTile::length; at += Own::lanes) {
    const auto both = Own::load(slacks + at) + own_slack;
    const auto estimate = Own::load(lows + at) + both;
    trusted |= std::uint64_t{Own::below(both, estimate * tolerance)} << at;
    Own::store(estimate, &estimates[at]);
  }
  for (std::size_t at = 0; at < PairTile::length; at += Wide::lanes)
    Wide::store(Wide::load(&estimates[at]) * inverse_unit * inverse_unit, keys + at);
  return ~trusted;
}
