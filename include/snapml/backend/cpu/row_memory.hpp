#pragma once

#include "snapml/backend/cpu/kernels.hpp"
#include "snapml/core/buffer.hpp"

namespace snapml::detail::cpu {

/// A number for each row and output, held as precisely as the pass that found it.
class RowMemory {
 public:
  void reset(std::size_t rows, std::size_t outputs, bool precise) {
    stride_ = round_up(rows, chunk_rows) + group_rows;
    outputs_ = outputs;
    precise_ = precise;
    precise ? doubles_.make_room(stride_ * outputs) : floats_.make_room(stride_ * outputs);
  }

  /// `values` has `chunk_rows` for each output.
  void store(Interval block, const double* values) {
    for (std::size_t k = 0; k < outputs_; ++k) {
      const std::size_t at = k * stride_ + block.begin;
      precise_ ? convert(values + k * chunk_rows, block.size(), &doubles_[at])
               : convert(values + k * chunk_rows, block.size(), &floats_[at]);
    }
  }

  void load(Interval block, std::size_t output, double* values) const {
    const std::size_t at = output * stride_ + block.begin;
    precise_ ? convert(&doubles_[at], block.size(), values)
             : convert(&floats_[at], block.size(), values);
  }

 private:
  template <class From, class To>
  static void convert(const From* __restrict source, std::size_t count, To* __restrict target) {
    std::size_t i = 0;
    for (; i + group_rows <= count; i += group_rows) {
      for (std::size_t j = 0; j < group_rows; ++j) target[i + j] = static_cast<To>(source[i + j]);
    }
    for (; i < count; ++i) target[i] = static_cast<To>(source[i]);
  }

  std::size_t stride_ = 0;
  std::size_t outputs_ = 0;
  bool precise_ = true;
  Buffer<float> floats_;
  Buffer<double> doubles_;
};

}  // namespace snapml::detail::cpu
