// Passes over whole histograms: sums, differences and the search for splits.
// Included by kernels.hpp.

using Words [[gnu::vector_size(vector_bytes), gnu::may_alias]] = std::uint64_t;

/// Adds or subtracts a histogram, whose size is a multiple of a strip's width.
template <bool subtract>
static void combine(const void* __restrict source, std::size_t bytes, void* __restrict target) {
  const auto* from = static_cast<const Words*>(source);
  auto* to = static_cast<Words*>(target);
  for (std::size_t i = 0; i < bytes / vector_bytes; ++i)
    to[i] = subtract ? to[i] - from[i] : to[i] + from[i];
}

/// Scores the splits of several features at once, one to a lane. Packed sums are scored in
/// float and wide sums in double.
template <class Cell>
struct StripScanner {
  static constexpr bool is_packed = std::is_same_v<Cell, PackedSum>;
  using Integer = std::conditional_t<is_packed, std::int32_t, std::int64_t>;
  using Real = std::conditional_t<is_packed, float, double>;
  static constexpr std::size_t lanes = std::min(Strip::width, vector_bytes / sizeof(Real));
  static constexpr std::size_t bytes = lanes * sizeof(Real);
  using Integers [[gnu::vector_size(bytes)]] = Integer;
  using Reals [[gnu::vector_size(bytes)]] = Real;

  struct Sums {
    Integers hessians;
    Integers gradients;
  };

  /// Parting hessians from gradients is one instruction if it keeps within 16-byte halves. That
  /// leaves the features in this order.
  static constexpr std::size_t feature_in(std::size_t lane) {
    constexpr std::size_t run = 8 / sizeof(Real);
    return lane / run % 2 * (lanes / 2) + lane / (2 * run) * run + lane % run;
  }

  template <std::size_t half, std::size_t... lane>
  [[gnu::always_inline]] static Integers pick(const Reals& low, const Reals& high,
                                              std::index_sequence<lane...> /*tag*/) {
    return (Integers)SNAPML_SHUFFLE(Integers, low, high, (2 * feature_in(lane) + half)...);
  }

  [[gnu::always_inline]] static Sums load(const Cell* cells) {
    constexpr std::size_t hessian = is_packed && std::endian::native == std::endian::big ? 1 : 0;
    Reals low;
    Reals high;
    std::memcpy(&low, cells, bytes);
    std::memcpy(&high, cells + lanes / 2, bytes);
    return {pick<hessian>(low, high, std::make_index_sequence<lanes>()),
            pick<1 - hessian>(low, high, std::make_index_sequence<lanes>())};
  }

  [[gnu::always_inline]] static bool any(const Integers& mask) {
    std::array<std::uint64_t, bytes / 8> words;
    std::memcpy(words.data(), &mask, bytes);
    std::uint64_t all = 0;
    SNAPML_UNROLL
    for (const std::uint64_t word : words) all |= word;
    return all != 0;
  }

  StripSearch& search;
  Sums total;
  Integers too_light;
  Reals slope;
  Reals intercept;
  /// What a score must reach to be worth offering.
  Reals bar;

  /// Moves the codes to the right side one at a time, from the top, and offers each lane's best.
  [[gnu::always_inline]] void sweep(const Cell* cells, std::size_t codes, std::size_t first_lane,
                                    Sums right, bool missing_goes_right) {
    // Scores are not negative, so their bits order as they do, and integers compare sooner.
    Integers best{};
    Integers best_code{};
    Integers code = Integers{} + static_cast<Integer>(codes);
    for (const Cell* row = cells + (codes - 1) * Strip::width; row != cells; row -= Strip::width) {
      const Sums next = load(row);
      code -= 1;
      right.hessians += next.hessians;
      right.gradients += next.gradients;
      const Integers left_hessians = total.hessians - right.hessians;
      Reals score{};
#ifndef __CUDA_ARCH__  // nvcc would also compile the shared formula for the device, which has no
                       // vectors
      split_score<Reals>(__builtin_convertvector(total.gradients - right.gradients, Reals),
                         __builtin_convertvector(left_hessians, Reals) * slope + intercept,
                         __builtin_convertvector(right.gradients, Reals),
                         __builtin_convertvector(right.hessians, Reals) * slope + intercept, score);
#endif
      const Integers allowed =
          (Integers)score & (left_hessians > too_light) & (right.hessians > too_light);
      best_code = allowed > best ? code : best_code;
      best = allowed > best ? allowed : best;
    }
    if (any((Reals)best >= bar)) offer((Reals)best, best_code, first_lane, missing_goes_right);
  }

  void offer(const Reals& scores, const Integers& codes, std::size_t first_lane,
             bool missing_goes_right) {
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      if (scores[lane] < bar[0]) continue;
      search.offer(scores[lane], first_lane + feature_in(lane),
                   static_cast<std::uint32_t>(codes[lane]), missing_goes_right);
    }
    if (search.best_score > 0) bar = Reals{} + static_cast<Real>(search.best_score);
  }

  void scan(const Cell* histogram) {
    std::size_t first_lane = 0;
    for (const Strip strip : search.block.strips) {
      for (std::size_t part = 0; part < Strip::width; part += lanes, first_lane += lanes) {
        const Cell* cells = histogram + strip.first_cell + part;
        sweep(cells, strip.codes, first_lane, Sums{Integers{}, Integers{}}, false);
        if (strip.missing_lanes == 0) continue;
        Integers has_missing{};
        for (std::size_t lane = 0; lane < lanes; ++lane) {
          has_missing[lane] =
              -static_cast<Integer>(strip.missing_lanes >> (part + feature_in(lane)) & 1);
        }
        const Sums lowest = load(cells);
        const Sums missing{lowest.hessians & has_missing, lowest.gradients & has_missing};
        if (any(missing.hessians)) sweep(cells, strip.codes, first_lane, missing, true);
      }
    }
  }
};

template <class Cell>
static void scan_strips(const Cell* histogram, StripSearch& search) {
  using Scanner = StripScanner<Cell>;
  using Integer = Scanner::Integer;
  using Real = Scanner::Real;
  const typename Scanner::Integers integers{};
  const typename Scanner::Reals reals{};
  const NewtonCriterion::ShareLine line = search.criterion.share_line(search.total);
  Scanner scanner{search,
                  {integers + static_cast<Integer>(search.total.hessian),
                   integers + static_cast<Integer>(search.total.gradient)},
                  integers + static_cast<Integer>(search.criterion.min_hessian - 1),
                  reals + static_cast<Real>(line.slope),
                  reals + static_cast<Real>(line.intercept),
                  reals + std::numeric_limits<Real>::min()};
  scanner.scan(histogram);
}
