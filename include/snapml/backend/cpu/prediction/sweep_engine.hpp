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

inline std::size_t mark_at(const std::uint8_t* marks, std::size_t row) {
  return marks[row] | std::size_t{marks[sweep_rows + row]} << 8;
}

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
    for (std::size_t first = rows.begin; first < rows.end; first += sweep_rows)
      predict_block({first, std::min(first + sweep_rows, rows.end)});
  }

 private:
  void predict_block(Interval rows) {
    if (!matrix_.is_sparse()) matrix_.row_stride == 1 ? rank_columns(rows) : rank_rows(rows);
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

  StridedValues<Scalar> cells_of(std::size_t place, Interval rows) const {
    return {matrix_.cell(rows.begin, plan_.columns[place].index), matrix_.row_stride, rows.size()};
  }

  void fetch_ahead(std::size_t cache_lines) {
    const std::size_t bytes = std::min(ahead_.size(), cache_lines * cache_line);
    for (std::size_t i = 0; i < bytes; i += cache_line) __builtin_prefetch(&ahead_[i], 0, 2);
    ahead_ = ahead_.subspan(bytes);
  }

  /// A block's part of a column is too short for the processor to fetch ahead by itself.
  void rank_columns(Interval rows) {
    for (std::size_t place = 0; place < plan_.columns.size(); ++place) {
      const std::size_t later = place + 2;
      const std::size_t first = later < plan_.columns.size()
                                    ? rows.begin
                                    : std::min(rows.end, matrix_.rows - rows.size());
      ahead_ = std::as_bytes(
          std::span(cells_of(later % plan_.columns.size(), {first, first}).first, rows.size()));
      fetch_ahead(sweep_rows);
      rank(place, cells_of(place, rows), 0);
    }
  }

  /// Wide rows are taken in tiles that stay in the cache, each fetched during the one before.
  /// Narrow ones are fetched during the sweeps.
  void rank_rows(Interval rows) {
    const auto stride = static_cast<std::size_t>(matrix_.row_stride);
    const bool is_narrow = stride * sizeof(Scalar) <= 256;
    const bool is_mostly_read = matrix_.column_stride == 1 && stride <= 16 * plan_.columns.size();
    const std::size_t tile = is_narrow ? sweep_rows : 128;
    for (std::size_t first = rows.begin; first < rows.end; first += tile) {
      const Interval own{first, std::min(first + tile, rows.end)};
      const std::size_t coming = std::min(tile, matrix_.rows - own.end);
      ahead_ = {};
      if (is_mostly_read && coming > 0)
        ahead_ = std::as_bytes(
            std::span(matrix_.cell(own.end, 0), (coming - 1) * stride + matrix_.columns));
      const std::size_t each = is_narrow || ahead_.empty()
                                   ? 0
                                   : divide_up(ahead_.size(), cache_line * plan_.columns.size());
      for (const std::size_t place : plan_.in_row_order) {
        fetch_ahead(each);
        rank(place, cells_of(place, own), first - rows.begin);
      }
    }
  }

  void sweep(const Crowns::Crown& crown, std::size_t rows) {
    fetch_ahead(24);
    if (std::exchange(has_high_bytes_, crown.has_high_bytes()))
      std::fill(marks_.begin() + sweep_rows, marks_.end(), 0);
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
    for (std::size_t i = 0; i < at.size(); ++i) at[i] = root + exits[mark_at(marks_.data(), i)];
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

  alignas(cache_line) std::array<std::uint8_t, 2 * sweep_rows> marks_{};
  alignas(cache_line) std::array<double, sweep_rows> sums_{};
  std::array<const TreeNode*, sweep_rows> leaves_{};
  InstructionSet set_;
  const ForestView& forest_;
  const Crowns& plan_;
  const MatrixView<Scalar>& matrix_;
  LeafSink sink_;
  /// Memory that is yet to be fetched.
  std::span<const std::byte> ahead_;
  /// Whether the last sweep has set any in the marks.
  bool has_high_bytes_ = false;
  /// Between sweeps of sparse rows, they hold the ranks of zero.
  Buffer<std::uint8_t> lines_;
  std::vector<std::uint8_t> zero_ranks_;
};

}  // namespace snapml::detail::cpu
