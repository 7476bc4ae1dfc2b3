#include "trees/level_search.hpp"

#include <bit>

namespace snapml::detail::cuda {
namespace {

void subtract_histograms(const Gpu& gpu, std::span<const Subtraction> subtractions,
                         std::size_t words, const Word* parents, const Word* siblings,
                         Word* derived) {
  for_each(gpu, subtractions.size() * words, [=] __device__(std::size_t i) {
    const Subtraction own = subtractions[i / words];
    derived[i] =
        parents[own.parent * words + i % words] - siblings[own.sibling * words + i % words];
  });
}

/// Through the host, in messages of 16 MiB.
void sum_over_ranks(const Gpu& gpu, Communicator& ranks, std::span<Word> words) {
  Buffer<std::uint64_t> message(std::min<std::size_t>(words.size(), 2 << 20));
  for (std::size_t first = 0; first < words.size(); first += message.size()) {
    const std::size_t count = std::min(message.size(), words.size() - first);
    gpu.download(message.data(), &words[first], count * sizeof(Word));
    ranks.sum({message.data(), count});
    gpu.copy(&words[first], message.data(), count * sizeof(Word));
  }
}

}  // namespace

/// All ranks must make the same waves, so they take the least power of two that any has room for.
std::size_t LevelSearch::agree_on_room(Communicator& ranks) const {
  std::array<std::uint64_t, 64> votes{};
  const std::size_t bytes = std::min(codes_.gpu().free_bytes() / 4, std::size_t{2} << 30);
  votes[static_cast<std::size_t>(std::bit_width(bytes / sizeof(Word) / 2))] = 1;
  ranks.sum(votes);
  return std::size_t{1} << (std::find_if(votes.begin(), votes.end(), std::identity()) -
                            votes.begin());
}

std::vector<Split<GradientSum>> LevelSearch::find(const LevelRequest& request) {
  const GrowingTree<GradientSum>& tree = request.tree;
  const Interval level = request.level;
  std::vector<Split<GradientSum>> splits(level.size());
  if (codes_.cells() == 0) return splits;
  if (room_ == 0) room_ = agree_on_room(request.ranks);
  const std::size_t most =
      std::max<std::size_t>(1, room_ / (codes_.cells() * request.gradients.per_row));
  const bool subtracts = level.begin > 0 && has_whole_level_ && level.size() <= most;
  std::vector<std::uint32_t> nodes;
  std::vector<std::uint32_t> derived;
  std::vector<Subtraction> subtractions;
  for (auto node = static_cast<std::uint32_t>(level.begin); node < level.end; ++node) {
    if (!subtracts) {
      if (tree[node].open) nodes.push_back(node);
      continue;
    }
    const std::uint32_t left = node++;
    const bool builds_left = tree[left].size.rows <= tree[node].size.rows;
    const std::uint32_t smaller = builds_left ? left : node;
    const std::uint32_t larger = builds_left ? node : left;
    if (tree[larger].open) {
      derived.push_back(larger);
      subtractions.push_back({slots_[tree[node].parent], static_cast<std::uint32_t>(nodes.size())});
    }
    if (tree[larger].open || tree[smaller].open) nodes.push_back(smaller);
  }
  nodes.insert(nodes.end(), derived.begin(), derived.end());
  std::swap(current_, previous_);
  slots_.resize(level.end);
  has_whole_level_ = nodes.size() <= most;
  for (std::size_t first = 0; first < nodes.size(); first += most) {
    search_wave(request, std::span(nodes).subspan(first, std::min(most, nodes.size() - first)),
                subtractions, splits);
  }
  return splits;
}

void LevelSearch::search_wave(const LevelRequest& request, std::span<const std::uint32_t> nodes,
                              std::span<const Subtraction> subtractions,
                              std::vector<Split<GradientSum>>& splits) {
  const Gpu& gpu = codes_.gpu();
  const std::size_t words = codes_.cells() * request.gradients.per_row;
  const std::size_t built = nodes.size() - subtractions.size();
  std::vector<HistogramJob> jobs;
  std::vector<ScannedNode> open;
  for (std::uint32_t slot = 0; slot < nodes.size(); ++slot) {
    const std::uint32_t node = nodes[slot];
    slots_[node] = slot;
    if (slot < built) jobs.push_back({{request.rows.range(node), 0}});
    if (request.tree[node].open) open.push_back({node, slot, request.tree[node].sum});
  }
  Word* histograms = current_.resize(nodes.size() * words);
  builder_.build(std::move(jobs), request.rows.list_of(nodes[0]), request.gradients, histograms);
  if (request.ranks.size() > 1) sum_over_ranks(gpu, request.ranks, {histograms, built * words});
  subtractions_.upload(subtractions);
  subtract_histograms(gpu, subtractions_.span(), words, previous_.data(), histograms,
                      histograms + built * words);
  const ScanRules rules{request.criterion, request.sampler,
                        codes_.is_sparse() || request.ranks.size() > 1};
  std::vector<ScoredSplit> best =
      request.gradients.per_row == 1
          ? scanner_.scan(open, rules, reinterpret_cast<PackedSum*>(histograms))
          : scanner_.scan(open, rules, reinterpret_cast<GradientSum*>(histograms));
  for (std::size_t i = 0; i < open.size(); ++i)
    splits[open[i].node - request.level.begin] = std::move(best[i].split);
}

}  // namespace snapml::detail::cuda
