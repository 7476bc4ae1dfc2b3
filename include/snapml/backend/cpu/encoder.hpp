#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <vector>

#include "snapml/backend/binning.hpp"
#include "snapml/backend/cpu/ruler.hpp"
#include "snapml/math/elementary.hpp"

namespace snapml::detail::cpu {

/// Turns values into their features' codes.
template <class Scalar>
class Encoder {
 public:
  /// Only an encoder that `takes_runs` of dense values is quick at them.
  Encoder(InstructionSet set, const Binning& binning, bool takes_runs)
      : set_(set), features_(binning.features), ruler_of_(takes_runs ? features_.size() : 0) {
    starts_.reserve(features_.size());
    for (const FeatureBins& feature : features_) {
      starts_.push_back(trees_.size());
      if (feature.categorical) continue;
      const auto edges = binning.edges(feature);
      if (takes_runs && feature.codes() <= Ruler::most_thresholds + 1)
        ruler_of_[starts_.size() - 1] = rulers_.add(edges);
      const std::size_t leaves = std::bit_ceil(feature.bins);
      trees_.push_back(0);
      for (std::size_t span = leaves; span > 1; span /= 2) {
        for (std::size_t i = span / 2 - 1; i < leaves; i += span) {
          trees_.push_back(i < edges.size() ? key(static_cast<Scalar>(edges[i])) : ~Key{0});
        }
      }
    }
  }

  std::uint32_t code(std::size_t feature, Scalar value) const {
    return static_cast<std::uint32_t>(codes<1>(feature, &value, 0)[0]);
  }

  /// Calls `store(i, code)` for `count` values that lie `stride` apart.
  template <class Store>
  void encode(std::size_t feature, const Scalar* values, std::ptrdiff_t stride, std::size_t count,
              const Store& store) const {
    if (!ruler_of_.empty() && ruler_of_[feature].thresholds > 0)
      return encode_by_ruler(feature, {values, stride, count}, store);
    constexpr std::size_t batch = 6;
    std::size_t i = 0;
    for (; i + batch <= count; i += batch) {
      const auto found =
          codes<batch>(feature, values + static_cast<std::ptrdiff_t>(i) * stride, stride);
      SNAPML_UNROLL
      for (std::size_t lane = 0; lane < batch; ++lane) store(i + lane, found[lane]);
    }
    for (; i < count; ++i) store(i, code(feature, values[static_cast<std::ptrdiff_t>(i) * stride]));
  }

 private:
  using Key = decltype(ordered_bits(Scalar{}));

  // Adding zero turns -0 into 0.
  static Key key(Scalar value) { return ordered_bits(value + 0); }

  template <class Store>
  void encode_by_ruler(std::size_t feature, StridedValues<Scalar> values,
                       const Store& store) const {
    const auto base = static_cast<std::uint8_t>(features_[feature].first_bin_code());
    std::array<std::uint8_t, 512> ranks;
    for (std::size_t first = 0; first < values.count; first += ranks.size()) {
      StridedValues<Scalar> run = values.from(first);
      run.count = std::min(run.count, ranks.size());
      if (rulers_.rank(set_, ruler_of_[feature], run, base, ranks.data())) {
        for (std::size_t i = 0; i < run.count; ++i)
          ranks[i] = static_cast<std::uint8_t>(ranks[i] - (std::isnan(run[i]) ? base : 0));
      }
      for_each_index(run.count, [&](std::size_t i) { store(first + i, ranks[i]); });
    }
  }

  // Several searches side by side hide each other's latency. On integer keys, a step is one
  // comparison and one addition with carry.
  template <std::size_t lanes>
  [[gnu::always_inline]] std::array<std::size_t, lanes> codes(std::size_t index,
                                                              const Scalar* cells,
                                                              std::ptrdiff_t stride) const {
    const FeatureBins& feature = features_[index];
    const auto value = [=](std::size_t i) {
      return cells[static_cast<std::ptrdiff_t>(i) * stride];
    };
    std::array<std::size_t, lanes> found{};
    if (feature.categorical) {
      SNAPML_UNROLL
      for (std::size_t i = 0; i < lanes; ++i) {
        const bool known = value(i) >= 0 && value(i) < static_cast<Scalar>(feature.bins);
        found[i] = known ? static_cast<std::uint32_t>(value(i)) + 1 : 0;
      }
      return found;
    }
    std::array<Key, lanes> keys{};
    SNAPML_UNROLL
    for (std::size_t i = 0; i < lanes; ++i) {
      keys[i] = key(value(i));
      found[i] = 1;
    }
    const Key* tree = &trees_[starts_[index]];
    std::size_t leaves = 1;
    for (; leaves < feature.bins; leaves *= 2) {
      SNAPML_UNROLL
      for (std::size_t i = 0; i < lanes; ++i) {
        const bool is_above = tree[found[i]] < keys[i];
        found[i] = (found[i] << 1) + is_above;
      }
    }
    // A row without weight may hold a NaN where no other does. Its code only has to be in range.
    const std::size_t first_leaf = leaves - feature.first_bin_code();
    SNAPML_UNROLL
    for (std::size_t i = 0; i < lanes; ++i) {
      found[i] = (found[i] - first_leaf) & -static_cast<std::size_t>(!std::isnan(value(i)));
    }
    return found;
  }

  InstructionSet set_;
  const std::vector<FeatureBins>& features_;
  Rulers<Scalar> rulers_;
  std::vector<Ruler> ruler_of_;
  /// Each feature's edges as a complete search tree, in which node i has children 2i and 2i + 1.
  std::vector<Key> trees_;
  std::vector<std::size_t> starts_;
};

}  // namespace snapml::detail::cpu
