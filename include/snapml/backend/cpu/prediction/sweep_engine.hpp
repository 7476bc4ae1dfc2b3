// The engine for shallow trees, and for the tops of deep ones.
#pragma once

#include <array>
#include <cstring>
#include <span>

#include "snapml/backend/cpu/instruction_set.hpp"
#include "snapml/backend/cpu/prediction/crowns.hpp"
#include "snapml/backend/cpu/prediction/walk_engines.hpp"
#include "snapml/core/buffer.hpp"
#include "snapml/core/vectors.hpp"

namespace snapml::detail::cpu {

#define SNAPML_KERNELS SweepKernels
#define SNAPML_KERNELS_FILE "snapml/backend/cpu/prediction/sweep_kernels.inl"
#include "snapml/backend/cpu/for_each_instruction_set.inl"

static_assert(sweep_rows <= most_joint_walks);

/// One thread's sweeps. Sparse rows need every crown to be whole.
template <class Scalar>
class SweepEngine {
 public:
  SweepEngine(InstructionSet set, const ForestView& forest, const Crowns& crowns,
              const MatrixView<Scalar>& matrix, LeafSink sink)
      : set_(set),
        forest_(forest),
        plan_(crowns),
        matrix_(matrix),
        sink_(sink),
        lines_(2 * sweep_rows * crowns.columns.size()) {
    const Scalar zero = 0;
    for (std::size_t place = 0; matrix.is_sparse() && place < plan_.columns.size(); ++place) {
      rank(place, {&zero, 0, 1}, 0);
      zero_ranks_.push_back(*line(place));
      std::fill_n(line(place), 2 * sweep_rows, zero_ranks_.back());
    }
  }

  void predict(Interval rows) {
    for (std::size_t first = rows.begin; first < rows.end; first += sweep_rows) {
      const std::size_t next = std::min(first + sweep_rows, rows.end);
      look_ahead({next, std::min(next + sweep_rows, rows.end)});
      predict_block({first, next});
    }
  }

 private:
  /// Narrow rows that lie one after another are fetched a little at each tree of the block before.
  void look_ahead(Interval rows) {
    const auto stride = static_cast<std::size_t>(matrix_.row_stride);
    if (matrix_.is_sparse() || matrix_.column_stride != 1 || stride > 256 || rows.size() == 0)
      return;
    ahead_ = std::as_bytes(
        std::span(matrix_.cell(rows.begin, 0), (rows.size() - 1) * stride + matrix_.columns));
    lines_ahead_ = std::min<std::size_t>(divide_up(ahead_.size(), cache_line * forest_.trees), 24);
  }

  void predict_block(Interval rows) {
    if (!matrix_.is_sparse()) rank_dense(rows);
    for_each_entry(rows, [&](std::size_t place, std::size_t row, Scalar value) {
      rank(place, {&value, 0, 1}, row);
    });
    if (sink_.sums_values(forest_)) {
      for (std::size_t output = 0; output < forest_.outputs; ++output) sum_output(rows, output);
    } else {
      for (std::size_t tree = 0; tree < forest_.trees; ++tree)
        sink_.take(forest_, tree, rows.begin, find_leaves(rows, tree));
    }
    for_each_entry(rows, [&](std::size_t place, std::size_t row, Scalar) {
      line(place)[row] = line(place)[sweep_rows + row] = zero_ranks_[place];
    });
  }

  std::uint8_t* line(std::size_t place) { return &lines_[2 * sweep_rows * place]; }

  void rank(std::size_t place, StridedValues<Scalar> values, std::size_t first_row) {
    const Ruler own = plan_.columns[place].ruler;
    std::uint8_t* ranks = line(place) + first_row;
    const bool may_have_missing = forest_.single_precision
                                      ? plan_.floats.rank(set_, own, values, rank_base, ranks)
                                      : plan_.doubles.rank(set_, own, values, rank_base, ranks);
    std::memcpy(ranks + sweep_rows, ranks, values.count);
    for (std::size_t i = 0; may_have_missing && i < values.count; ++i)
      ranks[sweep_rows + i] = static_cast<std::uint8_t>(ranks[i] - std::isnan(values[i]));
  }

  template <class Visitor>
  void for_each_entry(Interval rows, const Visitor& visit) const {
    if (!matrix_.is_sparse()) return;
    matrix_.for_each_stored(rows, {0, forest_.columns},
                            [&](std::size_t row, std::size_t column, Scalar value) {
                              if (const std::size_t place = plan_.places[column])
                                visit(place - 1, row - rows.begin, value);
                            });
  }

  void rank_dense(Interval rows) {
    for (std::size_t place = 0; place < plan_.columns.size(); ++place)
      rank(place,
           {matrix_.cell(rows.begin, plan_.columns[place].index), matrix_.row_stride, rows.size()},
           0);
  }

  void sweep(const Crowns::Crown& crown, std::size_t rows) {
    for (std::size_t i = 0; i < lines_ahead_ && ahead_.size() > cache_line; ++i) {
      __builtin_prefetch(ahead_.data(), 0, 2);
      ahead_ = ahead_.subspan(cache_line);
    }
    dispatch<SweepKernels>(set_, [&](auto kernels) {
      kernels.sweep(plan_.splits.data() + crown.splits.begin,
                    std::span(plan_.tiers).subspan(crown.tiers.begin, crown.tiers.size()),
                    lines_.data(), rows, marks_.data());
    });
  }

  std::span<const TreeNode*> find_leaves(Interval rows, std::size_t tree) {
    const Crowns::Crown& crown = plan_.crowns[tree];
    sweep(crown, rows.size());
    const TreeNode* root = forest_.root(tree);
    const std::uint32_t* exits = &plan_.exits[crown.exits.begin];
    const std::span at(leaves_.data(), rows.size());
    for (std::size_t i = 0; i < at.size(); ++i) at[i] = root + exits[marks_[i]];
    if (!crown.is_whole) finish_walks(forest_, tree, matrix_, rows.begin, at);
    return at;
  }

  void sum_output(Interval rows, std::size_t output) {
    const std::size_t step = forest_.outputs;
    double* scores = sink_.scores + rows.begin * step + output;
    for (std::size_t i = 0; i < rows.size(); ++i) sums_[i] = scores[i * step];
    for (std::size_t tree = output; tree < forest_.trees; tree += step) {
      const Crowns::Crown& crown = plan_.crowns[tree];
      if (!crown.is_whole) {
        const std::span leaves = find_leaves(rows, tree);
        for (std::size_t i = 0; i < leaves.size(); ++i) sums_[i] += leaves[i]->value;
        continue;
      }
      sweep(crown, rows.size());
      dispatch<SweepKernels>(set_, [&](auto kernels) {
        kernels.add_values({&plan_.values[crown.exits.begin], crown.exits.size()}, marks_.data(),
                           rows.size(), sums_.data());
      });
    }
    for (std::size_t i = 0; i < rows.size(); ++i) scores[i * step] = sums_[i];
  }

  alignas(cache_line) std::array<std::uint8_t, sweep_rows> marks_{};
  alignas(cache_line) std::array<double, sweep_rows> sums_{};
  std::array<const TreeNode*, sweep_rows> leaves_{};
  InstructionSet set_;
  const ForestView& forest_;
  const Crowns& plan_;
  const MatrixView<Scalar>& matrix_;
  LeafSink sink_;
  std::span<const std::byte> ahead_;
  std::size_t lines_ahead_ = 0;
  /// Between sweeps of sparse rows, they hold the ranks of zero.
  Buffer<std::uint8_t> lines_;
  std::vector<std::uint8_t> zero_ranks_;
};

}  // namespace snapml::detail::cpu
