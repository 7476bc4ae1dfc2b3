// A k-d tree, for points that fill few dimensions. It holds them in doubles, so its keys are exact.
#pragma once

#include <atomic>
#include <bit>
#include <numeric>

#include "snapml/backend/host/space.hpp"
#include "snapml/backend/points.hpp"
#include "snapml/core/radix_sort.hpp"

namespace snapml::detail {

class KdTree {
 public:
  /// A leaf's points fit the bits of a mask.
  static constexpr std::size_t leaf_points = 32;

  /// Its points have the places from `begin` to `end`.
  struct Node {
    std::uint32_t begin;
    std::uint32_t end;
    /// The right child follows the left. A leaf has 0.
    std::uint32_t left = 0;
    std::uint32_t column = 0;
    /// Points with this value may be on either side.
    double split = 0;

    std::size_t size() const { return end - begin; }
    std::uint32_t all_lanes() const { return ~0U >> (leaf_points - size()); }
  };

  /// A row of zeros has no place among the directions that the cosine compares.
  static bool can_hold(const Space& space) {
    return space.distance() != Distance::inner_product &&
           std::find(space.factors().begin(), space.factors().end(), 0.0) == space.factors().end();
  }

  /// There is at least one row.
  KdTree(const Host& host, const Space& space)
      : resolution_(space.distance() == Distance::cosine ? cosine_resolution : 0),
        columns_(space.columns()),
        box_width_(round_up(columns_, 4)),
        stride_((divide_up(space.rows() + leaf_points, 8) | 1) * 8),
        cells_(columns_ * stride_),
        rows_(space.rows()),
        nodes_(2 * space.rows() / (samples / 2) + 1) {
    host.run_by_cost(space.rows(), 4 * columns_, [&](Interval some, std::size_t) {
      Vector own(columns_);
      for (std::size_t row = some.begin; row < some.end; ++row) {
        space.read_scaled(row, own.data());
        for (std::size_t j = 0; j < columns_; ++j) cells_[j * stride_ + row] = own[j];
        rows_[row] = static_cast<std::uint32_t>(row);
      }
    });
    for (std::size_t j = 0; j < columns_; ++j)
      std::fill_n(&cells_[j * stride_ + size()], leaf_points, 0.0);
    grow(host);
    fit_boxes(host);
  }

  std::size_t size() const { return rows_.size(); }
  std::size_t columns() const { return columns_; }
  /// A key below this is 0.
  double resolution() const { return resolution_; }
  std::size_t nodes() const { return first_rows_.size(); }
  /// Children come after their parents.
  const Node& node(std::size_t index) const { return nodes_[index]; }
  std::size_t row_at(std::size_t place) const { return rows_[place]; }
  std::size_t first_row(std::size_t index) const { return first_rows_[index]; }

  /// The points' values in one column, by place. A whole leaf can be read from any of them.
  const double* column(std::size_t j) const { return &cells_[j * stride_]; }
  std::size_t stride() const { return stride_; }

  /// Corners and queries are padded with zeros to this many.
  std::size_t box_width() const { return box_width_; }
  const double* lowest(std::size_t index) const { return &boxes_[2 * index * box_width_]; }
  const double* highest(std::size_t index) const { return lowest(index) + box_width_; }

  /// The first place of a leaf that a point would be in.
  std::uint32_t place_of(const double* point) const {
    const Node* own = nodes_.data();
    while (own->left != 0) own = &nodes_[own->left + (point[own->column] > own->split ? 1 : 0)];
    return own->begin;
  }

 private:
  /// A node is split at the median of this many of its points.
  static constexpr std::size_t samples = 11;

  /// The places that are on the wrong side of a split.
  struct Strays {
    Buffer<std::uint32_t> left;
    Buffer<std::uint32_t> right;
  };

  void grow(const Host& host) {
    nodes_[0] = {0, static_cast<std::uint32_t>(size())};
    std::atomic<std::uint32_t> count = 1;
    std::vector<Strays> strays(host.team.size());
    // The top is split a level at a time, until there are subtrees enough to go round.
    for (Interval level{0, 1}; level.size() > 0;) {
      const bool finishes = level.size() >= 8 * host.team.size() || size() < 4096;
      host.team.run(level.size(), [&](std::size_t task, std::size_t thread) {
        std::vector<std::size_t> pending{level.begin + task};
        while (!pending.empty()) {
          Node& own = nodes_[pending.back()];
          pending.pop_back();
          if (own.size() <= leaf_points) continue;
          const std::uint32_t middle = split(own, strays[thread]);
          own.left = count.fetch_add(2, std::memory_order_relaxed);
          nodes_[own.left] = {own.begin, middle};
          nodes_[own.left + 1] = {middle, own.end};
          if (finishes) pending.insert(pending.end(), {own.left + 1, own.left});
        }
      });
      level = {finishes ? count.load() : level.end, count};
    }
    first_rows_.resize(count);
  }

  void choose_split(Node& own) const {
    const std::size_t step = own.size() / samples;
    double widest = -1;
    for (std::uint32_t j = 0; j < columns_; ++j) {
      const double* values = column(j) + own.begin;
      double sum = 0;
      double squares = 0;
      for (std::size_t i = 1; i < samples; ++i) {
        const double offset = values[i * step] - values[0];
        sum += offset;
        squares += offset * offset;
      }
      const double spread = squares - sum * sum / samples;
      own.column = spread > widest ? j : own.column;
      widest = std::max(widest, spread);
    }
    // Counting ranks takes no branch that could be mispredicted.
    std::array<double, samples> values;
    for (std::size_t i = 0; i < samples; ++i) values[i] = column(own.column)[own.begin + i * step];
    own.split = -no_limit;
    for (const double value : values) {
      std::size_t below = 0;
      SNAPML_UNROLL
      for (const double other : values) below += other < value ? 1 : 0;
      own.split = std::max(own.split, choose(below <= samples / 2, value, -no_limit));
    }
  }

  /// Returns where the right child starts. Ties go to whichever side evens the two out.
  std::uint32_t split(Node& own, Strays& strays) {
    choose_split(own);
    const double* values = column(own.column);
    const double at = own.split;
    std::uint32_t below = 0;
    std::uint32_t above = 0;
    for (std::uint32_t place = own.begin; place < own.end; ++place) {
      below += values[place] < at ? 1 : 0;
      above += values[place] > at ? 1 : 0;
    }
    const std::uint32_t middle =
        std::clamp(own.begin + (own.end - own.begin) / 2, own.begin + below, own.end - above);

    strays.left.make_room(own.size() + 1);
    strays.right.make_room(own.size() + 1);
    std::uint32_t* left = strays.left.data();
    std::uint32_t* right = strays.right.data();
    std::size_t lefts = 0;
    std::size_t rights = 0;
    for (std::uint32_t place = own.begin; place < middle; ++place) {
      left[lefts] = place;
      lefts += values[place] > at ? 1 : 0;
    }
    for (std::uint32_t place = middle; place < own.end; ++place) {
      right[rights] = place;
      rights += values[place] < at ? 1 : 0;
    }
    for (std::uint32_t place = own.begin; lefts < rights; ++place) {
      left[lefts] = place;
      lefts += values[place] == at ? 1 : 0;
    }
    for (std::uint32_t place = middle; rights < lefts; ++place) {
      right[rights] = place;
      rights += values[place] == at ? 1 : 0;
    }
    const auto exchange = [&](auto* items) {
      for (std::size_t i = 0; i < lefts; ++i) std::swap(items[left[i]], items[right[i]]);
    };
    for (std::size_t j = 0; j < columns_; ++j) exchange(&cells_[j * stride_]);
    exchange(rows_.data());
    return middle;
  }

  void fit_boxes(const Host& host) {
    boxes_ = Buffer<double>(2 * nodes() * box_width_);
    host.run_by_cost(nodes(), leaf_points * columns_, [&](Interval some, std::size_t) {
      for (std::size_t index = some.begin; index < some.end; ++index) {
        const Node& own = nodes_[index];
        double* box = &boxes_[2 * index * box_width_];
        std::fill_n(box, 2 * box_width_, 0.0);
        if (own.left != 0) continue;
        first_rows_[index] = *std::min_element(&rows_[own.begin], &rows_[own.begin] + own.size());
        for (std::size_t j = 0; j < columns_; ++j) {
          std::pair range{no_limit, -no_limit};
          for (const double value : std::span(column(j) + own.begin, own.size()))
            range = {std::min(range.first, value), std::max(range.second, value)};
          std::tie(box[j], box[box_width_ + j]) = range;
        }
      }
    });
    for (std::size_t index = nodes(); index-- > 0;) {
      const std::size_t left = nodes_[index].left;
      if (left == 0) continue;
      first_rows_[index] = std::min(first_rows_[left], first_rows_[left + 1]);
      double* box = &boxes_[2 * index * box_width_];
      for (std::size_t j = 0; j < columns_; ++j) {
        box[j] = std::min(lowest(left)[j], lowest(left + 1)[j]);
        box[box_width_ + j] = std::max(highest(left)[j], highest(left + 1)[j]);
      }
    }
  }

  double resolution_;
  std::size_t columns_;
  std::size_t box_width_;
  /// An odd number of cache lines keeps the columns from crowding into one set.
  std::size_t stride_;
  Buffer<double> cells_;
  Buffer<std::uint32_t> rows_;
  Buffer<Node> nodes_;
  Buffer<double> boxes_;
  std::vector<std::uint32_t> first_rows_;
};

/// A node that a search has yet to visit, and the least key that it may hold.
struct PendingNode {
  std::uint32_t index;
  double gap;
};

#define SNAPML_KERNELS KdKernels
#define SNAPML_KERNELS_FILE "snapml/backend/host/kd_kernels.inl"
#include "snapml/backend/cpu/for_each_instruction_set.inl"

/// Offers each query's sieve the rows that are within its limit. Returns how many leaves that took.
inline std::size_t sift_tree(const Host& host, const KdTree& tree, const Space& queries,
                             std::span<Sieve* const> sieves) {
  // Queries that are near each other then find the same leaves in the cache.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> order(queries.rows());
  host.run_by_cost(queries.rows(), 200, [&](Interval some, std::size_t) {
    Vector point(tree.columns());
    for (std::size_t query = some.begin; query < some.end; ++query) {
      queries.read_scaled(query, point.data());
      order[query] = {tree.place_of(point.data()), query};
    }
  });
  decltype(order) spare;
  radix_sort(std::span(order), spare, [](const auto& item) { return item.first >> 6; });

  std::atomic<std::size_t> leaves = 0;
  host.run_by_cost(queries.rows(), 100 * tree.columns(), [&](Interval some, std::size_t thread) {
    Sieve& sieve = *sieves[thread];
    Vector point(tree.box_width());
    std::vector<PendingNode> pending;
    std::size_t visited = 0;
    for (std::size_t i = some.begin; i < some.end; ++i) {
      if (i + 4 < order.size()) queries.prefetch(order[i + 4].second);
      queries.read_scaled(order[i].second, point.data());
      const double limit = sieve.open(0, order[i].second);
      cpu::dispatch<KdKernels>(host.set, [&](auto kernels) {
        visited += kernels.search(tree, point.data(), limit, sieve, pending);
      });
      sieve.close(0);
    }
    leaves += visited;
  });
  return leaves;
}

}  // namespace snapml::detail
