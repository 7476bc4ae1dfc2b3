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

/// Scattered rows are taken in runs of this length. Lists of rows can be read this far past their
/// end, where they repeat a valid row.
inline constexpr std::size_t prefetch_run = 256;

/// Sums for sixteen columns fill a first-level cache.
inline constexpr std::size_t columns_per_pass = 16;

template <class Cell>
struct BytePass {
  const std::uint8_t* bytes;
  std::size_t stride;
  const Cell* gradients;
  std::span<const std::uint32_t> rows;
  /// The first pass over a run fetches the rows just ahead. The second, which finds them in cache,
  /// keeps memory busy by fetching the next run's bytes.
  enum class Prefetch { nothing, next_rows, next_run } prefetch;
};

/// `sums` is [column][byte]. Taking the bytes from a register leaves the processor's memory ports
/// to the sums, which are what limits it.
template <std::size_t width, class Cell>
void add_bytes(const BytePass<Cell> pass, Cell* __restrict sums) {
  for (const std::uint32_t& row : pass.rows) {
    if (pass.prefetch == BytePass<Cell>::Prefetch::next_rows) {
      const std::size_t ahead = (&row)[24];
      __builtin_prefetch(pass.bytes + ahead * pass.stride);
      __builtin_prefetch(pass.gradients + ahead);
    } else if (pass.prefetch == BytePass<Cell>::Prefetch::next_run) {
      __builtin_prefetch(pass.bytes + (&row)[prefetch_run] * pass.stride, 0, 2);
    }
    const std::uint8_t* bytes = pass.bytes + row * pass.stride;
    const Cell gradient = pass.gradients[row];
    std::uint64_t word = 0;
    SNAPML_UNROLL
    for (std::size_t column = 0; column < width; ++column) {
      if (column % 8 == 0) word = load_unaligned<std::uint64_t>(bytes + column);
      const std::size_t place = std::endian::native == std::endian::little ? column : ~column;
      Cell* column_sums = sums + column * byte_values;
      column_sums[word >> place % 8 * 8 & 0xFF] += gradient;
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
        if (is_few(codes.panel, rows.size()))
          return add_directly(codes.panel, rows, gradients, histogram);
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
    // Neighbouring rows often share a bin, so several features go together to overlap the waits.
    std::size_t first = 0;
    for (; first + 4 <= panel.fields.size(); first += 4)
      add_fields<4>(panel, first, rows, gradients, histogram);
    for (; first < panel.fields.size(); ++first)
      add_fields<1>(panel, first, rows, gradients, histogram);
  }

  template <std::size_t count>
  void add_fields(const BytePanel& panel, std::size_t first, std::span<const std::uint32_t> rows,
                  const Cell* gradients, Cell* __restrict histogram) const {
    const BytePanel::Field* fields = &panel.fields[first];
    for (const std::uint32_t row : rows) {
      const std::uint8_t* bytes = panel.by_row.data() + row * panel.stride;
      const Cell gradient = gradients[row];
      SNAPML_UNROLL
      for (std::size_t i = 0; i < count; ++i)
        histogram[fields[i].cell_of_byte[bytes[fields[i].column]]] += gradient;
    }
  }

  void sum_by_byte(const BytePanel& panel, std::span<const std::uint32_t> rows, bool scattered,
                   const Cell* gradients) {
    static constexpr auto kernels = byte_kernels<Cell>(std::make_index_sequence<pass_width>());
    byte_sums_.make_room(Block::most_bytes * byte_values);
    std::fill_n(byte_sums_.data(), panel.width * byte_values, Cell{});
    const std::size_t step = divide_up(panel.width, divide_up(panel.width, pass_width));
    // Later passes over a run of rows find them in cache.
    const std::size_t run = scattered ? prefetch_run : 2048;
    using Prefetch = BytePass<Cell>::Prefetch;
    for (std::size_t first = 0; first < rows.size(); first += run) {
      for (std::size_t column = 0; column < panel.width; column += step) {
        const Prefetch prefetch = column == 0 ? Prefetch::next_rows : Prefetch::next_run;
        kernels[std::min(step, panel.width - column) - 1](
            {panel.by_row.data() + column, panel.stride, gradients,
             rows.subspan(first, std::min(run, rows.size() - first)),
             scattered ? prefetch : Prefetch::nothing},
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
    for (const BytePanel::Transfer move : panel.transfers)
      histogram[move.cell] += sums[move.byte_sum];
  }

  static void add_sparse(const SparseRows& sparse, std::span<const std::uint32_t> rows,
                         const Cell* gradients, Cell* __restrict histogram) {
    const std::size_t* starts = sparse.starts.data();
    const std::uint32_t* cells = sparse.cells.data();
    for (const std::uint32_t& row : rows) {
      __builtin_prefetch(starts + (&row)[12]);
      __builtin_prefetch(cells + starts[(&row)[4]]);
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
