// One block's search of one node. Every thread of the block holds the same values and takes the
// same path, except in the loops over rows and rungs.
#pragma once

#include "trees/cart_search.hpp"

namespace snapml::detail::cuda {

/// A feature with more codes than this has a rung for each of the node's rows instead.
constexpr std::uint32_t most_direct_rungs(std::uint32_t rows) {
  return rows <= warp_lanes ? rows : std::max(rows, 256U);
}

struct OrderedRung {
  double mean;
  Word rung;

  constexpr bool operator<(const OrderedRung& other) const {
    return mean < other.mean || (mean == other.mean && rung < other.rung);
  }
};

/// Where a block's arrays lie, in words.
struct WorkspaceLayout {
  std::size_t sorted_codes;
  std::size_t order;
  std::size_t ordered_ladder;
  std::size_t words;

  WorkspaceLayout(std::size_t rungs, std::size_t channels, bool has_categories)
      : sorted_codes(rungs * channels),
        order(sorted_codes + divide_up(rungs, 2)),
        ordered_ladder(order + 2 * rungs),
        words(has_categories ? ordered_ladder + rungs * channels : order) {}
};

struct SearchTask {
  CodeView codes;
  CartView all;
  CartCriterion criterion;
  FeatureOrders orders;
  WorkspaceLayout layout;
  LargeNodesView large;
  const DrawnRow* rows;
  /// Each node is searched by this many blocks.
  std::uint32_t parts;
};

/// The code for categories takes many registers, so it is left out where there are none.
template <bool has_categories>
class NodeSearch {
 public:
  /// `listed` has room for the codes of a split on categories.
  __device__ __forceinline__ NodeSearch(const SearchTask& task, const SearchedNode& node,
                                        const NodeSurvey& survey, Word* workspace,
                                        std::uint32_t* listed)
      : task_(task),
        rows_(task.rows + node.rows.begin),
        count_(node.rows.size()),
        large_(node.large),
        terms_(task.all, task.criterion, survey),
        workspace_(workspace),
        listed_(listed) {
    if (count_ <= warp_lanes && rules().weight_channels > count_) number_labels(survey);
  }

  /// Tries one in every `parts` of the features that count, a draw at a time until some part has a
  /// split. `found_by` is shared by the parts: the complement of the first draw that gave one.
  __device__ __forceinline__ Finding search(const FeatureOrder& order, std::uint32_t part,
                                            unsigned* found_by) {
    std::uint32_t counted = 0;
    std::uint32_t index = order.first;
    for (std::uint32_t place = 0; place < order.features; index = order.after(index)) {
      if (index >= order.features) continue;
      const DeviceFeature& feature = task_.codes.features[index];
      const Finding found{0, 0, counted / order.at_once, place++, index};
      const bool counts = feature.always_counts || order.takes_all();
      const bool is_own = counted % task_.parts == part;
      const bool varies = (is_own || !counts) && has_two_codes(feature.column);
      if (!varies && !counts) continue;
      if (varies && is_own) try_feature(feature, found);
      if (++counted % order.at_once == 0 && is_settled(found.draw, found_by)) break;
    }
    return best_;
  }

 private:
  __device__ __forceinline__ const LadderRules& rules() const { return terms_.rules; }

  /// Few rows among many classes: a row's channel becomes the number of rows with a lower label.
  __device__ __forceinline__ void number_labels(const NodeSurvey& survey) {
    const std::uint32_t label = rows_[std::min(threadIdx.x, count_ - 1)].label;
    std::uint32_t channel = 0;
    std::uint32_t last_channel = 0;
    for (std::uint32_t i = 0; i < count_; ++i) {
      channel += rows_[i].label < label ? 1U : 0U;
      last_channel += rows_[i].label < survey.highest ? 1U : 0U;
    }
    // A thread has only the one row, so this differs from thread to thread.
    terms_.first_label = label - channel;
    terms_.set_weight_channels(last_channel + 1);
  }

  __device__ __forceinline__ bool is_settled(std::uint32_t draw, unsigned* found_by) const {
    const bool has_split = best_.score >= 0;
    if (task_.parts == 1) return has_split;
    const bool is_known = threadIdx.x == 0 && ~atomicMax(found_by, has_split ? ~draw : 0) <= draw;
    return __syncthreads_or(is_known) != 0 || has_split;
  }

  __device__ __forceinline__ std::uint32_t code_at(std::uint32_t i, CodeColumn column) const {
    return task_.codes.code(rows_[i].row, column);
  }

  __device__ __forceinline__ std::uint32_t* sorted_codes() const {
    return reinterpret_cast<std::uint32_t*>(workspace_ + task_.layout.sorted_codes);
  }

  /// The first few rows nearly always tell.
  __device__ __forceinline__ bool has_two_codes(CodeColumn column) const {
    const std::uint32_t last = code_at(count_ - 1, column);
    for (std::size_t begin = 0, end = blockDim.x; begin < count_; begin = end, end *= 8) {
      bool differs = false;
      for (std::size_t i = begin + threadIdx.x; i < end && i < count_; i += blockDim.x)
        differs |= code_at(static_cast<std::uint32_t>(i), column) != last;
      if (__syncthreads_or(differs) != 0) return true;
    }
    return false;
  }

  /// A rung is a code or, if the codes are sorted, the first place of one.
  __device__ __forceinline__ void fill(const Ladder& ladder, CodeColumn column, bool sorts) const {
    for (std::size_t i = threadIdx.x; i < ladder.size(); i += blockDim.x) ladder.sums[i] = 0;
    for (std::uint32_t i = threadIdx.x; sorts && i < count_; i += blockDim.x)
      sorted_codes()[i] = code_at(i, column);
    sorts ? block_sort(sorted_codes(), count_) : __syncthreads();
    for (std::uint32_t i = threadIdx.x; i < count_; i += blockDim.x) {
      const DrawnRow drawn = rows_[i];
      const std::uint32_t code = task_.codes.code(drawn.row, column);
      const std::uint32_t rung = sorts ? count_below(sorted_codes(), count_, code) : code;
      terms_.add(terms_.amounts_of(drawn), drawn.label - terms_.first_label, ladder.sums + rung,
                 ladder.rungs);
    }
  }

  __device__ __forceinline__ void copy(const Word* histogram, const Ladder& ladder) const {
    for (std::uint32_t i = threadIdx.x; i < ladder.size(); i += blockDim.x)
      ladder.sums[i] = histogram[i / ladder.rungs * LargeNodesView::codes + i % ladder.rungs];
  }

  /// Returns whether `found` has become the best.
  __device__ __forceinline__ bool offer(double score, const Ladder& ladder, Finding found) {
    if (score <= best_.score) return false;
    best_ = found;
    best_.score = score;
    best_.gain = terms_.gain_of(score, ladder);
    return true;
  }

  __device__ __forceinline__ void try_feature(const DeviceFeature& feature, Finding found) {
    const FeatureBins& bins = feature.bins;
    const bool sorts = bins.codes() > most_direct_rungs(count_);
    const Ladder ladder{rules(), workspace_, sorts ? count_ : bins.codes()};
    if (large_ != not_large && found.place < task_.large.features &&
        bins.codes() <= LargeNodesView::codes) {
      copy(task_.large.histogram(large_, found.place), ladder);
    } else {
      fill(ladder, feature.column, sorts);
    }
    block_running_sums(ladder.sums, ladder.size());
    if (has_categories && bins.categorical) return try_categories(ladder, bins, sorts, found);
    const auto code_of = [&](std::uint32_t rung) {
      return rung == ladder.rungs ? bins.codes() : sorts ? sorted_codes()[rung] : rung;
    };
    const bool has_missing = bins.has_missing && code_of(0) == 0 && ladder.weight_between(0, 1) > 0;
    const BestRung rung = ladder.best_rung(has_missing);
    if (!offer(rung.score, ladder, found)) return;
    // Missing values alone against all others always go right, beyond every threshold.
    const bool is_missing_alone = has_missing && rung.rung == 0;
    const std::uint32_t next = code_of(ladder.next_occupied(rung.rung));
    best_.first_right_bin = is_missing_alone ? bins.bins : next - bins.first_bin_code();
    best_.empty_bins = is_missing_alone ? 0 : next - code_of(rung.rung) - 1;
    if (has_missing) {
      best_.missing = is_missing_alone || rung.missing_goes_right != 0 ? MissingRoute::right
                                                                       : MissingRoute::left;
    }
  }

  /// The score of splits that left every row on its own.
  __device__ __forceinline__ double impurity_score(const Ladder& ladder) const {
    const double all = as_signed(ladder.weight());
    if (!rules().is_regression) {
      double sum = 0;
      for (std::uint32_t k = 0; k < rules().weight_channels; ++k) {
        const double own = as_signed(ladder.total(k));
        if (own > 0) sum += own * (rules().is_entropy ? logarithm(all / own) : all - own);
      }
      return sum;
    }
    const double mean = as_signed(ladder.total(1)) / all;
    Word squares = 0;
    for (std::uint32_t i = threadIdx.x; i < count_; i += blockDim.x) {
      const RowAmounts terms = terms_.amounts_of(rows_[i]);
      const double difference = as_signed(terms.target) - mean * as_signed(terms.weight);
      squares += static_cast<Word>(difference * difference / as_signed(terms.weight));
    }
    return static_cast<double>(block_reduce(squares)) * all;
  }

  /// The heaviest class that comes after `last`, or none. The first comes after none.
  __device__ __forceinline__ std::uint32_t next_heaviest(const Ladder& ladder,
                                                         std::uint32_t last) const {
    const std::uint32_t none = rules().weight_channels;
    const Word bound = last == none ? ~Word{0} : ladder.total(last);
    std::uint32_t next = none;
    Word heaviest = 0;
    for (std::uint32_t k = 0; k < none; ++k) {
      const Word own = ladder.total(k);
      if (own <= heaviest || own > bound || (own == bound && k <= last)) continue;
      heaviest = own;
      next = k;
    }
    return next;
  }

  /// Fills `ordered` with the ladder's rungs by their mean in one channel. Empty ones come last.
  __device__ __forceinline__ void order_rungs(const Ladder& ladder, std::uint32_t channel,
                                              OrderedRung* order, const Ladder& ordered) const {
    __syncthreads();
    for (std::uint32_t rung = threadIdx.x; rung < ladder.rungs; rung += blockDim.x) {
      const double weight = as_signed(ladder.weight_between(rung, rung + 1));
      order[rung] = {weight > 0 ? as_signed(ladder.between(channel, rung, rung + 1)) / weight
                                : std::numeric_limits<double>::infinity(),
                     rung};
    }
    block_sort(order, ladder.rungs);
    for (std::size_t i = threadIdx.x; i < ladder.size(); i += blockDim.x) {
      const auto rung = static_cast<std::uint32_t>(order[i % ladder.rungs].rung);
      ordered.sums[i] = ladder.between(i / ladder.rungs, rung, rung + 1);
    }
    block_running_sums(ordered.sums, ordered.size());
  }

  /// Cuts the categories' order by their mean. With more than two classes, it tries the shares of
  /// the heaviest four in turn.
  __device__ __forceinline__ void try_categories(const Ladder& ladder, const FeatureBins& bins,
                                                 bool sorts, Finding found) {
    std::uint32_t occupied = 0;
    for (std::uint32_t rung = threadIdx.x; rung < ladder.rungs; rung += blockDim.x)
      occupied += ladder.weight_between(rung, rung + 1) > 0 ? 1U : 0U;
    found.categories = block_reduce(occupied);
    const double handicap =
        bins.bins > CartCriterion::few_categories
            ? CartCriterion::explained_by_chance(impurity_score(ladder), found.categories, count_)
            : 0;
    std::uint32_t classes = 0;
    for (std::uint32_t k = 0; k < rules().weight_channels; ++k)
      classes += ladder.total(k) > 0 ? 1U : 0U;
    auto* order = reinterpret_cast<OrderedRung*>(workspace_ + task_.layout.order);
    const Ladder ordered{rules(), workspace_ + task_.layout.ordered_ladder, ladder.rungs};
    std::uint32_t channel = rules().weight_channels;
    for (std::uint32_t turn = 0; turn < (classes > 2 ? std::min(classes, 4U) : 1); ++turn) {
      channel = classes > 2 ? next_heaviest(ladder, channel) : rules().end_of_scored() - 1;
      order_rungs(ladder, channel, order, ordered);
      const BestRung rung = ordered.best_rung(false);
      found.left_categories = rung.rung + 1;
      if (rung.score < 0 || !offer(std::max(0.0, rung.score - handicap), ladder, found)) continue;
      for (std::uint32_t i = threadIdx.x; i < found.categories; i += blockDim.x) {
        const auto own = static_cast<std::uint32_t>(order[i].rung);
        listed_[i] = sorts ? sorted_codes()[own] : own;
      }
    }
  }

  const SearchTask& task_;
  const DrawnRow* rows_;
  std::uint32_t count_;
  std::uint32_t large_;
  NodeTerms terms_;
  Word* workspace_;
  std::uint32_t* listed_;
  Finding best_;
};

}  // namespace snapml::detail::cuda
