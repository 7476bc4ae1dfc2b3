#pragma once

#include <optional>
#include <span>
#include <vector>

#include "snapml/backend/column_statistics.hpp"
#include "snapml/backend/cpu/cart/cart_builder.hpp"
#include "snapml/backend/cpu/cholesky.hpp"
#include "snapml/backend/cpu/column_descent.hpp"
#include "snapml/backend/cpu/dual_descent.hpp"
#include "snapml/backend/cpu/linear_prediction.hpp"
#include "snapml/backend/cpu/points/projector.hpp"
#include "snapml/backend/cpu/points/shipper.hpp"
#include "snapml/backend/cpu/prediction/tree_prediction.hpp"
#include "snapml/backend/cpu/tree_builder.hpp"
#include "snapml/core/dataset.hpp"

namespace snapml {

/// The processor as a backend. Users set its two fields. Its functions, and the types that
/// they return, are all that a trainer asks of any backend; each works on this rank's rows.
struct Cpu {
  /// 0 takes as many as OpenMP, the affinity mask and the CPU quota allow.
  int threads = 0;
  /// The widest that the processor has, unless set.
  std::optional<InstructionSet> instruction_set{};

  using BinnedMatrix = detail::cpu::BinnedMatrix;
  using Scores = detail::cpu::Scores;
  using Gradients = detail::cpu::Gradients;
  using TreeBuilder = detail::cpu::TreeBuilder;
  using CodeTable = detail::cpu::CodeTable;
  using CartBuilder = detail::cpu::CartBuilder;
  using Design = detail::cpu::Design;
  using DualDescent = detail::cpu::DualDescent;
  using ColumnDescent = detail::cpu::ColumnDescent;
  using PointSet = detail::cpu::PointSet;
  using Projector = detail::cpu::Projector;

  /// The threads for work that a trainer does on the host.
  detail::ThreadTeam host_team() const { return detail::ThreadTeam(threads); }
  detail::Host host() const { return {host_team(), instruction_set_in_use()}; }

  /// This backend, with what was left to it cut down to one rank's share of the machine.
  Cpu for_rank(NodeShare node) const {
    return {detail::threads_for_rank(threads, node), instruction_set};
  }

  InstructionSet instruction_set_in_use() const {
    const InstructionSet best = best_instruction_set();
    if (instruction_set > best) {
      detail::fail<ParameterError>("instruction_set is ", to_string(*instruction_set),
                                   ", but the widest that this processor runs is ",
                                   to_string(best));
    }
    return instruction_set.value_or(best);
  }

  /// All input passes through this first. The host can read what comes out, except that dense
  /// features may have to be asked for with `Dataset::on_host`.
  template <class Scalar>
  static const Dataset<Scalar>& admit(const Dataset<Scalar>& data) {
    return data;
  }

  template <class Number>
  static Values admit(std::span<const Number> numbers) {
    return numbers;
  }

  /// The same data, wherever the backend can best read it again and again.
  template <class Scalar>
  static Dataset<Scalar> keep_near(const Dataset<Scalar>& data) {
    return data;
  }

  template <class Scalar>
  auto summarize_columns(const MatrixView<Scalar>& matrix, const detail::RowWeights& weights,
                         std::size_t columns) const {
    return detail::summarize_columns(host_team(), matrix, weights, columns);
  }

  template <class Scalar>
  auto sample_features(const MatrixView<Scalar>& matrix, const detail::RowWeights& weights,
                       std::span<const std::uint32_t> rows, const detail::Binning& binning,
                       detail::Interval features) const {
    return detail::sample_features(host_team(), matrix, weights, rows, binning, features);
  }

  template <class Scalar>
  auto find_fraction(const MatrixView<Scalar>& matrix,
                     std::span<const std::uint8_t> checked) const {
    return detail::find_fraction(matrix, checked);
  }

  template <class Scalar>
  BinnedMatrix bin(const MatrixView<Scalar>& matrix, const detail::Binning& binning) const {
    return {host_team(), instruction_set_in_use(), matrix, binning};
  }

  /// Backends on which up to `trees` independent trees can grow at once, each from a host thread of
  /// its own. That pays only for trees too small to be worth their threads' meetings.
  std::vector<Cpu> share_among(std::size_t trees, const BinnedMatrix& matrix) const {
    const std::size_t shares = std::min(trees, host_team().size());
    const double cost = static_cast<double>(matrix.rows) * (matrix.layout.cost_per_row + 8) +
                        static_cast<double>(16 * matrix.layout.cells);
    if (shares == 1 || cost > 5e5 * static_cast<double>(shares)) return {*this};
    return std::vector(shares, Cpu{1, instruction_set});
  }

  Scores make_scores(std::size_t rows, std::span<const double> base,
                     std::span<const double> initial) const {
    return {host_team(), instruction_set_in_use(), rows, base, initial};
  }

  Gradients make_gradients(std::size_t rows, detail::Targets targets,
                           const detail::RowWeights& weights) const {
    return {host_team(), instruction_set_in_use(), rows, targets, weights};
  }

  TreeBuilder make_tree_builder(const BinnedMatrix& matrix,
                                const detail::RowWeights& weights) const {
    return {host_team(), instruction_set_in_use(), matrix, weights};
  }

  /// The table has the rows of all ranks.
  template <class Scalar>
  CodeTable encode(const MatrixView<Scalar>& matrix, const detail::Binning& binning,
                   Communicator& ranks) const {
    return {host_team(), instruction_set_in_use(), matrix, binning, ranks};
  }

  /// Decision trees grow best each on a thread of its own, if there are enough to go round.
  std::vector<Cpu> share_among(std::size_t trees, const CodeTable& /*table*/) const {
    const std::size_t shares = std::min(trees, host_team().size());
    if (2 * shares <= host_team().size() || shares == 1) return {*this};
    return std::vector(shares, Cpu{1, instruction_set});
  }

  CartBuilder make_cart_builder(const CodeTable& table, const detail::CartRows& rows) const {
    return {host_team(), instruction_set_in_use(), table, rows};
  }

  /// These two take rows that are not CSC. `plans` belongs to the trees, or is null.
  template <class Scalar>
  void add_trees(const MatrixView<Scalar>& matrix, const detail::ForestView& forest,
                 std::span<double> scores, const detail::PredictionPlans* plans) const {
    detail::cpu::predict_trees({threads, instruction_set_in_use(), forest, plans}, matrix,
                               {.scores = scores.data()});
  }

  template <class Scalar>
  void find_leaves(const MatrixView<Scalar>& matrix, const detail::ForestView& forest,
                   std::span<std::uint32_t> leaves, const detail::PredictionPlans* plans) const {
    detail::cpu::predict_trees({threads, instruction_set_in_use(), forest, plans}, matrix,
                               {.positions = leaves.data()});
  }

  template <class Scalar>
  Design make_design(const MatrixView<Scalar>& matrix, std::size_t columns,
                     const detail::Responses& responses) const {
    return {share_rows(matrix, columns, responses.outputs), responses};
  }

  static DualDescent make_dual_descent(Design& design, const detail::RowLoss& loss, double l2) {
    return {design, loss, l2};
  }

  ColumnDescent make_column_descent(std::vector<detail::Coordinate> coordinates,
                                    const detail::RowCurvatures& curvatures) const {
    return {host_team(), instruction_set_in_use(), std::move(coordinates), curvatures};
  }

  double factorise(detail::SquareMatrix& matrix) const {
    return detail::cpu::factorise(host_team(), instruction_set_in_use(), matrix);
  }

  template <class Scalar>
  void add_products(const MatrixView<Scalar>& matrix, std::span<const double> coefficients,
                    std::size_t outputs, std::span<double> scores) const {
    detail::cpu::add_products(share_rows(matrix, coefficients.size() / outputs - 1, outputs),
                              coefficients, outputs, scores);
  }

  template <class Scalar, class Cell>
  void write_cosines(const MatrixView<Scalar>& matrix, std::span<const double> frequencies,
                     std::size_t outputs, double scale, Cell* cells) const {
    detail::cpu::write_cosines(share_rows(matrix, frequencies.size() / outputs - 1, outputs),
                               frequencies, outputs, scale, cells);
  }

  PointSet make_point_set(const detail::Space& space) const { return {host(), space}; }
  Projector make_projector(const detail::Points& points) const { return {host(), points}; }

  /// Writes a row of totals for each source, with one for each target.
  void ship(const detail::Shipping& shipping, double* totals) const {
    const detail::Host own = host();
    shipping.ground.bins.holds_floats() ? detail::cpu::Shipper<float>(own, shipping).ship(totals)
                                        : detail::cpu::Shipper<double>(own, shipping).ship(totals);
  }

 private:
  template <class Scalar>
  detail::cpu::SharedRows share_rows(const MatrixView<Scalar>& matrix, std::size_t columns,
                                     std::size_t outputs) const {
    return {host_team(), instruction_set_in_use(), matrix, columns, outputs};
  }
};

}  // namespace snapml
