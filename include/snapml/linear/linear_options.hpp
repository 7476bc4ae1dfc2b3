#pragma once

#include <optional>
#include <vector>

#include "snapml/comm/communicator.hpp"
#include "snapml/core/progress.hpp"
#include "snapml/linear/linear_model.hpp"

namespace snapml {

/// What belongs to one fit rather than to the estimator.
struct LinearOptions {
  /// These two take the place of the dataset's own.
  Values sample_weight{};
  Values offset{};
  Callback callback{};
  /// Each rank passes its own rows, and all get the same model.
  Communicator* communicator = nullptr;
  Checkpoint checkpoint{};
  /// A warm start, which is used if it has as many coefficients. It cannot change the optimum.
  const LinearModel* continue_from = nullptr;
  /// If it is set, a solver that factorises the features' or the rows' products leaves a square
  /// matrix there. Without a penalty, that has the singular values of the weighted features,
  /// centred if there is an intercept.
  Table* gram_root = nullptr;
};

/// The strengths of the penalty that `fit_path` solves for, each starting from the one before.
struct RegularizationPath {
  /// If empty, `count` of them fall evenly on a log scale. Under an L1 penalty they start at the
  /// least that zeroes every coefficient, and otherwise at the trace of the loss's Hessian.
  std::vector<double> regularizers{};
  int count = 20;
  /// The last as a share of the first: by default 1e-3 under an L1 penalty, and otherwise 1e-7.
  std::optional<double> last_share{};
};

}  // namespace snapml
