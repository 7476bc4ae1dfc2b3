// How features are grouped, and where each of their bins lies in a node's histogram. The layout
// follows from the binning alone, so every rank has the same and histograms add up across ranks.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "snapml/backend/binning.hpp"
#include "snapml/core/interval.hpp"

namespace snapml::detail::cpu {

enum class Storage : std::uint8_t {
  bytes,   // a byte for each row, shared with other features if they have few codes
  words,   // 32 bits for each row: codes that a byte cannot tell apart
  sparse,  // only the rows whose value is not in the bin of zero
};

/// Eight numeric features whose cells interleave, [code][feature], so that one pass over the codes
/// scores eight features a vector. Scans start from the top, and so never read the cells of code 0
/// unless those hold missing values.
struct Strip {
  static constexpr std::size_t width = 8;

  std::uint32_t first_cell;
  std::uint16_t codes;
  /// A bit for each feature that has missing values.
  std::uint16_t missing_lanes;
};

/// Where one feature is.
struct Slot {
  Storage storage = Storage::bytes;
  /// For bytes: its column in its block, and its lowest bit there.
  std::uint8_t byte = 0;
  std::uint8_t shift = 0;
  std::uint8_t cell_step = 1;
  /// For sparse features: the code of the rows that are not stored.
  std::uint8_t zero_code = 0;
  std::uint32_t block = 0;
  std::uint32_t first_cell = 0;

  std::size_t cell(std::size_t code) const { return first_cell + code * cell_step; }
};

/// Features whose histograms are built, subtracted and scanned as one task, while in cache.
/// Cells are numbered within their block.
struct Block {
  static constexpr std::size_t most_bytes = 32;

  Storage storage = Storage::bytes;
  /// Numeric features in the order of the strips' lanes, and then categorical ones.
  std::vector<std::uint32_t> features;
  std::size_t numeric_features = 0;
  std::vector<Strip> strips;
  /// Sparse features whose cell for zero is read by scans, and so has to be worked out.
  std::vector<std::uint32_t> needs_zero_cell;
  std::size_t byte_columns = 0;
  /// Its place in a whole histogram.
  Interval cells;
  /// Roughly, in additions to a cached cell.
  double cost_per_row = 0;
};

inline unsigned bits_needed(const FeatureBins& feature) {
  return static_cast<unsigned>(std::bit_width(feature.codes() - 1));
}

class HistogramLayout {
 public:
  std::vector<Slot> slots;
  std::vector<Block> blocks;
  std::size_t cells = 0;
  std::size_t largest_block = 0;
  double cost_per_row = 0;

  [[gnu::cold]] explicit HistogramLayout(const Binning& binning)
      : slots(binning.features.size()), binning_(binning) {
    std::size_t bits_saved = 0;
    for (const FeatureBins& feature : binning.features) {
      bits_saved += suits_sparse(feature) ? bits_needed(feature) : 0;
    }
    // A sparse block costs each row about as much as this many bits do.
    const bool use_sparse = bits_saved >= 128;
    std::vector<std::uint32_t> in_bytes;
    std::vector<std::uint32_t> in_sparse;
    for (std::uint32_t index = 0; index < slots.size(); ++index) {
      const FeatureBins& feature = binning.features[index];
      if (bits_needed(feature) > 8) {
        Block& block = blocks.emplace_back();
        block.storage = Storage::words;
        block.features = {index};
        block.cost_per_row = 3;
      } else {
        (use_sparse && suits_sparse(feature) ? in_sparse : in_bytes).push_back(index);
      }
    }
    add_byte_blocks(by_falling_codes(in_bytes));
    add_sparse_blocks(by_falling_codes(in_sparse));
    for (std::uint32_t block = 0; block < blocks.size(); ++block) place_cells(block);
  }

 private:
  // An entry costs about three times what a byte does to add, and nine times the memory.
  static bool suits_sparse(const FeatureBins& feature) {
    return !feature.categorical && feature.density < std::min(0.25, bits_needed(feature) / 24.0);
  }

  /// Numeric features before categorical ones, and otherwise in a stable order of falling size.
  std::vector<std::uint32_t> by_falling_codes(const std::vector<std::uint32_t>& features) const {
    std::vector<std::uint64_t> keys;
    keys.reserve(features.size());
    for (const std::uint32_t index : features) {
      const FeatureBins& feature = binning_.features[index];
      const std::uint64_t order = (feature.categorical ? 1U << 31 : 1U << 30) - feature.codes();
      keys.push_back(order << 32 | index);
    }
    std::sort(keys.begin(), keys.end());
    return {keys.begin(), keys.end()};
  }

  void add_byte_blocks(const std::vector<std::uint32_t>& features) {
    const std::size_t first_block = blocks.size();
    std::array<std::vector<std::size_t>, 9> columns_by_free_bits;
    std::size_t columns = 0;
    for (const std::uint32_t index : features) {
      const unsigned bits = bits_needed(binning_.features[index]);
      unsigned free_bits = bits;
      while (free_bits < 8 && columns_by_free_bits[free_bits].empty()) ++free_bits;
      if (free_bits == 8) {
        if (columns % Block::most_bytes == 0) blocks.emplace_back();
        blocks.back().cost_per_row = static_cast<double>(++blocks.back().byte_columns);
        columns_by_free_bits[8].push_back(columns++);
      }
      const std::size_t column = columns_by_free_bits[free_bits].back();
      columns_by_free_bits[free_bits].pop_back();
      columns_by_free_bits[free_bits - bits].push_back(column);
      slots[index].byte = static_cast<std::uint8_t>(column % Block::most_bytes);
      slots[index].shift = static_cast<std::uint8_t>(8 - free_bits);
      blocks[first_block + column / Block::most_bytes].features.push_back(index);
    }
  }

  void add_sparse_blocks(const std::vector<std::uint32_t>& features) {
    if (features.empty()) return;
    double entries_per_row = 0;
    std::size_t bins = 0;
    for (const std::uint32_t index : features) {
      entries_per_row += binning_.features[index].density;
      bins += binning_.features[index].codes() - 1;
    }
    // A block should fit the second-level cache, yet give each row enough entries to be worth a
    // visit, and its cells must be numbered in 32 bits.
    const std::size_t count =
        std::max(divide_up(bins, 1U << 30),
                 std::min(divide_up(bins, 32'768), static_cast<std::size_t>(entries_per_row / 16)));
    const std::size_t first_block = blocks.size();
    blocks.resize(first_block + count);
    for (std::size_t i = 0; i < features.size(); ++i) {
      const FeatureBins& feature = binning_.features[features[i]];
      Block& block = blocks[first_block + i / Strip::width % count];
      block.storage = Storage::sparse;
      block.features.push_back(features[i]);
      block.cost_per_row += 2.5 * feature.density;
      const auto edges = binning_.edges(feature);
      const auto zero_bin = std::lower_bound(edges.begin(), edges.end(), 0.0) - edges.begin();
      slots[features[i]].zero_code = static_cast<std::uint8_t>(zero_bin + feature.first_bin_code());
      if (slots[features[i]].zero_code > 0) block.needs_zero_cell.push_back(features[i]);
    }
  }

  void place_cells(std::uint32_t block_index) {
    Block& block = blocks[block_index];
    for (const std::uint32_t index : block.features) {
      slots[index].storage = block.storage;
      slots[index].block = block_index;
      block.numeric_features += binning_.features[index].categorical ? 0U : 1U;
    }
    std::uint32_t next = 0;
    for (std::size_t first = 0; first < block.numeric_features; first += Strip::width) {
      const std::span lanes(&block.features[first],
                            std::min(Strip::width, block.numeric_features - first));
      const Strip& strip = block.strips.emplace_back(place_strip(block.storage, lanes, next));
      next = static_cast<std::uint32_t>(strip.first_cell + strip.codes * Strip::width);
    }
    for (std::size_t i = block.numeric_features; i < block.features.size(); ++i) {
      slots[block.features[i]].first_cell = next;
      next += binning_.features[block.features[i]].codes();
    }
    block.cells = {cells, cells + round_up(next, Strip::width)};
    cells = block.cells.end;
    largest_block = std::max(largest_block, block.cells.size());
    cost_per_row += block.cost_per_row;
  }

  Strip place_strip(Storage storage, std::span<const std::uint32_t> lanes, std::uint32_t next) {
    // Sparse features that never store code 0 need no room for it, which halves most of them.
    const bool skips_zero = storage == Storage::sparse && next > 0 &&
                            std::all_of(lanes.begin(), lanes.end(), [&](std::uint32_t index) {
                              return slots[index].zero_code == 0;
                            });
    Strip strip{static_cast<std::uint32_t>(skips_zero ? next - Strip::width : next),
                static_cast<std::uint16_t>(binning_.features[lanes[0]].codes()), 0};
    for (std::uint32_t lane = 0; lane < lanes.size(); ++lane) {
      slots[lanes[lane]].first_cell = strip.first_cell + lane;
      slots[lanes[lane]].cell_step = Strip::width;
      if (binning_.features[lanes[lane]].has_missing)
        strip.missing_lanes |= static_cast<std::uint16_t>(1U << lane);
    }
    return strip;
  }

  const Binning& binning_;
};

}  // namespace snapml::detail::cpu
