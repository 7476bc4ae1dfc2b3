// Every way of searching a node fills a ladder, whose rungs are candidate splits, and one kernel
// scores it. So the ways agree to the bit, and the quickest can be taken.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>

#include "snapml/backend/cpu/cart/node_terms.hpp"
#include "snapml/backend/cpu/instruction_set.hpp"

namespace snapml::detail::cpu {

/// Lengths are padded to the lanes of the widest vector.
inline constexpr std::size_t most_lanes = 16;

template <class Cell>
struct Ladder {
  using Real = std::conditional_t<std::is_integral_v<Cell>, float, double>;
  using Key = BitsOf<Real>;
  static constexpr std::size_t numbered_rungs = 256;

  /// [channel][rung]: the sums over the left side.
  Buffer<Cell> sums;
  /// They tell the rungs apart, and the lowest wins a tie.
  Buffer<Key> keys;
  std::size_t stride = 0;

  void make_room(std::size_t channels, std::size_t rungs) {
    // An odd number of cache lines keeps the channels from evicting each other.
    stride = round_up(rungs, most_lanes) | most_lanes;
    sums.make_room(channels * stride);
    keys.make_room(stride);
  }

  /// For a ladder that always has `numbered_rungs`, whose keys are their numbers.
  void make_numbered(std::size_t channels) {
    const bool is_new = stride == 0;
    make_room(channels, numbered_rungs);
    if (is_new) std::iota(keys.data(), keys.data() + numbered_rungs, 0);
  }

  Cell* channel(std::size_t index) { return sums.data() + index * stride; }
  const Cell* channel(std::size_t index) const { return sums.data() + index * stride; }
};

/// A negative score means that no rung is allowed.
struct BestRung {
  double score = -1;
  std::int64_t key = 0;
};

/// How the keys of a small node lie in a ladder: in lines of `length`, padded to whole vectors. A
/// line is one row's features, or one feature's rows.
struct KeyTile {
  bool line_is_row;
  std::size_t lines;
  std::size_t length;
};

/// The best numeric or categorical split that a node's search has found so far.
struct Candidate {
  double score = -1;
  /// In the node's order of features.
  std::uint32_t place = 0;
  std::uint32_t feature = 0;
  std::uint32_t last_left_code = 0;
  bool missing_goes_right = false;

  bool exists() const { return score >= 0; }

  /// Returns whether it took the other's place.
  bool keep_better(const Candidate& other) {
    const bool is_better = other.score > score || (other.score == score && other.place < place);
    if (is_better) *this = other;
    return is_better && exists();
  }
};

/// A feature that a node tries.
struct Drawn {
  std::uint32_t feature;
  std::uint32_t place;
};

#define SNAPML_KERNELS LadderKernels
#define SNAPML_KERNELS_FILE "snapml/backend/cpu/cart/ladder_kernels.inl"
#include "snapml/backend/cpu/for_each_instruction_set.inl"

/// One instruction set's kernels for one kind of cell.
template <class Cell>
struct LadderSteps {
  std::size_t lanes;
  void (*climb)(Cell* bins, std::size_t rungs, Cell* sums);
  void (*climb_pairs)(Cell* bins, std::size_t rungs, Cell* weights, Cell* targets);
  void (*compare_rows)(const NodeTerms<Cell>& node, KeyTile tile, Ladder<Cell>& ladder);
  BestRung (*score)(const NodeTerms<Cell>& node, const Ladder<Cell>& ladder, std::size_t rungs,
                    double bar);

  /// Up to a whole number of vectors.
  std::size_t padded(std::size_t rungs) const { return (rungs + lanes - 1) & -lanes; }

  explicit LadderSteps(InstructionSet set) {
    dispatch<LadderKernels>(set, [&]<class Kernels>(Kernels /*tag*/) {
      using Own = Kernels::template For<Cell>;
      lanes = Own::lanes;
      climb = &Own::climb;
      climb_pairs = &Own::climb_pairs;
      compare_rows = &Own::compare_rows;
      score = &Own::score;
    });
  }
};

}  // namespace snapml::detail::cpu
