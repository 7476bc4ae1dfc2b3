// Applies any model's trees to many rows, with the engine that suits the two. All engines add an
// output's leaves in the order of the trees, so they agree to the bit.
#pragma once

#include <bit>
#include <optional>
#include <vector>

#include "snapml/backend/cpu/prediction/sweep_engine.hpp"
#include "snapml/backend/cpu/prediction/zero_paths.hpp"
#include "snapml/core/threads.hpp"

namespace snapml::detail::cpu {

enum class Engine { row_by_row, tree_by_tree, sweep, zero_paths };

struct PredictionRequest {
  int threads;
  InstructionSet set;
  const ForestView& forest;
  /// Null if the trees are used only once.
  const PredictionPlans* plans;
  /// For tests. One that cannot take the matrix gives way to `row_by_row`.
  std::optional<Engine> engine{};
};

class TreePrediction {
 public:
  explicit TreePrediction(const PredictionRequest& request)
      : threads_(request.threads),
        set_(request.set),
        forest_(request.forest),
        plans_(request.plans) {}

  template <class Scalar>
  bool can_use(Engine engine, const MatrixView<Scalar>& matrix) {
    if (engine == Engine::zero_paths) return matrix.is_sparse();
    if (engine == Engine::row_by_row || !matrix.is_sparse()) return true;
    if (engine == Engine::tree_by_tree) return false;
    const auto& all = crowns().crowns;
    return std::all_of(all.begin(), all.end(),
                       [](const Crowns::Crown& crown) { return crown.is_whole; });
  }

  template <class Scalar>
  Engine choose(const MatrixView<Scalar>& matrix) {
    const bool has_few_rows = matrix.rows < 8 || (matrix.rows < 32 && forest_.trees >= 8);
    const Engine walk =
        matrix.is_sparse() || has_few_rows ? Engine::row_by_row : Engine::tree_by_tree;
    // Preparing the crowns takes about as long as walking a few hundred rows.
    if (matrix.rows < (plans_ != nullptr ? 24 : 1024)) return walk;
    if (!can_use(Engine::sweep, matrix))
      return ZeroPaths::suit(forest_) ? Engine::zero_paths : walk;
    if (2 * sweep_rows * crowns().columns.size() > most_line_bytes) return walk;
    return sweep_cost(matrix) < walk_cost() ? Engine::sweep : walk;
  }

  template <class Scalar>
  void run(Engine engine, const MatrixView<Scalar>& matrix, LeafSink sink) {
    if (matrix.rows == 0) return;
    const double cost = engine == Engine::sweep ? sweep_cost(matrix) : walk_cost();
    const ThreadTeam team(cost * static_cast<double>(matrix.rows) < least_shared_cost ? 1
                                                                                      : threads_);
    const auto block_rows = [&](std::size_t most) {
      return divide_up(matrix.rows, round_up(divide_up(matrix.rows, most), team.size()));
    };
    if (engine == Engine::row_by_row || engine == Engine::zero_paths) {
      const auto paths = engine == Engine::zero_paths ? zero_paths() : nullptr;
      team.run_blocks(matrix.rows, block_rows(std::max<std::size_t>(256, forest_.columns / 64)),
                      [&](Interval rows, std::size_t) {
                        paths ? paths->predict(forest_, matrix, rows, sink)
                              : predict_row_by_row(forest_, plans_, matrix, rows, sink);
                      });
    } else if (engine == Engine::tree_by_tree) {
      // A block's cells share the second-level cache with a tree.
      const std::size_t most = std::clamp<std::size_t>(
          (1 << 17) / (sizeof(Scalar) * forest_.columns), 64, most_joint_walks);
      team.run_blocks(matrix.rows, block_rows(most), [&](Interval rows, std::size_t) {
        predict_tree_by_tree(forest_, matrix, rows, sink);
      });
    } else {
      std::vector<std::unique_ptr<SweepEngine<Scalar>>> engines(team.size());
      team.run_blocks(matrix.rows, round_up(block_rows(8 * sweep_rows), 64),
                      [&](Interval rows, std::size_t thread) {
                        if (!engines[thread])
                          engines[thread] = std::make_unique<SweepEngine<Scalar>>(
                              set_, forest_, *crowns_, matrix, sink);
                        engines[thread]->predict(rows);
                      });
    }
  }

 private:
  // Costs are roughly in processor cycles, for each row.
  static constexpr double step_cost = 4;
  static constexpr double least_shared_cost = 100'000;
  /// Of ranks, for each thread.
  static constexpr std::size_t most_line_bytes = 8 << 20;

  std::size_t lanes() const { return std::size_t{16} << static_cast<int>(set_); }

  const Crowns& crowns() {
    static constexpr std::array<char, 3> tags{};
    const auto make = [&] {
      return std::make_shared<const Crowns>(forest_, 32 * lanes() - 1, 8 * lanes() - 1);
    };
    if (!crowns_)
      crowns_ = plans_ != nullptr ? plans_->batches.get(&tags[static_cast<std::size_t>(set_)], make)
                                  : make();
    return *crowns_;
  }

  std::shared_ptr<const ZeroPaths> zero_paths() const {
    const auto make = [&] { return std::make_shared<const ZeroPaths>(forest_); };
    return plans_ != nullptr ? plans_->sparse_batches.get(nullptr, make) : make();
  }

  /// Large trees are uneven, and their nodes are slower to fetch.
  static double cost_of_walk(std::size_t nodes) {
    const auto depth = static_cast<double>(std::bit_width(nodes));
    return step_cost * (depth + 2 * std::max(0.0, depth - 11));
  }

  double walk_cost() const {
    double cost = 0;
    for (std::size_t tree = 0; tree < forest_.trees; ++tree)
      cost += cost_of_walk(forest_.nodes_of(tree).size());
    return cost;
  }

  template <class Scalar>
  double sweep_cost(const MatrixView<Scalar>& matrix) {
    const Crowns& plan = crowns();
    const auto rows = static_cast<double>(matrix.rows);
    const double rank_cost = matrix.is_sparse() ? 0.1 + 40 / rows : 3 + 30 / rows;
    const double swept_rows = static_cast<double>(round_up(matrix.rows, 2 * lanes()));
    double cost = rank_cost * static_cast<double>(plan.columns.size()) +
                  0.7 * static_cast<double>(plan.splits.size()) / static_cast<double>(lanes()) *
                      swept_rows / rows;
    for (std::size_t tree = 0; tree < forest_.trees; ++tree) {
      const Crowns::Crown& crown = plan.crowns[tree];
      const double saved =
          step_cost * (static_cast<double>(std::bit_width(crown.splits.size())) - 1);
      const auto nodes = forest_.nodes_of(tree).size();
      cost += crown.is_whole ? 1 : cost_of_walk(nodes) - saved;
    }
    return cost;
  }

  int threads_;
  InstructionSet set_;
  const ForestView& forest_;
  const PredictionPlans* plans_;
  std::shared_ptr<const Crowns> crowns_;
};

/// Returns the engine that it used. The matrix is not CSC.
template <class Scalar>
Engine predict_trees(const PredictionRequest& request, const MatrixView<Scalar>& matrix,
                     LeafSink sink) {
  TreePrediction prediction(request);
  Engine engine = request.engine ? *request.engine : prediction.choose(matrix);
  if (request.engine && !prediction.can_use(engine, matrix)) engine = Engine::row_by_row;
  prediction.run(engine, matrix, sink);
  return engine;
}

#ifdef SNAPML_PRECOMPILED
extern template Engine predict_trees(const PredictionRequest&, const MatrixView<float>&, LeafSink);
extern template Engine predict_trees(const PredictionRequest&, const MatrixView<double>&, LeafSink);
#endif

}  // namespace snapml::detail::cpu
