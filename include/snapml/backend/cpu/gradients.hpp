#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "snapml/backend/cpu/row_partition.hpp"
#include "snapml/backend/cpu/scores.hpp"
#include "snapml/backend/row_weights.hpp"

namespace snapml::detail::cpu {

/// The weighted fixed-point derivatives that one tree is fitted to.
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

  /// Computes the derivatives times `prescale`, and surveys and rounds them. `damping` is the least
  /// that a leaf divides by.
  GradientSurvey compute(const Loss& loss, const Scores& scores, std::size_t output,
                         DerivativePair prescale, const Rounding& rounding, double damping) {
    const float coupling = SoftmaxLoss::coupling_for(loss.outputs);
    return round(rounding, damping, [&](std::size_t first, RawChunk& raw) {
      const double* own_scores = scores.of_output(output) + first;
      Chunk<std::uint16_t> last_classes;
      Chunk<double> converted;
      const bool has_classes = !targets_.classes.empty();
      const std::uint16_t* classes =
          has_classes ? whole_chunk(targets_.classes, first, last_classes) : nullptr;
      const double* targets =
          has_classes ? converted.data() : whole_chunk(targets_.values, first, converted);
      with_kernels(instruction_set_, [&](auto kernels) {
        if (loss.outputs > 1) {
          return kernels.differentiate_softmax(static_cast<std::uint16_t>(output), coupling,
                                               classes, own_scores, scores.softmax_at(first), &raw);
        }
        if (has_classes) kernels.classes_to_targets(classes, converted.data());
        loss.visit([&](auto single) {
          kernels.differentiate(single, targets, own_scores, prescale, &raw);
        });
      });
    });
  }

  /// Like `compute`, for derivatives that were worked out on the host, row by row.
  GradientSurvey assign(std::span<const double> gradients, std::span<const double> hessians,
                        std::size_t output, DerivativePair prescale, const Rounding& rounding,
                        double damping) {
    return round(rounding, damping, [&](std::size_t first, RawChunk& raw) {
      const std::size_t outputs = gradients.size() / rows_;
      for (std::size_t i = 0; i < std::min(chunk_rows, rows_ - first); ++i) {
        const std::size_t at = (first + i) * outputs + output;
        raw.gradients[i] = static_cast<float>(gradients[at] * prescale.gradient);
        raw.hessians[i] = static_cast<float>(hessians[at] * prescale.hessian);
      }
    });
  }

  /// Calls `visitor` with the rows' sums, packed or wide.
  template <class Visitor>
  auto visit(const Visitor& visitor) const {
    return is_wide_ ? visitor(wide_.data()) : visitor(packed_.data());
  }

  /// The sum over all of this rank's rows.
  GradientSum total() const { return total_; }

 private:
  struct alignas(cache_line) ThreadResult {
    GradientSurvey survey;
    GradientSum total{};
  };

  /// A chunk of borrowed values. The last is padded with zeros in `spare`.
  template <class T>
  static const T* whole_chunk(std::span<const T> values, std::size_t first, Chunk<T>& spare) {
    if (first + chunk_rows <= values.size()) return &values[first];
    spare.fill(0);
    std::copy_n(&values[first], values.size() - first, spare.begin());
    return spare.data();
  }

  GradientSurvey round(const Rounding& rounding, double damping,
                       FunctionRef<void(std::size_t, RawChunk&)> differentiate) {
    is_wide_ = rounding.is_wide;
    if (is_wide_) wide_.make_room(rows_);
    std::vector<ThreadResult> results(team_.size());
    team_.run(slices_.count(), [&](std::size_t slice, std::size_t thread) {
      const Interval rows = slices_[slice];
      for (std::size_t first = rows.begin; first < rows.end; first += chunk_rows) {
        RawChunk raw;
        differentiate(first, raw);
        round_chunk(first, raw, rounding, damping_steps(damping, rounding), results[thread]);
      }
    });
    GradientSurvey survey;
    total_ = {};
    for (const ThreadResult& result : results) {
      survey.merge(result.survey);
      total_ += result.total;
    }
    return survey;
  }

  void round_chunk(std::size_t first, RawChunk& raw, const Rounding& rounding, float damping,
                   ThreadResult& result) {
    const std::size_t count = std::min(chunk_rows, rows_ - first);
    Chunk<float> spare_factors;
    Chunk<std::uint32_t> spare_repeats;
    const float* factors = nullptr;
    const std::uint32_t* repeats = nullptr;
    if (!weights_.empty()) {
      factors = whole_chunk(std::span(weights_.factors), first, spare_factors);
      repeats = whole_chunk(std::span(weights_.repeats), first, spare_repeats);
    } else if (count < chunk_rows) {
      // The padding gets no weight.
      std::fill(std::fill_n(spare_factors.begin(), count, 1.0F), spare_factors.end(), 0.0F);
      std::fill(std::fill_n(spare_repeats.begin(), count, 1), spare_repeats.end(), 0);
      factors = spare_factors.data();
      repeats = spare_repeats.data();
    }
    std::optional<PackedSum> sum;
    with_kernels(instruction_set_, [&](auto kernels) {
      sum = kernels.survey_and_pack(&raw, factors, repeats, rounding, damping, result.survey,
                                    &packed_[first]);
    });
    if (!sum) return;
    if (!is_wide_) result.total += widen(*sum);
    for (std::size_t i = 0; is_wide_ && i < count; ++i) {
      wide_[first + i] = round_row_finely(raw.gradients[i], raw.hessians[i],
                                          repeats != nullptr ? repeats[i] : 1, rounding.packed);
      result.total += wide_[first + i];
    }
  }

  ThreadTeam team_;
  InstructionSet instruction_set_;
  std::size_t rows_;
  Slices slices_;
  Targets targets_;
  const RowWeights& weights_;
  Buffer<PackedSum> packed_;
  Buffer<GradientSum> wide_;
  GradientSum total_{};
  bool is_wide_ = false;
};

}  // namespace snapml::detail::cpu
