#pragma once

#include <algorithm>
#include <span>

#include "snapml/backend/cpu/kernels.hpp"
#include "snapml/core/buffer.hpp"
#include "snapml/core/threads.hpp"

namespace snapml::detail::cpu {

/// The raw scores of the training rows. They come and go row by row, and are held output by output.
class Scores {
 public:
  /// `initial` is empty, or has every row's scores in place of `base`.
  Scores(const ThreadTeam& team, InstructionSet instruction_set, std::size_t rows,
         std::span<const double> base, std::span<const double> initial)
      : team_(team),
        instruction_set_(instruction_set),
        rows_(rows),
        outputs_(base.size()),
        scores_(stride() * outputs_) {
    for (std::size_t k = 0; k < outputs_; ++k) {
      std::fill_n(of_output(k), stride(), base[k]);
      if (initial.empty()) continue;
      for (std::size_t row = 0; row < rows; ++row) of_output(k)[row] = initial[row * outputs_ + k];
    }
  }

  void read(std::span<const std::uint32_t> rows, std::span<double> scores) const {
    for (std::size_t k = 0; k < outputs_; ++k) {
      const double* source = of_output(k);
      for (std::size_t i = 0; i < rows.size(); ++i) scores[i * outputs_ + k] = source[rows[i]];
    }
  }

  void read_all(std::span<double> scores) const {
    for (std::size_t k = 0; k < outputs_; ++k) {
      const double* source = of_output(k);
      for (std::size_t row = 0; row < rows_; ++row) scores[row * outputs_ + k] = source[row];
    }
  }

  /// Call before a round's first tree: all of its trees start from the same probabilities.
  void fix_softmax() {
    softmax_.make_room(stride() / chunk_rows);
    team_.run_blocks(stride() / chunk_rows, 16, [&](Interval chunks, std::size_t) {
      for (std::size_t chunk = chunks.begin; chunk < chunks.end; ++chunk) {
        with_kernels(instruction_set_, [&](auto kernels) {
          kernels.normalize_softmax(of_output(0) + chunk * chunk_rows, stride(), outputs_,
                                    &softmax_[chunk]);
        });
      }
    });
  }

  /// `amounts` has one for each row.
  void add_all(std::size_t output, std::span<const double> amounts) {
    add(output, {0, rows_}, amounts.data());
  }

  // The rest is for the backend itself.

  const SoftmaxChunk* softmax_at(std::size_t row) const { return &softmax_[row / chunk_rows]; }

  void add(std::size_t output, Interval rows, const double* __restrict amounts) {
    double* __restrict scores = of_output(output) + rows.begin;
    for_each_index(rows.size(), [&](std::size_t i) { scores[i] += amounts[i]; });
  }

  std::size_t stride() const { return round_up(rows_, chunk_rows); }
  double* of_output(std::size_t output) { return scores_.data() + output * stride(); }
  const double* of_output(std::size_t output) const { return scores_.data() + output * stride(); }

 private:
  ThreadTeam team_;
  InstructionSet instruction_set_;
  std::size_t rows_;
  std::size_t outputs_;
  Buffer<double> scores_;
  Buffer<SoftmaxChunk> softmax_;
};

}  // namespace snapml::detail::cpu
