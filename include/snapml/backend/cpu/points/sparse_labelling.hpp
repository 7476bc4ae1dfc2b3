// Finds sparse rows' nearest centres by products in `Real`, and settles close calls in doubles.
#pragma once

#include <bit>

#include "snapml/backend/host/expansion.hpp"
#include "snapml/backend/host/products.hpp"

namespace snapml::detail::cpu {

inline constexpr std::size_t most_abreast = 64;

/// How many targets a sparse row is multiplied by at once: whole cache lines, within 128 MiB.
template <class Real>
std::size_t targets_abreast(const Space& space) {
  constexpr std::size_t line = cache_line / sizeof(Real);
  return std::clamp((1 << 27) / cache_line / (space.columns() + 1) * line, line, most_abreast);
}

/// Some centres, and the bounds on their keys for one row, less that row's squared length.
struct CentreBounds {
  using Line = std::array<double, most_abreast>;

  /// Squared, and infinite past the last centre.
  Line lengths;
  Line roots;
  Line lows;
  Line highs;
};

#define SNAPML_KERNELS BoundKernels
#define SNAPML_KERNELS_FILE "snapml/backend/cpu/points/bound_kernels.inl"
#include "snapml/backend/cpu/for_each_instruction_set.inl"

/// The centres are dense, and the distance is Euclidean.
template <class Real>
class SparseLabeller {
 public:
  SparseLabeller(const Expansion& rows, const Expansion& centres, std::span<std::uint32_t> labels)
      : rows_(rows), centres_(centres), labels_(labels), leaders_(labels.size()) {}

  void label(const Host& host) {
    const std::size_t most = targets_abreast<Real>(rows_.space);
    const std::size_t count = centres_.space.rows();
    for (std::size_t group = 0; group < divide_up(count, most); ++group) {
      const Interval some = block_at(count, most, group);
      const std::size_t width = round_up(some.size(), cache_line / sizeof(Real));
      const Buffer<Real> lines = centres_.coefficients<Real>(host, some, width);
      host.team.run_blocks(labels_.size(), 256, [&](Interval block, std::size_t) {
        meet(host.set, block, some, {lines.data(), width});
      });
    }
  }

 private:
  /// Bounds on the key of a row's nearest centre so far.
  struct Leader {
    double low;
    double high;
  };

  /// The floor covers products that underflow.
  static double root_of(double squares) {
    return std::sqrt(squares + 1e8 * std::numeric_limits<Real>::min());
  }

  void meet(InstructionSet set, Interval block, Interval centres, Tile<const Real> lines) {
    CentreBounds bounds{};
    bounds.lengths.fill(no_limit);
    for (std::size_t i = 0; i < centres.size(); ++i)
      bounds.roots[i] = root_of(bounds.lengths[i] = centres_.lengths[centres.begin + i]);
    Probe probe(rows_.space, centres_.space);
    std::array<Real, most_abreast> products;
    for (std::size_t row = block.begin; row < block.end; ++row) {
      multiply_sparse_row(set, rows_.space, row, lines, products.data());
      const std::size_t entries =
          rows_.space.visit([row](const auto& matrix) { return matrix.line(row).size(); });
      const double error = static_cast<double>(entries + 4) * std::numeric_limits<Real>::epsilon() *
                           root_of(rows_.lengths[row]);
      std::uint64_t contenders = 0;
      dispatch<BoundKernels>(set, [&](auto kernels) {
        contenders = kernels.find_contenders(products.data(), centres.size(), error, bounds);
      });
      for (bool is_first = centres.begin == 0; contenders != 0; contenders &= contenders - 1) {
        const auto i = static_cast<std::size_t>(std::countr_zero(contenders));
        const Leader own{bounds.lows[i], bounds.highs[i]};
        if (!std::exchange(is_first, false) && !overtakes(row, centres.begin + i, own, probe))
          continue;
        leaders_[row] = own;
        labels_[row] = static_cast<std::uint32_t>(centres.begin + i);
      }
    }
  }

  bool overtakes(std::size_t row, std::size_t centre, Leader own, Probe& probe) const {
    if (own.low > leaders_[row].high) return false;
    if (own.high < leaders_[row].low) return true;
    return rows_.key_to_dense(row, centres_, centre, probe) <
           rows_.key_to_dense(row, centres_, labels_[row], probe);
  }

  const Expansion& rows_;
  const Expansion& centres_;
  std::span<std::uint32_t> labels_;
  Buffer<Leader> leaders_;
};

}  // namespace snapml::detail::cpu
