// Rows in the form that the distance kernel reads: moved to an origin among them, scaled, and
// rounded to bytes, shorts, floats or doubles, each row with a bound on what that has cost.
//
// For two rows the kernel finds low = base + base' - 2 (their product). In the frame's units, the
// key is from (1 - spread) low to (1 + spread) (low + 2 slack + 2 slack').
#pragma once

#include "snapml/backend/cpu/kernels.hpp"
#include "snapml/backend/host/space.hpp"
#include "snapml/backend/points.hpp"

namespace snapml::detail::cpu {

using Byte = std::int8_t;
using Short = std::int16_t;

/// Where the codes of some points, and of all that they are compared with, are measured from.
struct Frame {
  Distance distance;
  /// A power of 2 that leaves floats room for much larger queries and much smaller differences.
  double unit;
  /// Times the unit.
  Vector origin;
  /// For the inner product, about that of the longer rows.
  double length = 1;

  explicit Frame(const Space& space)
      : distance(space.distance()),
        unit(space.largest() > 1e-290 ? std::ldexp(1, 20 - std::ilogb(space.largest())) : 1),
        origin(space.middle()) {
    const double middle_length = std::sqrt(dot(origin, origin));
    const double factor = distance == Distance::cosine && middle_length > 0 ? 1 / middle_length : 1;
    for (double& cell : origin) cell *= factor * unit;
    if (distance != Distance::inner_product) return;
    Vector cells(origin.size());
    for (std::size_t row = 0; row < space.rows(); row += divide_up(space.rows(), 31)) {
      space.read_row(row, cells.data());
      for (std::size_t j = 0; j < cells.size(); ++j) cells[j] = cells[j] * unit - origin[j];
      length = std::max(length, std::sqrt(dot(cells, cells)));
    }
  }
};

/// What rounding has made of a row.
struct Rounded {
  /// Times a code, this is a cell.
  double scale = 1;
  double squares = 0;
  double squared_error = 0;
  std::int32_t sum_of_codes = 0;
};

template <class Cell>
struct PointCodes {
  static constexpr bool is_whole = std::is_integral_v<Cell>;
  static constexpr bool has_bytes = std::is_same_v<Cell, Byte>;
  using Real = std::conditional_t<is_whole, float, Cell>;
  /// What one lane of a vector holds: a real, two shorts or four bytes.
  using Word = std::conditional_t<is_whole, std::int32_t, Cell>;

  /// Rounding to whole codes moves a distance d by at most the rows' errors e. As 2 d e is at most
  /// spread d^2 + e^2 / spread, each row can carry its own part of the bound.
  static constexpr double spread = has_bytes ? 1.0 / 64 : is_whole ? 1.0 / 2048 : 0;

  /// The rows of a panel have their words interleaved, so that a vector holds one of each. It is 1
  /// for the rows that the kernel takes a word at a time.
  std::size_t panel_rows = 1;
  /// The words in a row.
  std::size_t depth = 0;
  /// With those that pad the last panel, or make the count even. No key of theirs is in any limit.
  std::size_t rows = 0;
  Buffer<Word> words;
  Buffer<Real> bases;
  Buffer<Real> slacks;
  /// Only for whole codes.
  Buffer<Real> scales;
  /// Only for bytes that are not in panels.
  Buffer<std::int32_t> sums_of_codes;

  PointCodes() = default;

  PointCodes(std::size_t row_count, std::size_t columns, std::size_t rows_in_panel)
      : panel_rows(rows_in_panel),
        depth(divide_up(columns, has_bytes  ? 4
                                 : is_whole ? 2
                                            : 1)) {
    resize(row_count);
  }

  /// The codes are lost.
  void resize(std::size_t row_count) {
    rows = round_up(row_count, panel_rows > 1 ? PairTile::length : 2);
    words.make_room(rows * depth);
    bases.make_room(rows);
    slacks.make_room(rows);
    scales.make_room(is_whole ? rows : 0);
    sums_of_codes.make_room(has_bytes && panel_rows == 1 ? rows : 0);
    for (std::size_t row = row_count; row < rows; ++row)
      blank(row, std::numeric_limits<Real>::infinity(), 0);
  }

  /// A row's first word. The others are `panel_rows` apart.
  std::size_t start_of(std::size_t row) const {
    const std::size_t lane = row & (panel_rows - 1);
    return (row - lane) * depth + lane;
  }

  void set(std::size_t row, const Word* own, const Rounded& rounded, const Frame& frame) {
    constexpr double rounding = std::numeric_limits<Real>::epsilon();
    double slack = rounded.squares * rounding * (is_whole ? 16 : static_cast<double>(depth + 8));
    if (frame.distance != Distance::inner_product) {
      if constexpr (is_whole) slack += rounded.squared_error * 2.02 / spread;
    } else if constexpr (is_whole) {
      slack += rounded.squares * spread / 2 + rounded.squared_error * 2.05 / spread;
    }
    // These allow for underflow, and for the rounding of a row's factor.
    slack += frame.distance == Distance::cosine ? 1e-12 : 1e-25;
    copy_words(own, 1, row);
    bases[row] = static_cast<Real>(
        (frame.distance == Distance::inner_product ? 0 : rounded.squares) - slack);
    slacks[row] = static_cast<Real>(slack);
    if constexpr (is_whole) scales[row] = static_cast<float>(rounded.scale);
    if (!sums_of_codes.empty()) sums_of_codes[row] = rounded.sum_of_codes;
  }

  /// For a row that has no codes. All its keys are found exactly.
  void set_unknown(std::size_t row) {
    blank(row, -std::numeric_limits<Real>::infinity(), std::numeric_limits<Real>::infinity());
  }

  /// Between panels.
  void copy_row(const PointCodes& from, std::size_t source, std::size_t row) {
    copy_words(&from.words[from.start_of(source)], panel_rows, row);
    bases[row] = from.bases[source];
    slacks[row] = from.slacks[source];
    if constexpr (is_whole) scales[row] = from.scales[source];
  }

 private:
  void copy_words(const Word* __restrict from, std::size_t step, std::size_t row) {
    Word* __restrict to = &words[start_of(row)];
    const std::size_t stride = panel_rows;
    const std::size_t count = depth;
    SNAPML_UNROLL
    for (std::size_t i = 0; i < count; ++i) to[i * stride] = from[i * step];
  }

  void blank(std::size_t row, Real base, Real slack) {
    const Word zero = 0;
    copy_words(&zero, 0, row);
    bases[row] = base;
    slacks[row] = slack;
    if constexpr (is_whole) scales[row] = 0;
    if (!sums_of_codes.empty()) sums_of_codes[row] = 0;
  }
};

/// The most that a key can be, in the frame's units.
inline double high_of(double low, double both_slacks, double spread) {
  const double high = (1 + spread) * (low + 2 * both_slacks);
  if (std::isnan(high)) return no_limit;
  return high;
}

/// A row that is within its bar of some of a panel's.
struct Hit {
  std::size_t row;
  std::uint64_t lanes;
};

/// One call of the distance kernel: a panel against some single rows.
template <class Cell>
struct Pairing {
  using Real = PointCodes<Cell>::Real;

  const PointCodes<Cell>& panels;
  /// The panel's first row.
  std::size_t first;
  const PointCodes<Cell>& singles;
  /// An even number of the single rows.
  Interval which;
  /// For each of those, a line of `PairTile::length`, whose start gets the panel's lows.
  Real* lows;
  /// Null, or one for each single row. Its lows are then written only if one is below the bar.
  const Real* bars = nullptr;
  /// Where the next hit goes.
  Hit* hits = nullptr;
  /// The kernel fetches the next panel as it goes.
  Lookahead ahead{};
};

/// The two least lows of each of a tile's rows.
struct Ranking {
  std::array<std::int32_t, PairTile::length> nearest;
  /// At least how much nearer that is than any other. It is not positive if there is a doubt.
  std::array<float, PairTile::length> margins;
  std::uint64_t doubts = 0;
};

inline bool has_vnni() {
#ifdef SNAPML_X86
  return __builtin_cpu_supports("avx512vnni");
#else
  return false;
#endif
}

#define SNAPML_KERNELS DistanceKernels
#define SNAPML_KERNELS_FILE "snapml/backend/cpu/points/distance_kernels.inl"
#include "snapml/backend/cpu/for_each_instruction_set.inl"

/// Writes rows' codes, and calls the kernel on them. Each thread needs its own.
template <class Cell>
class Coder {
 public:
  using Real = PointCodes<Cell>::Real;

  Coder(InstructionSet set, const Frame& frame)
      : set_(set), frame_(frame), fuses_(set == InstructionSet::avx512 && has_vnni()) {}

  std::size_t panel_rows() const {
    std::size_t rows = 0;
    dispatch<DistanceKernels>(set_,
                              [&](auto kernels) { rows = kernels.panel_bytes / sizeof(Real); });
    return rows;
  }

  /// Gives a row of `space` a place in `codes`.
  void encode(const Space& space, std::size_t row, PointCodes<Cell>& codes, std::size_t place) {
    const double factor = space.factor(row) * frame_.unit;
    if (factor == 0) return codes.set_unknown(place);
    if (!space.is_sparse())
      return space.visit([&](const auto& matrix) {
        encode(matrix.cell(row, 0), factor, frame_.origin.data(), codes, place);
      });
    spread_.resize(space.columns());
    space.read_row(row, spread_.data());
    encode(spread_.data(), factor, frame_.origin.data(), codes, place);
  }

  /// The cells are multiplied by `factor`, and then lose the origin.
  template <class Scalar>
  void encode(const Scalar* cells, double factor, const double* origin, PointCodes<Cell>& codes,
              std::size_t place) {
    const std::size_t columns = frame_.origin.size();
    if (moved_.empty()) moved_ = Buffer<Real>(round_up(columns, 16), 0);
    words_.make_room(PointCodes<Cell>::is_whole ? moved_.size() / 2 : 0);
    Rounded rounded;
    dispatch<DistanceKernels>(set_, [&](auto kernels) {
      rounded.squares = kernels.move_row(cells, factor, origin, columns, moved_.data());
      if (!(rounded.squares < 1e35)) return codes.set_unknown(place);
      if constexpr (PointCodes<Cell>::is_whole) {
        const int offset = codes.has_bytes && codes.panel_rows > 1 ? byte_offset() : 0;
        const int levels = offset > 0 ? offset - 1 : std::numeric_limits<Cell>::max();
        // Codes no longer than this have products that fit 32 bits.
        const auto least_scale = static_cast<float>(std::sqrt(rounded.squares) / 46'000);
        rounded = kernels.template round_row<Cell>(moved_.data(), columns, levels, least_scale,
                                                   offset, words_.data());
        codes.set(place, words_.data(), rounded, frame_);
      } else {
        codes.set(place, moved_.data(), rounded, frame_);
      }
    });
  }

  void meet(Pairing<Cell>& pairing) const {
    dispatch<DistanceKernels>(set_, [&](auto kernels) {
      if constexpr (PointCodes<Cell>::is_whole && decltype(kernels)::vector_bytes == 64) {
        if (fuses_) return kernels.template meet<Cell, true>(pairing, byte_offset());
      }
      if constexpr (!PointCodes<Cell>::is_whole || decltype(kernels)::vector_bytes > 16)
        kernels.template meet<Cell, false>(pairing, byte_offset());
    });
  }

  /// The lows of a whole tile.
  void meet_tile(const PointCodes<Cell>& panels, std::size_t first, const PointCodes<Cell>& singles,
                 Interval which, Real* lows) const {
    for (std::size_t lane = 0; lane < PairTile::length; lane += panels.panel_rows) {
      Pairing<Cell> pairing{panels, first + lane, singles, which, lows + lane};
      meet(pairing);
    }
  }

 private:
  /// Processors multiply unsigned bytes by signed ones, so a panel's codes have this added. Without
  /// VNNI, pairs of products must fit 16 bits, which costs those codes a bit.
  int byte_offset() const { return fuses_ ? 128 : 64; }

  InstructionSet set_;
  const Frame& frame_;
  bool fuses_;
  Vector spread_;
  Buffer<Real> moved_;
  Buffer<std::int32_t> words_;
};

/// The codes of all of a space's rows, in panels or singly.
template <class Cell>
PointCodes<Cell> encode_all(const Host& host, const Frame& frame, const Space& space,
                            bool in_panels) {
  PointCodes<Cell> codes(space.rows(), space.columns(),
                         in_panels ? Coder<Cell>(host.set, frame).panel_rows() : 1);
  const std::size_t run = round_up(divide_up(100'000, space.columns() + 30), PairTile::length);
  host.team.run_blocks(space.rows(), run, [&](Interval some, std::size_t) {
    Coder<Cell> coder(host.set, frame);
    for (std::size_t row = some.begin; row < some.end; ++row) coder.encode(space, row, codes, row);
  });
  return codes;
}

}  // namespace snapml::detail::cpu
