// The figures lean high, as a job that asks for too little is killed. docs/clusters.md compares
// them with measured peaks.

#include "memory_estimate.hpp"

#include <algorithm>
#include <cmath>

#include "snapml/core/threads.hpp"
#include "snapml/linear/feature_map.hpp"
#include "snapml/training/class_labels.hpp"

namespace snapml::tool {
namespace {

constexpr double mib = 1 << 20;

/// The counts are of all ranks' rows.
struct Job {
  double ranks;
  double threads;
  double rows;
  double columns;
  double filled_cells;
  /// The columns once a linear model has encoded their categories.
  double encoded_columns;
  /// 1 unless the targets look like more than two classes.
  double outputs;
};

double count_outputs(const Request& request, const Values& targets) {
  std::vector<double> labels =
      detail::gather_items(request.ranks(), detail::distinct_labels(targets, {}));
  detail::sort_distinct(labels);
  const bool are_classes = labels.size() > 2 && labels.size() <= 100;
  return are_classes ? static_cast<double>(labels.size()) : 1;
}

double boosting_bytes(const Job& job) {
  const double codes = std::min(2 * job.rows * job.columns, 16 * job.filled_cells);
  const double scores_and_lists = job.rows * (32 + 12 * job.outputs);
  const double histogram = 16 * std::min(256 * job.columns, job.filled_cells / 4 + 2 * job.columns);
  const double histograms = std::clamp(64 * mib, 8 * histogram, 256 * histogram);
  // The more classes there are, the smaller their trees.
  const double trees = 500 * std::sqrt(job.outputs) * std::min(job.rows / 8, 1000.0) * 64;
  return (codes + scores_and_lists) / job.ranks + histograms + trees;
}

double linear_bytes(const Job& job) {
  const double width = job.encoded_columns + 1;
  const double unknowns = width * job.outputs;
  const double hessian_cells = unknowns <= 4096                  ? 2 * unknowns * unknowns
                               : width * unknowns <= 4096 * 4096 ? width * unknowns
                                                                 : 0;
  const double encoded = job.encoded_columns > job.columns ? 12 * job.filled_cells : 0;
  return (encoded + job.rows * (24 + 16 * job.outputs)) / job.ranks + 200 * unknowns +
         16 * hessian_cells;
}

/// At the most: a leaf for each row that a tree draws.
double tree_nodes(const Job& job) { return 2 * (1 - std::exp(-1.0)) * job.rows; }

double tree_bytes(const Job& job) { return 23 * tree_nodes(job); }

/// Every rank has the codes of all rows, and the whole model.
double forest_bytes(const Job& job) {
  const double codes = std::min(2 * job.rows * job.columns, 32 * job.filled_cells);
  const double growing = job.threads * (40 * job.rows + 160 * tree_nodes(job));
  const double in_transit = std::min(4 * job.threads * job.ranks, 100.0);
  return codes + 16 * job.rows + growing + (100 + in_transit) * tree_bytes(job);
}

}  // namespace

template <class Scalar>
void add_memory_estimate(Report& report, const Request& request, SourceBytes source,
                         const Dataset<Scalar>& data, std::size_t filled_cells) {
  const auto total = [&](std::size_t own) {
    return static_cast<double>(request.sum_over_ranks(own));
  };
  const auto most = [&](std::size_t own) {
    return detail::max_over(request.ranks(), static_cast<double>(own));
  };
  const std::size_t ranks = request.planned_ranks.value_or(request.ranks().size());
  const std::size_t threads = detail::ThreadTeam(request.reading.threads).size();
  const Job job{static_cast<double>(ranks),
                static_cast<double>(threads),
                total(data.rows()),
                most(data.columns()),
                total(filled_cells),
                most(detail::FeatureMap::encoded_width(data.schema)),
                count_outputs(request, data.targets)};
  const std::size_t cell_bytes = data.features.is_sparse()
                                     ? filled_cells * (sizeof(Scalar) + 4) + 8 * data.rows()
                                     : data.rows() * data.columns() * sizeof(Scalar);
  const double rows =
      total(cell_bytes + 8 * (data.targets.size() + data.weights.size() + data.offsets.size())) /
      job.ranks;
  // Text with many digits is read as doubles first, to see whether floats will do.
  const double reading = source.held + source.parsed / job.ranks +
                         (source.parsed > 0 ? rows * 12 / sizeof(Scalar) : 0);
  const double program = (ranks > 1 ? 48 : 24) * mib;
  const auto add = [&](const std::string& family, double training) {
    const double peak = program + 1.1 * std::max(reading, rows + training);
    report.add("memory_mb." + family, static_cast<std::size_t>(std::ceil(peak / mib)));
  };
  report.add("memory_for.ranks", ranks);
  report.add("memory_for.threads", threads);
  add("snapboost", boosting_bytes(job));
  add("linear", linear_bytes(job));
  add("forest_at_most", forest_bytes(job));
  report.add("memory_mb.each_tree_at_most", tree_bytes(job) / mib);
}

template void add_memory_estimate(Report&, const Request&, SourceBytes, const Dataset<float>&,
                                  std::size_t);
template void add_memory_estimate(Report&, const Request&, SourceBytes, const Dataset<double>&,
                                  std::size_t);

}  // namespace snapml::tool
