// The codes of a block of dense features: up to 32 bytes for each row.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "snapml/backend/cpu/encoder.hpp"
#include "snapml/backend/cpu/histogram_layout.hpp"
#include "snapml/core/buffer.hpp"
#include "snapml/core/matrix_view.hpp"
#include "snapml/core/threads.hpp"

namespace snapml::detail::cpu {

inline constexpr std::size_t byte_values = 256;

class BytePanel {
 public:
  /// One feature of a byte column.
  struct Field {
    std::uint32_t feature;
    std::size_t column;
    /// Whether the byte is its code, because it has the column to itself.
    bool is_alone;
    std::array<std::uint8_t, byte_values> code_of_byte;
    std::array<std::uint16_t, byte_values> cell_of_byte;
  };

  /// Adds the sum of the rows that have some byte to a cell of the histogram.
  struct Transfer {
    std::uint32_t byte_sum;
    std::uint32_t cell;
  };

  /// In the order of the block's features.
  std::vector<Field> fields;
  /// For the fields that share a column.
  std::vector<Transfer> transfers;
  std::size_t width = 0;
  std::size_t stride = 0;
  /// For histograms. Whole words may be read from any column.
  Buffer<std::uint8_t> by_row;
  /// For partitions. It is dropped from wide data, where they are a small part of the work.
  std::vector<Buffer<std::uint8_t>> by_column;

  BytePanel() = default;

  BytePanel(const Binning& binning, const HistogramLayout& layout, const Block& block,
            std::size_t rows)
      : rows_(rows), patterns_(block.byte_columns, 1) {
    for (std::size_t i = 0; i < block.byte_columns; ++i) by_column.emplace_back(rows);
    for (const std::uint32_t feature : block.features) {
      const Slot& slot = layout.slots[feature];
      const FeatureBins& bins = binning.features[feature];
      Field& field = fields.emplace_back(Field{feature, slot.byte, true, {}, {}});
      const unsigned mask = (1U << bits_needed(bins)) - 1;
      for (unsigned byte = 0; byte < byte_values; ++byte) {
        field.code_of_byte[byte] =
            static_cast<std::uint8_t>(std::min(byte >> slot.shift & mask, bins.codes() - 1));
      }
      patterns_[slot.byte] = std::size_t{bins.codes()} << slot.shift;
    }
  }

  template <class Scalar>
  void encode_dense(const MatrixView<Scalar>& matrix, const Binning& binning,
                    const HistogramLayout& layout, const Encoder<Scalar>& encoder, Interval rows) {
    for (const Field& field : fields) {
      std::uint8_t* bytes = by_column[field.column].data() + rows.begin;
      const unsigned shift = layout.slots[field.feature].shift;
      if (shift == 0) std::memset(bytes, 0, rows.size());
      encoder.encode(field.feature, matrix.cell(rows.begin, binning.features[field.feature].column),
                     matrix.row_stride, rows.size(), [=](std::size_t i, std::size_t code) {
                       bytes[i] = static_cast<std::uint8_t>(bytes[i] | code << shift);
                     });
    }
  }

  /// Gives every row the codes of zero, for `set_code` to amend.
  template <class Scalar>
  void fill_with_zeros(const HistogramLayout& layout, const Encoder<Scalar>& encoder) {
    std::array<unsigned, Block::most_bytes> bytes{};
    for (const Field& field : fields) {
      bytes[field.column] |= encoder.code(field.feature, 0) << layout.slots[field.feature].shift;
    }
    for (std::size_t column = 0; column < by_column.size(); ++column) {
      std::fill_n(by_column[column].data(), rows_, static_cast<std::uint8_t>(bytes[column]));
    }
  }

  void set_code(std::size_t row, const Slot& slot, const FeatureBins& feature, std::uint32_t code) {
    const unsigned mask = ((1U << bits_needed(feature)) - 1) << slot.shift;
    std::uint8_t& byte = by_column[slot.byte][row];
    byte = static_cast<std::uint8_t>((byte & ~mask) | code << slot.shift);
  }

  /// Call once every code is set.
  void finish(const ThreadTeam& team, const Binning& binning, const HistogramLayout& layout,
              bool keep_columns) {
    for (std::size_t column = 0; column + 1 < by_column.size();) {
      if (!merge_with_next(column)) ++column;
    }
    list_transfers(binning, layout);
    transpose(team);
    if (!keep_columns) by_column.clear();
  }

 private:
  /// Two columns become one if their bytes occur in no more pairs than a byte can number. A
  /// one-hot group shrinks to one addition a row this way, and no information is lost.
  bool merge_with_next(std::size_t column) {
    if (patterns_[column] == byte_values && fields_in(column) == 1) return false;
    constexpr std::uint16_t unseen = 0xFFFF;
    std::vector<std::uint16_t> number_of_pair(patterns_[column] * byte_values, unseen);
    std::vector<std::uint16_t> pairs;
    Buffer<std::uint8_t> merged(rows_);
    const std::uint8_t* first = by_column[column].data();
    const std::uint8_t* second = by_column[column + 1].data();
    for (std::size_t row = 0; row < rows_; ++row) {
      const auto pair = static_cast<std::uint16_t>(first[row] << 8 | second[row]);
      if (number_of_pair[pair] == unseen) {
        if (pairs.size() == byte_values) return false;
        number_of_pair[pair] = static_cast<std::uint16_t>(pairs.size());
        pairs.push_back(pair);
      }
      merged[row] = static_cast<std::uint8_t>(number_of_pair[pair]);
    }
    for (Field& field : fields) {
      if (field.column == column || field.column == column + 1) {
        const auto old_codes = field.code_of_byte;
        for (std::size_t i = 0; i < pairs.size(); ++i) {
          field.code_of_byte[i] =
              old_codes[field.column == column ? pairs[i] >> 8 : pairs[i] & 0xFF];
        }
      }
      if (field.column > column) --field.column;
    }
    by_column[column] = std::move(merged);
    patterns_[column] = pairs.size();
    by_column.erase(by_column.begin() + static_cast<std::ptrdiff_t>(column) + 1);
    patterns_.erase(patterns_.begin() + static_cast<std::ptrdiff_t>(column) + 1);
    return true;
  }

  std::size_t fields_in(std::size_t column) const {
    std::size_t count = 0;
    for (const Field& field : fields) count += field.column == column ? 1 : 0;
    return count;
  }

  void list_transfers(const Binning& binning, const HistogramLayout& layout) {
    std::vector<const Field*> sharing;
    for (Field& field : fields) {
      field.is_alone = fields_in(field.column) == 1;
      if (!field.is_alone) sharing.push_back(&field);
      for (std::size_t byte = 0; byte < byte_values; ++byte) {
        field.cell_of_byte[byte] =
            static_cast<std::uint16_t>(layout.slots[field.feature].cell(field.code_of_byte[byte]));
      }
    }
    // With the fields innermost, neighbouring transfers do not wait for the same cell.
    for (std::size_t byte = 0; byte < byte_values; ++byte) {
      for (const Field* field : sharing) {
        const std::uint8_t code = field->code_of_byte[byte];
        const bool is_read = code > 0 || binning.features[field->feature].has_missing;
        if (byte >= patterns_[field->column] || !is_read) continue;
        transfers.push_back({static_cast<std::uint32_t>(field->column * byte_values + byte),
                             field->cell_of_byte[byte]});
      }
    }
  }

  void transpose(const ThreadTeam& team) {
    width = by_column.size();
    stride = round_up(width, 4);
    if (width > 8) stride = round_up(width, 8);
    by_row = Buffer<std::uint8_t>(rows_ * stride + 16);
    std::fill_n(&by_row[rows_ * stride], 16, 0);
    team.run_blocks(rows_, 4096, [&](Interval rows, std::size_t) {
      for (std::size_t first = 0; first < stride; first += 4) {
        std::array<const std::uint8_t*, 4> from{};
        for (std::size_t i = 0; i < 4; ++i)
          from[i] = by_column[std::min(first + i, width - 1)].data();
        std::uint8_t* to = &by_row[rows.begin * stride + first];
        for (std::size_t row = rows.begin, step = stride; row < rows.end; ++row, to += step) {
          const std::array bytes{from[0][row], from[1][row], from[2][row], from[3][row]};
          std::memcpy(to, bytes.data(), bytes.size());
        }
      }
    });
  }

  std::size_t rows_ = 0;
  /// For each column, a bound on its bytes.
  std::vector<std::size_t> patterns_;
};

}  // namespace snapml::detail::cpu
