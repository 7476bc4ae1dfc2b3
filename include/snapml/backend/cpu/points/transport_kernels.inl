// Included by shipper.hpp.

#include "snapml/backend/cpu/lane_kernels.inl"

template <class Real>
struct Transport {
  using Own = Lanes<Real>;
  using Reals = Own::Reals;
  static constexpr std::size_t lanes = Own::lanes;
  static constexpr std::size_t strip = transport_strip<Real>;

  /// Writes a strip's costs.
  static void costs_of_keys(const double* keys, Distance distance, Real* costs) {
    for (std::size_t at = 0; at < strip; at += Lanes<double>::lanes) {
      const auto some = Lanes<double>::load(keys + at);
      Lanes<double>::store(distance == Distance::cosine ? some / 2 : Lanes<double>::roots(some),
                           costs + at);
    }
  }

  /// Writes the least of some lines of `costs`.
  static void find_least(const Real* costs, const std::uint32_t* places, std::size_t count,
                         Real* least) {
    constexpr std::size_t vectors = strip / lanes;
    Reals own[vectors];
    SNAPML_UNROLL
    for (std::size_t v = 0; v < vectors; ++v)
      own[v] = Own::all(count > 0 ? std::numeric_limits<Real>::infinity() : 0);
    for (std::size_t i = 0; i < count; i += 2) {
      const Real* one = costs + places[i] * strip;
      const Real* other = costs + places[std::min(i + 1, count - 1)] * strip;
      SNAPML_UNROLL
      for (std::size_t v = 0; v < vectors; ++v)
        own[v] = Own::lesser(own[v],
                             Own::lesser(Own::load(one + v * lanes), Own::load(other + v * lanes)));
    }
    SNAPML_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) Own::store(own[v], least + v * lanes);
  }

  /// Writes a tariff: the least cost, and then for each limited bin the room up to it and the step
  /// to the next cost. Each has a line of a strip.
  static void find_tariff(const Real* costs, const std::uint32_t* places, const double* masses,
                          std::size_t count, std::size_t limited, Real* tariff) {
    const std::size_t kept = std::min(limited + 1, count);
    std::fill_n(tariff, (2 * limited + 2) * strip, Real{0});
    for (std::size_t k = 0; k < kept; ++k)
      std::fill_n(tariff + 2 * k * strip, strip, std::numeric_limits<Real>::infinity());
    for (std::size_t i = 0; i < count; ++i) {
      const Reals room = Own::all(static_cast<Real>(masses[i]));
      SNAPML_UNROLL
      for (std::size_t at = 0; at < strip; at += lanes)
        insert(Own::load(costs + places[i] * strip + at), room, kept, tariff + at);
    }
    for (std::size_t at = 0; at < strip; at += lanes) {
      Real* own = tariff + at;
      for (std::size_t k = kept; k-- > 1;)
        Own::store(Own::load(own + 2 * k * strip) - Own::load(own + (2 * k - 2) * strip),
                   own + 2 * k * strip);
      for (std::size_t k = 1; k < kept; ++k)
        Own::store(Own::load(own + (2 * k + 1) * strip) + Own::load(own + (2 * k - 1) * strip),
                   own + (2 * k + 1) * strip);
    }
  }

  /// Adds what a source's entries pay to a strip of targets. A bin's tariff is `lines` strips, and
  /// `tariffs` starts at bin `first`.
  static void pay(const Real* tariffs, std::size_t lines, std::size_t first,
                  const std::uint32_t* places, const double* masses, std::size_t count,
                  Real* totals) {
    constexpr std::size_t vectors = strip / lanes;
    Reals sums[vectors] = {};
    for (std::size_t i = 0; i < count; ++i) {
      const Real* tariff = tariffs + (places[i] - first) * lines * strip;
      const auto mass = static_cast<Real>(masses[i]);
      SNAPML_UNROLL
      for (std::size_t v = 0; v < vectors; ++v) sums[v] += mass * Own::load(tariff + v * lanes);
      for (std::size_t line = 1; line < lines; line += 2) {
        SNAPML_UNROLL
        for (std::size_t v = 0; v < vectors; ++v) {
          const Real* own = tariff + line * strip + v * lanes;
          sums[v] += Own::greater(mass - Own::load(own), Reals{}) * Own::load(own + strip);
        }
      }
    }
    SNAPML_UNROLL
    for (std::size_t v = 0; v < vectors; ++v)
      Own::store(Own::load(totals + v * lanes) + sums[v], totals + v * lanes);
  }

 private:
  /// Puts a bin among the `kept` nearest, whose costs and rooms are in alternate lines.
  [[gnu::always_inline]] static void insert(Reals cost, Reals room, std::size_t kept, Real* lines) {
    for (std::size_t k = 0; k < kept; ++k, lines += 2 * strip) {
      const Reals held_cost = Own::load(lines);
      const Reals held_room = Own::load(lines + strip);
      const auto is_nearer = cost < held_cost;
      Own::store(Own::lesser(cost, held_cost), lines);
      Own::store(is_nearer ? room : held_room, lines + strip);
      room = is_nearer ? held_room : room;
      cost = Own::greater(cost, held_cost);
    }
  }
};
