// The vector kernels of boosting and of linear models, and the types that they work on.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include "snapml/backend/cpu/histogram_layout.hpp"
#include "snapml/backend/cpu/instruction_set.hpp"
#include "snapml/backend/gradients.hpp"
#include "snapml/backend/linear.hpp"
#include "snapml/core/matrix_view.hpp"
#include "snapml/math/losses.hpp"
#include "snapml/math/sampling.hpp"
#include "snapml/math/split_gain.hpp"

namespace snapml::detail::cpu {

/// Row-wise kernels take whole chunks. A fixed length lets -O2 vectorise their loops, and with no
/// scalar remainder a row's result cannot depend on where its thread's share began.
inline constexpr std::size_t chunk_rows = 256;

template <class T>
using Chunk = std::array<T, chunk_rows>;

/// The loss kernels of linear models take rows in groups of this many.
inline constexpr std::size_t group_rows = 16;

/// Numbers laid out row by row.
template <class Real>
struct Tile {
  Real* cells;
  std::size_t stride;

  SNAPML_SHARED Real* row(std::size_t index) const { return cells + index * stride; }
};

/// Memory that a kernel fetches as it goes, so that the next block of rows is in the cache.
struct Lookahead {
  const char* next = nullptr;
  std::size_t step = 0;

  [[gnu::always_inline]] void advance() {
    __builtin_prefetch(next, 0, 2);
    next += step;
  }
};

/// Derivatives before rounding.
struct RawChunk {
  Chunk<float> gradients;
  Chunk<float> hessians;
};

/// The repeats of rows that have no weights.
struct Once {
  SNAPML_SHARED std::uint32_t operator[](std::size_t /*row*/) const { return 1; }
};

/// Softmax as exp(score - shift) * scale.
struct SoftmaxChunk {
  Chunk<float> shifts;
  Chunk<float> scales;
};

/// One node's search over the strips of one block.
struct StripSearch {
  const Block& block;
  const NewtonCriterion& criterion;
  const FeatureSampler& sampler;
  std::uint32_t node;
  GradientSum total;

  double best_score = 0;
  std::uint32_t best_feature = UINT32_MAX;
  std::uint32_t first_right_code = 0;
  bool missing_goes_right = false;

  /// Among equal scores the lowest feature wins, and then the first offer.
  void offer(double score, std::size_t lane, std::uint32_t code, bool missing_right) {
    if (score < best_score || lane >= block.numeric_features) return;
    const std::uint32_t feature = block.features[lane];
    if ((score == best_score && feature >= best_feature) || !sampler.takes(node, feature)) return;
    best_score = score;
    best_feature = feature;
    first_right_code = code;
    missing_goes_right = missing_right;
  }
};

#define SNAPML_KERNELS Kernels
#define SNAPML_KERNELS_FILE "snapml/backend/cpu/training_kernels.inl"
#include "snapml/backend/cpu/for_each_instruction_set.inl"

template <class Visitor>
void with_kernels(InstructionSet set, const Visitor& visitor) {
  dispatch<Kernels>(set, visitor);
}

}  // namespace snapml::detail::cpu
