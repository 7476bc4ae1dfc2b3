// Chooses every feature's bins. They depend neither on how rows are shared among ranks nor on
// whether the matrix is dense or sparse.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "snapml/backend/row_weights.hpp"
#include "snapml/comm/collectives.hpp"
#include "snapml/core/matrix_view.hpp"
#include "snapml/core/random.hpp"
#include "snapml/core/schema.hpp"
#include "snapml/core/threads.hpp"
#include "snapml/tree/bin_edges.hpp"

namespace snapml::detail {

struct BinningRequest {
  const Schema& schema;
  /// For each column, whether it is categorical.
  std::span<const std::uint8_t> categorical;
  const RowWeights& weights;
  /// The rows of all ranks that have weight.
  std::uint64_t total_rows;
  /// A missing value takes one of them. Without a limit, every value of every row gets a bin.
  std::optional<std::size_t> most_bins;
  RandomKey key;

  std::optional<std::size_t> bins_for(const FeatureBins& feature) const {
    return most_bins ? std::optional(*most_bins - feature.first_bin_code()) : std::nullopt;
  }
};

/// For each column, whether it holds text or is among the `listed`, which must hold whole numbers.
template <class Backend, class Scalar>
std::vector<std::uint8_t> categorical_columns(const Backend& backend,
                                              const MatrixView<Scalar>& matrix,
                                              const Schema& schema,
                                              const std::vector<int>& listed) {
  std::vector<std::uint8_t> categorical(schema.columns);
  for (std::size_t column = 0; column < schema.categories.size(); ++column) {
    categorical[column] = schema.is_categorical(column) ? 1 : 0;
  }
  for (const int column : listed) {
    if (static_cast<std::size_t>(column) >= schema.columns) {
      fail<ParameterError>("categorical_features has ", column, "; it must be below ",
                           schema.columns);
    }
    categorical[static_cast<std::size_t>(column)] = 1;
  }
  if (listed.empty()) return categorical;
  if (const auto cell = backend.find_fraction(matrix, categorical)) {
    fail<DataError>("row ", cell->first, " of categorical column ",
                    schema.column_label(cell->second), " is not a whole number");
  }
  return categorical;
}

/// Leaves out the columns that do not vary. Numeric features get their bins later.
inline Binning list_features(const std::vector<ColumnSummary>& summaries,
                             const BinningRequest& request) {
  Binning binning;
  binning.is_exact = !request.most_bins;
  binning.feature_of_column.assign(summaries.size(), Binning::unused);
  for (std::uint32_t column = 0; column < summaries.size(); ++column) {
    const ColumnSummary& summary = summaries[column];
    const bool has_values = summary.missing < request.total_rows;
    if (!has_values || (summary.lowest == summary.highest && summary.missing == 0)) continue;
    binning.feature_of_column[column] = static_cast<std::uint32_t>(binning.features.size());
    FeatureBins& feature = binning.features.emplace_back();
    feature.column = column;
    feature.categorical = request.categorical[column] != 0;
    feature.has_missing = summary.missing > 0 || feature.categorical;
    feature.density = static_cast<float>(static_cast<double>(summary.not_zero) /
                                         static_cast<double>(request.total_rows));
    if (!feature.categorical) continue;
    if (summary.lowest < 0) {
      fail<DataError>("column ", request.schema.column_label(column), " has category number ",
                      summary.lowest, "; they start from 0, and NaN is missing");
    }
    if (summary.highest >= limits::categories) {
      fail<DataError>("column ", request.schema.column_label(column), " has category number ",
                      summary.highest, "; the limit is ", limits::categories, " categories");
    }
    feature.bins = static_cast<std::uint32_t>(summary.highest) + 1;
  }
  return binning;
}

/// One row at random from each run of the ranks' rows, so that sorted data is sampled evenly.
inline std::vector<std::uint32_t> sample_rows(Communicator& ranks, std::size_t rows,
                                              const Binning& binning,
                                              const BinningRequest& request) {
  double values_per_row = 1;
  for (const FeatureBins& feature : binning.features) values_per_row += feature.density;
  const auto wanted =
      static_cast<std::size_t>(std::clamp(2e6 / values_per_row, 20'000.0, 100'000.0));
  const auto run =
      request.most_bins ? static_cast<std::uint32_t>(divide_up(request.total_rows, wanted)) : 1;

  std::uint64_t own_rows = 0;
  for (std::size_t row = 0; row < rows; ++row)
    own_rows += request.weights.has_weight(row) ? 1U : 0U;
  std::uint64_t place = sum_before(ranks, own_rows);
  std::uint64_t current_run = place / run;
  const auto pick_in = [&](std::uint64_t index) {
    return index * run + request.key.below(index, run);
  };
  if (pick_in(current_run) < place) ++current_run;
  std::uint64_t pick = pick_in(current_run);

  std::vector<std::uint32_t> sampled;
  for (std::size_t row = 0; row < rows; ++row) {
    if (!request.weights.has_weight(row) || place++ != pick) continue;
    sampled.push_back(static_cast<std::uint32_t>(row));
    pick = pick_in(++current_run);
  }
  return sampled;
}

/// The next features whose samples are small enough to hold at once.
inline Interval next_feature_batch(const Binning& binning, std::size_t first, double sampled_rows) {
  // Each batch may take a pass over the matrix, so exact bins, which sample all of it, take only a
  // few.
  double most_values = 0;
  for (std::size_t i = 0; binning.is_exact && i < binning.features.size(); ++i)
    most_values += sampled_rows * binning.features[i].density / 6;
  most_values = std::max(most_values, 2.5e6);
  Interval batch{first, first};
  for (double values = 0; batch.end < binning.features.size() && values < most_values;
       ++batch.end) {
    values += sampled_rows * binning.features[batch.end].density;
  }
  return batch;
}

template <class Backend, class Scalar>
std::vector<ColumnSummary> summarize_all_ranks(const Backend& backend, Communicator& ranks,
                                               const MatrixView<Scalar>& matrix,
                                               const BinningRequest& request) {
  std::vector<ColumnSummary> summaries = gather_items(
      ranks, merge_own_part(
                 ranks, backend.summarize_columns(matrix, request.weights, request.schema.columns),
                 [](ColumnSummary& summary, const ColumnSummary& later) { summary.merge(later); }));
  for (ColumnSummary& summary : summaries) {
    if (summary.not_zero < request.total_rows) summary.merge({0, 0, 0, 0});
  }
  return summaries;
}

template <class Backend, class Scalar>
Binning choose_bins(const Backend& backend, Communicator& ranks, const MatrixView<Scalar>& matrix,
                    const BinningRequest& request) {
  const std::vector<ColumnSummary> summaries = summarize_all_ranks(backend, ranks, matrix, request);
  Binning binning = list_features(summaries, request);
  const std::vector<std::uint32_t> rows = sample_rows(ranks, matrix.rows, binning, request);
  std::uint64_t sample_mass = 0;
  for (const std::uint32_t row : rows) sample_mass += request.weights.mass(row);
  sample_mass = sum_count(ranks, sample_mass);
  const auto sampled_rows = static_cast<double>(sum_count(ranks, rows.size()));

  const ThreadTeam team = backend.host_team();
  std::vector<EdgeChooser<Scalar>> choosers(team.size());
  for (Interval batch; batch.end < binning.features.size();) {
    batch = next_feature_batch(binning, batch.end, sampled_rows);
    // Each rank chooses the edges of some of the features.
    auto samples = merge_own_part(
        ranks, backend.sample_features(matrix, request.weights, rows, binning, batch),
        append_items<SampledValue<Scalar>>);
    const std::size_t first = batch.begin + own_part(ranks, batch.size()).begin;
    std::vector<std::vector<double>> edges(samples.size());
    team.run_blocks(edges.size(), divide_up(batch.size(), 256),
                    [&](Interval some, std::size_t thread) {
                      for (std::size_t i = some.begin; i < some.end; ++i) {
                        const FeatureBins& feature = binning.features[first + i];
                        if (feature.categorical) continue;
                        const ColumnSummary& summary = summaries[feature.column];
                        edges[i] = choosers[thread].choose(samples[i], sample_mass, summary,
                                                           summary.not_zero < request.total_rows,
                                                           request.bins_for(feature));
                      }
                    });
    edges = gather_items(ranks, std::move(edges));
    for (std::size_t i = 0; i < batch.size(); ++i) {
      FeatureBins& feature = binning.features[batch.begin + i];
      if (feature.categorical) continue;
      feature.bins = static_cast<std::uint32_t>(edges[i].size() + (binning.is_exact ? 0 : 1));
      feature.first_edge = binning.all_edges.size();
      binning.all_edges.insert(binning.all_edges.end(), edges[i].begin(), edges[i].end());
    }
  }
  return binning;
}

}  // namespace snapml::detail
