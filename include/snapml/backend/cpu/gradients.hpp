#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "snapml/backend/cpu/row_partition.hpp"
#include "snapml/backend/cpu/scores.hpp"
#include "snapml/backend/row_weights.hpp"

namespace snapml::detail::cpu {

/// The weighted derivatives that one tree is fitted to. They are computed as floats, measured, and
/// then rounded to fixed point by `pack` or `widen`.
class Gradients {
 public:
  Gradients(const ThreadTeam& team, InstructionSet instruction_set, std::size_t rows,
            Targets targets, const RowWeights& weights)
      : team_(team),
        instruction_set_(instruction_set),
        rows_(rows),
        slices_(rows, team.size()),
        targets_(targets),
        weights_(weights),
        packed_(round_up(rows, chunk_rows)) {}

  /// Call before a round's first tree: all of its trees start from the same probabilities.
  void begin_round(const Loss& loss, const Scores& scores) {
    if (loss.outputs == 1) return;
    softmax_.make_room(divide_up(rows_, chunk_rows));
    for_each_chunk([&](auto kernels, std::size_t first, std::size_t) {
      kernels.normalize_softmax(scores.of_output(0) + first, scores.stride(), loss.outputs,
                                &softmax_[first / chunk_rows]);
    });
  }

  /// Computes the derivatives times `scale`, and returns the largest magnitudes.
  DerivativePair compute(const Loss& loss, const Scores& scores, std::size_t output,
                         DerivativePair scale) {
    const auto outputs = static_cast<float>(loss.outputs);
    const float coupling = outputs / std::max(1.0F, outputs - 1);
    return fill([&](std::size_t first, RawChunk* raw) {
      const double* own_scores = scores.of_output(output) + first;
      Chunk<std::uint16_t> last_classes;
      Chunk<double> converted;
      const bool has_classes = !targets_.classes.empty();
      const std::uint16_t* classes = has_classes ? whole_chunk(targets_.classes, first, last_classes) : nullptr;
      with_kernels(instruction_set_, [&](auto kernels) {
        if (loss.outputs > 1) {
          return kernels.differentiate_softmax(static_cast<std::uint16_t>(output), coupling, classes,
                                               own_scores, &softmax_[first / chunk_rows], raw);
        }
        if (has_classes) kernels.classes_to_targets(classes, converted.data());
        const double* targets = has_classes ? converted.data() : whole_chunk(targets_.values, first, converted);
        loss.visit([&](auto single) { kernels.differentiate(single, targets, own_scores, scale, raw); });
      });
    });
  }

  /// Like `compute`, for derivatives that were worked out on the host, row by row.
  DerivativePair assign(std::span<const double> gradients, std::span<const double> hessians,
                        std::size_t output, std::size_t outputs, DerivativePair scale) {
    return fill([&](std::size_t first, RawChunk* raw) {
      for (std::size_t i = 0; i < std::min(chunk_rows, rows_ - first); ++i) {
        const std::size_t at = (first + i) * outputs + output;
        raw->gradients[i] = static_cast<float>(gradients[at] * scale.gradient);
        raw->hessians[i] = static_cast<float>(hessians[at] * scale.hessian);
      }
    });
  }

  /// `scale` takes the largest magnitudes to at most the totals' resolution.
  GradientTotals measure(DerivativePair scale) {
    PerThread<GradientTotals> parts(team_.size());
    for_each_chunk([&](auto kernels, std::size_t first, std::size_t thread) {
      with_repeats(first, [&](auto repeats) {
        kernels.add_totals(raw_at(first), repeats, scale, parts[thread].value);
      });
    });
    GradientTotals totals;
    for (const auto& part : parts) {
      totals.gradient_size += part.value.gradient_size;
      totals.gradient_square += part.value.gradient_square;
      totals.hessian += part.value.hessian;
    }
    return totals;
  }

  /// Rounds to packed sums. The floats are overwritten.
  CoarseRows pack(DerivativePair scale, double damping) {
    is_wide_ = false;
    PerThread<CoarseRows> parts(team_.size());
    for_each_chunk([&](auto kernels, std::size_t first, std::size_t thread) {
      with_repeats(first, [&](auto repeats) {
        kernels.pack(raw_at(first), repeats, scale, static_cast<float>(damping), parts[thread].value);
      });
    });
    CoarseRows coarse;
    for (const auto& part : parts) {
      coarse.in_gradient += part.value.in_gradient;
      coarse.in_hessian += part.value.in_hessian;
    }
    return coarse;
  }

  /// Rounds to wide sums.
  void widen(DerivativePair scale) {
    is_wide_ = true;
    wide_.make_room(rows_);
    team_.run(slices_.count(), [&](std::size_t slice, std::size_t) {
      for (std::size_t row = slices_[slice].begin; row < slices_[slice].end; ++row) {
        const RawChunk* raw = raw_at(row - row % chunk_rows);
        const std::int64_t times = weights_.empty() ? 1 : weights_.repeats[row];
        const auto hessian = static_cast<std::int64_t>(raw->hessians[row % chunk_rows] * scale.hessian);
        const auto gradient = static_cast<std::int64_t>(raw->gradients[row % chunk_rows] * scale.gradient);
        wide_[row] = {times * std::max<std::int64_t>(1, hessian), times * gradient};
      }
    });
  }

  /// Calls `visitor` with the rows' sums, packed or wide.
  template <class Visitor>
  auto visit(const Visitor& visitor) const {
    return is_wide_ ? visitor(wide_.data()) : visitor(packed_.data());
  }

 private:
  template <class T>
  struct alignas(cache_line) Padded {
    T value;
  };
  template <class T>
  using PerThread = std::vector<Padded<T>>;

  struct Once {
    SNAPML_SHARED std::uint32_t operator[](std::size_t /*row*/) const { return 1; }
  };

  RawChunk* raw_at(std::size_t first) { return reinterpret_cast<RawChunk*>(&packed_[first]); }

  /// A chunk of borrowed values. The last is padded with zeros in `spare`.
  template <class T>
  static const T* whole_chunk(std::span<const T> values, std::size_t first, Chunk<T>& spare) {
    if (first + chunk_rows <= values.size()) return &values[first];
    spare.fill(0);
    std::copy_n(&values[first], values.size() - first, spare.begin());
    return spare.data();
  }

  template <class Visitor>
  void with_repeats(std::size_t first, const Visitor& visitor) const {
    if (weights_.empty()) return visitor(Once{});
    Chunk<std::uint32_t> spare;
    visitor(whole_chunk(std::span(weights_.repeats), first, spare));
  }

  template <class Work>
  void for_each_chunk(const Work& work) const {
    team_.run(slices_.count(), [&](std::size_t slice, std::size_t thread) {
      const Interval rows = slices_[slice];
      for (std::size_t first = rows.begin; first < rows.end; first += chunk_rows) {
        with_kernels(instruction_set_, [&](auto kernels) { work(kernels, first, thread); });
      }
    });
  }

  DerivativePair fill(FunctionRef<void(std::size_t, RawChunk*)> differentiate) {
    PerThread<PeakBits> parts(team_.size());
    for_each_chunk([&](auto kernels, std::size_t first, std::size_t thread) {
      RawChunk* raw = raw_at(first);
      differentiate(first, raw);
      for (std::size_t i = rows_ - first; i < chunk_rows; ++i) raw->gradients[i] = raw->hessians[i] = 0;
      Chunk<float> spare;
      if (!weights_.empty()) kernels.apply_weights(whole_chunk(std::span(weights_.factors), first, spare), raw);
      kernels.raise_peaks(raw, parts[thread].value);
    });
    PeakBits peaks;
    for (const auto& part : parts) {
      peaks = {std::max(peaks.gradient, part.value.gradient), std::max(peaks.hessian, part.value.hessian)};
    }
    return {from_bits<float>(peaks.gradient), from_bits<float>(peaks.hessian)};
  }

  ThreadTeam team_;
  InstructionSet instruction_set_;
  std::size_t rows_;
  Slices slices_;
  Targets targets_;
  const RowWeights& weights_;
  Buffer<PackedSum> packed_;
  Buffer<GradientSum> wide_;
  Buffer<SoftmaxChunk> softmax_;
  bool is_wide_ = false;
};

}  // namespace snapml::detail::cpu
