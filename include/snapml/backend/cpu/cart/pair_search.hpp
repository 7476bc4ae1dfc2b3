// Searches a small node's dense numeric features by comparing all pairs of its rows.
#pragma once

#include <span>

#include "snapml/backend/cpu/cart/code_table.hpp"
#include "snapml/backend/cpu/cart/ladder.hpp"

namespace snapml::detail::cpu {

template <class Cell>
class PairSearch {
 public:
  PairSearch(const CodeTable& table, const LadderSteps<Cell>& steps)
      : table_(table), steps_(steps) {}

  /// The features are in the node's order, and all are stored alike.
  void search(const NodeTerms<Cell>& node, std::span<const Drawn> features, Candidate& best) {
    const std::size_t at_once = node.rows.size() > 32 ? most_slots / 2 : most_slots;
    count_ = 0;
    for (const Drawn drawn : features) {
      const CodeTable::Feature& feature = table_.features[drawn.feature];
      for (Key turn = 0; turn <= (feature.has_missing ? 1 : 0); ++turn) {
        indices_[count_] = feature.index;
        turns_[count_] = turn;
        drawn_[count_++] = drawn;
        if (count_ == at_once) flush(node, best);
      }
    }
    if (count_ > 0) flush(node, best);
  }

 private:
  using Key = Ladder<Cell>::Key;

  /// A feature with missing values takes a second slot, in which every code is turned down by one.
  /// That takes the missing values round to the top.
  static constexpr std::size_t most_slots = 32;
  /// A key is a slot and a code. Only exact splits have codes above a byte, and they use doubles.
  static constexpr int code_bits = sizeof(Key) == 8 ? 32 : 8;
  static constexpr Key code_mask = (Key{1} << code_bits) - 1;

  template <class CodeOf>
  void write_keys(const NodeTerms<Cell>& node, KeyTile tile, const CodeOf& code_of) {
    const std::size_t count = count_;
    const std::size_t row_step = tile.line_is_row ? tile.length : 1;
    const std::size_t slot_step = tile.line_is_row ? 1 : tile.length;
    Key* __restrict keys = ladder_.keys.data();
    // Padding has every row on its left, so it is never a split.
    for (std::size_t i = 0; i < tile.lines * tile.length; i += most_lanes) {
      for (std::size_t j = 0; j < most_lanes; ++j) keys[i + j] = std::numeric_limits<Key>::max();
    }
    for (const DrawnRow drawn : node.rows) {
      for (std::size_t slot = 0; slot < count; ++slot) {
        const Key code = code_of(drawn.row, indices_[slot]);
        keys[slot * slot_step] =
            static_cast<Key>(slot) << code_bits | ((code - turns_[slot]) & code_mask);
      }
      keys += row_step;
    }
  }

  void flush(const NodeTerms<Cell>& node, Candidate& best) {
    const std::size_t rows = node.rows.size();
    const KeyTile tile = rows * steps_.padded(count_) <= count_ * steps_.padded(rows)
                             ? KeyTile{true, rows, steps_.padded(count_)}
                             : KeyTile{false, count_, steps_.padded(rows)};
    ladder_.make_room(node.channels.size(), tile.lines * tile.length);
    if (table_.features[drawn_[0].feature].storage == Storage::bytes) {
      write_keys(
          node, tile,
          [bytes = table_.bytes.data(), stride = table_.stride](
              std::size_t row, std::size_t index) { return Key{bytes[row * stride + index]}; });
    } else {
      write_keys(node, tile, [&](std::size_t row, std::size_t index) {
        return static_cast<Key>(table_.words[index][row]);
      });
    }
    steps_.compare_rows(node, tile, ladder_);
    const BestRung rung = steps_.score(node, ladder_, tile.lines * tile.length, best.score);
    const auto slot = static_cast<std::size_t>(rung.key >> code_bits);
    best.keep_better({rung.score, drawn_[slot].place, drawn_[slot].feature,
                      static_cast<std::uint32_t>((rung.key & code_mask) + turns_[slot]),
                      turns_[slot] == 1});
    count_ = 0;
  }

  const CodeTable& table_;
  const LadderSteps<Cell>& steps_;
  std::size_t count_ = 0;
  std::array<Drawn, most_slots> drawn_{};
  std::array<std::uint32_t, most_slots> indices_{};
  std::array<Key, most_slots> turns_{};
  Ladder<Cell> ladder_;
};

}  // namespace snapml::detail::cpu
