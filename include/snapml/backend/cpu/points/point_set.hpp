#pragma once

#include "snapml/backend/cpu/points/dense_points.hpp"
#include "snapml/backend/cpu/points/sparse_points.hpp"

namespace snapml::detail::cpu {

/// Points that are ready to be compared with others, which have their columns and distance.
class PointSet {
 public:
  PointSet(const Host& host, const Space& space) {
    if (space.is_very_sparse()) {
      sparse_ = std::make_shared<SparsePoints>(host, space);
    } else {
      dense_ = std::make_shared<DensePoints>(space);
    }
  }

  /// Offers the rows to each query's sieve. Many threads may call this at once.
  void sift(const Host& host, const Space& queries, const Sifting& sifting) const {
    dense_ ? dense_->sift(host, queries, sifting) : sparse_->sift(host, queries, sifting);
  }

  /// Hands over the keys between all rows and all targets. The distance is not the inner product.
  void measure(const Host& host, const Space& targets, Accuracy accuracy, TileReader read) {
    dense_ ? dense_->measure(host, targets, accuracy, read)
           : sparse_->measure(host, targets, accuracy, read);
  }

  /// Sets each row's label to its nearest centre, or the first of several. The centres are dense.
  void label(const Host& host, const Space& centres, Assignment& assignment) {
    dense_ ? dense_->label(host, centres, assignment) : sparse_->label(host, centres, assignment);
  }

 private:
  std::shared_ptr<DensePoints> dense_;
  std::shared_ptr<SparsePoints> sparse_;
};

}  // namespace snapml::detail::cpu
