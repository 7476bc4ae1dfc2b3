// Adding rows' gradients into one block of a histogram. This is most of the time of training.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <utility>

#include "snapml/backend/cpu/binned_matrix.hpp"
#include "snapml/core/bytes.hpp"
#include "snapml/math/split_gain.hpp"

namespace snapml::detail::cpu {

/// Lists of rows can be read this far past their end, where they repeat a valid row.
inline constexpr std::size_t prefetch_distance = 24;

/// Sums for sixteen columns fill a first-level cache.
inline constexpr std::size_t columns_per_pass = 16;

template <class Cell>
struct BytePass {
  const std::uint8_t* bytes;
  std::size_t stride;
  const Cell* gradients;
  std::span<const std::uint32_t> rows;
  bool prefetch;
};

/// `sums` is [column][byte]. Taking the bytes from a register leaves the processor's memory ports
/// to the sums, which are what limits it.
template <std::size_t width, class Cell>
void add_bytes(const BytePass<Cell> pass, Cell* __restrict sums) {
  for (const std::uint32_t& row : pass.rows) {
    if (pass.prefetch) {
      const std::size_t ahead = (&row)[prefetch_distance];
      __builtin_prefetch(pass.bytes + ahead * pass.stride);
      __builtin_prefetch(pass.gradients + ahead);
    }
    const std::uint8_t* bytes = pass.bytes + row * pass.stride;
    const Cell gradient = pass.gradients[row];
    std::uint32_t word = 0;
    SNAPML_UNROLL
    for (std::size_t column = 0; column < width; ++column) {
      if (column % 4 == 0) word = load_unaligned<std::uint32_t>(bytes + column);
      const std::size_t place = std::endian::native == std::endian::little ? column : ~column;
      sums[column * byte_values + (word >> place % 4 * 8 & 0xFF)] += gradient;
    }
  }
}

template <class Cell, std::size_t... widths>
constexpr auto byte_kernels(std::index_sequence<widths...> /*tag*/) {
  return std::array{&add_bytes<widths + 1, Cell>...};
}

/// One thread's means of building blocks.
template <class Cell>
class HistogramBuilder {
 public:
  explicit HistogramBuilder(const BinnedMatrix& matrix) : matrix_(matrix) {}

  /// `scattered` says that the rows are too far apart for the processor to fetch ahead by itself.
  void add(std::size_t block, std::span<const std::uint32_t> rows, bool scattered,
           const Cell* gradients, Cell* histogram) {
    const BinnedMatrix::BlockCodes& codes = matrix_.blocks[block];
    switch (matrix_.layout.blocks[block].storage) {
      case Storage::bytes:
        if (is_few(codes.panel, rows.size())) return add_directly(codes.panel, rows, gradients, histogram);
        sum_by_byte(codes.panel, rows, scattered, gradients);
        return transfer(codes.panel, histogram);
      case Storage::words:
        for (const std::uint32_t row : rows) histogram[codes.words[row]] += gradients[row];
        return;
      case Storage::sparse:
        return add_sparse(codes.sparse, rows, gradients, histogram);
    }
  }

 private:
  // Wider cells get narrower passes.
  static constexpr std::size_t pass_width = columns_per_pass * sizeof(PackedSum) / sizeof(Cell);

  /// Whether clearing and transferring sums for every byte would cost more than it saves.
  static bool is_few(const BytePanel& panel, std::size_t rows) {
    return rows * (2 * panel.fields.size() - panel.width) <
           panel.width * byte_values + panel.transfers.size();
  }

  void add_directly(const BytePanel& panel, std::span<const std::uint32_t> rows,
                    const Cell* gradients, Cell* __restrict histogram) const {
    const std::size_t stride = panel.stride;
    for (const BytePanel::Field& field : panel.fields) {
      const Slot slot = matrix_.layout.slots[field.feature];
      const std::uint8_t* bytes = panel.by_row.data() + field.column;
      for (const std::uint32_t row : rows) {
        histogram[slot.cell(field.code_of_byte[bytes[row * stride]])] += gradients[row];
      }
    }
  }

  void sum_by_byte(const BytePanel& panel, std::span<const std::uint32_t> rows, bool scattered,
                   const Cell* gradients) {
    static constexpr auto kernels = byte_kernels<Cell>(std::make_index_sequence<pass_width>());
    byte_sums_.make_room(Block::most_bytes * byte_values);
    std::fill_n(byte_sums_.data(), panel.width * byte_values, Cell{});
    const std::size_t step = divide_up(panel.width, divide_up(panel.width, pass_width));
    // Later passes over a run of rows find them in cache.
    const std::size_t run = scattered ? 512 : 2048;
    for (std::size_t first = 0; first < rows.size(); first += run) {
      for (std::size_t column = 0; column < panel.width; column += step) {
        kernels[std::min(step, panel.width - column) - 1](
            {panel.by_row.data() + column, panel.stride, gradients,
             rows.subspan(first, std::min(run, rows.size() - first)), scattered && column == 0},
            &byte_sums_[column * byte_values]);
      }
    }
  }

  void transfer(const BytePanel& panel, Cell* __restrict histogram) const {
    for (const BytePanel::Field& field : panel.fields) {
      if (!field.is_alone) continue;
      const Slot slot = matrix_.layout.slots[field.feature];
      const Cell* sums = &byte_sums_[field.column * byte_values];
      const std::size_t codes = matrix_.binning.features[field.feature].codes();
      for (std::size_t code = 0; code < codes; ++code) histogram[slot.cell(code)] += sums[code];
    }
    const Cell* sums = byte_sums_.data();
    for (const BytePanel::Transfer move : panel.transfers) histogram[move.cell] += sums[move.byte_sum];
  }

  static void add_sparse(const SparseRows& sparse, std::span<const std::uint32_t> rows,
                         const Cell* gradients, Cell* __restrict histogram) {
    const std::size_t* starts = sparse.starts.data();
    const std::uint32_t* cells = sparse.cells.data();
    for (const std::uint32_t& row : rows) {
      __builtin_prefetch(starts + (&row)[prefetch_distance / 2]);
      __builtin_prefetch(cells + starts[(&row)[prefetch_distance / 6]]);
      const Cell gradient = gradients[row];
      const std::uint32_t* end = cells + starts[row + std::size_t{1}];
      for (const std::uint32_t* cell = cells + starts[row]; cell != end; ++cell) {
        histogram[*cell] += gradient;
      }
    }
  }

  const BinnedMatrix& matrix_;
  Buffer<Cell> byte_sums_;
};

}  // namespace snapml::detail::cpu
