// Included by kd_tree.hpp.

#include "snapml/backend/cpu/lane_kernels.inl"

using Wide = Lanes<double>;
static constexpr std::size_t leaf_vectors = KdTree::leaf_points / Wide::lanes;

/// A box's gap is summed in another order than its points' keys, and must not be above them.
static constexpr double shrink = 1 - 1e-13;

/// The least key between a node's box and another, which may be a point.
[[gnu::always_inline]] static double gap(const KdTree& tree, std::size_t node, const double* lowest,
                                         const double* highest) {
  constexpr std::size_t lanes = std::min<std::size_t>(Wide::lanes, 4);
  using Part [[gnu::vector_size(8 * lanes)]] = double;
  Part sums{};
  for (std::size_t j = 0; j < tree.box_width(); j += lanes) {
    Part corners[4];
    std::memcpy(&corners[0], tree.lowest(node) + j, sizeof(Part));
    std::memcpy(&corners[1], tree.highest(node) + j, sizeof(Part));
    std::memcpy(&corners[2], lowest + j, sizeof(Part));
    std::memcpy(&corners[3], highest + j, sizeof(Part));
    const Part before = corners[0] - corners[3];
    const Part after = corners[2] - corners[1];
    const Part wider = before > after ? before : after;
    const Part apart = wider > 0 ? wider : Part{};
    sums += apart * apart;
  }
  double sum = sums[0] + sums[1];
  if constexpr (lanes == 4) sum += sums[2 % lanes] + sums[3 % lanes];
  return sum * shrink - tree.resolution();
}

/// The same from a point, summed as its keys are, so that a tie can be told.
static double exact_gap(const KdTree& tree, std::size_t node, const double* point) {
  double sum = 0;
  for (std::size_t j = 0; j < tree.columns(); ++j) {
    const double apart =
        point[j] - std::clamp(point[j], tree.lowest(node)[j], tree.highest(node)[j]);
    sum += apart * apart;
  }
  return sum < tree.resolution() ? 0 : sum;
}

[[gnu::always_inline]] static std::uint32_t within(const Wide::Reals* keys,
                                                   const KdTree::Node& leaf, double limit) {
  std::uint32_t beyond = 0;
  SNAPML_UNROLL
  for (std::size_t v = 0; v < leaf_vectors; ++v)
    beyond |= Wide::below(Wide::all(limit), keys[v]) << v * Wide::lanes;
  return ~beyond & leaf.all_lanes();
}

/// The keys from a point, whose cells are `step` apart, to all that a leaf has room for.
[[gnu::always_inline]] static void leaf_keys(const KdTree& tree, const KdTree::Node& leaf,
                                             const double* point, std::size_t step,
                                             Wide::Reals* keys) {
  SNAPML_UNROLL
  for (std::size_t v = 0; v < leaf_vectors; ++v) keys[v] = Wide::Reals{};
  for (std::size_t j = 0; j < tree.columns(); ++j) {
    SNAPML_UNROLL
    for (std::size_t v = 0; v < leaf_vectors; ++v) {
      const auto apart =
          Wide::load(tree.column(j) + leaf.begin + v * Wide::lanes) - point[j * step];
      keys[v] += apart * apart;
    }
  }
  if (tree.resolution() == 0) return;
  SNAPML_UNROLL
  for (std::size_t v = 0; v < leaf_vectors; ++v)
    keys[v] = keys[v] < tree.resolution() ? Wide::Reals{} : keys[v];
}

/// A bit for each of a leaf's points that is within the limit of the one at `place`.
static std::uint32_t near_point(const KdTree& tree, const KdTree::Node& leaf, std::size_t place,
                                double limit) {
  Wide::Reals keys[leaf_vectors];
  leaf_keys(tree, leaf, tree.column(0) + place, tree.stride(), keys);
  return within(keys, leaf, limit);
}

/// The same for those that may be within the limit of a node's box.
static std::uint32_t near_box(const KdTree& tree, const KdTree::Node& leaf, std::size_t node,
                              double limit) {
  Wide::Reals gaps[leaf_vectors] = {};
  for (std::size_t j = 0; j < tree.columns(); ++j) {
    SNAPML_UNROLL
    for (std::size_t v = 0; v < leaf_vectors; ++v) {
      const auto cells = Wide::load(tree.column(j) + leaf.begin + v * Wide::lanes);
      const auto apart = cells - Wide::lesser(Wide::greater(cells, Wide::all(tree.lowest(node)[j])),
                                              Wide::all(tree.highest(node)[j]));
      gaps[v] += apart * apart;
    }
  }
  return within(gaps, leaf, limit / shrink + tree.resolution());
}

static double gap_between(const KdTree& tree, std::size_t node, std::size_t other) {
  return gap(tree, node, tree.lowest(other), tree.highest(other));
}

/// From the nearest, which soon lowers the limit, and makes the sieve's branches easy to predict.
[[gnu::always_inline]] static double offer_leaf(const KdTree& tree, const KdTree::Node& leaf,
                                                const double* point, double limit, Sieve& sieve) {
  Wide::Reals keys[leaf_vectors];
  leaf_keys(tree, leaf, point, 1, keys);
  const std::uint32_t near = within(keys, leaf, limit);
  if (near == 0) return limit;
  std::array<double, KdTree::leaf_points> of_lanes;
  SNAPML_UNROLL
  for (std::size_t v = 0; v < leaf_vectors; ++v) Wide::store(keys[v], &of_lanes[v * Wide::lanes]);
  std::array<std::uint8_t, KdTree::leaf_points> order;
  for (std::uint32_t lanes = near; lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    const double key = of_lanes[static_cast<std::size_t>(lane)];
    std::uint32_t nearer = 0;
    SNAPML_UNROLL
    for (std::size_t v = 0; v < leaf_vectors; ++v)
      nearer |= Wide::below(keys[v], Wide::all(key)) << v * Wide::lanes;
    const std::uint32_t before = nearer | (within(keys, leaf, key) & ~lanes);
    order[static_cast<std::size_t>(std::popcount(before & near))] = static_cast<std::uint8_t>(lane);
  }
  for (const std::size_t lane :
       std::span(order).first(static_cast<std::size_t>(std::popcount(near)))) {
    if (of_lanes[lane] > limit) break;
    limit = sieve.offer(0, tree.row_at(leaf.begin + lane), of_lanes[lane], of_lanes[lane]);
  }
  return limit;
}

/// Offers the rows within the limit, the nearer side of each split first. Returns the leaves
/// visited.
static std::size_t search(const KdTree& tree, const double* point, double limit, Sieve& sieve,
                          std::vector<PendingNode>& pending) {
  std::size_t leaves = 0;
  pending.resize(std::max<std::size_t>(pending.size(), 32));
  pending[0] = {0, 0};
  for (std::size_t count = 1; count-- > 0;) {
    if (pending[count].gap > limit) continue;
    std::uint32_t index = pending[count].index;
    const double own_gap = gap(tree, index, point, point);
    if (own_gap > limit) continue;
    // Copies of one point may be too many to visit.
    const bool may_tie = own_gap + tree.resolution() >= limit * shrink * shrink;
    if (may_tie && tree.first_row(index) > sieve.last_tie(0) &&
        exact_gap(tree, index, point) >= limit)
      continue;
    while (tree.node(index).left != 0) {
      const KdTree::Node& node = tree.node(index);
      const double beyond = point[node.column] - node.split;
      const std::uint32_t side =
          (beyond == 0 ? tree.first_row(node.left) > tree.first_row(node.left + 1) : beyond > 0)
              ? 1
              : 0;
      if (count == pending.size()) pending.resize(2 * count);
      pending[count] = {node.left + 1 - side, beyond * beyond - tree.resolution()};
      count += pending[count].gap <= limit ? 1 : 0;
      __builtin_prefetch(tree.lowest(node.left + 1 - side));
      index = node.left + side;
    }
    ++leaves;
    limit = offer_leaf(tree, tree.node(index), point, limit, sieve);
  }
  return leaves;
}
