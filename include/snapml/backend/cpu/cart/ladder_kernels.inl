// Fills and scores ladders, a vector of rungs at a time. Included by ladder.hpp.

template <class Cell>
struct For {
  using Real = Ladder<Cell>::Real;
  using Key = Ladder<Cell>::Key;
  using Cells [[gnu::vector_size(vector_bytes), gnu::may_alias]] = Cell;
  using Reals [[gnu::vector_size(vector_bytes), gnu::may_alias]] = Real;
  using Keys [[gnu::vector_size(vector_bytes), gnu::may_alias]] = Key;
  static constexpr std::size_t lanes = vector_bytes / sizeof(Cell);
  using EachLane = std::make_index_sequence<lanes>;

  [[gnu::always_inline]] static Cells& vector_at(Cell* cells) {
    return *reinterpret_cast<Cells*>(cells);
  }
  [[gnu::always_inline]] static Cells vector_at(const Cell* cells) {
    return *reinterpret_cast<const Cells*>(cells);
  }
  [[gnu::always_inline]] static Keys keys_at(const Key* keys) {
    return *reinterpret_cast<const Keys*>(keys);
  }
  [[gnu::always_inline]] static Reals reals(Cells cells) {
    return __builtin_convertvector(cells, Reals);
  }

  /// Each lane plus all those before it.
  template <std::size_t step = 1, std::size_t... lane>
  [[gnu::always_inline]] static Cells running_sums(Cells cells, std::index_sequence<lane...> each) {
    cells += SNAPML_SHUFFLE(Keys, Cells{}, cells, (lanes + lane - step)...);
    if constexpr (2 * step < lanes) return running_sums<2 * step>(cells, each);
    return cells;
  }

  /// Returns the running sums of `cells` on top of `carry`, and adds them all to that.
  template <std::size_t... lane>
  [[gnu::always_inline]] static Cells carry_on(Cells cells, Cells& carry,
                                               std::index_sequence<lane...> each) {
    const Cells own = running_sums(cells, each);
    const Cells sums = own + carry;
    carry += SNAPML_SHUFFLE(Keys, own, own, (0 * lane + lanes - 1)...);
    return sums;
  }

  template <std::size_t half, std::size_t... lane>
  [[gnu::always_inline]] static Cells unzip(Cells low, Cells high,
                                            std::index_sequence<lane...> /*each*/) {
    return SNAPML_SHUFFLE(Keys, low, high, (2 * lane + half)...);
  }

  /// Turns a histogram into one channel of a ladder, and clears it.
  static void climb(Cell* bins, std::size_t rungs, Cell* sums) {
    Cells carry{};
    for (std::size_t rung = 0; rung < rungs; rung += lanes) {
      vector_at(sums + rung) = carry_on(vector_at(bins + rung), carry, EachLane());
      vector_at(bins + rung) = Cells{};
    }
  }

  /// The same for a histogram whose bins hold two channels.
  static void climb_pairs(Cell* bins, std::size_t rungs, Cell* weights, Cell* targets) {
    Cells weight{};
    Cells target{};
    for (std::size_t rung = 0; rung < rungs; rung += lanes, bins += 2 * lanes) {
      const Cells low = vector_at(bins);
      const Cells high = vector_at(bins + lanes);
      vector_at(weights + rung) = carry_on(unzip<0>(low, high, EachLane()), weight, EachLane());
      vector_at(targets + rung) = carry_on(unzip<1>(low, high, EachLane()), target, EachLane());
      vector_at(bins) = vector_at(bins + lanes) = Cells{};
    }
  }

  /// `count` vectors of rungs that lie `gap` apart, each in a feature or features of its own.
  template <bool line_is_row, std::size_t count>
  struct RungGroup {
    Ladder<Cell>& ladder;
    std::size_t first_rung;
    std::size_t gap;
    /// Row 0's key in the first vector's features, and the step to the next row's.
    const Key* row_keys;
    std::size_t row_step;

    /// Fills `width` channels with the terms of the rows whose keys are at most the rung's.
    template <std::size_t width>
    [[gnu::always_inline]] void sum(std::size_t channel, Interval rows, const Cell* terms,
                                    std::size_t term_step) const {
      Keys own[count];                // NOLINT(modernize-avoid-c-arrays)
      Cells sums[count][width] = {};  // NOLINT(modernize-avoid-c-arrays)
      SNAPML_UNROLL
      for (std::size_t i = 0; i < count; ++i) {
        own[i] = keys_at(&ladder.keys[first_rung + i * gap]);
      }
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        SNAPML_UNROLL
        for (std::size_t i = 0; i < count; ++i) {
          const Key* other = row_keys + row * row_step + (line_is_row ? 0 : i * gap);
          const Keys others = line_is_row ? keys_at(other) : Keys{} + *other;
          SNAPML_UNROLL
          for (std::size_t k = 0; k < width; ++k) {
            const Cells term = terms[row * term_step + k] - Cells{};
            if constexpr (vector_bytes == 64) {
              sums[i][k] = others > own[i] ? sums[i][k] : sums[i][k] + term;
            } else {
              sums[i][k] += others > own[i] ? Cells{} : term;
            }
          }
        }
      }
      SNAPML_UNROLL
      for (std::size_t i = 0; i < count * width; ++i) {
        vector_at(ladder.channel(channel + i % width) + first_rung + i / width * gap) =
            sums[i / width][i % width];
      }
    }

    [[gnu::always_inline]] void fill(const NodeTerms<Cell>& node) const {
      const Interval all{0, node.rows.size()};
      if (node.is_regression) {
        sum<2>(0, all, node.terms.data(), 2);
      } else {
        for (std::size_t k = 0; k < node.weight_channels; ++k)
          sum<1>(k, node.channels[k].rows, node.terms.data(), 1);
      }
      const Cell one = 1;
      if (node.min_leaf_rows > 0) sum<1>(node.channels.size() - 1, all, &one, 0);
    }
  };

  template <bool line_is_row>
  static void compare_lines(const NodeTerms<Cell>& node, KeyTile tile, Ladder<Cell>& ladder) {
    for (std::size_t lane = 0; lane < tile.length; lane += lanes) {
      const auto fill = [&]<std::size_t count>(std::size_t line) __attribute__((always_inline)) {
        const std::size_t start = line * tile.length;
        RungGroup<line_is_row, count>{ladder, start + lane, tile.length,
                                      &ladder.keys[line_is_row ? lane : start],
                                      line_is_row ? tile.length : 1}
            .fill(node);
      };
      std::size_t line = 0;
      for (; line + 4 <= tile.lines; line += 4) fill.template operator()<4>(line);
      for (; line < tile.lines; ++line) fill.template operator()<1>(line);
    }
  }

  /// Makes every row of a small node a rung for every feature, by comparing all pairs of rows.
  /// That needs no sorting, no histogram to clear and no branch on the data.
  static void compare_rows(const NodeTerms<Cell>& node, KeyTile tile, Ladder<Cell>& ladder) {
    tile.line_is_row ? compare_lines<true>(node, tile, ladder)
                     : compare_lines<false>(node, tile, ladder);
  }

  [[gnu::always_inline]] static Reals informations(Reals weights, Reals expected) {
    std::array<Real, lanes> own;
    std::array<Real, lanes> other;
    std::memcpy(own.data(), &weights, vector_bytes);
    std::memcpy(other.data(), &expected, vector_bytes);
    for (std::size_t i = 0; i < lanes; ++i) own[i] = information(own[i], other[i]);
    std::memcpy(&weights, own.data(), vector_bytes);
    return weights;
  }

  /// The scores' bits, which order as they do, or -1 where a split is not allowed.
  template <bool is_entropy>
  [[gnu::always_inline]] static Keys score_vector(const NodeTerms<Cell>& node, const Cell* sums,
                                                  std::size_t stride) {
    Cells left = vector_at(sums);
    for (std::size_t k = 1; k < node.weight_channels; ++k) left += vector_at(sums + k * stride);
    const Reals left_weight = reals(left);
    const Cells right = node.weight - left;
    const Reals right_weight = reals(right);
    Reals score{};
    for (std::size_t k = node.scored.begin; k < node.scored.end; ++k) {
      const Cells own = vector_at(sums + k * stride);
      const Cell total = node.channels[k].total;
      if constexpr (is_entropy) {
        const Real share = static_cast<Real>(total) / static_cast<Real>(node.weight);
        score += informations(reals(own), left_weight * share) +
                 informations(reals(total - own), right_weight * share);
      } else {
#ifndef __CUDA_ARCH__  // the device has no vectors to compile the shared formula for
        add_squared_contrast<Reals>(reals(own), left_weight, reals(total - own), right_weight,
                                    score);
#endif
      }
    }
    score = is_entropy ? (score > 0 ? score : 0) : score / (left_weight * right_weight);
    const Keys bits = (left < right ? left : right) >= node.min_leaf_weight ? (Keys)score : -1;
    if (node.min_leaf_rows == 0) return bits;
    const Cells rows = vector_at(sums + (node.channels.size() - 1) * stride);
    const Cells others = node.channels.back().total - rows;
    return (rows < others ? rows : others) >= node.min_leaf_rows ? bits : -1;
  }

  /// The highest lane, in every lane.
  template <std::size_t step = 1, std::size_t... lane>
  [[gnu::always_inline]] static Keys highest(Keys keys, std::index_sequence<lane...> each) {
    const Keys swapped = SNAPML_SHUFFLE(Keys, keys, keys, (lane ^ step)...);
    keys = swapped > keys ? swapped : keys;
    if constexpr (2 * step < lanes) return highest<2 * step>(keys, each);
    return keys;
  }

  template <bool is_entropy>
  static BestRung score_by(const NodeTerms<Cell>& node, const Ladder<Cell>& ladder,
                           std::size_t rungs, double bar) {
    Keys best = Keys{} - 1;
    Keys best_keys{};
    for (std::size_t rung = 0; rung < rungs; rung += lanes) {
      const Keys scores = score_vector<is_entropy>(node, &ladder.sums[rung], ladder.stride);
      const Keys keys = keys_at(&ladder.keys[rung]);
      const Keys lower_keys = keys < best_keys ? keys : best_keys;
      best_keys = scores > best ? keys : (scores == best ? lower_keys : best_keys);
      best = scores > best ? scores : best;
    }
    const Keys top = highest(best, EachLane());
    if (top[0] < 0 || from_bits<Real>(top[0]) < bar) return {};
    const Keys negated = best == top ? -best_keys : std::numeric_limits<Key>::min();
    return {from_bits<Real>(top[0]), -highest(negated, EachLane())[0]};
  }

  /// The best of a whole number of vectors of rungs, if it reaches `bar`.
  static BestRung score(const NodeTerms<Cell>& node, const Ladder<Cell>& ladder, std::size_t rungs,
                        double bar) {
    return node.is_entropy ? score_by<true>(node, ladder, rungs, bar)
                           : score_by<false>(node, ladder, rungs, bar);
  }
};
