// What the trainers of clusters and neighbours exchange with a backend's set of points.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "snapml/core/function_ref.hpp"
#include "snapml/core/points.hpp"

namespace snapml::detail {

struct Match {
  double key;
  std::size_t row;

  bool operator<(const Match& other) const {
    return key < other.key || (key == other.key && row < other.row);
  }
};

/// A key from a product in doubles, as |x|^2 + |y|^2 - 2 x.y.
struct ExpandedKey {
  double key;
  /// Rounding has moved the key by less than this.
  double slack;

  /// `lengths` is the sum of the two squared ones, and `columns` the most terms in a sum.
  SNAPML_SHARED static ExpandedKey of(Distance distance, double lengths, double product,
                                      std::size_t columns) {
    return {(distance == Distance::inner_product ? 0 : lengths) - 2 * product,
            lengths * static_cast<double>(columns + 8) * 0x1p-52};
  }

  /// Whether so much has cancelled that the key must be found again from the cells.
  SNAPML_SHARED bool is_doubtful() const { return !(std::abs(key) >= 0x1p24 * slack); }
};

/// Receives the rows that may be near some queries. Each thread has its own, and holds a few
/// queries at a time in numbered slots.
class Sieve {
 public:
  Sieve() = default;
  Sieve(const Sieve&) = delete;
  Sieve& operator=(const Sieve&) = delete;
  virtual ~Sieve() = default;

  /// This and `offer` return the greatest key that is still of interest.
  virtual double open(std::size_t slot, std::size_t query) = 0;
  /// The key is from `low` to `high`.
  virtual double offer(std::size_t slot, std::size_t row, double low, double high) = 0;
  virtual void close(std::size_t slot) = 0;

  /// No later row is of interest if its key equals the limit.
  virtual std::size_t last_tie(std::size_t /*slot*/) const { return SIZE_MAX; }
};

/// Every row whose key is within a query's limit is offered once, and others may be.
struct Sifting {
  /// One for each of the host's threads.
  std::span<Sieve* const> sieves;
  /// About how many rows each query will keep, if that is known.
  std::size_t expected = 0;
  /// The queries are the rows themselves, and each needs only those before it.
  bool only_earlier = false;
};

/// How near to the exact keys measured ones must be.
enum class Accuracy {
  /// Within about a tenth at the worst, and mostly a hundredth.
  rough,
  single,
  twice
};

/// The keys between some rows and some targets.
struct PairTile {
  /// A tile starts at a multiple of this, and has as many rows unless it is the last.
  static constexpr std::size_t length = 64;

  Interval rows;
  Interval targets;
  /// For each target, `length` of them. Those past the last row are 0.
  double* keys;

  double* of_target(std::size_t target) const { return keys + (target - targets.begin) * length; }
};

/// Is given a tile and its thread's number. The tiles of the same rows come in order, one at a
/// time.
using TileReader = FunctionRef<void(const PairTile&, std::size_t)>;

/// Each row's nearest centre, and what a backend remembers so as to find it sooner the next time.
struct Assignment {
  static constexpr std::uint32_t none = UINT32_MAX;

  std::vector<std::uint32_t> labels;
  /// Empty, or at least how much nearer each row is to its centre than to any other.
  std::vector<float> margins{};
  /// Those that the margins are about.
  Table centres{};
};

/// When a row is in the core of a cluster: if the masses within `limit` of it come to `least`.
struct DensityRule {
  double limit;
  std::uint64_t least;
  /// Empty if all are 1.
  std::vector<std::uint64_t> masses;

  std::uint64_t mass(std::size_t row) const { return masses.empty() ? 1 : masses[row]; }
};

struct Density {
  static constexpr std::uint32_t noise = UINT32_MAX;

  std::vector<std::uint8_t> is_core;
  /// The first core row of each row's cluster. A row on the border of several has the least.
  std::vector<std::uint32_t> leaders;
};

}  // namespace snapml::detail
