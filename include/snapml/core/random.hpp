// Counter-based random numbers: each is a function of its key alone, so no thread or rank
// depends on what another has drawn.
#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "snapml/core/portability.hpp"

namespace snapml::detail {

/// What a number is drawn for. Each purpose has a stream of its own.
enum class Draw : std::uint64_t {
  bin_sample,
  fold,
  depth,
  rows,
  tree_columns,
  node_columns,
  learner,
  hessian_rows,
  coordinates,
  frequencies,
  phases,
  bootstrap,
  hash,
  centres,
  basis
};

class RandomKey {
 public:
  SNAPML_SHARED constexpr RandomKey(std::int64_t seed, Draw purpose)
      : state_(mix(mix(static_cast<std::uint64_t>(seed)) + static_cast<std::uint64_t>(purpose))) {}

  /// An independent stream for one round, tree or node.
  SNAPML_SHARED constexpr RandomKey child(std::uint64_t index) const {
    return RandomKey(bits(index));
  }

  SNAPML_SHARED constexpr std::uint64_t bits(std::uint64_t counter) const {
    return mix(state_ + (counter + 1) * golden);
  }

  /// Uniform on 0 to `bound` - 1.
  SNAPML_SHARED constexpr std::uint32_t below(std::uint64_t counter, std::uint32_t bound) const {
    return static_cast<std::uint32_t>((bits(counter) >> 32) * bound >> 32);
  }

  /// Uniform between 0 and 1, and never either.
  SNAPML_SHARED constexpr double uniform(std::uint64_t counter) const {
    return (static_cast<double>(bits(counter) >> 12) + 0.5) * 0x1p-52;
  }

  template <class Item>
  void shuffle(std::span<Item> items) const {
    for (auto count = static_cast<std::uint32_t>(items.size()); count > 1; --count) {
      std::swap(items[count - 1], items[below(count, count)]);
    }
  }

  /// Where `index` lands in this key's shuffle of 0 to `size` - 1, without building the shuffle:
  /// a Feistel network, applied again until the result is in range.
  SNAPML_SHARED constexpr std::uint32_t shuffled(std::uint32_t index, std::uint32_t size) const {
    unsigned half = 1;
    while ((std::uint64_t{1} << (2 * half)) < size) ++half;
    const std::uint32_t mask = (1U << half) - 1;
    do {
      for (unsigned round = 0; round < 3; ++round) {
        const std::uint32_t low = index & mask;
        const auto noise =
            static_cast<std::uint32_t>(((state_ >> 16 * round) ^ low) * golden >> 48);
        index = low << half | (((index >> half) ^ noise) & mask);
      }
    } while (index >= size);
    // A small network favours some places; turning the result makes all equally likely.
    const std::uint32_t turn = below(0, size);
    return index < size - turn ? index + turn : index - (size - turn);
  }

 private:
  static constexpr std::uint64_t golden = 0x9E3779B97F4A7C15;

  SNAPML_SHARED constexpr explicit RandomKey(std::uint64_t state) : state_(state) {}

  // The finaliser of SplitMix64.
  SNAPML_SHARED constexpr static std::uint64_t mix(std::uint64_t x) {
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9ULL;
    x = (x ^ x >> 27) * 0x94D049BB133111EBULL;
    return x ^ x >> 31;
  }

  std::uint64_t state_;
};

}  // namespace snapml::detail
