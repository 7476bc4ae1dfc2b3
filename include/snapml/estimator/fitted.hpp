// A model and the backend that applies it: all that predicting needs.
#pragma once

#include <memory>

#include "snapml/core/conform.hpp"
#include "snapml/core/threads.hpp"
#include "snapml/training/supervised_model.hpp"

namespace snapml::detail {

/// Rows to predict for: a dataset, a view or an Eigen matrix.
template <class Scalar>
struct Rows : Dataset<Scalar> {
  Rows(const Dataset<Scalar>& data) : Dataset<Scalar>(data) {}

  template <std::convertible_to<MatrixView<Scalar>> Matrix>
  Rows(const Matrix& matrix) : Dataset<Scalar>(MatrixView<Scalar>(matrix)) {}
};

/// The const functions are safe to call from many threads at once.
template <class ModelType, class ScalarType, class Backend>
class Fitted {
 public:
  using Scalar = ScalarType;
  using Model = ModelType;

  /// The scores before the link, with the dataset's offsets if it has any.
  Table predict_raw(const Rows<Scalar>& rows) const {
    const Model& fitted = model();
    const Dataset<Scalar>& data = backend_.template admit<Scalar>(rows);
    check_offsets(data.rows(), fitted.loss.outputs, data.offsets);
    return raw_scores(backend_, fitted, conform(data, fitted.schema));
  }

  bool is_fitted() const { return model_ != nullptr; }

  const Model& model() const {
    if (!is_fitted()) fail<NotFittedError>("the estimator is not fitted; call fit or load first");
    return *model_;
  }

  Backend& backend() { return backend_; }
  const Backend& backend() const { return backend_; }

 protected:
  explicit Fitted(Backend backend) : backend_(std::move(backend)) {}

  void set_model(std::shared_ptr<const Model> model) { model_ = std::move(model); }
  const std::shared_ptr<const Model>& shared_model() const { return model_; }

  /// Calls `work` for runs of the rows. A small batch does not pay for a thread team.
  void for_each_run(std::size_t rows, FunctionRef<void(Interval)> work) const {
    constexpr std::size_t run = 4096;
    if (rows <= run) return work({0, rows});
    backend_.host_team().run_blocks(rows, run, [&](Interval some, std::size_t) { work(some); });
  }

  /// Raw scores after the link.
  Table predict_linked(const Rows<Scalar>& rows) const {
    Table scores = predict_raw(rows);
    if (model_->loss.link() == Link::identity) return scores;
    for_each_run(scores.rows, [&](Interval some) {
      for (std::size_t row = some.begin; row < some.end; ++row)
        model_->loss.apply_link(scores.row(row).data());
    });
    return scores;
  }

  const Model& model_for(const RowView<Scalar>& row) const {
    if (row.size != row.unknown_size && row.size != model().schema.columns) {
      fail<DataError>("the row has ", row.size, " values; the model was trained on ",
                      model_->schema.columns);
    }
    return model();
  }

 private:
  Backend backend_;
  std::shared_ptr<const Model> model_;
};

}  // namespace snapml::detail
