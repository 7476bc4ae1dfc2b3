#pragma once

#include "snapml/backend/cpu/block_loss.hpp"
#include "snapml/backend/cpu/row_memory.hpp"
#include "snapml/backend/cpu/weighted_gram.hpp"
#include "snapml/math/householder.hpp"

namespace snapml::detail::cpu {

/// This rank's rows of a linear problem, with their scores at the last two points that a solver
/// tried. A quadratic loss needs no such memory.
class Design {
 public:
  Design(SharedRows features, const Responses& responses)
      : features_(std::move(features)), responses_(responses) {}

  LinearCosts costs(std::size_t outputs) const { return features_->costs(outputs); }

  ColumnMoments measure_columns() { return features_.measure_columns(responses_.weights); }

  /// Each centre is a value of the matrix's scalar. `is_far` says that some centre is large beside
  /// its column's spread.
  void centre(const Vector& centres, bool is_far) { features_->centre(centres, is_far); }

  /// Lets `hessian` take samples. A row counts for more the larger its squares are by this ruler.
  void set_ruler(Vector ruler) {
    ruler_ = std::move(ruler);
    leverages_.make_room(round_up(features_->rows(), chunk_rows));
    std::fill(leverages_.data() + features_->rows(), leverages_.data() + leverages_.size(), 0.0F);
    measured_thinning_ = SIZE_MAX;
  }

  /// One pass that sums the loss and writes its gradient. The point is a trial until `accept`.
  LossSums evaluate(const RowLoss& loss, std::span<const double> coefficients, PassOptions options,
                    std::span<double> gradient) {
    const bool remembers = !loss.is_quadratic();
    for (RowMemory* memory : {&trial_, &curvatures_})
      memory->reset(features_->rows(), remembers ? loss.outputs : 0, options.precise);
    const bool measures = !ruler_.empty() && options.thinning < measured_thinning_;
    if (measures) measured_thinning_ = options.thinning;
    thinning_ = options.thinning;

    std::vector<LossSums> sums(features_.parts());
    features_.sum_into(gradient,
                       [&](std::size_t part, Interval rows, std::span<double> own_gradient) {
                         BlockLoss block_loss(features_->instruction_set(), loss, responses_);
                         const auto on_scores = [&](Interval block, double* values) {
                           trial_.store(block, values);
                           block_loss.apply(block, values);
                           curvatures_.store(block, block_loss.curvatures());
                         };
                         features_->sweep({coefficients, loss.outputs, options.precise, on_scores,
                                           own_gradient, measures ? leverages_.data() : nullptr,
                                           measures ? ruler_ : std::span<const double>()},
                                          {rows, thinning_});
                         sums[part] = std::move(block_loss.sums);
                       });
    return merged(std::move(sums));
  }

  void accept() { std::swap(accepted_, trial_); }

  /// The loss's slope on the line that has the accepted point at 0 and the trial at 1. It reads
  /// scores and not features.
  double slope_along(const RowLoss& loss, double step) const {
    Vector slopes(features_.parts());
    features_.run([&](std::size_t part, Interval rows) {
      BlockLoss block_loss(features_->instruction_set(), loss, responses_);
      Buffer<double> values(loss.outputs * chunk_rows);
      Buffer<double> changes(loss.outputs * chunk_rows);
      double slope = 0;
      Runs{rows, thinning_}.for_each_block(chunk_rows, [&](Interval block) {
        for (std::size_t k = 0; k < loss.outputs; ++k) {
          accepted_.load(block, k, &values[k * chunk_rows]);
          trial_.load(block, k, &changes[k * chunk_rows]);
          add_scaled(-1, &values[k * chunk_rows], block.size(), &changes[k * chunk_rows]);
          add_scaled(step, &changes[k * chunk_rows], block.size(), &values[k * chunk_rows]);
        }
        block_loss.apply(block, values.data(), false);
        for (std::size_t k = 0; k < loss.outputs; ++k) {
          slope += dot(&values[k * chunk_rows], &changes[k * chunk_rows], block.size());
        }
      });
      slopes[part] = slope;
    });
    return std::accumulate(slopes.begin(), slopes.end(), 0.0);
  }

  /// The upper triangle of a block of the Hessian at the last point tried, from about `budget`
  /// rows. Two different outputs give their block with its sign reversed. Adds the rows taken to
  /// `taken`.
  SquareMatrix hessian(const RowLoss& loss, std::size_t output, std::size_t other, double budget,
                       RandomKey key, bool precise, double& taken) const {
    const auto source = [&](Interval block, Chunk<double>& factors) {
      write_factors(loss, output, other, block, factors);
    };
    std::vector<RowSample> samples(features_.parts());
    features_.run([&](std::size_t part, Interval rows) {
      const double share =
          static_cast<double>(rows.size()) / static_cast<double>(features_->rows() + 1);
      const bool samples_rows = !ruler_.empty() && budget < static_cast<double>(features_->rows());
      const Runs runs{rows, thinning_};
      samples[part] =
          samples_rows ? RowSelector(features_->instruction_set(), runs, source, leverages_.data())
                             .select(budget * share + 1, key.child(part))
                       : rows_with_factors(runs, source);
    });
    for (const RowSample& sample : samples) taken += static_cast<double>(sample.rows.size());
    return gram_of(features_, samples, precise);
  }

  /// What `BlockLoss::curvatures` gave for each row at the last point tried.
  Vector read_curvatures(const RowLoss& loss, std::size_t output) const {
    Vector values(features_->rows());
    features_.run([&](std::size_t, Interval rows) {
      Runs{rows}.for_each_block(chunk_rows, [&](Interval block) {
        if (loss.outputs > 1) return curvatures_.load(block, output, &values[block.begin]);
        Chunk<double> factors{};
        write_factors(loss, 0, 0, block, factors);
        std::copy_n(factors.begin(), block.size(), &values[block.begin]);
      });
    });
    return values;
  }

  /// Fills in the entries of `columns`, whose shifts and scales are set. `indices` says which they
  /// are.
  void extract(std::span<const std::uint32_t> indices, std::span<Column> columns) {
    if (entry_counts_.empty()) {
      entry_counts_.resize(features_.parts());
      features_.run([&](std::size_t part, Interval rows) {
        entry_counts_[part] = features_->count_entries(rows);
      });
    }
    const bool is_dense = entry_counts_[0].empty();
    std::vector<std::uint32_t> slots(features_->columns());
    std::vector cursors(features_.parts(), std::vector<ColumnCursor>(columns.size()));
    features_.team().run_blocks(columns.size(), 256, [&](Interval some, std::size_t) {
      for (std::size_t i = some.begin; i < some.end; ++i) {
        const auto count = [&](std::size_t part) {
          return is_dense ? features_.part(part).size() : entry_counts_[part][indices[i]];
        };
        Column& column = columns[i];
        std::size_t total = 0;
        for (std::size_t part = 0; part < features_.parts(); ++part) total += count(part);
        column.values.resize(total);
        column.rows.resize(is_dense ? 0 : total);
        for (std::size_t part = 0, first = 0; part < features_.parts(); first += count(part++)) {
          cursors[part][i] = {is_dense ? nullptr : column.rows.data() + first,
                              column.values.data() + first, column.shift, 1 / column.scale};
        }
        slots[indices[i]] = static_cast<std::uint32_t>(i + 1);
      }
    });
    features_.run(
        [&](std::size_t part, Interval rows) { features_->extract(rows, slots, cursors[part]); });
  }

  /// The R of a QR factorisation of the weighted rows. Its columns are the intercept's if there is
  /// one, the centred features, and the targets less their offsets and `target_shift`.
  SquareMatrix triangularise(bool has_intercept, double target_shift) const {
    const std::size_t size = features_->columns() + 2;
    const std::size_t depth = rows_to_absorb(size);
    std::vector triangles(features_.parts(), SquareMatrix(size));
    features_.run([&](std::size_t part, Interval rows) {
      Buffer<double> tile(depth * size);
      std::vector<std::uint32_t> listed(depth);
      Vector roots(depth);
      Runs{rows}.for_each_block(depth, [&](Interval block) {
        for (std::size_t i = 0; i < block.size(); ++i) {
          listed[i] = static_cast<std::uint32_t>(block.begin + i);
          roots[i] = std::sqrt(responses_.weight(listed[i]));
        }
        features_->pack({listed.data(), block.size()}, roots.data(), Tile<double>{&tile[1], size});
        for (std::size_t i = 0; i < block.size(); ++i) {
          const double target = responses_.target({}, listed[i]) - responses_.offset({}, listed[i]);
          tile[i * size] = has_intercept ? roots[i] : 0;
          tile[i * size + size - 1] = roots[i] * (target - target_shift);
        }
        absorb_rows(triangles[part], tile.data(), block.size(), size);
      });
    });
    for (std::size_t part = 1; part < triangles.size(); ++part) {
      absorb_rows(triangles[0], triangles[part][0], size, triangles[part].stride());
    }
    return std::move(triangles[0]);
  }

  // The rest is for the backend itself.

  SharedRows& features() { return features_; }
  const Responses& responses() const { return responses_; }

 private:
  void write_weights(Interval block, double* weights) const {
    if (responses_.weights.empty())
      return for_each_index(block.size(), [=](std::size_t i) { weights[i] = 1; });
    std::copy_n(&responses_.weights[block.begin], block.size(), weights);
  }

  void write_factors(const RowLoss& loss, std::size_t output, std::size_t other, Interval block,
                     Chunk<double>& factors) const {
    if (loss.outputs == 1 && !loss.is_quadratic()) {
      curvatures_.load(block, 0, factors.data());
      if (loss.caution == 0) return;
      Chunk<double> products;
      accepted_.load(block, 0, products.data());
      return BlockLoss(features_->instruction_set(), loss, responses_)
          .add_caution(block, products.data(), factors);
    }
    write_weights(block, factors.data());
    if (loss.outputs == 1) return;
    Chunk<double> first{};
    Chunk<double> second{};
    curvatures_.load(block, output, first.data());
    curvatures_.load(block, other, second.data());
    const double caution = loss.caution / (output == other ? 1 : static_cast<double>(loss.outputs));
    const double base = output == other ? 1 : 0;
    for (std::size_t i = 0; i < chunk_rows; ++i)
      factors[i] *= first[i] * (base + (1 - 2 * base) * second[i]) + caution;
  }

  SharedRows features_;
  Responses responses_;
  std::size_t thinning_ = 1;
  RowMemory accepted_;
  RowMemory trial_;
  RowMemory curvatures_;
  std::vector<std::vector<std::uint32_t>> entry_counts_;
  Vector ruler_;
  Buffer<float> leverages_;
  std::size_t measured_thinning_ = SIZE_MAX;
};

}  // namespace snapml::detail::cpu
