// Finds the best splits of a level's nodes, sharing the work among threads.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "snapml/backend/cpu/block_splits.hpp"
#include "snapml/backend/cpu/histogram.hpp"
#include "snapml/backend/cpu/histogram_exchange.hpp"
#include "snapml/backend/cpu/histogram_pool.hpp"
#include "snapml/backend/cpu/row_partition.hpp"
#include "snapml/comm/collectives.hpp"

namespace snapml::detail::cpu {

/// What a level's search works from.
struct LevelSearch {
  const GrowingTree<GradientSum>& tree;
  Interval level;
  std::span<const Family> families;
  const NewtonCriterion& criterion;
  const FeatureSampler& sampler;
  Communicator& ranks;
};

/// A job is one block of one family: build, subtract and scan, all while it is in cache. Wide data
/// and deep levels have jobs enough for every thread. A job too large to balance is first built in
/// parts, each from some of the slices.
template <class Cell>
class SplitFinder {
 public:
  SplitFinder(const ThreadTeam& team, InstructionSet instruction_set, const BinnedMatrix& matrix,
              const RowPartition& partition)
      : team_(team),
        instruction_set_(instruction_set),
        matrix_(matrix),
        layout_(matrix.layout),
        partition_(partition),
        exchange_(team, layout_) {
    for (std::size_t thread = 0; thread < team.size(); ++thread) workers_.emplace_back(matrix);
  }

  std::vector<Split<GradientSum>> find(const LevelSearch& search, const Cell* gradients) {
    gradients_ = gradients;
    for (Worker& worker : workers_) worker.best.assign(search.level.size(), {});
    const bool is_alone = search.ranks.size() == 1;
    // A batch for the other ranks takes about 16 MiB.
    const std::size_t at_once =
        is_alone ? search.families.size() : divide_up(16 << 20, layout_.cells * sizeof(Cell) + 1);
    for (std::span<const Family> rest = search.families; !rest.empty();) {
      const std::span<const Family> batch = rest.first(std::min(at_once, rest.size()));
      rest = rest.subspan(batch.size());
      std::vector<Job> jobs = list_jobs(batch);
      build_parts(jobs);
      is_alone ? finish_alone(search, jobs) : finish_with_ranks(search, jobs);
    }
    std::vector<ScoredSplit> best(search.level.size());
    for (Worker& worker : workers_) keep_better(best, std::move(worker.best));
    if (!is_alone && exchange_.has_owners(search.ranks)) {
      for (auto& other : gather_values(search.ranks, best)) keep_better(best, std::move(other));
    }
    std::vector<Split<GradientSum>> splits;
    splits.reserve(best.size());
    for (ScoredSplit& each : best) splits.push_back(std::move(each.split));
    return splits;
  }

 private:
  static constexpr double least_shared_cost = 25'000;

  struct Job {
    const Family* family;
    std::size_t block;
    std::size_t cells;
    std::size_t rows;
    std::size_t parts = 1;
    std::size_t first_part_cell = 0;
  };

  struct alignas(cache_line) Worker {
    explicit Worker(const BinnedMatrix& matrix) : builder(matrix) {}

    HistogramBuilder<Cell> builder;
    CategorySearch<Cell> categories;
    Buffer<Cell> cells;
    Buffer<std::uint32_t> rows;
    /// For each node of the level.
    std::vector<ScoredSplit> best;
  };

  std::vector<Job> list_jobs(std::span<const Family> families) const {
    std::vector<Job> jobs;
    jobs.reserve(families.size() * layout_.blocks.size());
    double all_cost = 0;
    std::vector<std::size_t> rows;
    for (const Family& family : families) {
      rows.push_back(partition_.count_rows(family.built));
      all_cost += static_cast<double>(rows.back()) * layout_.cost_per_row;
    }
    // One block's jobs go together, because they share cache lines of its codes.
    for (std::size_t block = 0; block < layout_.blocks.size(); ++block) {
      for (std::size_t i = 0; i < families.size(); ++i) {
        jobs.push_back({&families[i], block, layout_.blocks[block].cells.size(), rows[i]});
      }
    }
    const double fine_enough = all_cost / static_cast<double>(8 * team_.size());
    const std::size_t most_parts = std::min(team_.size(), partition_.slices.count());
    for (Job& job : jobs) {
      // Each part has a histogram of its own to clear and to add in.
      const double cost = static_cast<double>(job.rows) * layout_.blocks[job.block].cost_per_row;
      if (cost <= std::max({fine_enough, least_shared_cost, static_cast<double>(8 * job.cells)}))
        continue;
      const double wanted =
          std::min(std::ceil(cost / fine_enough), cost / static_cast<double>(4 * job.cells));
      job.parts = std::min(most_parts, static_cast<std::size_t>(wanted));
    }
    return jobs;
  }

  /// Whether the jobs take less time than waking the team would.
  bool is_slight(std::span<const Job> jobs) const {
    double cost = 0;
    for (const Job& job : jobs) {
      cost += static_cast<double>(job.rows) * layout_.blocks[job.block].cost_per_row +
              static_cast<double>(3 * job.cells);
    }
    return cost < least_shared_cost;
  }

  static void keep_better(std::vector<ScoredSplit>& best, std::vector<ScoredSplit>&& others) {
    for (std::size_t i = 0; i < best.size(); ++i) best[i].keep_better(std::move(others[i]));
  }

  void finish_alone(const LevelSearch& search, std::span<const Job> jobs) {
    (is_slight(jobs) ? alone_ : team_).run(jobs.size(), [&](std::size_t i, std::size_t thread) {
      Worker& worker = workers_[thread];
      finish(search, jobs[i], worker, [&](Cell* cells) { collect(jobs[i], worker, cells); });
    });
  }

  void finish_with_ranks(const LevelSearch& search, std::span<const Job> jobs) {
    using Word = HistogramExchange::Word;
    std::vector<HistogramPart> parts;
    for (const Job& job : jobs) {
      parts.push_back({job.block, job.cells * sizeof(Cell) / sizeof(Word),
                       search.tree[job.family->built].size.rows});
    }
    const auto collect_own = [&](std::size_t i, std::size_t thread, Word* words) {
      collect(jobs[i], workers_[thread], reinterpret_cast<Cell*>(words));
    };
    exchange_.exchange(search.ranks, std::move(parts), collect_own);
    team_.run(jobs.size(), [&](std::size_t i, std::size_t thread) {
      if (!exchange_.is_searched_here(search.ranks, jobs[i].block)) return;
      finish(search, jobs[i], workers_[thread], [&](Cell* cells) {
        exchange_.write_sum(i, thread, collect_own, reinterpret_cast<Word*>(cells));
      });
    });
  }

  void build_parts(std::span<Job> jobs) {
    std::vector<std::pair<const Job*, std::size_t>> parts;
    std::size_t cells = 0;
    for (Job& job : jobs) {
      if (job.parts == 1) continue;
      job.first_part_cell = cells;
      cells += job.parts * job.cells;
      for (std::size_t part = 0; part < job.parts; ++part) parts.emplace_back(&job, part);
    }
    parts_.make_room(cells);
    team_.run(parts.size(), [&](std::size_t task, std::size_t thread) {
      const auto [job, part] = parts[task];
      build(*job, even_part(partition_.slices.count(), job->parts, part), workers_[thread],
            &parts_[job->first_part_cell + part * job->cells]);
    });
  }

  void build(const Job& job, Interval slices, Worker& worker, Cell* histogram) const {
    // Joining the slices' rows into long lists lets prefetching run across their ends.
    constexpr std::size_t long_enough = 32'768;
    worker.rows.make_room(std::min(matrix_.rows, long_enough + Slices::longest) + prefetch_run);
    std::fill_n(histogram, job.cells, Cell{});
    const bool scattered = matrix_.rows > 16'384 && job.rows < matrix_.rows / 4 * 3;
    std::size_t count = 0;
    for (std::size_t slice = slices.begin; slice < slices.end; ++slice) {
      const auto rows = partition_.rows(slice, job.family->built);
      number_rows(rows, static_cast<std::uint32_t>(partition_.slices[slice].begin),
                  &worker.rows[count]);
      count += rows.size();
      if (count == 0 || (count < long_enough && slice + 1 < slices.end)) continue;
      std::fill_n(&worker.rows[count], prefetch_run, worker.rows[count - 1]);
      worker.builder.add(job.block, {worker.rows.data(), count}, scattered, gradients_, histogram);
      count = 0;
    }
  }

  static void number_rows(std::span<const SliceRow> rows, std::uint32_t first,
                          std::uint32_t* __restrict numbers) {
    for_each_index(rows.size(), [&](std::size_t i) { numbers[i] = first + rows[i]; });
  }

  /// This rank's histogram for a job.
  void collect(const Job& job, Worker& worker, Cell* histogram) const {
    if (job.parts == 1) return build(job, {0, partition_.slices.count()}, worker, histogram);
    const Cell* parts = &parts_[job.first_part_cell];
    std::copy_n(parts, job.cells, histogram);
    for (std::size_t part = 1; part < job.parts; ++part) {
      combine<false>(parts + part * job.cells, job.cells, histogram);
    }
  }

  template <bool subtract>
  void combine(const Cell* source, std::size_t cells, Cell* target) const {
    with_kernels(instruction_set_, [&](auto kernels) {
      kernels.template combine<subtract>(source, cells * sizeof(Cell), target);
    });
  }

  /// `fill` writes the built node's histogram.
  void finish(const LevelSearch& search, const Job& job, Worker& worker,
              FunctionRef<void(Cell*)> fill) const {
    const Family& family = *job.family;
    const Block& block = layout_.blocks[job.block];
    worker.cells.make_room(layout_.largest_block);
    Cell* built = family.built_cells == nullptr
                      ? worker.cells.data()
                      : reinterpret_cast<Cell*>(family.built_cells) + block.cells.begin;
    fill(built);
    fill_zero_cells(matrix_.binning, layout_, block, search.tree[family.built].sum, built);
    if (search.tree[family.built].open) scan(search, family.built, block, built, worker);
    if (family.derived_cells == nullptr) return;
    Cell* derived = reinterpret_cast<Cell*>(family.derived_cells) + block.cells.begin;
    combine<true>(built, job.cells, derived);
    scan(search, family.derived, block, derived, worker);
  }

  void scan(const LevelSearch& search, std::uint32_t node, const Block& block,
            const Cell* histogram, Worker& worker) const {
    const std::vector<FeatureBins>& features = matrix_.binning.features;
    const GradientSum total = search.tree[node].sum;
    ScoredSplit& best = worker.best[node - search.level.begin];

    StripSearch strips{block, search.criterion, search.sampler, node, total};
    with_kernels(instruction_set_, [&](auto kernels) { kernels.scan_strips(histogram, strips); });
    if (strips.best_score > 0 && strips.best_score >= best.score) {
      const std::uint32_t feature = strips.best_feature;
      best.keep_better(numeric_split(strips, features[feature], layout_.slots[feature], histogram));
    }
    for (const std::uint32_t feature : std::span(block.features).subspan(block.numeric_features)) {
      if (!search.sampler.takes(node, feature)) continue;
      ScoredSplit found =
          worker.categories.best(histogram + layout_.slots[feature].first_cell,
                                 features[feature].codes(), total, search.criterion);
      if (found.score == 0) continue;
      found.split.feature = feature;
      best.keep_better(std::move(found));
    }
  }

  const ThreadTeam& team_;
  ThreadTeam alone_{1};
  InstructionSet instruction_set_;
  const BinnedMatrix& matrix_;
  const HistogramLayout& layout_;
  const RowPartition& partition_;
  const Cell* gradients_ = nullptr;
  std::vector<Worker> workers_;
  Buffer<Cell> parts_;
  HistogramExchange exchange_;
};

}  // namespace snapml::detail::cpu
