// Which rows and features a tree sees. Each answer stands alone, so no list is built or shared.
#pragma once

#include <cstdint>

#include "snapml/core/random.hpp"

namespace snapml::detail {

/// Takes each row with the same probability, by its position among the rows of all ranks.
struct RowSampler {
  RandomKey key;
  double fraction;
  std::uint64_t first_row;

  /// One draw of 64 bits settles four rows.
  static constexpr unsigned rows_per_draw = 4;

  SNAPML_SHARED bool takes_all() const { return fraction >= 1; }
  SNAPML_SHARED std::uint32_t threshold() const {
    return 1 + static_cast<std::uint32_t>(fraction * 0xFFFF);
  }
  SNAPML_SHARED std::uint64_t draw(std::uint64_t row) const {
    return key.bits((first_row + row) / rows_per_draw);
  }
  SNAPML_SHARED bool starts_draw(std::uint64_t row) const {
    return (first_row + row) % rows_per_draw == 0;
  }
  SNAPML_SHARED std::uint32_t ticket(std::uint64_t drawn, std::uint64_t row) const {
    return (drawn >> (first_row + row) % rows_per_draw * 16) & 0xFFFF;
  }
  SNAPML_SHARED bool takes(std::uint64_t row) const {
    return takes_all() || ticket(draw(row), row) < threshold();
  }
};

/// The hash of the way to a child, from that of the way to its parent.
SNAPML_SHARED std::uint32_t extend_path(std::uint32_t path, std::uint32_t side) {
  return (path ^ path >> 15) * 0x9E3779B1U + 1 + side;
}

/// The order in which one node of a decision tree tries the features. It steps round a prime number
/// of places, so any two features are as likely to come together as any other two.
struct FeatureOrder {
  std::uint32_t features;
  std::uint32_t prime;
  std::uint32_t first;
  std::uint32_t step;
  /// It tries this many, and as many again for as long as none can be split on.
  std::uint32_t at_once;

  SNAPML_SHARED bool takes_all() const { return at_once >= features; }

  /// It is a feature if it is below `features`.
  SNAPML_SHARED std::uint32_t after(std::uint32_t current) const {
    return current + step - (current + step >= prime ? prime : 0);
  }
};

/// Tells the place of a feature in an order.
class FeaturePlaces {
 public:
  SNAPML_SHARED explicit FeaturePlaces(const FeatureOrder& order)
      : prime_(order.prime), first_(order.first) {
    // By Fermat, the step's inverse is its power prime - 2.
    for (std::uint64_t power = order.step, bits = prime_ - 2; bits != 0; bits /= 2) {
      if (bits % 2 == 1) inverse_ = inverse_ * power % prime_;
      power = power * power % prime_;
    }
  }

  SNAPML_SHARED std::uint32_t operator()(std::uint32_t feature) const {
    return static_cast<std::uint32_t>((feature + prime_ - first_) * inverse_ % prime_);
  }

 private:
  std::uint64_t prime_;
  std::uint64_t first_;
  std::uint64_t inverse_ = 1;
};

/// Gives the nodes of a decision tree their orders.
struct FeatureOrders {
  RandomKey key;
  std::uint32_t features;
  std::uint32_t per_node;
  std::uint32_t prime = 2;

  FeatureOrders(RandomKey tree_key, std::uint32_t all, std::uint32_t at_once)
      : key(tree_key), features(all), per_node(at_once), prime(all > 2 ? all : 2) {
    for (std::uint32_t divisor = 2; divisor * divisor <= prime; ++divisor) {
      if (prime % divisor != 0) continue;
      ++prime;
      divisor = 1;
    }
  }

  SNAPML_SHARED FeatureOrder at(std::uint32_t path) const {
    const std::uint64_t counter = 2 * std::uint64_t{path};
    return {features, prime, key.below(counter, prime), 1 + key.below(counter + 1, prime - 1),
            per_node};
  }
};

/// Takes `per_tree` of the features for a tree, and `per_node` of those for each node.
struct FeatureSampler {
  RandomKey tree_key;
  RandomKey node_key;
  std::uint32_t features;
  std::uint32_t per_tree;
  std::uint32_t per_node;

  SNAPML_SHARED bool takes(std::uint32_t node, std::uint32_t feature) const {
    const std::uint32_t place =
        per_tree < features ? tree_key.shuffled(feature, features) : feature;
    if (place >= per_tree) return false;
    return per_node >= per_tree || node_key.child(node).shuffled(place, per_tree) < per_node;
  }
};

}  // namespace snapml::detail
