#pragma once

#include <functional>
#include <span>

#include "snapml/comm/communicator.hpp"
#include "snapml/core/dataset.hpp"
#include "snapml/core/progress.hpp"
#include "snapml/ensemble/snapboost_model.hpp"

namespace snapml {

/// A loss of your own. Both functions run on the thread that called `fit`, on this rank's rows.
/// Scores are raw, and row by row if there are several outputs. A classifier's targets are class
/// numbers. Weights are applied for you.
struct CustomLoss {
  /// Writes the first and second derivative in each score. Hessians must not be negative.
  std::function<void(std::span<const double> targets, std::span<const double> scores,
                     std::span<double> gradients, std::span<double> hessians)>
      derivatives{};
  /// Writes each row's loss. It is needed only where a loss is measured.
  std::function<void(std::span<const double> targets, std::span<const double> scores,
                     std::span<double> losses)>
      value{};

  explicit operator bool() const { return static_cast<bool>(derivatives); }
};

/// What belongs to one fit rather than to the estimator.
template <class Scalar>
struct SnapBoostOptions {
  /// These two take the place of the dataset's own.
  Values sample_weight{};
  Values offset{};
  const Dataset<Scalar>* validation = nullptr;
  Callback callback{};
  /// Each rank passes its own rows, and all get the model that one process would.
  Communicator* communicator = nullptr;
  Checkpoint checkpoint{};
  /// The new rounds are added to a copy of this model.
  const SnapBoostModel* continue_from = nullptr;
  CustomLoss loss{};
  /// Measuring it takes a pass over the rows each round.
  bool record_training_loss = false;
};

}  // namespace snapml
