// Decision trees against brute force: no split of any node's rows gains more than the one taken.

#include <map>
#include <numeric>
#include <set>

#include "backend_under_test.hpp"

namespace snapml::test::on_backend {
namespace {

using RowList = std::vector<std::size_t>;

struct Problem {
  Dataset<double> data;
  std::size_t classes;
  DecisionTreeParameters parameters;

  double cell(std::size_t row, std::size_t column) const {
    return *data.features.cell(row, column);
  }
};

/// A set of rows, by the textbook.
struct Tally {
  const Problem* problem;
  double rows = 0;
  double weight = 0;
  /// Of each class, or of the targets and their squares.
  Numbers sums = Numbers(std::max<std::size_t>(problem->classes, 2));

  void add(std::size_t row, double sign = 1) {
    const double own = sign * problem->data.weights.at_or(row, 1);
    const double target = problem->data.targets[row];
    rows += sign;
    weight += own;
    if (problem->classes > 0) {
      sums[static_cast<std::size_t>(target)] += own;
    } else {
      sums[0] += own * target;
      sums[1] += own * target * target;
    }
  }

  double weighted_impurity() const {
    if (problem->classes == 0) return sums[1] - sums[0] * sums[0] / weight;
    double total = 0;
    for (const double sum : sums) {
      if (sum < 1e-9) continue;
      total += sum * (problem->parameters.criterion == Criterion::entropy ? std::log2(weight / sum)
                                                                          : 1 - sum / weight);
    }
    return total;
  }
};

Tally tally(const Problem& problem, const RowList& rows) {
  Tally all{&problem};
  for (const std::size_t row : rows) all.add(row);
  return all;
}

/// What is left of the impurity, or infinity if a side is too small.
double remainder_of(const Tally& left, const Tally& right) {
  if (std::min(left.rows, right.rows) < left.problem->parameters.min_samples_leaf.value)
    return infinity;
  return left.weighted_impurity() + right.weighted_impurity();
}

/// Over every threshold and both routes of missing values, or over every subset of categories.
double least_remainder(const Problem& problem, const RowList& rows, const Tally& all,
                       std::size_t column) {
  const bool is_categorical = column == 0 && !problem.parameters.categorical_features.empty();
  double least = infinity;
  for (const double stand_in : {-1e9, 1e9}) {
    std::map<double, RowList> groups;
    for (const std::size_t row : rows) {
      const double value = problem.cell(row, column);
      groups[std::isnan(value) ? stand_in : value].push_back(row);
    }
    for (std::size_t subset = 1; subset < (is_categorical ? 1U << groups.size() : 2); ++subset) {
      Tally left{&problem};
      Tally right = all;
      std::size_t place = 0;
      for (const auto& [value, group] : groups) {
        if (is_categorical && (subset >> place++ & 1) == 0) continue;
        for (const std::size_t row : group) left.add(row), right.add(row, -1);
        least = std::min(least, remainder_of(left, right));
      }
    }
    if (!groups.contains(stand_in)) break;
  }
  return least;
}

struct Faults {
  std::size_t splits = 0;
  std::size_t poor_splits = 0;
  std::size_t early_leaves = 0;
  std::size_t wrong_leaves = 0;
  Numbers gains;
};

bool leaf_is_right(const Problem& problem, const CartModel& model, const Tally& all,
                   std::size_t row) {
  Numbers scores(model.loss.outputs);
  model.write_scores(RowView(problem.data.features.cell(row, 0)), 0, std::span(scores));
  const std::size_t first = problem.classes == 2 ? 1 : 0;
  return largest_difference(scores, generate(scores.size(), [&](std::size_t k) {
                              return all.sums[first + k] / all.weight;
                            })) < 1e-12;
}

Faults audit_tree(const Problem& problem, const CartModel& model) {
  const detail::ForestView tree = model.view();
  Faults faults{.gains = Numbers(problem.data.columns())};
  RowList weighted;
  for (std::size_t row = 0; row < problem.data.rows(); ++row) {
    if (problem.data.weights.at_or(row, 1) > 0) weighted.push_back(row);
  }
  for (std::vector pending{std::tuple(0U, 0, weighted)}; !pending.empty();) {
    const auto [position, depth, rows] = pending.back();
    pending.pop_back();
    const detail::TreeNode& node = tree.nodes[position];
    const Tally all = tally(problem, rows);
    const bool may_split = depth != problem.parameters.max_depth && all.weighted_impurity() > 1e-9;
    double least = infinity;
    for (std::size_t column = 0; may_split && column < problem.data.columns(); ++column)
      least = std::min(least, least_remainder(problem, rows, all, column));
    if (node.is_leaf()) {
      faults.early_leaves += least < infinity ? 1 : 0;
      faults.wrong_leaves += leaf_is_right(problem, model, all, rows[0]) ? 0U : 1U;
      continue;
    }
    std::array<RowList, 2> sides;
    for (const std::size_t row : rows)
      sides[tree.goes_right(node, problem.cell(row, node.column()))].push_back(row);
    const double taken = remainder_of(tally(problem, sides[0]), tally(problem, sides[1]));
    ++faults.splits;
    faults.poor_splits += may_split && taken <= least + 1e-5 * all.weighted_impurity() ? 0U : 1U;
    faults.gains[node.column()] += all.weighted_impurity() - taken;
    for (const unsigned side : {0U, 1U})
      pending.emplace_back(node.left + side, depth + 1, sides[side]);
  }
  return faults;
}

CartModel train(const Problem& problem, const Backend& backend) {
  if (problem.classes == 0)
    return DecisionTreeRegressor<double>(problem.parameters, backend).fit(problem.data).model();
  return DecisionTreeClassifier<double>(problem.parameters, backend).fit(problem.data).model();
}

void check_optimal(const Problem& problem) {
  std::string audited;
  for (const Backend& backend : backend_variants()) {
    CAPTURE(variant_name(backend));
    const CartModel model = train(problem, backend);
    if (audited == detail::to_bytes(model.forest)) continue;
    audited = detail::to_bytes(model.forest);
    Faults faults = audit_tree(problem, model);
    CHECK(faults.splits >= 5);
    CHECK(faults.poor_splits == 0);
    CHECK(faults.early_leaves == 0);
    CHECK(faults.wrong_leaves == 0);
    const double total = std::accumulate(faults.gains.begin(), faults.gains.end(), 0.0);
    for (double& gain : faults.gains) gain /= total;
    CHECK(largest_difference(model.importances, faults.gains) < 1e-4);
  }
}

Problem make_problem(Dataset<double> data, std::size_t classes, DecisionTreeParameters parameters) {
  return {classes > 0 ? with_classes(std::move(data), classes) : std::move(data), classes,
          std::move(parameters)};
}

/// The first few columns of a mixed table.
Dataset<double> narrow_table(std::size_t rows, std::uint64_t seed) {
  Dataset<double> data = mixed_table(rows, 0, 4, seed);
  data.features.columns = data.schema.columns = 8;
  return data;
}

}  // namespace

TEST_CASE("every split is the best, for each criterion, kind of weight and least leaf") {
  const std::size_t classes = GENERATE(0U, 2U, 5U);
  const int variant = GENERATE(0, 1, 2, 3);
  CAPTURE(classes, variant);
  Problem problem =
      make_problem(narrow_table(300, 1), classes,
                   {.min_samples_leaf = variant % 2 == 1 ? 4 : 1, .use_histograms = variant != 2});
  if (classes > 0 && variant > 1) problem.parameters.criterion = Criterion::entropy;
  // One order of categories holds the best subset only for one output and no least leaf.
  if (classes < 3 && variant % 2 == 0) problem.parameters.categorical_features = {0};
  Random random(2);
  if (variant == 1)
    problem.data.weights = generate(300, [&](std::size_t) { return random.whole(4); });
  if (variant > 1)
    problem.data.weights = generate(300, [&](std::size_t) { return std::exp(random.normal()); });
  check_optimal(problem);
}

TEST_CASE("every split is the best among mostly-zero columns") {
  const std::size_t classes = GENERATE(0U, 3U);
  Dataset<double> data = mixed_table(90, 500, 4, 3);
  check_optimal(
      make_problem(data, classes, {.max_depth = 4, .min_samples_leaf = classes == 0 ? 1 : 2}));
}

TEST_CASE("every exact split is the best among more values than a byte can number") {
  const std::size_t classes = GENERATE(0U, 3U);
  Random random(4);
  const Numbers values = generate(
      2 * 700, [&](std::size_t) { return random.uniform() < 0.1 ? missing : random.normal(); });
  const Dataset<double> data =
      table(2, values, generate(700, [&](std::size_t row) {
              return random.normal() + (std::isnan(values[2 * row]) ? 1 : values[2 * row]);
            }));
  check_optimal(make_problem(data, classes, {.max_depth = 6, .use_histograms = false}));
}

TEST_CASE("every split is the best in nodes too large for narrow sums") {
  Random random(5);
  const Numbers values = generate(20'000, [&](std::size_t) { return random.whole(40); });
  const Dataset<double> data = table(1, values, generate(20'000, [&](std::size_t row) {
                                       return random.normal() + std::sin(values[row]);
                                     }));
  check_optimal(make_problem(data, 0, {.max_depth = 4}));
}

}  // namespace snapml::test::on_backend
