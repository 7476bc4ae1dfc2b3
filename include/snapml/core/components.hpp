#pragma once

#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

namespace snapml::detail {

/// Disjoint sets that many threads may join at once. A set's root is its least item.
class Components {
 public:
  explicit Components(std::size_t items) : parents_(items) {
    for (std::size_t item = 0; item < items; ++item)
      parents_[item].store(static_cast<std::uint32_t>(item), relaxed);
  }

  /// It may be out of date by the time that it returns, but items with one root stay together.
  std::uint32_t root(std::size_t item) {
    for (std::uint32_t parent = parents_[item].load(relaxed);;) {
      const std::uint32_t above = parents_[parent].load(relaxed);
      if (above == parent) return parent;
      parents_[item].store(above, relaxed);
      item = std::exchange(parent, above);
    }
  }

  /// Returns the root of both.
  std::uint32_t join(std::size_t one, std::size_t other) {
    for (;;) {
      const auto [least, greatest] = std::minmax({root(one), root(other)});
      std::uint32_t expected = greatest;
      if (least == greatest || parents_[greatest].compare_exchange_weak(expected, least, relaxed))
        return least;
    }
  }

 private:
  static constexpr auto relaxed = std::memory_order_relaxed;

  std::vector<std::atomic<std::uint32_t>> parents_;
};

}  // namespace snapml::detail
