#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "snapml/estimator/fitted.hpp"
#include "snapml/tree/tree_text.hpp"

namespace snapml {

/// For each row and tree, row by row, the number of the leaf that the row ends in.
struct LeafIndices {
  std::size_t rows = 0;
  std::size_t trees = 0;
  std::vector<std::uint32_t> values;

  std::uint32_t operator()(std::size_t row, std::size_t tree) const {
    return values[row * trees + tree];
  }
};

namespace detail {

/// What every estimator that is made of trees can tell about them. A layer over `Base`.
template <class Base>
class TreeInspector : public Base {
 public:
  using Base::Base;
  using typename Base::Scalar;

  std::size_t trees() const { return this->model().forest.trees(); }

  /// The most splits on the way to any leaf.
  std::size_t depth() const { return this->model().forest.depth(); }

  /// They add up to 1, unless no split gained anything.
  std::vector<double> feature_importances() const { return this->model().feature_importances(); }

  /// The numbers are those that the text of a tree shows.
  LeafIndices apply(const Rows<Scalar>& rows) const {
    const auto& model = this->model();
    const Dataset<Scalar> data =
        conform(this->backend().template admit<Scalar>(rows), model.schema).with_whole_rows();
    LeafIndices leaves{data.rows(), trees(), std::vector<std::uint32_t>(data.rows() * trees())};
    this->backend().find_leaves(data.features, model.view(), leaves.values, &model.plans);
    return leaves;
  }

  std::string export_text(std::size_t tree = 0) const { return text_of(tree).outline(); }
  std::string export_graphviz(std::size_t tree = 0) const { return text_of(tree).graphviz(); }

 private:
  TreeText text_of(std::size_t tree) const {
    const auto& model = this->model();
    if constexpr (requires { model.leaf_weights; }) {
      return {model, model.view(), tree, model.leaf_weights};
    } else {
      return {model, model.view(), tree};
    }
  }
};

}  // namespace detail
}  // namespace snapml
