// Finds the best splits of a level's nodes, sharing the work among threads.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "snapml/backend/cpu/block_splits.hpp"
#include "snapml/backend/cpu/histogram.hpp"
#include "snapml/backend/cpu/histogram_pool.hpp"
#include "snapml/backend/cpu/row_partition.hpp"

namespace snapml::detail::cpu {

/// What a level's search works from.
struct LevelSearch {
  const GrowingTree<GradientSum>& tree;
  Interval level;
  std::span<const Family> families;
  const NewtonCriterion& criterion;
  const FeatureSampler& sampler;
  const RankSum& rank_sum;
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
        partition_(partition) {
    for (std::size_t thread = 0; thread < team.size(); ++thread) workers_.emplace_back(matrix);
  }

  std::vector<Split<GradientSum>> find(const LevelSearch& search, const Cell* gradients) {
    gradients_ = gradients;
    for (Worker& worker : workers_) worker.best.assign(search.level.size(), {});
    std::vector<Job> jobs = list_jobs(search.families);
    for (std::span<Job> rest = jobs; !rest.empty();) {
      const std::span<Job> batch = rest.first(search.rank_sum ? fill_exchange(rest) : rest.size());
      rest = rest.subspan(batch.size());
      build_parts(batch);
      if (search.rank_sum) sum_over_ranks(batch, *search.rank_sum);
      (is_slight(batch) ? alone_ : team_)
          .run(batch.size(), [&](std::size_t job, std::size_t thread) {
            finish(search, batch[job], workers_[thread]);
          });
    }
    std::vector<Split<GradientSum>> splits(search.level.size());
    for (std::size_t i = 0; i < splits.size(); ++i) {
      ScoredSplit best;
      for (Worker& worker : workers_) best.keep_better(std::move(worker.best[i]));
      splits[i] = std::move(best.split);
    }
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
    std::size_t exchange_cell = 0;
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

  /// Lays out one message to the other ranks, and returns how many of the jobs are in it.
  std::size_t fill_exchange(std::span<Job> jobs) {
    constexpr std::size_t message_cells = (std::size_t{16} << 20) / sizeof(Cell);
    std::size_t count = 0;
    std::size_t cells = 0;
    for (; count < jobs.size() && cells < message_cells; ++count) {
      jobs[count].exchange_cell = cells;
      cells += jobs[count].cells;
    }
    exchange_.make_room(cells);
    return count;
  }

  void sum_over_ranks(std::span<const Job> jobs, const RankSum::value_type& rank_sum) {
    team_.run(jobs.size(), [&](std::size_t job, std::size_t thread) {
      collect(jobs[job], workers_[thread], &exchange_[jobs[job].exchange_cell]);
    });
    const std::size_t cells = jobs.back().exchange_cell + jobs.back().cells;
    rank_sum({reinterpret_cast<std::uint64_t*>(exchange_.data()), cells * sizeof(Cell) / 8});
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

  void finish(const LevelSearch& search, const Job& job, Worker& worker) const {
    const Family& family = *job.family;
    const Block& block = layout_.blocks[job.block];
    worker.cells.make_room(layout_.largest_block);
    Cell* built = family.built_cells == nullptr
                      ? worker.cells.data()
                      : reinterpret_cast<Cell*>(family.built_cells) + block.cells.begin;
    if (search.rank_sum) {
      std::copy_n(&exchange_[job.exchange_cell], job.cells, built);
    } else {
      collect(job, worker, built);
    }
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
  Buffer<Cell> exchange_;
};

}  // namespace snapml::detail::cpu
