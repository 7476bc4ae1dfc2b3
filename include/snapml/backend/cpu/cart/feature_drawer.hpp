// Draws the features that a node tries. A dense feature with one value in the node does not count.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "snapml/backend/cpu/cart/code_table.hpp"
#include "snapml/backend/cpu/cart/ladder.hpp"
#include "snapml/core/bytes.hpp"
#include "snapml/core/radix_sort.hpp"
#include "snapml/core/vectors.hpp"
#include "snapml/math/sampling.hpp"

namespace snapml::detail::cpu {

/// One thread's part of a node's features.
struct Share {
  std::size_t part = 0;
  std::size_t parts = 1;

  Interval of(std::size_t count) const {
    return parts == 1 ? Interval{0, count} : even_part(count, parts, part);
  }
};

class FeatureDrawer {
 public:
  /// Each in the node's order. A node that takes all the features lists only the dense ones.
  std::span<const Drawn> in_bytes;
  std::span<const Drawn> in_words;
  std::span<const Drawn> in_sparse;
  std::span<const Drawn> categorical;

  explicit FeatureDrawer(const CodeTable& table)
      : table_(table),
        drawn_(table.features.size() + 1),
        is_all_bytes_(
            std::all_of(table.features.begin(), table.features.end(), [](const auto& feature) {
              return feature.storage == Storage::bytes && !feature.categorical;
            })) {}

  void start(std::span<const DrawnRow> rows, const FeatureOrder& order) {
    rows_ = rows;
    order_ = order;
    next_ = order.first;
    place_ = 0;
    if (table_.stride <= narrow_bytes) compare_narrow_rows();
  }

  /// Lists the next few, and returns false if the order has run out.
  bool draw(Share share) {
    if (place_ == order_.prime || order_.features == 0) return false;
    const std::size_t count =
        order_.takes_all() && table_.has_sparse() ? list_all_dense() : list_next();
    const Interval own = share.of(count);
    const std::span all(drawn_.data() + own.begin, own.size());
    if (is_all_bytes_) {
      in_bytes = all;
      return true;
    }
    for (auto* list : {&bytes_, &words_, &sparse_, &categorical_}) list->clear();
    for (const Drawn drawn : all) {
      const CodeTable::Feature& feature = table_.features[drawn.feature];
      (feature.categorical                 ? categorical_
       : feature.storage == Storage::bytes ? bytes_
       : feature.storage == Storage::words ? words_
                                           : sparse_)
          .push_back(drawn);
    }
    in_bytes = bytes_;
    in_words = words_;
    in_sparse = sparse_;
    categorical = categorical_;
    return true;
  }

 private:
  static constexpr std::size_t narrow_bytes = 256;

  std::size_t list_next() {
    // Any feature that tells two rows apart is as good as any other.
    const std::size_t wanted = rows_.size() == 2 && !table_.has_sparse() ? 1 : order_.at_once;
    const FeatureOrder order = order_;
    std::size_t count = 0;
    std::uint32_t next = next_;
    std::uint32_t place = place_;
    const auto list = [&](const auto& is_wanted) {
      for (; place < order.prime && count < wanted; ++place, next = order.after(next)) {
        drawn_[count] = {next, place};
        count += static_cast<std::size_t>(is_wanted(next));
      }
    };
    if (is_all_bytes_ && table_.stride <= narrow_bytes) {
      list([&](std::uint32_t feature) {
        return (feature < order.features) & (differences_[feature] != 0);
      });
    } else {
      list([&](std::uint32_t feature) { return feature < order.features && may_vary(feature); });
    }
    next_ = next;
    place_ = place;
    return count;
  }

  std::size_t list_all_dense() {
    const FeaturePlaces place_of(order_);
    std::size_t count = 0;
    for (const std::uint32_t feature : table_.dense_features) {
      if (may_vary(feature)) drawn_[count++] = {feature, place_of(feature)};
    }
    radix_sort(std::span(drawn_.data(), count), spare_, [](Drawn drawn) { return drawn.place; });
    place_ = order_.prime;
    return count;
  }

  bool may_vary(std::uint32_t index) const {
    const CodeTable::Feature& feature = table_.features[index];
    if (feature.storage == Storage::sparse) return true;
    if (feature.storage == Storage::bytes && table_.stride <= narrow_bytes)
      return differences_[feature.index] != 0;
    bool varies = false;
    table_.visit_dense(feature, [&](auto code_of) {
      const std::uint32_t last = code_of(rows_.back().row);
      // The ends have different labels, so they are the likeliest to differ.
      for (std::size_t i = 0; i < rows_.size() && !varies; ++i)
        varies = code_of(rows_[i].row) != last;
    });
    return varies;
  }

  /// One pass tells which of a row's bytes vary. It stops early once they all do.
  void compare_narrow_rows() {
    if (table_.stride <= 16) return compare_rows<1>(0);
    if (table_.stride <= 32) return compare_rows<2>(0);
    for (std::size_t start = 0; start < table_.width; start += 64) compare_rows<4>(start);
  }

  template <std::size_t vectors>
  void compare_rows(std::size_t start) {
    const std::size_t width = std::min(table_.width - start, 16 * vectors);
    std::array<SixteenBytes, vectors> first;
    std::array<SixteenBytes, vectors> differences{};
    std::memcpy(&first, table_.row_bytes(rows_.back().row) + start, sizeof(first));
    for (std::size_t begin = 0, end = 64; begin < rows_.size(); begin = end, end *= 4) {
      for (const DrawnRow& drawn : rows_.subspan(begin, std::min(end, rows_.size()) - begin)) {
        __builtin_prefetch(table_.row_bytes(row_ahead(drawn, &rows_.back())) + start);
        const std::uint8_t* bytes = table_.row_bytes(drawn.row) + start;
        SNAPML_UNROLL
        for (std::size_t i = 0; i < vectors; ++i)
          differences[i] |= first[i] ^ load_unaligned<SixteenBytes>(bytes + 16 * i);
      }
      std::memcpy(&differences_[start], &differences, sizeof(differences));
      if (end < rows_.size() && std::memchr(&differences_[start], 0, width) == nullptr) return;
    }
  }

  const CodeTable& table_;
  Buffer<Drawn> drawn_;
  bool is_all_bytes_;
  std::vector<Drawn> bytes_;
  std::vector<Drawn> words_;
  std::vector<Drawn> sparse_;
  std::vector<Drawn> categorical_;
  std::vector<Drawn> spare_;
  std::span<const DrawnRow> rows_;
  FeatureOrder order_{};
  std::uint32_t next_ = 0;
  std::uint32_t place_ = 0;
  /// For narrow rows, the bits in which each byte varies. There is room for every place of an
  /// order.
  alignas(cache_line) std::array<std::uint8_t, narrow_bytes + cache_line> differences_{};
};

}  // namespace snapml::detail::cpu
