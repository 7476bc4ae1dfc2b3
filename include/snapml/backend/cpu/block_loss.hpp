#pragma once

#include "snapml/backend/cpu/kernels.hpp"
#include "snapml/core/buffer.hpp"

namespace snapml::detail::cpu {

/// One thread's sums of a loss over blocks of rows. Arrays have `chunk_rows` for each output.
class BlockLoss {
 public:
  LossSums sums;

  BlockLoss(InstructionSet set, const RowLoss& loss, const Responses& responses)
      : sums(loss.outputs),
        set_(set),
        loss_(loss),
        responses_(responses),
        curvatures_(loss.outputs * chunk_rows) {}

  /// Turns the products with the coefficients into weighted slopes, padded with zeros. Unless it
  /// `measures`, the sums and the curvatures may be left out.
  void apply(Interval block, double* values, bool measures = true) {
    const std::size_t count = prepare(block, values, loss_.outputs);
    with_kernels(set_, [&](auto kernels) {
      if (loss_.outputs > 1) {
        return kernels.apply_softmax(loss_.outputs, count, targets_.data(), weights_.data(), values,
                                     curvatures_.data(), sums);
      }
      loss_.visit([&](auto single) {
        if (!measures)
          return kernels.take_slopes(single, count, targets_.data(), weights_.data(), values);
        kernels.apply_loss(single, count, targets_.data(), weights_.data(), values,
                           curvatures_.data(), sums);
      });
    });
  }

  /// Of the last block: the weighted second derivatives or, for a softmax, the probabilities.
  const double* curvatures() const { return curvatures_.data(); }

  /// Adds the loss's caution to a single output's curvatures.
  void add_caution(Interval block, double* products, Chunk<double>& curvatures) {
    const std::size_t count = prepare(block, products, 1);
    with_kernels(set_, [&](auto kernels) {
      kernels.add_caution(loss_.row_caution(), count, targets_.data(), weights_.data(), products,
                          curvatures.data());
    });
  }

 private:
  /// Adds the offsets, and pads everything to whole groups. Returns the padded number of rows.
  std::size_t prepare(Interval block, double* values, std::size_t outputs) {
    const std::size_t count = round_up(block.size(), group_rows);
    load_responses(block, count);
    for (std::size_t k = 0; k < outputs; ++k) {
      double* scores = values + k * chunk_rows;
      for (std::size_t i = 0; i < block.size() && !responses_.offsets.empty(); ++i) {
        scores[i] += responses_.offset(loss_, block.begin + i, k);
      }
      std::fill(scores + block.size(), scores + count, 0.0);
    }
    return count;
  }

  void load_responses(Interval block, std::size_t count) {
    const Targets& given = responses_.targets;
    double* __restrict targets = targets_.data();
    if (given.classes.empty()) {
      std::copy_n(&given.values[block.begin], block.size(), targets);
    } else if (const std::uint16_t* classes = &given.classes[block.begin]; loss_.outputs > 1) {
      for_each_index(block.size(), [=](std::size_t i) { targets[i] = classes[i]; });
    } else {
      const auto positive = static_cast<std::uint16_t>(loss_.positive_class);
      for_each_index(block.size(),
                     [=](std::size_t i) { targets[i] = static_cast<int>(classes[i] == positive); });
    }
    if (!responses_.weights.empty()) {
      std::copy_n(&responses_.weights[block.begin], block.size(), weights_.begin());
    } else if (block.size() > ones_) {
      weights_.fill(1);
    }
    ones_ = block.size();
    std::fill(targets + block.size(), targets + count, 1.0);
    std::fill(weights_.data() + block.size(), weights_.data() + count, 0.0);
  }

  InstructionSet set_;
  RowLoss loss_;
  const Responses& responses_;
  Chunk<double> targets_;
  Chunk<double> weights_;
  /// Without weights, this many of `weights_` are known to be 1.
  std::size_t ones_ = 0;
  Buffer<double> curvatures_;
};

}  // namespace snapml::detail::cpu
