// The trainers must run on any backend. This one hides all of the CPU backend but the operations
// that docs/architecture.md lists, so that they cannot come to lean on anything else.

#include "support.hpp"

using namespace snapml;
using namespace snapml::test;

namespace {

class Opaque : Cpu {
 public:
  class TreeBuilder;
  class Gradients;

  class BinnedMatrix {
    friend Opaque;
    template <class Scalar>
    BinnedMatrix(const Cpu& cpu, const MatrixView<Scalar>& matrix, const detail::Binning& binning)
        : inner_(cpu.bin(matrix, binning)) {}
    Cpu::BinnedMatrix inner_;
  };

  class Scores : Cpu::Scores {
    friend Opaque;
    friend TreeBuilder;
    friend Gradients;
    using Inner = Cpu::Scores;
    explicit Scores(Inner inner) : Inner(std::move(inner)) {}

   public:
    using Inner::add_all;
    using Inner::fix_softmax;
    using Inner::read;
    using Inner::read_all;
  };

  class Gradients : Cpu::Gradients {
    friend Opaque;
    friend TreeBuilder;
    using Inner = Cpu::Gradients;
    explicit Gradients(Inner inner) : Inner(std::move(inner)) {}

   public:
    using Inner::assign;
    template <class... Rest>
    auto compute(const detail::Loss& loss, const Scores& scores, const Rest&... rest) {
      return Inner::compute(loss, scores, rest...);
    }
  };

  class TreeBuilder : Cpu::TreeBuilder {
    friend Opaque;
    using Inner = Cpu::TreeBuilder;
    TreeBuilder(const Cpu& cpu, const Cpu::BinnedMatrix& matrix, const detail::RowWeights& weights)
        : Inner(cpu.host_team(), cpu.instruction_set_in_use(), matrix, weights) {}

   public:
    using Inner::batch_rows;
    using Inner::find_splits;
    using Inner::for_each_row;
    using Inner::partition;
    using Inner::select_rows;
    auto begin_tree(const Gradients& gradients) { return Inner::begin_tree(gradients); }
    void add_leaf_values(const Tree& tree, std::span<const double> values, Scores& scores,
                         std::size_t output) {
      Inner::add_leaf_values(tree, values, scores, output);
    }
  };

  class Design : Cpu::Design {
    friend Opaque;
    using Inner = Cpu::Design;
    explicit Design(Inner inner) : Inner(std::move(inner)) {}

   public:
    using Inner::accept;
    using Inner::centre;
    using Inner::costs;
    using Inner::evaluate;
    using Inner::extract;
    using Inner::hessian;
    using Inner::measure_columns;
    using Inner::read_curvatures;
    using Inner::set_ruler;
    using Inner::slope_along;
    using Inner::triangularise;
  };

  class CodeTable {
    friend Opaque;
    template <class Scalar>
    CodeTable(const Cpu& cpu, const MatrixView<Scalar>& matrix, const detail::Binning& binning)
        : inner_(cpu.encode(matrix, binning)) {}
    Cpu::CodeTable inner_;
  };

  // These have nothing public but their operations.
  using Cpu::CartBuilder;
  using Cpu::ColumnDescent;
  using Cpu::DualDescent;

  using Cpu::add_products;
  using Cpu::add_trees;
  using Cpu::admit;
  using Cpu::factorise;
  using Cpu::find_fraction;
  using Cpu::find_leaves;
  using Cpu::host_team;
  using Cpu::keep_near;
  using Cpu::make_column_descent;
  using Cpu::sample_features;
  using Cpu::summarize_columns;
  using Cpu::write_cosines;

  Opaque() : Cpu() {}

  template <class Scalar>
  BinnedMatrix bin(const MatrixView<Scalar>& matrix, const detail::Binning& binning) const {
    return {*this, matrix, binning};
  }
  template <class Scalar>
  CodeTable encode(const MatrixView<Scalar>& matrix, const detail::Binning& binning) const {
    return {*this, matrix, binning};
  }
  CartBuilder make_cart_builder(const CodeTable& table, const detail::CartRows& rows) const {
    return Cpu::make_cart_builder(table.inner_, rows);
  }
  template <class Codes>
  std::vector<Opaque> share_among(std::size_t /*trees*/, const Codes& /*codes*/) const {
    return {*this};
  }
  template <class... Arguments>
  Scores make_scores(const Arguments&... arguments) const {
    return Scores(Cpu::make_scores(arguments...));
  }
  template <class... Arguments>
  Gradients make_gradients(const Arguments&... arguments) const {
    return Gradients(Cpu::make_gradients(arguments...));
  }
  template <class... Arguments>
  Design make_design(const Arguments&... arguments) const {
    return Design(Cpu::make_design(arguments...));
  }
  static DualDescent make_dual_descent(Design& design, const detail::RowLoss& loss, double l2) {
    return Cpu::make_dual_descent(design, loss, l2);
  }
  TreeBuilder make_tree_builder(const BinnedMatrix& matrix,
                                const detail::RowWeights& weights) const {
    return {*this, matrix.inner_, weights};
  }
};

}  // namespace

TEST_CASE("the trainers ask nothing of a backend beyond its listed operations") {
  const Dataset<double> data = with_classes(mixed_table(300, 0, 4, 1), 3);
  const SnapBoostParameters parameters{.max_num_round = 3, .categorical_features = {0}};
  const auto other = SnapBoostClassifier<double, Opaque>(parameters).fit(data);
  CHECK(largest_difference(
            other.predict_raw(data).values,
            SnapBoostClassifier<double>(parameters).fit(data).predict_raw(data).values) < 1e-5);
  const RandomForestParameters forest{.n_estimators = 3, .oob_score = true};
  CHECK((model_bytes(RandomForestClassifier<double, Opaque>(forest).fit(data)) ==
         model_bytes(RandomForestClassifier<double>(forest).fit(data))));
  const Dataset<double> line = table(1, {0, 1, 2}, {1, 3, 5});
  CHECK(LinearRegression<double, Opaque>({.regularizer = 0}).fit(line).coef().values[0] ==
        Approx(2));
}
