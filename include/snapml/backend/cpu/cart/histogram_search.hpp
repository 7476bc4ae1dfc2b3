// Searches a large node's byte features through histograms.
#pragma once

#include <span>

#include "snapml/backend/cpu/cart/code_table.hpp"
#include "snapml/backend/cpu/cart/ladder.hpp"
#include "snapml/core/bytes.hpp"

namespace snapml::detail::cpu {

template <class Cell>
class HistogramSearch {
 public:
  HistogramSearch(const CodeTable& table, const LadderSteps<Cell>& steps)
      : table_(table), steps_(steps) {}

  void search(const NodeTerms<Cell>& node, std::span<const Drawn> features, Candidate& best) {
    // A few megabytes of histograms at the most.
    const std::size_t most = std::clamp<std::size_t>(2048 / node.channels.size(), 1, 64);
    const std::size_t at_once = divide_up(features.size(), divide_up(features.size(), most));
    const std::size_t cells = node.channels.size() * at_once * feature_cells;
    if (bins_.size() < cells) bins_ = Buffer<Cell>(cells, 0);
    for (std::size_t first = 0; first < features.size(); first += at_once) {
      features_ = features.subspan(first, std::min(at_once, features.size() - first));
      build(node);
      for (std::size_t i = 0; i < features_.size(); ++i) scan(node, i, best);
    }
  }

 private:
  static constexpr std::size_t pass_width = 8;
  /// The padding keeps the same bin of several features from seeming one address to the processor.
  static constexpr std::size_t feature_cells = 256 + most_lanes;

  /// One pass over some rows, for a few features.
  struct Pass {
    std::span<const DrawnRow> rows;
    const Cell* terms;
    std::size_t term_step;
    const std::uint8_t* bytes;
    std::size_t stride;
    const std::uint32_t* offsets;
    /// The bytes of each coming row to fetch ahead.
    std::size_t prefetched;
    const DrawnRow* last_row;
    Cell* bins;
  };

  /// A bin is `width` cells, which one addition serves.
  template <std::size_t width, std::size_t features>
  static void add_rows(const Pass& pass) {
    using Bin [[gnu::vector_size(width * sizeof(Cell))]] = Cell;
    std::array<std::size_t, features> offsets{};
    std::copy_n(pass.offsets, features, offsets.begin());
    const auto [rows, first_term, term_step, bytes, stride, unused, prefetched, last_row, bins] =
        pass;
    const Cell* terms = first_term;
    for (const DrawnRow& drawn : rows) {
      for (std::size_t line = 0; line < prefetched; line += cache_line)
        __builtin_prefetch(bytes + row_ahead(drawn, last_row) * stride + line);
      const std::uint8_t* codes = bytes + drawn.row * stride;
      Bin term;
      std::memcpy(&term, terms, sizeof(Bin));
      terms += term_step;
      SNAPML_UNROLL
      for (std::size_t i = 0; i < features; ++i) {
        Cell* cells = bins + (i * feature_cells + codes[offsets[i]]) * width;
        if constexpr (width == 1) {
          *cells += term[0];
        } else {
          Bin bin;
          std::memcpy(&bin, cells, sizeof(Bin));
          bin += term;
          std::memcpy(cells, &bin, sizeof(Bin));
        }
      }
    }
  }

  template <std::size_t width, std::size_t... counts>
  static constexpr auto passes(std::index_sequence<counts...> /*tag*/) {
    return std::array{&add_rows<width, counts + 1>...};
  }

  Cell* bins_of(std::size_t channel) { return &bins_[channel * features_.size() * feature_cells]; }

  template <std::size_t width>
  void add_channel(const NodeTerms<Cell>& node, std::size_t channel, const Cell* terms,
                   std::size_t term_step) {
    static constexpr auto kernels = passes<width>(std::make_index_sequence<pass_width>());
    const std::size_t count = features_.size();
    const std::size_t step = divide_up(count, divide_up(count, pass_width));
    const Interval rows = node.channels[channel].rows;
    // Whole rows are fetched ahead if most of their lines are wanted.
    const std::size_t prefetched = table_.stride <= 2 * count * cache_line ? table_.stride : 0;
    // Later passes over a run of rows find them in the cache.
    constexpr std::size_t run = 256;
    for (std::size_t row = rows.begin; row < rows.end; row += run) {
      for (std::size_t first = 0; first < count; first += step) {
        kernels[std::min(step, count - first) - 1](
            {node.rows.subspan(row, std::min(run, rows.end - row)), terms + row * term_step,
             term_step, table_.bytes.data(), table_.stride, &offsets_[first],
             first == 0 ? prefetched : 0, &node.rows.back(),
             bins_of(channel) + first * feature_cells * width});
      }
    }
  }

  void build(const NodeTerms<Cell>& node) {
    for (std::size_t i = 0; i < features_.size(); ++i)
      offsets_[i] = table_.features[features_[i].feature].index;
    if (node.is_regression) {
      add_channel<2>(node, 0, node.terms.data(), 2);
    } else {
      for (std::size_t k = 0; k < node.weight_channels; ++k)
        add_channel<1>(node, k, node.terms.data(), 1);
    }
    const Cell one = 1;
    if (node.min_leaf_rows > 0) add_channel<1>(node, node.channels.size() - 1, &one, 0);
  }

  void scan(const NodeTerms<Cell>& node, std::size_t index, Candidate& best) {
    const Drawn drawn = features_[index];
    const CodeTable::Feature& feature = table_.features[drawn.feature];
    const std::size_t rungs = steps_.padded(feature.codes);
    ladder_.make_numbered(node.channels.size());
    if (node.is_regression) {
      steps_.climb_pairs(bins_of(0) + 2 * index * feature_cells, rungs, ladder_.channel(0),
                         ladder_.channel(1));
    }
    for (std::size_t k = node.is_regression ? 2 : 0; k < node.channels.size(); ++k)
      steps_.climb(bins_of(k) + index * feature_cells, rungs, ladder_.channel(k));
    const auto offer = [&](bool missing_goes_right) {
      const BestRung rung = steps_.score(node, ladder_, rungs, best.score);
      best.keep_better({rung.score, drawn.place, drawn.feature,
                        static_cast<std::uint32_t>(rung.key), missing_goes_right});
    };
    offer(false);
    if (feature.has_missing && take_off_missing(node, rungs)) offer(true);
  }

  /// Moves the rows of code 0 to the right of every rung, and returns whether there are any.
  bool take_off_missing(const NodeTerms<Cell>& node, std::size_t rungs) {
    bool any = false;
    for (std::size_t k = 0; k < node.channels.size(); ++k) {
      Cell* sums = ladder_.channel(k);
      const Cell missing = sums[0];
      if (missing == 0) continue;
      for_each_index(rungs, [=](std::size_t rung) { sums[rung] -= missing; });
      any = true;
    }
    return any;
  }

  const CodeTable& table_;
  const LadderSteps<Cell>& steps_;
  std::span<const Drawn> features_;
  std::array<std::uint32_t, 64> offsets_{};
  /// [channel][feature][code], and all zero between searches.
  Buffer<Cell> bins_;
  Ladder<Cell> ladder_;
};

}  // namespace snapml::detail::cpu
