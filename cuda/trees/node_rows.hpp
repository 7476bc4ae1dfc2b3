// Which rows are in which node. A level's rows move from one list to another in a single launch.
// Their order within a node is left to chance, so only sums of integers may be taken over them.
#pragma once

#include "runtime/row_data.hpp"
#include "trees/routes.hpp"

namespace snapml::detail::cuda {

struct RowRange {
  std::uint32_t begin;
  std::uint32_t end;

  constexpr std::uint32_t size() const { return end - begin; }
};

/// A node's rows, cut into tiles that blocks take. The tiles of a launch are numbered throughout.
struct TiledRange {
  RowRange rows;
  std::uint32_t first_tile;
};

struct Tile {
  std::size_t job;
  RowRange rows;
};

/// The block's tile, among jobs that each have a `range`.
template <class Job>
__device__ __forceinline__ Tile own_tile(std::span<const Job> jobs, std::uint32_t tile_rows) {
  std::size_t job = 0;
  for (std::size_t count = jobs.size(); count > 1; count -= count / 2)
    job += jobs[job + count / 2].range.first_tile <= blockIdx.x ? count / 2 : 0;
  const TiledRange range = jobs[job].range;
  const std::uint32_t begin = range.rows.begin + (blockIdx.x - range.first_tile) * tile_rows;
  return {job, {begin, begin + std::min(tile_rows, range.rows.end - begin)}};
}

/// Returns how many tiles there are.
template <class Job>
std::size_t number_tiles(std::vector<Job>& jobs, std::size_t tile_rows) {
  std::size_t tiles = 0;
  for (Job& job : jobs) {
    job.range.first_tile = static_cast<std::uint32_t>(tiles);
    tiles += divide_up(job.range.rows.size(), tile_rows);
  }
  return tiles;
}

constexpr std::uint32_t row_of(std::uint32_t row) { return row; }
constexpr std::uint32_t row_of(DrawnRow drawn) { return drawn.row; }
constexpr Word draws_of(std::uint32_t /*row*/) { return 1; }
constexpr Word draws_of(DrawnRow drawn) { return drawn.draws; }

struct Division {
  TiledRange range;
  Route route;
};

/// What has gone to each side.
struct DivisionTotals {
  /// The right side's are the high half.
  Word rows;
  Word left_mass;
  Word right_mass;
};

inline constexpr unsigned rows_per_divider = 8;

/// A tile claims its places with one atomic: the left side fills from the front of the node's
/// range, and the right side from the back. Each thread takes neighbours, so that they stay
/// together.
template <class Item>
__global__ void __launch_bounds__(256)
    divide_rows(std::span<const Division> divisions, const std::uint32_t* lists, CodeView codes,
                WeightsView weights, bool sums_masses, const Item* from, Item* to,
                DivisionTotals* totals) {
  const Tile tile = own_tile(divisions, blockDim.x * rows_per_divider);
  const Division division = divisions[tile.job];
  const std::uint32_t first = threadIdx.x * rows_per_divider;
  std::array<Item, rows_per_divider> items{};
  std::array<std::uint32_t, rows_per_divider> own_codes{};
  SNAPML_DEVICE_UNROLL
  for (unsigned i = 0; i < rows_per_divider; ++i) {
    items[i] = from[tile.rows.begin + std::min(first + i, tile.rows.size() - 1)];
    own_codes[i] = codes.code(row_of(items[i]), division.route.column);
  }
  unsigned right_bits = 0;
  Word counts = 0;
  Sums<2, Word> masses;
  SNAPML_DEVICE_UNROLL
  for (unsigned i = 0; i < rows_per_divider; ++i) {
    if (first + i >= tile.rows.size()) continue;
    const bool is_right = division.route.sends_right(own_codes[i], lists);
    const Word mass = draws_of(items[i]) * weights.mass(row_of(items[i]));
    right_bits |= (is_right ? 1U : 0U) << i;
    counts += is_right ? Word{1} << 32 : 1;
    masses.merge({{is_right ? 0 : mass, is_right ? mass : 0}});
  }
  const Prefix<Word> prefix = block_prefix(counts);
  if (sums_masses) masses = block_reduce(masses, Merge());
  Word* claimed = shared_memory<Word>(0);
  if (threadIdx.x == 0) {
    *claimed = atomicAdd(&totals[tile.job].rows, prefix.total);
    if (sums_masses) {
      atomicAdd(&totals[tile.job].left_mass, masses.of[0]);
      atomicAdd(&totals[tile.job].right_mass, masses.of[1]);
    }
  }
  __syncthreads();
  const RowRange whole = division.range.rows;
  auto left = whole.begin + static_cast<std::uint32_t>(*claimed + prefix.before);
  auto right =
      whole.end - static_cast<std::uint32_t>((*claimed + prefix.total - prefix.before) >> 32);
  SNAPML_DEVICE_UNROLL
  for (unsigned i = 0; i < rows_per_divider; ++i) {
    if (first + i < tile.rows.size()) to[(right_bits >> i & 1) != 0 ? right++ : left++] = items[i];
  }
}

/// `Item` is a row's number, or a `DrawnRow`.
template <class Item>
class NodeRows {
 public:
  NodeRows(const Codes& codes, WeightsView weights)
      : codes_(codes),
        weights_(weights),
        items_(codes.gpu(), 2 * codes.rows()),
        divisions_(codes.gpu()),
        lists_(codes.gpu()),
        totals_(codes.gpu()) {}

  /// Starts a tree, and returns where to write the root's rows.
  Item* begin_tree(std::size_t rows) {
    nodes_.assign(1, {{0, static_cast<std::uint32_t>(rows)}, false});
    return list(false);
  }

  std::size_t nodes() const { return nodes_.size(); }
  bool is_leaf(std::size_t node) const { return nodes_[node].is_leaf; }
  RowRange range(std::size_t node) const { return nodes_[node].rows; }
  /// The nodes of one level share a list. A leaf's rows stay in theirs until the tree ends.
  bool is_in_second_list(std::size_t node) const { return nodes_[node].is_in_second; }
  Item* list(bool second) const { return items_.data() + (second ? codes_.rows() : 0); }
  const Item* list_of(std::size_t node) const { return list(is_in_second_list(node)); }
  /// The second list follows the first.
  std::vector<Item> download() const { return items_.download(); }

  /// Moves a level's rows to its children, and returns their sizes.
  template <class Sum>
  std::vector<NodeSize> divide(const GrowingTree<Sum>& tree, Interval level) {
    std::vector<Division> divisions;
    std::vector<std::uint32_t> lists;
    std::size_t rows = 0;
    for (std::size_t node = level.begin; node < level.end; ++node) {
      if (tree[node].left == 0) continue;
      divisions.push_back({{range(node), 0}, make_route(codes_, tree[node].split, lists)});
      nodes_[node].is_leaf = false;
      rows += range(node).size();
    }
    const unsigned threads = rows < 1024 * divisions.size() ? warp_lanes : 256;
    const std::size_t tiles = number_tiles(divisions, threads * rows_per_divider);
    const bool is_in_second = is_in_second_list(level.begin);
    const bool sums_masses = weights_.factors != nullptr || std::is_same_v<Item, DrawnRow>;
    divisions_.upload(divisions);
    codes_.gpu().launch({tiles, threads}, divide_rows<Item>, divisions_.span(),
                        lists_.upload(lists), codes_.view(), weights_, sums_masses,
                        list(is_in_second), list(!is_in_second), totals_.zeros(divisions.size()));
    const std::vector<DivisionTotals> totals = totals_.download();
    std::vector<NodeSize> sizes;
    sizes.reserve(2 * totals.size());
    for (std::size_t i = 0; i < totals.size(); ++i) {
      const RowRange whole = divisions[i].range.rows;
      const std::uint32_t middle = whole.begin + static_cast<std::uint32_t>(totals[i].rows);
      const auto add_child = [&](RowRange own, Word mass) {
        nodes_.push_back({own, !is_in_second});
        sizes.push_back({own.size(), sums_masses ? mass : own.size()});
      };
      add_child({whole.begin, middle}, totals[i].left_mass);
      add_child({middle, whole.end}, totals[i].right_mass);
    }
    return sizes;
  }

 private:
  struct Node {
    RowRange rows;
    bool is_in_second;
    bool is_leaf = true;
  };

  const Codes& codes_;
  WeightsView weights_;
  DeviceArray<Item> items_;
  DeviceArray<Division> divisions_;
  DeviceArray<std::uint32_t> lists_;
  DeviceArray<DivisionTotals> totals_;
  std::vector<Node> nodes_;
};

}  // namespace snapml::detail::cuda
