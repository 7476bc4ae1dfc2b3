// A node's weights and targets as whole numbers, whose sums have the same bits in any order. Each
// node has a scale of its own, so an outlier costs no digits once it has been split off.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <optional>
#include <span>
#include <vector>

#include "snapml/backend/cart.hpp"
#include "snapml/core/buffer.hpp"
#include "snapml/core/interval.hpp"

namespace snapml::detail::cpu {

/// A row whose memory is worth fetching by now. Those after `last` may be another thread's.
inline std::size_t row_ahead(const DrawnRow& drawn, const DrawnRow* last) {
  return (&drawn)[std::min<std::ptrdiff_t>(24, last - &drawn)].row;
}

/// What the scale of a node is chosen from.
struct NodeSurvey {
  /// In the unit of the weights, as are the least and greatest factors.
  double weight = 0;
  double lightest = 1;
  double heaviest = 1;
  double lowest = 0;
  double highest = 0;
  /// For regression, each row's target.
  Buffer<double> targets;

  /// Returns whether the targets differ.
  bool take(std::span<const DrawnRow> rows, const CartRows& all) {
    if (all.classes > 0 && rows.front().label == rows.back().label) return false;
    if (all.classes == 0 && !read_targets(rows, all.targets.values.data())) return false;
    if (all.weights.empty()) {
      std::uint64_t count = 0;
      for (const DrawnRow drawn : rows) count += drawn.draws;
      weight = static_cast<double>(count);
      return true;
    }
    float low = all.weights.factors[rows[0].row];
    float high = low;
    double sum = 0;
    for (const DrawnRow drawn : rows) {
      const float factor = all.weights.factors[drawn.row];
      sum += static_cast<double>(factor) * drawn.draws * all.weights.repeats[drawn.row];
      low = std::min(low, factor);
      high = std::max(high, factor);
    }
    weight = sum;
    lightest = low;
    heaviest = high;
    return true;
  }

  /// Whether 32-bit sums leave every row digits enough.
  bool fits_narrow_cells(bool is_regression) const {
    const double steps = is_regression ? 0x1p15 : lightest == 1 && heaviest == 1 ? 1 : 0x1p11;
    return weight * steps <= 0x1p29 * lightest;
  }

 private:
  bool read_targets(std::span<const DrawnRow> rows, const double* all) {
    targets.make_room(rows.size());
    double* own = targets.data();
    double low = all[rows[0].row];
    double high = low;
    for (const DrawnRow drawn : rows) {
      const double target = *own++ = all[drawn.row];
      low = std::min(low, target);
      high = std::max(high, target);
    }
    lowest = low;
    highest = high;
    return low < high;
  }
};

/// A split is scored from a few sums over its left side, here called channels: one for each class
/// that is present, or the weight and the weighted target; and then, if leaves must have several
/// rows, their count. `Cell` is a 32-bit integer, or a double that holds a whole number.
template <class Cell>
class NodeTerms {
 public:
  struct Channel {
    /// The node's rows that add to it.
    Interval rows;
    Cell total;
  };

  std::span<const DrawnRow> rows;
  /// Each row's weight and, for regression, its weighted target next to that.
  Buffer<Cell> terms;
  std::vector<Channel> channels;
  bool is_regression = false;
  bool is_entropy = false;
  /// The first channels, which add up to the weight.
  std::size_t weight_channels = 0;
  Interval scored;
  Cell weight = 0;
  Cell min_leaf_weight = 1;
  /// 0 if rows need not be counted.
  Cell min_leaf_rows = 0;
  /// Turns a score into a gain.
  double gain_unit = 0;

  void take(std::span<const DrawnRow> node_rows, const CartRows& all, const NodeSurvey& survey,
            const CartCriterion& criterion) {
    rows = node_rows;
    is_regression = all.classes == 0;
    is_entropy = criterion.impurity == Criterion::entropy;
    terms.make_room(2 * rows.size());
    channels.clear();
    impurity_score_.reset();
    constexpr double room = std::is_integral_v<Cell> ? 0x1p29 : 0x1p50;
    const double scale = power_of_two_below(room / survey.weight);
    gain_unit = all.weights.unit / scale;
    const auto take_with = [&](const auto& weigh) {
      is_regression ? take_targets(survey, scale, weigh) : take_classes(all.classes, scale, weigh);
    };
    if (all.weights.empty()) {
      take_with([](DrawnRow drawn) { return Weight{static_cast<Cell>(drawn.draws), 1}; });
    } else {
      take_with([&](DrawnRow drawn) {
        return Weight{
            static_cast<Cell>(drawn.draws) * static_cast<Cell>(all.weights.repeats[drawn.row]),
            all.weights.factors[drawn.row]};
      });
    }
    min_leaf_weight = 1;
    if (criterion.min_leaf_weight > 0) {
      // The slack is for weights that were rounded down.
      const double least =
          std::ceil((1 - 1e-6) * criterion.min_leaf_weight / all.weights.unit * scale);
      min_leaf_weight = static_cast<Cell>(std::clamp<double>(least, 1, weight));
    }
    gain_unit /= is_entropy ? std::numbers::ln2 : static_cast<double>(weight);
    min_leaf_rows = static_cast<Cell>(criterion.min_leaf_rows > 1 ? criterion.min_leaf_rows : 0);
    if (min_leaf_rows > 0) channels.push_back({{0, rows.size()}, static_cast<Cell>(rows.size())});
  }

  /// Adds the row at a position to a sum for each channel.
  void add_row(std::size_t position, Cell* sums) const {
    if (is_regression) {
      sums[0] += terms[2 * position];
      sums[1] += terms[2 * position + 1];
    } else {
      sums[channel_of_class_[rows[position].label]] += terms[position];
    }
    if (min_leaf_rows > 0) sums[channels.size() - 1] += 1;
  }

  /// The score of splits that left every row on its own, which no single split exceeds.
  double impurity_score() {
    if (!impurity_score_) impurity_score_ = measure_impurity();
    return *impurity_score_;
  }

 private:
  double measure_impurity() const {
    const double all = weight;
    double sum = 0;
    if (is_regression) {
      const double mean = channels[1].total / all;
      for (std::size_t i = 0; i < rows.size(); ++i) {
        const double difference = terms[2 * i + 1] - mean * terms[2 * i];
        sum += difference * difference / terms[2 * i];
      }
      return sum * all;
    }
    for (std::size_t k = scored.begin; k < scored.end; ++k) {
      const double own = channels[k].total;
      sum += own * (is_entropy ? logarithm(all / own) : all - own);
    }
    return sum;
  }

  /// Repeats are applied after rounding, so that they equal repeated rows to the bit.
  struct Weight {
    Cell repeats;
    double factor;

    Cell times(double scale) const { return repeats * rounded(factor * scale); }
    Cell at_least_one(double scale) const {
      return repeats * std::max<Cell>(1, rounded(factor * scale));
    }
    static Cell rounded(double value) { return static_cast<Cell>(nearest_whole(value)); }
  };

  template <class Weigh>
  void take_classes(std::size_t classes, double scale, const Weigh& weigh) {
    channel_of_class_.resize(classes);
    Cell* own = terms.data();
    weight = 0;
    for (std::size_t i = 0; i < rows.size();) {
      const std::size_t first = i;
      const std::uint16_t label = rows[i].label;
      Cell total = 0;
      for (; i < rows.size() && rows[i].label == label; ++i)
        total += own[i] = weigh(rows[i]).at_least_one(scale);
      channel_of_class_[label] = static_cast<std::uint16_t>(channels.size());
      channels.push_back({{first, i}, total});
      weight += total;
    }
    weight_channels = channels.size();
    // Two classes have equal contrasts, and the lighter one's keeps more digits.
    const bool one_will_do = weight_channels == 2 && !is_entropy;
    const std::size_t lighter = channels[1].total < channels[0].total ? 1 : 0;
    scored = one_will_do ? Interval{lighter, lighter + 1} : Interval{0, weight_channels};
    gain_unit *= one_will_do ? 2 : 1;
  }

  template <class Weigh>
  void take_targets(const NodeSurvey& survey, double scale, const Weigh& weigh) {
    const double centre = survey.lowest / 2 + survey.highest / 2;
    const double reach = power_of_two_below(std::max(survey.highest - survey.lowest, 0x1p-1022));
    const double per_reach = 1 / reach;
    const double* targets = survey.targets.data();
    Cell* own = terms.data();
    Cell total_weight = 0;
    Cell total = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Weight each = weigh(rows[i]);
      total_weight += own[2 * i] = each.at_least_one(scale);
      total += own[2 * i + 1] = each.times((targets[i] - centre) * per_reach * scale);
    }
    weight = total_weight;
    channels.push_back({{0, rows.size()}, weight});
    channels.push_back({{0, rows.size()}, total});
    weight_channels = 1;
    scored = {1, 2};
    gain_unit *= reach * reach;
  }

  std::vector<std::uint16_t> channel_of_class_;
  std::optional<double> impurity_score_;
};

}  // namespace snapml::detail::cpu
