#pragma once

#include <numeric>

#include "snapml/backend/cpu/csr_entries.hpp"
#include "snapml/backend/cpu/feature_rows.hpp"

namespace snapml::detail::cpu {

/// A borrowed CSR matrix, whose products are always taken in doubles. Centring is applied to the
/// sums, except in a column that has no absent entry: only such a one can be far from zero.
template <class Scalar>
class SparseFeatureRows final : public FeatureRows {
 public:
  /// The matrix has a value for each entry, and may be narrower than `columns`.
  SparseFeatureRows(InstructionSet set, const MatrixView<Scalar>& matrix, std::size_t columns)
      : FeatureRows(set, matrix.rows, columns), matrix_(matrix), entries_(matrix) {}

  std::size_t entries_before(std::size_t row) const override {
    return rows() == 0 ? 0 : matrix_.starts[row] - matrix_.starts[0];
  }

  LinearCosts costs(std::size_t outputs) const override {
    const auto count = static_cast<double>(outputs);
    const auto entries = static_cast<double>(entries_before(rows()));
    return {entries * (2.5 + count) +
                (static_cast<double>(rows()) * 30 + static_cast<double>(columns()) * 40) * count,
            std::min(sparse_gram_cost(), dense_gram_cost()) + 60, 1.0 / 24};
  }

  void choose_shifts(std::span<const double> weights) override {
    shifts_ = column_shifts(matrix_, columns(), weights);
  }

  ColumnMoments moments(Interval in_rows, std::span<const double> weights) const override {
    Buffer<Doubles> pairs(columns(), Doubles{});
    double total = 0;
    for (std::size_t row = in_rows.begin; row < in_rows.end; ++row) {
      const double weight = weights.empty() ? 1 : weights[row];
      total += weight;
      for_each_entry(row, [&, sums = pairs.data()](std::size_t j, double value) {
        sums[j] += Doubles{weight, weight * value} * value;
      });
    }
    Vector sums(columns());
    Vector squares(columns());
    for (std::size_t j = 0; j < columns(); ++j) {
      sums[j] = pairs[j][0];
      squares[j] = pairs[j][1];
    }
    return ColumnMoments::from_sums(total, shifts_, std::move(sums), std::move(squares));
  }

  void centre(const Vector& centres, bool is_far) override {
    set_centres(centres);
    unshifted_ = centres;
    if (!is_far) shifts_.clear();
    for (std::size_t j = 0; j < shifts_.size(); ++j) {
      if (shifts_[j] != 0) shifts_[j] = std::exchange(unshifted_[j], 0);
    }
  }

  void sweep(const Sweep& request, Runs runs) const override {
    const std::size_t outputs = request.outputs;
    const Vector intercepts = fold_intercepts(request.coefficients, outputs, unshifted_);
    std::fill(request.gradient.begin(), request.gradient.end(), 0.0);
    Buffer<double> values(outputs * chunk_rows, 0);
    Vector of_row(outputs);
    const bool is_long = !request.gradient.empty() && entries_before(rows()) > 30 * rows();
    const bool is_plain = outputs == 1 && shifts_.empty() && request.leverages == nullptr;
    const double* coefficients = request.coefficients.data();
    runs.for_each_block(chunk_rows / 4, [&](Interval block) {
      for (std::size_t row = block.begin; row < block.end; ++row) {
        if (is_long && row + 3 < rows()) prefetch(row + 3);
        double* scores = &values[row - block.begin];
        is_plain ? void(*scores = intercepts[0] + entries_.dot(row, coefficients))
                 : score_row(request, row, intercepts, of_row.data(), scores);
      }
      request.on_scores(block, values.data());
      if (!request.gradient.empty()) add_to_gradient(request, block, values.data(), of_row.data());
    });
    if (!request.gradient.empty()) fold_gradient(request.gradient, outputs, unshifted_);
  }

  void pack(std::span<const std::uint32_t> in_rows, const double* factors,
            Tile<double> tile) const override {
    for (std::size_t i = 0; i < in_rows.size(); ++i) expand(in_rows[i], factors[i], tile.row(i));
  }
  void pack(std::span<const std::uint32_t> in_rows, const double* factors,
            Tile<float> tile) const override {
    for (std::size_t i = 0; i < in_rows.size(); ++i) expand(in_rows[i], factors[i], tile.row(i));
  }

  void prefetch(std::size_t row) const override { entries_.prefetch(row); }
  void prefetch_start(std::size_t row) const override { entries_.prefetch_start(row); }

  bool add_sparse_gram(std::span<const std::uint32_t> in_rows, const double* factors,
                       SquareMatrix& gram) const override {
    if (sparse_gram_cost() > dense_gram_cost()) return false;
    std::vector<std::pair<std::size_t, double>> entries;
    for (std::size_t i = 0; i < in_rows.size(); ++i) {
      if (i + 4 < in_rows.size()) prefetch(in_rows[i + 4]);
      entries.clear();
      for_each_entry(in_rows[i],
                     [&](std::size_t j, double value) { entries.emplace_back(j, value); });
      entries.emplace_back(columns(), 1);
      for (auto first = entries.begin(); first != entries.end(); ++first) {
        double* sums = gram[first->first];
        const double factor = factors[i] * first->second;
        for (auto other = first; other != entries.end(); ++other)
          sums[other->first] += factor * other->second;
      }
    }
    centre_gram(gram);
    return true;
  }

  const Vector& row_shifts() const override { return shifts_; }

  double squared_length(std::size_t row, double* /*scratch*/) const override {
    return sum_over(row, [](std::size_t, double value) { return value * value; });
  }

  double dot_row(std::size_t row, const double* vector, double* /*scratch*/) const override {
    if (!shifts_.empty())
      return sum_over(row, [vector](std::size_t j, double value) { return value * vector[j]; });
    return entries_.dot(row, vector);
  }

  void add_row(std::size_t row, double factor, double* vector,
               const double* /*scratch*/) const override {
    if (!shifts_.empty())
      return for_each_entry(row, [=](std::size_t j, double value) { vector[j] += factor * value; });
    entries_.add(row, factor, vector);
  }

  std::vector<std::uint32_t> count_entries(Interval in_rows) const override {
    std::vector<std::uint32_t> counts(columns());
    for (std::size_t row = in_rows.begin; row < in_rows.end; ++row) {
      for_each_entry(row, [own = counts.data()](std::size_t j, double) { ++own[j]; });
    }
    return counts;
  }

  void extract(Interval in_rows, std::span<const std::uint32_t> slots,
               std::span<ColumnCursor> cursors) const override {
    std::vector<std::uint32_t> positions;
    for (std::size_t row = in_rows.begin; row < in_rows.end; ++row) {
      // Whether an entry is wanted cannot be predicted, so the wanted ones are listed without a
      // branch.
      const Interval line = matrix_.line(row);
      if (positions.size() <= line.size()) positions.resize(line.size() + 1);
      std::size_t count = 0;
      for_each_entry(row, [&, i = 0U, list = positions.data()](std::size_t j, double) mutable {
        list[count] = i++;
        count += slots[j] != 0 ? 1U : 0U;
      });
      for (std::size_t i = 0; i < count; ++i) {
        const std::size_t at = line.begin + positions[i];
        ColumnCursor& cursor = cursors[slots[entries_.index(at)] - 1];
        *cursor.row++ = static_cast<std::uint32_t>(row);
        cursor.put(matrix_.values[at]);
      }
    }
  }

 private:
  template <class Visitor>
  [[gnu::always_inline]] void for_each_entry(std::size_t row, Visitor visit) const {
    if (shifts_.empty()) return entries_.for_each(row, visit);
    entries_.for_each(row, [&, shifts = shifts_.data()](std::size_t j, double value) {
      visit(j, value - shifts[j]);
    });
  }

  /// Two sums take turns, so that no addition waits for the one before.
  template <class Term>
  [[gnu::always_inline]] double sum_over(std::size_t row, const Term& term) const {
    double sum = 0;
    double other = 0;
    for_each_entry(row, [&](std::size_t j, double value) {
      sum = std::exchange(other, sum + term(j, value));
    });
    return sum + other;
  }

  void score_row(const Sweep& request, std::size_t row, const Vector& intercepts, double* sums,
                 double* scores) const {
    const std::size_t outputs = request.outputs;
    const double* coefficients = request.coefficients.data();
    if (request.leverages != nullptr) {
      request.leverages[row] = static_cast<float>(sum_over(
          row, [&](std::size_t j, double value) { return value * value * request.ruler[j]; }));
    }
    if (outputs == 1) {
      *scores = intercepts[0] + dot_row(row, coefficients, nullptr);
      return;
    }
    std::copy_n(intercepts.data(), outputs, sums);
    for_each_entry(row, [=](std::size_t j, double value) {
      add_scaled(value, coefficients + j * outputs, outputs, sums);
    });
    for (std::size_t k = 0; k < outputs; ++k) scores[k * chunk_rows] = sums[k];
  }

  void add_to_gradient(const Sweep& request, Interval block, const double* factors,
                       double* of_row) const {
    const std::size_t outputs = request.outputs;
    double* gradient = request.gradient.data();
    for (std::size_t row = block.begin; row < block.end; ++row, ++factors) {
      if (outputs == 1) {
        if (*factors != 0) add_row(row, *factors, gradient, nullptr);
        gradient[columns()] += *factors;
        continue;
      }
      for (std::size_t k = 0; k < outputs; ++k) of_row[k] = factors[k * chunk_rows];
      add_scaled(1, of_row, outputs, gradient + columns() * outputs);
      for_each_entry(row, [=](std::size_t j, double value) {
        add_scaled(value, of_row, outputs, gradient + j * outputs);
      });
    }
  }

  template <class Real>
  void expand(std::size_t row, double factor, Real* cells) const {
    const double* own = centres().data();
    for_each_index(columns(),
                   [=](std::size_t j) { cells[j] = static_cast<Real>(-own[j] * factor); });
    cells[columns()] = static_cast<Real>(factor);
    const Interval line = matrix_.line(row);
    for (std::size_t at = line.begin; at < line.end; ++at) {
      cells[entries_.index(at)] =
          static_cast<Real>((matrix_.values[at] - own[entries_.index(at)]) * factor);
    }
  }

  /// Entries come in any order, so a product may lie on either side of the diagonal.
  void centre_gram(SquareMatrix& gram) const {
    const std::size_t last = columns();
    const double total = gram[last][last];
    Vector sums(last);
    for (std::size_t i = 0; i < last; ++i) sums[i] = gram[i][last];
    for (std::size_t i = 0; i < last; ++i) {
      gram[i][last] -= total * unshifted_[i];
      for (std::size_t j = i; j < last; ++j) {
        gram[i][j] +=
            (j > i ? gram[j][i] : 0) - unshifted_[i] * sums[j] - gram[i][last] * unshifted_[j];
      }
    }
  }

  double sparse_gram_cost() const {
    const double length =
        1 + static_cast<double>(entries_before(rows())) / static_cast<double>(rows() + 1);
    return length * (1.2 * length + 10);
  }

  double dense_gram_cost() const {
    const auto width = static_cast<double>(columns() + 1);
    return width * (width / 24 + 3);
  }

  MatrixView<Scalar> matrix_;
  CsrEntries<Scalar> entries_;
  /// Empty, or what is taken from each column's entries as they are read.
  Vector shifts_;
  /// The centres less the shifts.
  Vector unshifted_;
};

}  // namespace snapml::detail::cpu
