// Metrics of predictions, weighted and over the rows of all ranks. Every rank gets the same value,
// whose bits do not depend on threads or sharding.
#pragma once

#include <cmath>
#include <vector>

#include "snapml/core/dataset.hpp"
#include "snapml/metrics/scored_rows.hpp"
#include "snapml/training/class_labels.hpp"

namespace snapml {

struct MetricOptions {
  Values sample_weight{};
  /// The sorted labels that the predictions' columns stand for. They are needed only if some of
  /// them occur on no rank.
  std::vector<double> classes{};
  Communicator* communicator = nullptr;
  /// 0 takes as many as the process is allowed, or a rank's share of those.
  int threads = 0;
};

/// A number for each row, or a table with a column for each class.
struct Predictions {
  Table table;

  Predictions(Table given) : table(std::move(given)) {}

  template <detail::SequenceOf<double> Sequence>
  Predictions(const Sequence& sequence) {
    const Values values(sequence);
    table = {values.size(), 1, {values.begin(), values.end()}};
  }
};

namespace detail {

/// Each row's class. A rank without rows learns how many columns the table has.
inline std::vector<double> number_labels(Communicator& ranks, const Values& labels,
                                         const MetricOptions& options, Table& table) {
  const auto columns = static_cast<std::size_t>(
      max_over(ranks, static_cast<double>(labels.empty() ? 1 : table.columns)));
  std::vector<double> classes = options.classes;
  if (classes.empty()) {
    classes = gather_items(ranks, distinct_labels(labels, options.sample_weight));
    sort_distinct(classes);
    // A lone 0, 1 or -1 has its usual meaning.
    if (classes.size() == 1 && classes[0] == 1) classes = {0, 1};
    if (classes.size() == 1 && (classes[0] == 0 || classes[0] == -1)) classes.push_back(1);
  }
  if (classes.size() != std::max<std::size_t>(columns, 2) ||
      !std::is_sorted(classes.begin(), classes.end()) || classes.size() > limits::classes ||
      (!labels.empty() && table.columns != columns)) {
    fail<DataError>("there are ", classes.size(), " classes, but the predictions are for ",
                    std::max<std::size_t>(table.columns, 2),
                    "; list the classes, sorted, in the options");
  }
  const auto numbers = ClassList{classes, {}}.number(labels, {}, options.sample_weight);
  table.columns = columns;
  return {numbers.begin(), numbers.end()};
}

inline ScoredRows score_predictions(const Values& targets, Table table,
                                    const MetricOptions& options, bool has_classes, Range allowed) {
  Communicator& ranks = or_self(options.communicator);
  if (table.rows != targets.size() || table.values.size() != table.rows * table.columns) {
    fail<DataError>("there are ", targets.size(), " targets, but predictions for ", table.rows,
                    " rows");
  }
  if ((has_classes ? table.columns == 0 : table.columns != 1) && table.rows > 0) {
    fail<DataError>("the predictions have ", table.columns, " columns; this metric takes one");
  }
  check_targets(table.rows, targets, options.sample_weight, {});
  for (std::size_t i = 0; i < table.values.size(); ++i) {
    if (allowed.contains(table.values[i])) continue;
    fail<DataError>("the prediction for row ", i / table.columns, " is ", table.values[i],
                    "; it must be ", allowed.text());
  }
  if (sum_count(ranks, targets.size()) == 0) fail<DataError>("there are no rows to evaluate on");
  std::vector<double> numbers = has_classes ? number_labels(ranks, targets, options, table)
                                            : std::vector<double>(targets.begin(), targets.end());
  return {ThreadTeam(options.threads, ranks.node()),
          ranks,
          {},
          std::move(numbers),
          options.sample_weight,
          std::move(table)};
}

/// What `metric` makes of the rows. An error on any rank is thrown on all.
inline double measure(const Values& targets, Predictions predictions, const MetricOptions& options,
                      bool has_classes, FunctionRef<double(const ScoredRows&)> metric,
                      Range allowed = Range::any()) {
  return make_together(or_self(options.communicator), [&] {
    return metric(
        score_predictions(targets, std::move(predictions.table), options, has_classes, allowed));
  });
}

}  // namespace detail

/// The share of the rows whose predicted label is the true one.
inline double accuracy_score(const Values& labels, Predictions predicted,
                             const MetricOptions& options = {}) {
  return detail::measure(labels, std::move(predicted), options, false, [&](const auto& rows) {
    return rows.rows().mean(
        [&](std::size_t row) { return rows.scores.values[row] == labels[row] ? 1.0 : 0.0; });
  });
}

/// A single probability is that of the greater label. None counts as less than 2^-52.
inline double log_loss(const Values& labels, Predictions probabilities,
                       const MetricOptions& options = {}) {
  const auto mean_loss = [](const detail::ScoredRows& rows) {
    return rows.rows().mean([&](std::size_t row) {
      return detail::log_loss_of(static_cast<std::size_t>(rows.targets()[row]),
                                 rows.scores.row(row).data(), rows.scores.columns);
    });
  };
  return detail::measure(labels, std::move(probabilities), options, true, mean_loss,
                         detail::Range::from_to(0, 1));
}

/// A single score is positive for the greater label. With a score for each class, a row's margin is
/// its label's lead over the best other class.
inline double hinge_loss(const Values& labels, Predictions scores,
                         const MetricOptions& options = {}) {
  return detail::measure(labels, std::move(scores), options, true,
                         [](const auto& rows) { return rows.hinge_loss(); });
}

/// For two classes: the chance that a row of the greater label outscores one of the other, with
/// ties counting half. Of two columns the second is used. It is NaN if either class is absent.
inline double roc_auc_score(const Values& labels, Predictions scores,
                            const MetricOptions& options = {}) {
  return detail::measure(labels, std::move(scores), options, true, [](const auto& rows) {
    if (rows.scores.columns > 2)
      detail::fail<DataError>("ROC AUC needs 2 classes; there are ", rows.scores.columns);
    return rows.rows().roc_auc([&](std::size_t row) { return rows.targets()[row] > 0; },
                               [&](std::size_t row) { return rows.scores.row(row).back(); });
  });
}

inline double mean_squared_error(const Values& targets, Predictions predicted,
                                 const MetricOptions& options = {}) {
  return detail::measure(targets, std::move(predicted), options, false,
                         [](const auto& rows) { return rows.mean_squared_error(); });
}

/// It is NaN if the targets do not vary.
inline double r2_score(const Values& targets, Predictions predicted,
                       const MetricOptions& options = {}) {
  return detail::measure(targets, std::move(predicted), options, false,
                         [](const auto& rows) { return rows.r2(); });
}

}  // namespace snapml
