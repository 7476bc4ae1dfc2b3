// Every engine, at every instruction set, against the plain walk.

#include <set>

#include "support.hpp"

using namespace snapml;
using namespace snapml::test;
using detail::TreeNode;
using detail::cpu::Engine;

namespace {

constexpr std::size_t row_length = 6;
constexpr std::array engines{Engine::row_by_row, Engine::tree_by_tree, Engine::sweep,
                             Engine::zero_paths};

struct ForestShape {
  std::size_t trees;
  std::size_t most_splits;
  /// How many thresholds a column has to choose from.
  std::size_t thresholds;
  std::size_t outputs = 1;
  bool has_votes = false;
  bool has_categories = false;
  /// Otherwise a random leaf is split each time, which makes a tree uneven.
  bool is_even = false;
};

/// Thresholds and cells are both drawn from here, so many cells lie on a threshold.
double random_value(Random& random, std::size_t count) {
  constexpr std::array special{infinity, -infinity, 0.0, -0.0, 1e-42, 3.5e38};
  if (random.below(30) == 0) return special.at(random.below(special.size()));
  return (random.whole(count) - static_cast<double>(count) / 2) / 10;
}

TreeNode random_split(Random& random, const ForestShape& shape, detail::Forest& forest,
                      std::size_t left) {
  const auto column = static_cast<std::uint32_t>(random.below(row_length));
  TreeNode node{random_value(random, shape.thresholds), static_cast<std::uint32_t>(left),
                column | (random.below(2) == 0 ? TreeNode::missing_goes_right : 0)};
  if (!shape.has_categories || random.below(20) > 0) return node;
  node.value = static_cast<double>(forest.category_lists.size());
  node.column_and_flags |= TreeNode::categorical;
  forest.category_lists.insert(forest.category_lists.end(),
                               {2, 0, 1 + static_cast<std::uint32_t>(random.below(2))});
  return node;
}

CartModel random_model(const ForestShape& shape, bool single_precision) {
  Random random(shape.trees);
  CartModel model;
  model.schema.columns = row_length;
  model.class_shares = generate(5 * shape.outputs, [&](std::size_t) { return random.uniform(); });
  detail::Forest& forest = model.forest;
  forest.single_precision = single_precision;
  for (std::size_t tree = 0; tree < shape.trees; ++tree) {
    std::vector<TreeNode> nodes(1);
    std::vector<std::size_t> leaves{0};
    for (std::size_t splits = tree == 0 ? shape.most_splits : random.below(shape.most_splits);
         splits > 0; --splits) {
      const auto leaf = leaves.begin() + static_cast<std::ptrdiff_t>(
                                             shape.is_even ? 0 : random.below(leaves.size()));
      nodes[*leaf] = random_split(random, shape, forest, nodes.size());
      leaves.erase(leaf);
      leaves.insert(leaves.end(), {nodes.size(), nodes.size() + 1});
      nodes.resize(nodes.size() + 2);
    }
    for (const std::size_t leaf : leaves)
      nodes[leaf].value = shape.has_votes ? random.whole(shape.outputs + 5) : random.normal();
    forest.nodes.insert(forest.nodes.end(), nodes.begin(), nodes.end());
    forest.tree_starts.push_back(forest.nodes.size());
  }
  return model;
}

struct Outcome {
  Numbers scores;
  std::vector<std::uint32_t> leaves;

  bool operator==(const Outcome&) const = default;
};

template <class Scalar>
Outcome walk_plainly(const detail::ForestView& forest, const MatrixView<Scalar>& matrix) {
  Outcome outcome{Numbers(matrix.rows * forest.outputs, 0.5), {}};
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    double* scores = &outcome.scores[row * forest.outputs];
    for (std::size_t tree = 0; tree < forest.trees; ++tree) {
      const TreeNode& leaf = forest.find_leaf(
          tree, [&](std::size_t column) { return forest.as_trained(*matrix.cell(row, column)); });
      outcome.leaves.push_back(static_cast<std::uint32_t>(&leaf - forest.root(tree)));
      if (forest.has_votes)
        forest.add_votes(leaf, 0, forest.outputs, scores);
      else
        scores[tree % forest.outputs] += leaf.value;
    }
  }
  return outcome;
}

template <class Scalar>
Outcome run(const detail::cpu::PredictionRequest& request, const MatrixView<Scalar>& matrix,
            std::set<Engine>& used) {
  Outcome outcome{Numbers(matrix.rows * request.forest.outputs, 0.5),
                  std::vector<std::uint32_t>(matrix.rows * request.forest.trees)};
  used.insert(detail::cpu::predict_trees(request, matrix, {.scores = outcome.scores.data()}));
  detail::cpu::predict_trees(request, matrix, {.positions = outcome.leaves.data()});
  return outcome;
}

/// Returns the engines that took the sparse rows.
template <class Scalar>
std::set<Engine> check_engines(const ForestShape& shape, bool single_precision) {
  constexpr std::size_t rows = 1100;
  const CartModel model = random_model(shape, single_precision);
  detail::ForestView forest = model.view();
  forest.outputs = shape.outputs;
  forest.has_votes = shape.has_votes;
  const detail::PredictionPlans plans{detail::Lockstep(forest), {}};
  Random random(7);
  const Dataset<Scalar> data =
      table<Scalar>(row_length, generate(rows * row_length, [&](std::size_t i) {
                      const double value = random_value(random, shape.thresholds);
                      if (sizeof(Scalar) == 4 && value == 3.5e38) return 3e38;
                      return i > 700 * row_length && random.below(9) == 0 ? missing : value;
                    }));
  const Dataset<Scalar> sparse = as_csr(data);
  const MatrixView<Scalar> by_column(data.features.values, rows, row_length, Order::column_major);
  const Outcome expected = walk_plainly(forest, data.features);
  const Outcome expected_by_column = walk_plainly(forest, by_column);
  std::set<Engine> dense_engines;
  std::set<Engine> sparse_engines;
  for (const InstructionSet set : runnable_instruction_sets()) {
    for (const Engine engine : engines) {
      CAPTURE(to_string(set), engine, sizeof(Scalar), single_precision);
      CHECK((run({1, set, forest, &plans, engine}, data.features, dense_engines) == expected));
      CHECK(
          (run({2, set, forest, nullptr, engine}, by_column, dense_engines) == expected_by_column));
      CHECK((run({2, set, forest, &plans, engine}, sparse.features, sparse_engines) == expected));
    }
  }
  CHECK(dense_engines == std::set{Engine::row_by_row, Engine::tree_by_tree, Engine::sweep});
  CHECK(sparse_engines.contains(Engine::zero_paths));
  return sparse_engines;
}

}  // namespace

TEST_CASE("every engine equals the plain walk") {
  const ForestShape shape =
      GENERATE(ForestShape{70, 10, 12}, ForestShape{4, 1000, 100, 1, false, false, true},
               ForestShape{5, 127, 200, 1, false, false, true}, ForestShape{6, 255, 40, 3},
               ForestShape{8, 700, 2000, 2}, ForestShape{9, 60, 60, 1, false, true},
               ForestShape{3, 300, 60, 5, true, true});
  CAPTURE(shape.trees);
  const std::set<Engine> for_sparse = check_engines<float>(shape, true);
  check_engines<double>(shape, shape.trees % 2 == 0);
  if (shape.trees == 5) check_engines<float>(shape, false);
  // With 16-byte vectors, the sweep takes no tree of over 511 splits whole.
  const bool has_room =
      shape.most_splits < 512 || best_instruction_set() != InstructionSet::baseline;
  if ((shape.is_even && has_room) || shape.most_splits <= 10)
    CHECK(for_sparse.contains(Engine::sweep));
}

TEST_CASE("the sweep takes wide rows a tile at a time") {
  CartModel model = random_model({8, 100, 50}, true);
  model.schema.columns = 80;
  for (TreeNode& node : model.forest.nodes) node.column_and_flags += 13 * node.column();
  Random random(1);
  const Dataset<float> data =
      table<float>(80, generate(80 * 700, [&](std::size_t) { return random.normal(); }));
  std::set<Engine> used;
  const detail::ForestView forest = model.view();
  for (const InstructionSet set : runnable_instruction_sets())
    CHECK((run({1, set, forest, nullptr, Engine::sweep}, data.features, used) ==
           walk_plainly(forest, data.features)));
}

TEST_CASE("the engine follows the model and the batch") {
  const CartModel model = random_model({40, 60, 100}, true);
  const detail::ForestView forest = model.view();
  const Dataset<float> data = table<float>(row_length, Numbers(2000 * row_length, 1));
  const auto chosen = [&](std::size_t rows, const detail::PredictionPlans* plans) {
    Numbers scores(rows);
    return detail::cpu::predict_trees({1, best_instruction_set(), forest, plans},
                                      data.slice(0, rows).features, {.scores = scores.data()});
  };
  CHECK(chosen(2, &model.plans) == Engine::row_by_row);
  CHECK(chosen(200, &model.plans) == Engine::sweep);
  CHECK(chosen(200, nullptr) == Engine::tree_by_tree);
  CHECK(chosen(2000, nullptr) == Engine::sweep);
}

TEST_CASE("sparse rows follow the zeros' paths down a lopsided forest") {
  Random random(3);
  const Dataset<float> dense = table<float>(
      300,
      generate(300 * 3000,
               [&](std::size_t) { return random.below(60) == 0 ? random.normal() : 0; }),
      generate(3000, [&](std::size_t) { return random.normal(); }));
  const Dataset<float> sparse = as_csr(dense);
  const auto fitted = RandomForestRegressor<float>({.n_estimators = 3}).fit(sparse);
  const detail::ForestView forest = fitted.model().view();
  std::set<Engine> used;
  CHECK((run({2, best_instruction_set(), forest, &fitted.model().plans}, sparse.features, used) ==
         walk_plainly(forest, dense.features)));
  CHECK(used == std::set{Engine::zero_paths});
}

TEST_CASE("a small batch starts no threads") {
  const Dataset<double> data = with_classes(mixed_table(200, 0, 4, 1), 2);
  auto forest = RandomForestClassifier<double>({.n_estimators = 10, .max_depth = 5}, {1}).fit(data);
  const auto threads = [] {
    const std::filesystem::directory_iterator tasks("/proc/self/task");
    return std::distance(begin(tasks), end(tasks));
  };
  const auto before = threads();
  forest.backend().threads = static_cast<int>(before) + 4;
  CHECK(forest.predict_proba(data.slice(0, 50)).rows == 50);
  CHECK(threads() == before);
}

TEST_CASE("a continued model does not predict by the plans of the one before") {
  const Dataset<double> data = mixed_table(300, 0, 4, 1);
  const auto first = SnapBoostRegressor<double>(exact(5)).fit(data);
  const Numbers early = first.predict(data);
  const auto second =
      SnapBoostRegressor<double>(exact(5)).fit(data, {.continue_from = &first.model()});
  const Numbers expected = SnapBoostRegressor<double>(exact(10)).fit(data).predict(data);
  CHECK(second.predict(data) == expected);
  CHECK(second.predict_row(data.features.values) == expected[0]);
  CHECK(first.predict(data) == early);
}

TEST_CASE("the light header predicts as the estimators do") {
  const Folder folder;
  const Dataset<double> data = mixed_table(150, 0, 4, 1);
  const Dataset<double> labelled = with_classes(data, 40);
  const auto forest =
      RandomForestClassifier<double>({.n_estimators = 5, .min_samples_leaf = 2}).fit(labelled);
  forest.save(folder / "forest");
  const SavedClassifier<double> classifier(folder / "forest", {.threads = 1});
  CHECK(classifier.predict_proba(data).values == forest.predict_proba(data).values);
  CHECK(generate(150, [&](std::size_t row) {
          return classifier.predict_row(data.features.cell(row, 0));
        }) == forest.predict(data));

  const auto boosted =
      SnapBoostRegressor<double>({.num_round = 8, .tree_select_probability = 0.5}).fit(data);
  boosted.save(folder / "boosted");
  const SavedRegressor<double> regressor(folder / "boosted");
  CHECK(largest_difference(regressor.predict(as_csc(data)), boosted.predict(data)) < 1e-9);

  check_error("load it as a SavedClassifier", [&] { SavedRegressor<double>(folder / "forest"); });
  check_error("not made of trees",
              [&] { SavedClassifier<double>(SNAPML_TEST_DATA "/v2-linear.model"); });
}
