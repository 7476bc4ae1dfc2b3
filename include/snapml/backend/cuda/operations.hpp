// The CUDA backend's own types, declared only. The CPU backend's namesakes say what they do.
#pragma once

#include <array>
#include <memory>

#include "snapml/backend/cart.hpp"
#include "snapml/backend/host/host.hpp"
#include "snapml/backend/linear.hpp"
#include "snapml/backend/points.hpp"
#include "snapml/backend/projection.hpp"
#include "snapml/backend/transport.hpp"
#include "snapml/math/sampling.hpp"
#include "snapml/math/split_gain.hpp"

namespace snapml::detail {
class Space;
}

namespace snapml::detail::cuda {

struct CodeTable {
  struct State;
  std::shared_ptr<State> state;
};

struct BinnedMatrix {
  struct State;
  std::shared_ptr<State> state;
};

struct Scores {
  struct State;
  std::shared_ptr<State> state;

  void read(std::span<const std::uint32_t> rows, std::span<double> scores) const;
  void read_all(std::span<double> scores) const;
  void fix_softmax();
  void add_all(std::size_t output, std::span<const double> amounts);
};

struct Gradients {
  struct State;
  std::shared_ptr<State> state;

  GradientSurvey compute(const Loss& loss, const Scores& scores, std::size_t output,
                         DerivativePair prescale, const Rounding& rounding, double damping);
  GradientSurvey assign(std::span<const double> gradients, std::span<const double> hessians,
                        std::size_t output, DerivativePair prescale, const Rounding& rounding,
                        double damping);
};

struct TreeBuilder {
  using Tree = GrowingTree<GradientSum>;
  struct State;
  std::shared_ptr<State> state;

  void select_rows(const RowSampler& sampler, std::span<const std::uint8_t> excluded);
  RootTotals<GradientSum> begin_tree(const Gradients& gradients);
  static std::uint64_t batch_rows() { return UINT64_MAX; }
  std::vector<Split<GradientSum>> find_splits(const Tree& tree, Interval level, bool is_last,
                                              const NewtonCriterion& criterion,
                                              const FeatureSampler& sampler, Communicator& ranks);
  std::vector<NodeSize> partition(const Tree& tree, Interval level);
  void for_each_row(std::size_t leaf, FunctionRef<void(std::size_t)> visit) const;
  void add_leaf_values(const Tree& tree, std::span<const double> values, Scores& scores,
                       std::size_t output);
};

struct CartBuilder {
  struct State;
  std::shared_ptr<State> state;

  RootTotals<CartCriterion::Sum> begin_tree(const Bag& bag);
  static std::uint64_t batch_rows() { return UINT64_MAX; }
  std::vector<CartSplit> find_splits(const CartTree& tree, Interval level, bool is_last,
                                     const CartCriterion& criterion, const FeatureOrders& sampler,
                                     Communicator& ranks);
  std::vector<NodeSize> partition(const CartTree& tree, Interval level);
  void read_leaf(std::size_t node, LeafContents& leaf);
};

struct Design {
  struct State;
  std::shared_ptr<State> state;

  LinearCosts costs(std::size_t outputs) const;
  ColumnMoments measure_columns();
  void centre(const Vector& centres, bool is_far);
  void set_ruler(Vector ruler);
  LossSums evaluate(const RowLoss& loss, std::span<const double> coefficients, PassOptions options,
                    std::span<double> gradient);
  void accept();
  double slope_along(const RowLoss& loss, double step) const;
  SquareMatrix hessian(const RowLoss& loss, std::size_t output, std::size_t other, double budget,
                       RandomKey key, bool precise, double& taken) const;
  Vector read_curvatures(const RowLoss& loss, std::size_t output) const;
  void extract(std::span<const std::uint32_t> indices, std::span<Column> columns);
  SquareMatrix triangularise(bool has_intercept, double target_shift) const;
};

struct DualDescent {
  struct State;
  std::shared_ptr<State> state;

  /// All of a GPU's blocks step on one copy of the model.
  static std::size_t threads() { return 1; }
  double sum_of_squared_lengths() const;
  std::array<double, 2> signed_totals() const;
  DualEpoch epoch(const Vector& model, double bias, const Damping& damping, RandomKey key,
                  Vector& change);
  double push(double momentum, double bias, Vector& change);
  void undo();
  DualCheck check(const Vector& coefficients, std::array<double, 2> scales, Vector& image);
  void start_at(const Vector& coefficients);
  void scale(std::array<double, 2> scales);
  Vector centred(Vector model) const;
  Vector uncentred(Vector coefficients) const;
};

struct ColumnDescent {
  struct State;
  std::shared_ptr<State> state;

  Vector values() const;
  double epoch_cost() const;
  double epoch(bool all, RandomKey key, RankSteps* ranks);
  SquareMatrix hessian() const;
};

struct PointSet {
  struct State;
  std::shared_ptr<State> state;

  void sift(const Host& host, const Space& queries, const Sifting& sifting) const;
  void measure(const Host& host, const Space& targets, Accuracy accuracy, TileReader read);
  void label(const Host& host, const Space& centres, Assignment& assignment);
};

struct Projector {
  struct State;
  std::shared_ptr<State> state;

  Scatter scatter(const Centring& centring) const;
  void apply(const Centring& centring, Tall& vectors);
  Table project(const Centring& centring, const Tall& basis) const;
  SquareMatrix scatter_along(const Centring& centring, const Tall& basis) const;
};

}  // namespace snapml::detail::cuda
