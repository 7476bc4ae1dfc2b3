// The parameters and the model of PCA and TruncatedSVD.
#pragma once

#include "snapml/comm/communicator.hpp"
#include "snapml/core/amount.hpp"
#include "snapml/core/dataset.hpp"
#include "snapml/core/progress.hpp"

namespace snapml {

enum class SvdSolver { full, randomized };

/// scikit-learn's other exact solvers are other names for ours.
constexpr auto choices(SvdSolver /*tag*/) {
  using Choice = detail::Choice<SvdSolver>;
  return std::array{Choice{"full", SvdSolver::full}, Choice{"randomized", SvdSolver::randomized},
                    Choice{"covariance_eigh", SvdSolver::full}, Choice{"arpack", SvdSolver::full}};
}

// clang-format off
#define SNAPML_SKETCH_PARAMETERS(P)                                                               \
  P(int, n_oversamples, 10, from_to(1, 1'000'000),                                                \
    "The randomized solver's vectors beyond n_components.")                                       \
  P(std::int64_t, random_state, 0, at_least(0),                                                   \
    "The seed of all sampling.")

#define SNAPML_PCA_PARAMETERS(P)                                                                  \
  P(std::optional<Amount>, n_components, {}, at_least(1),                                         \
    "How many to keep, or the share of the variance that they must explain. If auto, all.")       \
  P(bool, whiten, false, any(),                                                                   \
    "Whether transform scales each component to variance 1.")                                     \
  P(std::optional<SvdSolver>, svd_solver, {}, any(),                                              \
    "If auto, full unless the rows are dense and that would take much longer.")                   \
  P(std::optional<int>, iterated_power, {}, at_least(0),                                          \
    "The randomized solver's power iterations. If auto, 7 for few components and otherwise 4.")   \
  SNAPML_SKETCH_PARAMETERS(P)

#define SNAPML_TRUNCATED_SVD_PARAMETERS(P)                                                        \
  P(int, n_components, 2, at_least(1),                                                            \
    "How many to keep.")                                                                          \
  P(std::optional<SvdSolver>, algorithm, {}, any(),                                               \
    "If auto, randomized unless full takes no longer.")                                           \
  P(int, n_iter, 5, at_least(0),                                                                  \
    "The randomized solver's power iterations.")                                                  \
  SNAPML_SKETCH_PARAMETERS(P)
// clang-format on

/// See docs/decomposition.md.
struct PcaParameters {
  SNAPML_DECLARE_PARAMETERS(SNAPML_PCA_PARAMETERS)
};

struct TruncatedSvdParameters {
  SNAPML_DECLARE_PARAMETERS(SNAPML_TRUNCATED_SVD_PARAMETERS)
};

/// What belongs to one fit rather than to the estimator.
struct ProjectionOptions {
  /// It is called after each power iteration.
  Callback callback{};
  /// Each rank passes its own rows, and all get the same model.
  Communicator* communicator = nullptr;
};

/// Trained components: plain host data, wherever they were trained.
struct ProjectionModel {
  Schema schema;
  /// What is taken from each row: the columns' means for PCA, and zeros for TruncatedSVD.
  std::vector<double> mean;
  /// A row of length 1 for each, whose largest entry is positive.
  Table components;
  std::vector<double> singular_values;
  std::vector<double> explained_variance;
  double total_variance = 0;
  /// The mean variance along the directions that were left out.
  double noise_variance = 0;
  std::uint32_t whitens = 0;
  /// 1 if products in floats would lose some component.
  std::uint32_t needs_doubles = 0;

  std::vector<double> explained_variance_ratio() const {
    std::vector<double> shares = explained_variance;
    for (double& share : shares) share = total_variance > 0 ? share / total_variance : 0;
    return shares;
  }

  /// What a transformed value is multiplied by to give the row's product with the component.
  double spread(std::size_t component) const {
    return whitens != 0 ? std::sqrt(explained_variance[component]) : 1;
  }

  /// Whether a model read from a file is safe to use.
  [[gnu::cold]] bool is_sound() const {
    const std::size_t count = singular_values.size();
    return schema.is_consistent() && count > 0 && count <= schema.columns &&
           mean.size() == schema.columns && components.rows == count &&
           components.columns == schema.columns &&
           components.values.size() == count * schema.columns &&
           explained_variance.size() == count && detail::all_finite(mean) &&
           detail::all_finite(components.values) && detail::all_finite(explained_variance) &&
           *std::min_element(explained_variance.begin(), explained_variance.end()) >= 0;
  }

  template <class Archive, class Self>
  static void transfer(Archive& archive, Self& self) {
    archive(self.schema, self.mean, self.components, self.singular_values, self.explained_variance,
            self.total_variance, self.noise_variance, self.whitens, self.needs_doubles);
  }
};

}  // namespace snapml
