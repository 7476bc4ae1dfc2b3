#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "snapml/backend/cuda/operations.hpp"
#include "snapml/core/dataset.hpp"
#include "snapml/core/threads.hpp"
#include "snapml/math/tree_walk.hpp"

namespace snapml {
namespace detail {

struct PredictionPlans;

namespace cuda {

/// For each device, the bytes that a backend and its copies hold there.
using MemoryUse = std::array<std::atomic<std::size_t>, 256>;

/// A copy on the host, or null if the host can read the bytes where they are.
std::shared_ptr<const void> copy_if_on_device(const void* start, std::size_t bytes);

}  // namespace cuda
}  // namespace detail

/// NVIDIA GPUs as a backend. A program that uses it links snapml::cuda. Users set the first three
/// fields, and may ask about the devices; `Cpu` says what the other functions do.
struct Cuda {
  /// For the work that stays on the host. 0 takes as many as `Cpu` would.
  int threads = 0;
  /// A forest uses them all, and anything else the first. Empty means the current device
  /// or, if that is 0, a rank's share of its machine's devices.
  std::vector<int> device_ids{};
  /// The most bytes to hold on each device. 0 allows whatever is free.
  std::size_t memory_limit = 0;
  std::shared_ptr<detail::cuda::MemoryUse> memory_use = std::make_shared<detail::cuda::MemoryUse>();

  /// 0 if there is no GPU, or no driver.
  static int device_count();
  /// The devices that would be used. Throws a DeviceError if one is missing.
  std::vector<int> devices_in_use() const;

  using BinnedMatrix = detail::cuda::BinnedMatrix;
  using Scores = detail::cuda::Scores;
  using Gradients = detail::cuda::Gradients;
  using TreeBuilder = detail::cuda::TreeBuilder;
  using CodeTable = detail::cuda::CodeTable;
  using CartBuilder = detail::cuda::CartBuilder;
  using Design = detail::cuda::Design;
  using DualDescent = detail::cuda::DualDescent;
  using ColumnDescent = detail::cuda::ColumnDescent;
  using PointSet = detail::cuda::PointSet;
  using Projector = detail::cuda::Projector;
  using AnyMatrix = detail::AnyMatrix;

  detail::ThreadTeam host_team() const { return detail::ThreadTeam(threads); }
  detail::Host host() const { return {host_team(), best_instruction_set()}; }
  Cuda for_rank(NodeShare node) const;

  template <class Scalar>
  Dataset<Scalar> admit(const Dataset<Scalar>& data) const;
  template <class Number>
  Values admit(std::span<const Number> numbers) const {
    devices_in_use();
    const auto copy = detail::cuda::copy_if_on_device(numbers.data(), numbers.size_bytes());
    if (!copy) return numbers;
    const auto* first = static_cast<const Number*>(copy.get());
    return std::vector<double>(first, first + numbers.size());
  }
  template <class Scalar>
  Dataset<Scalar> keep_near(const Dataset<Scalar>& data) const;

  template <class Scalar>
  std::vector<detail::ColumnSummary> summarize_columns(const MatrixView<Scalar>& matrix,
                                                       const detail::RowWeights& weights,
                                                       std::size_t columns) const;
  template <class Scalar>
  std::vector<detail::ColumnSample<Scalar>> sample_features(const MatrixView<Scalar>& matrix,
                                                            const detail::RowWeights& weights,
                                                            std::span<const std::uint32_t> rows,
                                                            const detail::Binning& binning,
                                                            detail::Interval features) const;
  template <class Scalar>
  std::optional<std::pair<std::size_t, std::size_t>> find_fraction(
      const MatrixView<Scalar>& matrix, std::span<const std::uint8_t> checked) const;

  BinnedMatrix bin(const AnyMatrix& matrix, const detail::Binning& binning) const;
  std::vector<Cuda> share_among(std::size_t /*trees*/, const BinnedMatrix& /*matrix*/) const {
    return {*this};
  }
  Scores make_scores(std::size_t rows, std::span<const double> base,
                     std::span<const double> initial) const;
  Gradients make_gradients(std::size_t rows, detail::Targets targets,
                           const detail::RowWeights& weights) const;
  TreeBuilder make_tree_builder(const BinnedMatrix& matrix,
                                const detail::RowWeights& weights) const;

  CodeTable encode(const AnyMatrix& matrix, const detail::Binning& binning,
                   Communicator& ranks) const;
  std::vector<Cuda> share_among(std::size_t trees, const CodeTable& table) const;
  CartBuilder make_cart_builder(const CodeTable& table, const detail::CartRows& rows) const;

  void add_trees(const AnyMatrix& matrix, const detail::ForestView& forest,
                 std::span<double> scores, const detail::PredictionPlans* plans) const;
  void find_leaves(const AnyMatrix& matrix, const detail::ForestView& forest,
                   std::span<std::uint32_t> leaves, const detail::PredictionPlans* plans) const;

  Design make_design(const AnyMatrix& matrix, std::size_t columns,
                     const detail::Responses& responses) const;
  static DualDescent make_dual_descent(Design& design, const detail::RowLoss& loss, double l2);
  ColumnDescent make_column_descent(const std::vector<detail::Coordinate>& coordinates,
                                    const detail::RowCurvatures& curvatures) const;
  double factorise(detail::SquareMatrix& matrix) const;
  void add_products(const AnyMatrix& matrix, std::span<const double> coefficients,
                    std::size_t outputs, std::span<double> scores) const;
  template <class Cell>
  void write_cosines(const AnyMatrix& matrix, std::span<const double> frequencies,
                     std::size_t outputs, double scale, Cell* cells) const;

  PointSet make_point_set(const detail::Space& space) const;
  Projector make_projector(const detail::Points& points) const;
  void ship(const detail::Shipping& shipping, double* totals) const;
};

}  // namespace snapml
