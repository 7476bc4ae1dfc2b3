// A model and the backend that applies it: all that predicting needs.
#pragma once

#include <memory>

#include "snapml/core/conform.hpp"

namespace snapml::detail {

/// Rows to fit or to predict for: a dataset, a view or an Eigen matrix.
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
