#pragma once

#include <memory>

#include "snapml/backend/cpu/dense_rows.hpp"
#include "snapml/backend/cpu/sparse_rows.hpp"
#include "snapml/core/sparse.hpp"
#include "snapml/core/threads.hpp"

namespace snapml::detail::cpu {

/// Features whose rows are shared out among threads. The shares are fixed, so that sums repeat.
class SharedRows {
 public:
  /// A sparse matrix may be narrower or wider than `columns`. Dense and plain CSR ones are
  /// borrowed.
  template <class Scalar>
  SharedRows(const ThreadTeam& team, InstructionSet set, MatrixView<Scalar> matrix,
             std::size_t columns, std::size_t outputs = 1)
      : team_(team) {
    if (matrix.layout == Layout::csc || matrix.implicit_values || matrix.columns > columns) {
      const auto csr = collect_csr<Scalar>(matrix.rows, [&](auto emit) {
        matrix.for_each_stored({0, matrix.rows}, {0, columns}, emit);
      });
      matrix = csr->view(columns);
      storage_ = csr;
    }
    if (matrix.is_sparse()) {
      features_ = std::make_unique<SparseFeatureRows<Scalar>>(set, matrix, columns);
    } else {
      features_ = std::make_unique<DenseRows<Scalar>>(set, matrix);
    }
    share_out(outputs);
  }

  FeatureRows* operator->() const { return features_.get(); }
  const ThreadTeam& team() const { return team_; }
  std::size_t parts() const { return ends_.size(); }
  Interval part(std::size_t index) const {
    return {index == 0 ? 0 : ends_[index - 1], ends_[index]};
  }

  /// Calls `work(index, rows)` for every share.
  void run(FunctionRef<void(std::size_t, Interval)> work) const {
    team_.run(parts(), [&](std::size_t index, std::size_t) { work(index, part(index)); });
  }

  ColumnMoments measure_columns(std::span<const double> weights) const {
    features_->choose_shifts(weights);
    std::vector<ColumnMoments> of_parts(parts());
    run([&](std::size_t index, Interval rows) {
      of_parts[index] = features_->moments(rows, weights);
    });
    return merged(std::move(of_parts));
  }

  /// Has each share overwrite an array like `total`, and adds them up in it.
  void sum_into(std::span<double> total,
                FunctionRef<void(std::size_t, Interval, std::span<double>)> overwrite) {
    partial_sums_.resize(parts());
    run([&](std::size_t index, Interval rows) {
      if (index > 0) partial_sums_[index].make_room(total.size());
      overwrite(index, rows,
                index == 0 ? total : std::span(partial_sums_[index].data(), total.size()));
    });
    if (parts() == 1) return;
    team_.run_blocks(total.size(), 16'384, [&](Interval some, std::size_t) {
      for (std::size_t index = 1; index < parts(); ++index) {
        add_scaled(1, &partial_sums_[index][some.begin], some.size(), &total[some.begin]);
      }
    });
  }

 private:
  /// Shares are whole chunks of about equal work, and worth a thread's start.
  void share_out(std::size_t outputs) {
    const std::size_t rows = features_->rows();
    const auto work_before = [&](std::size_t row) {
      return features_->entries_before(row) + 12 * row;
    };
    const std::size_t work = work_before(rows);
    const std::size_t parts = std::clamp<std::size_t>(work * outputs / 30'000, 1, team_.size());
    for (std::size_t end = 0, index = 1; index < parts; ++index) {
      while (end < rows && work_before(std::min(end + chunk_rows / 2, rows)) < work / parts * index)
        end += chunk_rows;
      if (end > (ends_.empty() ? 0 : ends_.back()) && end < rows) ends_.push_back(end);
    }
    ends_.push_back(rows);
  }

  ThreadTeam team_;
  std::shared_ptr<const void> storage_;
  std::unique_ptr<FeatureRows> features_;
  std::vector<std::size_t> ends_;
  std::vector<Buffer<double>> partial_sums_;
};

}  // namespace snapml::detail::cpu
