#include "trees/cart_node_search.hpp"

namespace snapml::detail::cuda {
namespace {

constexpr unsigned most_threads(bool has_categories) {
  return node_threads.back() / (has_categories ? 2 : 1);
}

/// A block takes one part of one node at a time. A pure node has no split. Atomics are quicker if
/// the workspace is known to be in shared memory.
template <bool has_categories, bool is_in_shared>
__global__ void __launch_bounds__(most_threads(has_categories), 1)
    search_nodes(const SearchTask task, std::span<const SearchedNode> nodes, Word* workspaces,
                 Finding* findings, unsigned* found_by, std::uint32_t* categories) {
  const std::uint32_t parts = task.parts;
  Word* workspace = is_in_shared || workspaces == nullptr
                        ? shared_memory<Word>(scratch_bytes)
                        : workspaces + blockIdx.x * task.layout.words;
  for (std::size_t job = blockIdx.x; job < nodes.size() * parts; job += gridDim.x) {
    const SearchedNode node = nodes[job / parts];
    const auto part = static_cast<std::uint32_t>(job % parts);
    const NodeSurvey survey = node.large != not_large ? task.large.survey(node.large)
                                                      : survey_rows(task.all, task.rows, node.rows);
    Finding found;
    if (survey.lowest < survey.highest) {
      std::uint32_t* listed =
          categories + node.first_category + std::size_t{part} * node.most_categories;
      found = NodeSearch<has_categories>(task, node, survey, workspace, listed)
                  .search(task.orders.at(node.path), part,
                          parts > 1 ? &found_by[job / parts] : nullptr);
    }
    if (threadIdx.x == 0) findings[job] = found;
  }
}

/// An earlier draw wins, then the higher score, and then the earlier feature.
bool is_better(const Finding& a, const Finding& b) {
  return std::tuple(a.score < 0, a.draw, -a.score, a.place) <
         std::tuple(b.score < 0, b.draw, -b.score, b.place);
}

CartSplit split_of(const Finding& found, const std::uint32_t* listed) {
  CartSplit split{found.feature,
                  found.first_right_bin,
                  found.empty_bins,
                  found.missing,
                  found.gain,
                  {},
                  {},
                  {}};
  for (std::uint32_t i = 0; i < found.categories; ++i) {
    const bool is_left = i < found.left_categories;
    if (listed[i] == 0) {
      split.missing = is_left ? MissingRoute::left : MissingRoute::right;
    } else {
      (is_left ? split.left_categories : split.right_categories).push_back(listed[i] - 1);
    }
  }
  std::sort(split.left_categories.begin(), split.left_categories.end());
  std::sort(split.right_categories.begin(), split.right_categories.end());
  return split;
}

}  // namespace

CartSearch::CartSearch(const Codes& codes, const CartView& rows, LadderRoom& room)
    : codes_(codes),
      rows_(rows),
      groups_{Group(codes.gpu()), Group(codes.gpu()), Group(codes.gpu())},
      large_(codes, rows),
      room_(room),
      workspace_(codes.gpu()) {
  for (const DeviceFeature& feature : codes.features()) {
    most_codes_ = std::max(most_codes_, feature.bins.codes());
    if (feature.bins.categorical)
      most_categories_ = std::max(most_categories_, feature.bins.codes());
  }
}

std::vector<CartSplit> CartSearch::find(const CartTree& tree, Interval level,
                                        const NodeRows<DrawnRow>& rows,
                                        const CartCriterion& criterion,
                                        const FeatureOrders& orders) {
  std::vector<CartSplit> splits(level.size());
  if (orders.features == 0) return splits;
  for (Group& group : groups_) {
    group.numbers.clear();
    group.host_nodes.clear();
  }
  std::vector<LargeNode> large_nodes;
  const std::size_t most_small_rows = large_.most_small_rows(criterion, orders);
  for (auto node = static_cast<std::uint32_t>(level.begin); node < level.end; ++node) {
    if (!tree[node].open) continue;
    const RowRange range = rows.range(node);
    Group& group = groups_[size_class(range.size())];
    group.numbers.push_back(node);
    const bool is_large = range.size() > most_small_rows;
    group.host_nodes.push_back(
        {range, tree[node].path,
         is_large ? static_cast<std::uint32_t>(large_nodes.size()) : not_large,
         std::min(range.size(), most_categories_), 0});
    if (is_large) large_nodes.push_back({{range, 0}, tree[node].path});
  }
  const DrawnRow* list = rows.list_of(level.begin);
  const LargeNodesView large = large_.sum(std::move(large_nodes), list, criterion, orders);
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    if (!groups_[i].numbers.empty())
      start(groups_[i], node_threads[i], list, criterion, orders, large);
  }
  for (const Group& group : groups_) {
    if (!group.numbers.empty()) collect(group, level.begin, splits);
  }
  return splits;
}

void CartSearch::start(Group& group, unsigned threads, const DrawnRow* rows,
                       const CartCriterion& criterion, const FeatureOrders& orders,
                       const LargeNodesView& large) {
  const Gpu& gpu = codes_.gpu();
  const bool has_categories = most_categories_ > 0;
  threads = std::min(threads, most_threads(has_categories));
  const std::size_t resident = gpu.processors() * (1024 / threads);
  const std::size_t count = group.numbers.size();
  group.parts =
      static_cast<std::uint32_t>(std::clamp<std::size_t>(2 * resident / count, 1, orders.per_node));
  std::uint32_t most_rows = 0;
  std::size_t categories = 0;
  for (SearchedNode& node : group.host_nodes) {
    most_rows = std::max(most_rows, node.rows.size());
    node.first_category = categories;
    categories += std::size_t{group.parts} * node.most_categories;
  }
  const WorkspaceLayout layout(std::min(most_codes_, most_direct_rungs(most_rows)),
                               most_channels(rows_, criterion, most_rows), has_categories);
  const std::size_t bytes = layout.words * sizeof(Word);
  const bool is_in_shared =
      scratch_bytes + bytes <= std::min<std::size_t>(gpu.shared_bytes(), 96 << 10);
  LaunchShape shape{std::min(count * group.parts, 8 * resident), threads};
  std::unique_lock turn(room_.common_mutex, std::defer_lock);
  Word* workspaces = nullptr;
  if (is_in_shared) {
    shape.shared_bytes += bytes;
  } else {
    if (bytes > room_.bytes_each) turn.lock();
    const std::size_t room =
        turn ? std::max(room_.common.capacity() * sizeof(Word), gpu.free_bytes() / 4)
             : room_.bytes_each;
    shape.blocks = std::clamp<std::size_t>(room / bytes, 1, std::min(shape.blocks, resident));
    workspaces = (turn ? room_.common : workspace_).resize(shape.blocks * layout.words);
  }
  group.nodes.upload(group.host_nodes);
  gpu.launch(shape,
             has_categories ? search_nodes<true, false>
             : is_in_shared ? search_nodes<false, true>
                            : search_nodes<false, false>,
             SearchTask{codes_.view(), rows_, criterion, orders, layout, large, rows, group.parts},
             group.nodes.span(), workspaces, group.findings.resize(count * group.parts),
             group.found_by.zeros(group.parts > 1 ? count : 0), group.categories.zeros(categories));
  if (turn) gpu.finish();
}

void CartSearch::collect(const Group& group, std::size_t first_node,
                         std::vector<CartSplit>& splits) {
  const std::vector<Finding> findings = group.findings.download();
  const std::vector<std::uint32_t> categories = group.categories.download();
  for (std::size_t i = 0; i < group.numbers.size(); ++i) {
    const std::span parts(&findings[i * group.parts], group.parts);
    const auto best = std::min_element(parts.begin(), parts.end(), is_better);
    if (best->score < 0) continue;
    const SearchedNode& node = group.host_nodes[i];
    const std::size_t first =
        node.first_category + static_cast<std::size_t>(best - parts.begin()) * node.most_categories;
    splits[group.numbers[i] - first_node] = split_of(*best, categories.data() + first);
  }
}

}  // namespace snapml::detail::cuda
