// Sums of rows' outer products, over all rows or an importance sample of them.
#pragma once

#include <limits>

#include "snapml/backend/cpu/large_products.hpp"
#include "snapml/backend/cpu/shared_rows.hpp"
#include "snapml/core/random.hpp"

namespace snapml::detail::cpu {

/// Writes a block's factors.
using FactorSource = FunctionRef<void(Interval block, Chunk<double>& factors)>;

struct RowSample {
  std::vector<std::uint32_t> rows;
  /// Each divided by the chance that its row was taken.
  std::vector<double> factors;
};

inline RowSample rows_with_factors(Runs runs, FactorSource source) {
  RowSample all;
  const std::size_t most = runs.rows.size() / runs.thinning + chunk_rows;
  all.rows = zeroed_vector<std::uint32_t>(most);
  all.factors = zeroed_vector<double>(most);
  std::size_t count = 0;
  Chunk<double> factors{};
  runs.for_each_block(chunk_rows, [&](Interval block) {
    source(block, factors);
    std::size_t at = count;
    for (std::size_t i = 0; i < block.size(); ++i) {
      all.rows[at] = static_cast<std::uint32_t>(block.begin + i);
      all.factors[at] = factors[i];
      at += factors[i] > 0 ? 1U : 0U;
    }
    count = at;
  });
  all.rows.resize(count);
  all.factors.resize(count);
  return all;
}

/// Takes about `budget` rows, each with a chance in proportion to its factor times its leverage,
/// so that a row with a rare column is not missed. Rows without a factor are never taken.
class RowSelector {
 public:
  RowSelector(InstructionSet set, Runs runs, FactorSource source, const float* leverages)
      : set_(set), runs_(runs), source_(source), leverages_(leverages) {}

  RowSample select(double budget, RandomKey key) {
    key_ = key;
    double total = 0;
    runs_.for_each_block(chunk_rows, [&](Interval block) { total += weigh(block); });
    // Rows above the threshold are certain. If they leave much of the budget unspent, it is
    // lowered.
    threshold_ = total / budget;
    for (int attempt = 1;; ++attempt) {
      sample_ = {};
      certain_ = passed_ = 0;
      stratum_ = 0;
      next_ = key.uniform(0) * threshold_;
      runs_.for_each_block(chunk_rows, [&](Interval block) { take_from(block); });
      const bool is_enough =
          passed_ == 0 || static_cast<double>(sample_.rows.size()) > 0.7 * budget;
      if (is_enough || attempt == 4) return std::move(sample_);
      threshold_ = passed_ / (budget - certain_);
    }
  }

 private:
  /// Returns the block's total importance.
  double weigh(Interval block) {
    source_(block, factors_);
    std::fill(factors_.begin() + block.size(), factors_.end(), 0.0);
    double total = 0;
    with_kernels(set_, [&](auto kernels) {
      total = kernels.weigh_rows(factors_.data(), leverages_ + block.begin, importances_.data(),
                                 run_totals_.data());
    });
    return total;
  }

  /// The uncertain rows' importances are laid end to end, and one point is drawn in each stratum
  /// whose length is the threshold.
  void take_from(Interval block) {
    weigh(block);
    for (std::size_t run = 0; run < run_totals_.size(); ++run) {
      if (run_totals_[run] <= threshold_ && passed_ + run_totals_[run] <= next_) {
        passed_ += run_totals_[run];
        continue;
      }
      for (std::size_t i = run; i < chunk_rows; i += run_totals_.size()) {
        const double importance = importances_[i];
        const bool is_certain = importance > threshold_;
        double times = is_certain ? 1 : 0;
        passed_ += is_certain ? 0 : importance;
        for (; next_ < passed_;
             next_ = (static_cast<double>(stratum_) + key_.uniform(stratum_)) * threshold_) {
          times += threshold_ / importance;
          ++stratum_;
        }
        if (times == 0) continue;
        certain_ += is_certain ? 1 : 0;
        sample_.rows.push_back(static_cast<std::uint32_t>(block.begin + i));
        sample_.factors.push_back(factors_[i] * times);
      }
    }
  }

  InstructionSet set_;
  Runs runs_;
  FactorSource source_;
  const float* leverages_;
  Chunk<double> factors_{};
  Chunk<double> importances_{};
  /// Each is of every 32nd row, so that most rows are passed over eight at a time.
  std::array<double, 32> run_totals_{};
  RandomKey key_{0, Draw::hessian_rows};
  RowSample sample_;
  double threshold_ = 0;
  double certain_ = 0;
  double passed_ = 0;
  double next_ = 0;
  std::uint64_t stratum_ = 0;
};

/// Adds the upper triangle of the packed rows times themselves and their factors to a matrix of
/// zeros.
template <class Real>
void add_gram(const SharedRows& features, std::span<const std::uint32_t> rows,
              const double* factors, SquareMatrix& gram) {
  if (rows.empty() || features->add_sparse_gram(rows, factors, gram)) return;
  const std::size_t width = tile_width<Real>(features->instruction_set(), round_up(gram.size(), 4));
  // An odd number of cache lines keeps a column's cells from crowding into one set.
  constexpr std::size_t line = cache_line / sizeof(Real);
  const std::size_t stride = (divide_up(width, line) | 1) * line;
  const std::size_t depth = std::min(rows.size(), 768 / sizeof(Real));
  Buffer<Real> tile(depth * stride, 0);
  Buffer<Real> scratch;
  std::array<double, 768 / sizeof(Real)> roots{};
  const double unit = *std::max_element(factors, factors + rows.size());
  for (std::size_t first = 0; first < rows.size(); first += depth) {
    const std::size_t count = std::min(depth, rows.size() - first);
    for (std::size_t i = 0; i < count; ++i) {
      // Squares of anything smaller would be subnormal floats, which are slow.
      const double own = factors[first + i];
      roots[i] = own == unit ? 1 : std::sqrt(std::max(own / unit, sizeof(Real) == 4 ? 1e-16 : 0));
    }
    features->pack(rows.subspan(first, count), roots.data(), Tile<Real>{tile.data(), stride});
    const Tile<const Real> packed{tile.data(), stride};
    const Tile<double> sums{gram[0], gram.stride()};
    // Only wide rows gain by the further copies that this makes.
    if (gram.size() >= 256) {
      multiply_add<Real>(features->instruction_set(), {tile.data(), gram.size(), 1, count, stride},
                         packed, width, sums, true, &scratch);
      continue;
    }
    with_dense<Real>(features->instruction_set(), [&](auto dense) {
      Lookahead none;
      dense.add_products(packed, gram.size(), packed, width, count, sums, true, none);
    });
  }
  for (std::size_t i = 0; i < gram.size(); ++i) {
    for (std::size_t j = i; j < gram.size(); ++j) gram[i][j] *= unit;
  }
}

/// The sum over all the samples, on as many threads as have room for a matrix each.
inline SquareMatrix gram_of(const SharedRows& features, const std::vector<RowSample>& samples,
                            bool precise) {
  std::size_t count = 0;
  for (const RowSample& sample : samples) count += sample.rows.size();
  const std::size_t size = features->columns() + 1;
  const double work = static_cast<double>(count) * features->costs(1).hessian_row;
  const double worthwhile = std::min(work / static_cast<double>(8 * size * size + 50'000),
                                     4e7 / static_cast<double>(size * size));
  std::vector<SquareMatrix> grams(
      std::clamp<std::size_t>(static_cast<std::size_t>(worthwhile), 1, features.team().size()));
  // Samples of about equal sizes are each a thread's share. Others are joined, and cut anew.
  const auto is_fair = [&](const RowSample& own) {
    return 10 * own.rows.size() * grams.size() <= 11 * count;
  };
  const bool are_shares =
      samples.size() == grams.size() && std::all_of(samples.begin(), samples.end(), is_fair);
  RowSample all;
  for (const RowSample& sample : std::span(samples).first(are_shares ? 0 : samples.size())) {
    all.rows.insert(all.rows.end(), sample.rows.begin(), sample.rows.end());
    all.factors.insert(all.factors.end(), sample.factors.begin(), sample.factors.end());
  }
  features.team().run(grams.size(), [&](std::size_t index, std::size_t) {
    const RowSample& own = are_shares ? samples[index] : all;
    const Interval share =
        are_shares ? Interval{0, own.rows.size()} : even_part(count, grams.size(), index);
    grams[index] = SquareMatrix(size);
    (precise ? add_gram<double>
             : add_gram<float>)(features, std::span(own.rows).subspan(share.begin, share.size()),
                                own.factors.data() + share.begin, grams[index]);
  });
  for (std::size_t index = 1; index < grams.size(); ++index) {
    for (std::size_t i = 0; i < size; ++i)
      add_scaled(1, grams[index][i] + i, size - i, grams[0][i] + i);
  }
  return std::move(grams[0]);
}

}  // namespace snapml::detail::cpu
