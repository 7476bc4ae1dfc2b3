#pragma once

#include <vector>

#include "snapml/backend/cpu/byte_panel.hpp"
#include "snapml/backend/cpu/sparse_codes.hpp"

namespace snapml::detail::cpu {

/// This rank's rows as codes. It borrows the binning.
class BinnedMatrix {
 public:
  /// The one that suits a block's storage is filled.
  struct BlockCodes {
    BytePanel panel;
    Buffer<std::uint32_t> words;
    SparseRows sparse;
  };

  const Binning& binning;
  HistogramLayout layout;
  std::size_t rows;
  std::vector<BlockCodes> blocks;
  SparseColumns sparse_columns;

  template <class Scalar>
  BinnedMatrix(const ThreadTeam& team, InstructionSet set, const MatrixView<Scalar>& matrix,
               const Binning& bins)
      : binning(bins), layout(bins), rows(matrix.rows), blocks(layout.blocks.size()) {
    const Encoder<Scalar> encoder(set, binning, !matrix.is_sparse());
    std::size_t byte_columns = 0;
    bool has_sparse = false;
    for (const Block& block : layout.blocks) {
      byte_columns += block.byte_columns;
      has_sparse |= block.storage == Storage::sparse;
    }
    const bool keep_columns = byte_columns <= 2 * Block::most_bytes;

    // A dense matrix is encoded a block at a time, so that only one block is ever held twice.
    // A sparse one gives up its entries in one pass, so all blocks must be there to take them.
    if (matrix.is_sparse()) encode_entries(team, matrix, encoder);
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      if (!matrix.is_sparse()) encode_dense(team, matrix, encoder, i);
      if (layout.blocks[i].storage != Storage::bytes) continue;
      blocks[i].panel.finish(team, binning, layout, keep_columns);
    }
    if (!has_sparse) return;
    sparse_columns = SparseColumns(team, matrix, binning, layout, encoder);
    team.run(blocks.size(), [&](std::size_t i, std::size_t) {
      if (layout.blocks[i].storage != Storage::sparse) return;
      blocks[i].sparse = SparseRows(sparse_columns, layout, layout.blocks[i], rows);
    });
  }

 private:
  void allocate(std::size_t index) {
    const Block& block = layout.blocks[index];
    if (block.storage == Storage::bytes)
      blocks[index].panel = BytePanel(binning, layout, block, rows);
    if (block.storage == Storage::words) blocks[index].words = Buffer<std::uint32_t>(rows, 1);
  }

  template <class Scalar>
  void encode_dense(const ThreadTeam& team, const MatrixView<Scalar>& matrix,
                    const Encoder<Scalar>& encoder, std::size_t index) {
    const Block& block = layout.blocks[index];
    if (block.storage == Storage::sparse) return;
    allocate(index);
    team.run_blocks(rows, 512, [&](Interval part, std::size_t) {
      if (block.storage == Storage::bytes) {
        return blocks[index].panel.encode_dense(matrix, binning, layout, encoder, part);
      }
      const std::uint32_t feature = block.features[0];
      for (std::size_t row = part.begin; row < part.end; ++row) {
        blocks[index].words[row] =
            encoder.code(feature, *matrix.cell(row, binning.features[feature].column));
      }
    });
  }

  template <class Scalar>
  void encode_entries(const ThreadTeam& team, const MatrixView<Scalar>& matrix,
                      const Encoder<Scalar>& encoder) {
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      allocate(i);
      blocks[i].panel.fill_with_zeros(layout, encoder);
    }
    team.run(team.size(), [&](std::size_t part, std::size_t) {
      const Interval own = even_part(rows, team.size(), part);
      matrix.for_each_stored(own, {0, binning.feature_of_column.size()},
                             [&](std::size_t row, std::size_t column, Scalar value) {
                               const std::uint32_t feature = binning.feature_of_column[column];
                               if (feature == Binning::unused) return;
                               const Slot& slot = layout.slots[feature];
                               if (slot.storage == Storage::bytes) {
                                 blocks[slot.block].panel.set_code(row, slot,
                                                                   binning.features[feature],
                                                                   encoder.code(feature, value));
                               } else if (slot.storage == Storage::words) {
                                 blocks[slot.block].words[row] = encoder.code(feature, value);
                               }
                             });
    });
  }
};

}  // namespace snapml::detail::cpu
