// Points with so few entries that only those are multiplied.
#pragma once

#include <mutex>

#include "snapml/backend/cpu/points/sparse_labelling.hpp"

namespace snapml::detail::cpu {

class SparsePoints {
 public:
  SparsePoints(const Host& host, const Space& space) : own_(host, space, Vector(space.columns())) {}

  /// A query's products come from the lists of rows that have each of its columns.
  void sift(const Host& host, const Space& queries, const Sifting& sifting) const {
    const Space& space = own_.space;
    std::call_once(has_columns_, [&] {
      columns_ = collect_csr<double>(space.columns(), [&](auto emit) {
        for (std::size_t row = 0; row < space.rows(); ++row)
          space.for_each_entry(row, [&](std::size_t column, double value) {
            emit(column, row, value * space.factor(row));
          });
      });
    });
    const Expansion theirs(host, queries, own_.origin);
    host.team.run_blocks(queries.rows(), 16, [&](Interval block, std::size_t thread) {
      Vector products(space.rows());
      for (std::size_t query = block.begin; query < block.end; ++query) {
        const std::size_t end = sifting.only_earlier ? query : space.rows();
        queries.for_each_entry(query, [&](std::size_t column, double value) {
          if (value != 0) add_column(column, value * queries.factor(query), end, products.data());
        });
        offer_all(*sifting.sieves[thread], query, theirs.lengths[query], {products.data(), end});
      }
    });
  }

  void measure(const Host& host, const Space& targets, Accuracy /*accuracy*/,
               TileReader read) const {
    const Expansion theirs(host, targets, own_.origin);
    const std::size_t most = targets_abreast<double>(own_.space);
    for (std::size_t first = 0; first < targets.rows(); first += most) {
      const Interval wanted{first, std::min(targets.rows(), first + most)};
      const std::size_t width = round_up(wanted.size(), 8);
      const Buffer<double> lines = theirs.coefficients(host, wanted, width);
      Buffer<double> products(host.team.size() * width);
      const auto multiply = [&](std::size_t row, std::size_t thread) {
        multiply_sparse_row(host.set, own_.space, row, {lines.data(), width},
                            &products[thread * width]);
        return &std::as_const(products)[thread * width];
      };
      own_.read_tiles(host, theirs, wanted, multiply, read);
    }
  }

  void label(const Host& host, const Space& centres, Assignment& assignment) const {
    const Expansion theirs(host, centres, own_.origin);
    const double largest = std::max(own_.space.largest(), centres.largest());
    largest > 1e-10 && largest < 1e14
        ? SparseLabeller<float>(own_, theirs, assignment.labels).label(host)
        : SparseLabeller<double>(own_, theirs, assignment.labels).label(host);
  }

 private:
  void add_column(std::size_t column, double factor, std::size_t end,
                  double* __restrict products) const {
    const std::uint32_t* rows = columns_->indices.data();
    const double* values = columns_->values.data();
    const std::size_t first = columns_->starts[column];
    std::size_t last = columns_->starts[column + 1];
    if (end < own_.space.rows())
      last = static_cast<std::size_t>(std::lower_bound(rows + first, rows + last, end) - rows);
    for (std::size_t at = first; at < last; ++at) products[rows[at]] += factor * values[at];
  }

  /// It leaves the products zero.
  void offer_all(Sieve& sieve, std::size_t query, double length, std::span<double> products) const {
    const Distance distance = own_.space.distance();
    double limit = sieve.open(0, query);
    for (std::size_t row = 0; row < products.size(); ++row) {
      const auto found = ExpandedKey::of(distance, length + own_.lengths[row],
                                         std::exchange(products[row], 0), own_.longest);
      if (found.key - found.slack <= limit) [[unlikely]]
        limit = own_.offer(sieve, 0, row, found);
    }
    sieve.close(0);
  }

  Expansion own_;
  mutable std::once_flag has_columns_;
  mutable std::shared_ptr<CsrStorage<double>> columns_;
};

}  // namespace snapml::detail::cpu
