// Copies on the device of what each row has beside its features.
#pragma once

#include "runtime/gpu.hpp"

namespace snapml::detail::cuda {

class DeviceTargets {
 public:
  DeviceTargets(const Gpu& gpu, Targets targets)
      : values_(gpu, targets.values), classes_(gpu, targets.classes) {}

  Targets view() const { return {values_.span(), classes_.span()}; }

 private:
  DeviceArray<double> values_;
  DeviceArray<std::uint16_t> classes_;
};

/// As `RowWeights`. Both are null if every row weighs 1.
struct WeightsView {
  const float* factors;
  const std::uint32_t* repeats;

  constexpr float factor(std::size_t row) const { return factors != nullptr ? factors[row] : 1; }
  constexpr std::uint32_t repeat(std::size_t row) const {
    return repeats != nullptr ? repeats[row] : 1;
  }
  constexpr std::uint32_t mass(std::size_t row) const {
    return RowWeights::mass_of(factor(row), repeat(row));
  }
};

class DeviceWeights {
 public:
  DeviceWeights(const Gpu& gpu, const RowWeights& weights)
      : factors_(gpu, weights.factors), repeats_(gpu, weights.repeats) {}

  WeightsView view() const { return {factors_.data(), repeats_.data()}; }

 private:
  DeviceArray<float> factors_;
  DeviceArray<std::uint32_t> repeats_;
};

}  // namespace snapml::detail::cuda
