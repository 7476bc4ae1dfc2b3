#pragma once

#include <array>
#include <bit>
#include <limits>
#include <vector>

#include "snapml/backend/binning.hpp"
#include "snapml/core/portability.hpp"

namespace snapml::detail::cpu {

/// Turns values into their features' codes.
template <class Scalar>
class Encoder {
 public:
  explicit Encoder(const Binning& binning) : features_(binning.features) {
    starts_.reserve(features_.size());
    for (const FeatureBins& feature : features_) {
      starts_.push_back(edges_.size());
      if (feature.categorical) continue;
      // Padding to a power of two gives every search the same steps.
      for (const double edge : binning.edges(feature)) edges_.push_back(static_cast<Scalar>(edge));
      edges_.resize(starts_.back() + std::bit_ceil(feature.bins),
                    std::numeric_limits<Scalar>::infinity());
    }
  }

  std::uint32_t code(std::size_t feature, Scalar value) const {
    return codes<1>(feature, &value, 0)[0];
  }

  /// Calls `store(i, code)` for `count` values that lie `stride` apart.
  template <class Store>
  void encode(std::size_t feature, const Scalar* values, std::ptrdiff_t stride, std::size_t count,
              const Store& store) const {
    constexpr std::size_t batch = 8;
    std::size_t i = 0;
    for (; i + batch <= count; i += batch) {
      const auto found = codes<batch>(feature, values + static_cast<std::ptrdiff_t>(i) * stride, stride);
      SNAPML_UNROLL
      for (std::size_t lane = 0; lane < batch; ++lane) store(i + lane, found[lane]);
    }
    for (; i < count; ++i) store(i, code(feature, values[static_cast<std::ptrdiff_t>(i) * stride]));
  }

 private:
  // Several branch-free binary searches side by side hide each other's latency.
  template <std::size_t lanes>
  [[gnu::always_inline]] std::array<std::uint32_t, lanes> codes(std::size_t index, const Scalar* cells,
                                                                std::ptrdiff_t stride) const {
    const FeatureBins& feature = features_[index];
    std::array<Scalar, lanes> values{};
    std::array<std::uint32_t, lanes> found{};
    SNAPML_UNROLL
    for (std::size_t i = 0; i < lanes; ++i) values[i] = cells[static_cast<std::ptrdiff_t>(i) * stride];
    if (feature.categorical) {
      SNAPML_UNROLL
      for (std::size_t i = 0; i < lanes; ++i) {
        const bool known = values[i] >= 0 && values[i] < static_cast<Scalar>(feature.bins);
        found[i] = known ? static_cast<std::uint32_t>(values[i]) + 1 : 0;
      }
      return found;
    }
    const Scalar* edges = &edges_[starts_[index]];
    for (std::uint32_t step = std::bit_ceil(feature.bins) / 2; step > 0; step /= 2) {
      const Scalar* probes = edges + step - 1;
      SNAPML_UNROLL
      for (std::size_t i = 0; i < lanes; ++i) {
        found[i] += step & -static_cast<std::uint32_t>(values[i] > probes[found[i]]);
      }
    }
    if (feature.has_missing) {
      // NaN is above no edge, so it stays at 0.
      SNAPML_UNROLL
      for (std::size_t i = 0; i < lanes; ++i) found[i] += values[i] == values[i] ? 1U : 0U;
    }
    return found;
  }

  const std::vector<FeatureBins>& features_;
  std::vector<std::size_t> starts_;
  std::vector<Scalar> edges_;
};

}  // namespace snapml::detail::cpu
