// Lloyd's algorithm. It names no backend, and local training is its one-rank case.
#pragma once

#include "snapml/backend/host/moments.hpp"
#include "snapml/cluster/cluster_sums.hpp"
#include "snapml/cluster/kmeans_prediction.hpp"
#include "snapml/cluster/seeding.hpp"
#include "snapml/training/cancellation.hpp"
#include "snapml/training/column_moments.hpp"
#include "snapml/training/weights.hpp"

namespace snapml::detail {

template <class Backend>
class KMeansTrainer {
 public:
  KMeansTrainer(const Backend& backend, Communicator& ranks, const UnlabelledRows& rows,
                const KMeansParameters& parameters, const Callback& callback)
      : host_(backend.host()),
        ranks_(ranks),
        rows_(rows),
        parameters_(parameters),
        callback_(callback),
        clusters_(checked_clusters()),
        space_(host_, rows.points, Distance::euclidean, rows.schema),
        origin_(on_any_rank(ranks, space_.is_very_sparse()) ? Vector(space_.columns())
                                                            : shared_middle(ranks, space_)),
        points_(backend.make_point_set(space_)) {
    if (parameters.tol == 0) return;
    const ColumnMoments moments =
        moments_of_all_ranks(ranks, measure_columns(host_, space_, rows.weights));
    least_move_ = parameters.tol * std::reduce(moments.scatters.begin(), moments.scatters.end()) /
                  moments.weight / static_cast<double>(space_.columns());
  }

  /// `given` is null unless the centres to start from are.
  KMeansModel train(const Points* given, FitReport& report) {
    const bool is_random = parameters_.init == Seeding::random;
    const auto starts = static_cast<std::size_t>(
        given != nullptr ? 1 : parameters_.n_init.value_or(is_random ? 10 : 1));
    report.preparation_seconds = clock_.seconds();
    KMeansModel best;
    for (std::size_t start = 0; start < starts; ++start) {
      FitReport own;
      own.preparation_seconds = report.preparation_seconds;
      KMeansModel model = descend(given != nullptr ? checked(*given) : seed(start),
                                  {.trial = start + 1, .trials = starts}, own);
      if (!std::isfinite(model.inertia))
        fail<DataError>("the weighted sum of the squared distances overflows");
      const bool was_cancelled = own.stop_reason == StopReason::cancelled;
      // The same clusters in another order may differ by rounding.
      if (start == 0 || model.inertia < best.inertia * (1 - 1e-12)) {
        best = std::move(model);
        report = std::move(own);
      }
      if (!was_cancelled) continue;
      report.stop_reason = StopReason::cancelled;
      break;
    }
    return best;
  }

 private:
  std::size_t checked_clusters() const {
    validate_parameters(parameters_);
    const Values& weights = rows_.weights;
    check_heaviest(max_over(ranks_, weights.empty()
                                        ? (rows_.points.rows() > 0 ? 1 : 0)
                                        : *std::max_element(weights.begin(), weights.end())));
    const auto clusters = static_cast<std::size_t>(parameters_.n_clusters);
    if (clusters > rows_.all_rows)
      fail<ParameterError>("n_clusters is ", clusters, "; it must be at most ", rows_.all_rows,
                           ", the number of rows");
    if (clusters * rows_.points.columns() > limits::model_cells)
      fail<ParameterError>("n_clusters is ", clusters, "; with ", rows_.points.columns(),
                           " columns it must be at most ",
                           limits::model_cells / rows_.points.columns());
    return clusters;
  }

  Table checked(const Points& given) const {
    if (given.rows() != clusters_)
      fail<ParameterError>("n_clusters is ", clusters_, ", but there are ", given.rows(),
                           " centres to start from");
    Table centres = given.table();
    if (!all_finite(centres.values))
      fail<ParameterError>("the centres to start from must be finite");
    adopt_first(ranks_, centres);
    return centres;
  }

  Table seed(std::size_t start) {
    Seeder seeder(host_, ranks_, space_, rows_,
                  RandomKey(parameters_.random_state, Draw::centres).child(start));
    if (parameters_.init == Seeding::random) return seeder.at_random(clusters_);
    return seeder.spread_out(clusters_, [&](const Space& candidates, TileReader read) {
      points_.measure(host_, candidates, Accuracy::rough, read);
    });
  }

  KMeansModel descend(Table centres, Progress progress, FitReport& report) {
    Assignment assignment{std::vector<std::uint32_t>(space_.rows())};
    ClusterSums sums(host_, space_, rows_.weights, origin_, clusters_);
    Vector lines(clusters_ * sums.width() + 1);
    progress.most_rounds = static_cast<std::size_t>(parameters_.max_iter);
    points_.label(host_, Space(host_, Points(centres)), assignment);
    while (report.stop_reason == StopReason::last_round && progress.round < progress.most_rounds) {
      lines.back() = static_cast<double>(
          sums.update(assignment.labels, std::span(lines).first(lines.size() - 1)));
      ranks_.sum_reals(lines);
      refill_empty(centres, assignment, lines);
      const double move = place_centres(lines, centres);
      points_.label(host_, Space(host_, Points(centres)), assignment);
      ++progress.round;
      progress.seconds = clock_.seconds();
      report.history.push_back(progress);
      if (is_cancelled(ranks_, callback_, progress)) report.stop_reason = StopReason::cancelled;
      // Ranks on different processors may round differently.
      else if (on_any_rank(ranks_, lines.back() == 0 || move <= least_move_))
        report.stop_reason = StopReason::converged;
    }
    report.rounds_kept = progress.round;
    adopt_first(ranks_, centres);
    const double inertia = weighted_sum(
        keys_to_centres(host_, space_, Space(host_, Points(centres)), assignment.labels),
        rows_.weights);
    return {rows_.schema,
            std::move(centres),
            sum_real(ranks_, inertia),
            progress.round,
            {assignment.labels.begin(), assignment.labels.end()}};
  }

  std::span<double> line_of(Vector& lines, std::size_t cluster) const {
    return std::span(lines).subspan(cluster * (space_.columns() + 1), space_.columns() + 1);
  }

  /// Gives each cluster without weight one of the rows that are farthest from their centres.
  void refill_empty(const Table& centres, const Assignment& assignment, Vector& lines) const {
    std::vector<std::size_t> empty;
    for (std::size_t cluster = 0; cluster < clusters_; ++cluster) {
      if (!(line_of(lines, cluster).back() > 0)) empty.push_back(cluster);
    }
    if (empty.empty()) return;
    // A row is on its centre if only the rounding of their mean is between them.
    Vector roundings;
    const Space own_centres(host_, Points(centres));
    for (std::size_t cluster = 0; cluster < clusters_; ++cluster)
      roundings.push_back(1e-24 * own_centres.squared_length(cluster, origin_.data()) +
                          1e-31 * dot(centres.row(cluster), centres.row(cluster)));
    const Buffer<double> keys = keys_to_centres(host_, space_, own_centres, assignment.labels);
    std::vector<Match> apart;
    for (std::size_t row = 0; row < space_.rows(); ++row) {
      if (keys[row] > roundings[assignment.labels[row]] && rows_.weights.at_or(row, 1) > 0)
        apart.push_back({-keys[row], rows_.first_row + row});
    }
    const std::vector<Match> farthest = least_of_all_ranks(ranks_, std::move(apart), empty.size());
    for (std::size_t i = 0; i < farthest.size(); ++i) {
      // Its cells, its weight and its cluster.
      Vector own(space_.columns() + 2);
      if (const std::size_t row = farthest[i].row - rows_.first_row; row < space_.rows()) {
        space_.read_row(row, own.data());
        own[space_.columns()] = rows_.weights.at_or(row, 1);
        own.back() = assignment.labels[row];
      }
      ranks_.sum_reals(own);
      for (std::size_t j = 0; j < space_.columns(); ++j)
        own[j] = (own[j] - origin_[j]) * own[space_.columns()];
      std::copy_n(own.data(), space_.columns() + 1, line_of(lines, empty[i]).data());
      add_scaled(-1, line_of(lines, empty[i]),
                 line_of(lines, static_cast<std::size_t>(own.back())));
    }
  }

  /// Returns the sum of their squared moves. One that has no rows stays where it is.
  double place_centres(Vector& lines, Table& centres) const {
    Vector moves(clusters_);
    host_.run_by_cost(clusters_, 4 * space_.columns(), [&](Interval some, std::size_t) {
      for (std::size_t cluster = some.begin; cluster < some.end; ++cluster) {
        const std::span<const double> line = line_of(lines, cluster);
        double* centre = centres.row(cluster).data();
        double move = 0;
        for (std::size_t j = 0; line.back() > 0 && j < space_.columns(); ++j) {
          const double mean = origin_[j] + line[j] / line.back();
          move += (mean - centre[j]) * (mean - centre[j]);
          centre[j] = mean;
        }
        moves[cluster] = move;
      }
    });
    return std::reduce(moves.begin(), moves.end());
  }

  Stopwatch clock_;
  Host host_;
  Communicator& ranks_;
  const UnlabelledRows& rows_;
  const KMeansParameters& parameters_;
  const Callback& callback_;
  std::size_t clusters_;
  Space space_;
  Vector origin_;
  Backend::PointSet points_;
  double least_move_ = 0;
};

template <class Backend>
KMeansModel train_kmeans(const Backend& backend, Communicator& ranks, const UnlabelledRows& rows,
                         const KMeansParameters& parameters, const Points* start,
                         const Callback& callback, FitReport& report) {
  return KMeansTrainer<Backend>(backend, ranks, rows, parameters, callback).train(start, report);
}

}  // namespace snapml::detail
