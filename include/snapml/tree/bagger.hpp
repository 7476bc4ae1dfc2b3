#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "snapml/backend/cart.hpp"
#include "snapml/tree/cart_parameters.hpp"

namespace snapml::detail {

/// Draws each tree's rows. Rows without weight are as if they were not there.
class Bagger {
 public:
  Bagger(const RandomForestParameters& parameters, const Values& weights, std::size_t rows)
      : key_(parameters.random_state, Draw::bootstrap), rows_(rows) {
    for (std::uint32_t row = 0; row < rows; ++row) {
      if (weights.at_or(row, 1) > 0) with_weight_.push_back(row);
    }
    if (!parameters.bootstrap) return;
    const bool by_weight = parameters.weighted_bootstrap && !weights.empty();
    const double total = by_weight ? std::accumulate(weights.begin(), weights.end(), 0.0) : 0;
    const auto& wanted = parameters.max_samples;
    const double draws = std::floor(by_weight && wanted && wanted->kind == Amount::Kind::share
                                        ? wanted->value * total
                                        : wanted.value_or(1.0).of(with_weight_.size()));
    if (draws > static_cast<double>(with_weight_.size())) {
      fail<ParameterError>("max_samples is ", draws, "; it must be at most the ",
                           with_weight_.size(), " rows");
    }
    draws_ = std::max<std::size_t>(1, static_cast<std::size_t>(draws));
    if (by_weight) make_detours(weights, total);
  }

  /// Whether the weights have gone into the draws, so that the trees must not count them again.
  bool uses_weights() const { return !detours_.empty(); }

  Bag bag(std::size_t tree) const {
    return {key_.child(tree), rows_, with_weight_, draws_, detours_};
  }

 private:
  /// Walker's alias method: each light row passes the rest of its place to a heavy one.
  void make_detours(const Values& weights, double total) {
    // A row's draws are counted in 16 bits, which this mean is 20 deviations short of.
    constexpr double most_draws = 60'000;
    const double heaviest = *std::max_element(weights.begin(), weights.end());
    if (heaviest / total * static_cast<double>(draws_) > most_draws) {
      fail<DataError>("with weighted_bootstrap, the heaviest row would be drawn over ", most_draws,
                      " times for a tree; lower max_samples, or its weight");
    }
    const auto count = static_cast<std::uint32_t>(with_weight_.size());
    std::vector<double> places(count);
    std::vector<std::uint32_t> light;
    std::vector<std::uint32_t> heavy;
    for (std::uint32_t i = 0; i < count; ++i) {
      places[i] = weights[with_weight_[i]] / total * count;
      (places[i] < 1 ? light : heavy).push_back(i);
      detours_.push_back({0, i});
    }
    while (!light.empty() && !heavy.empty()) {
      const std::uint32_t giver = light.back();
      const std::uint32_t taker = heavy.back();
      light.pop_back();
      detours_[giver] = {static_cast<std::uint32_t>(places[giver] * 0x1p32), taker};
      places[taker] -= 1 - places[giver];
      if (places[taker] >= 1) continue;
      heavy.pop_back();
      light.push_back(taker);
    }
  }

  RandomKey key_;
  std::size_t rows_;
  std::vector<std::uint32_t> with_weight_;
  std::vector<Detour> detours_;
  /// 0 if every tree takes every row.
  std::size_t draws_ = 0;
};

}  // namespace snapml::detail
