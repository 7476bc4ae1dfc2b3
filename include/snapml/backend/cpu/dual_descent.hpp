// Stochastic coordinate descent on the dual: a variable for each row.
#pragma once

#include "snapml/backend/cpu/design.hpp"

namespace snapml::detail::cpu {

/// Each epoch deals the rows out afresh. A thread works on its own copy of the model, and the
/// copies' changes are added up at the end. A model here is the coefficients and then the
/// intercept.
class DualDescent {
 public:
  DualDescent(Design& design, const RowLoss& loss, double l2)
      : features_(design.features()),
        responses_(design.responses()),
        loss_(loss),
        l2_(l2),
        rows_(features_->rows()),
        workers_(features_.parts()) {
    features_.run([&](std::size_t part, Interval rows) {
      workers_[part].scratch.resize(features_->columns());
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        rows_[row] = {0, features_->squared_length(row, workers_[part].scratch.data()),
                      responses_.weight(row), responses_.target(loss, row),
                      responses_.offset(loss, row)};
      }
    });
    for (std::uint32_t row = 0; row < rows_.size(); ++row) {
      if (rows_[row].weight > 0) active_.push_back(row);
    }
  }

  std::size_t threads() const { return workers_.size(); }

  /// Over the rows, with their weights.
  double sum_of_squared_lengths() const {
    double total = 0;
    for (const std::uint32_t row : active_) total += rows_[row].weight * rows_[row].squared_length;
    return total;
  }

  /// The weighted sums of the positive variables, and of the negative ones' sizes.
  std::array<double, 2> signed_totals() const {
    std::array<double, 2> totals{};
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      totals[0] += rows_[row].weight * positive_part(rows_[row].dual);
      totals[1] += rows_[row].weight * positive_part(-rows_[row].dual);
    }
    return totals;
  }

  /// Visits the active rows and writes the model's change. The intercept moves as the coefficient
  /// of a constant feature whose square is `bias`.
  DualEpoch epoch(const Vector& model, double bias, const Damping& damping, RandomKey key,
                  Vector& change) {
    key.shuffle(std::span(active_));
    // Every row has the constant feature, so all threads' steps in it reinforce each other.
    const Steps steps{damping.factor() / l2_, bias * damping.threads() / damping.factor()};
    features_.team().run(threads(), [&](std::size_t index, std::size_t) {
      Worker& worker = workers_[index];
      worker.model = model;
      const Interval share = even_part(active_.size(), threads(), index);
      loss_.visit_dual([&](auto loss) {
        visit_rows(loss, std::span(active_).subspan(share.begin, share.size()), steps, worker);
      });
      add_scaled(-1, model, worker.model);
      worker.model.back() *= damping.factor() / damping.threads();
      worker.squares = squared_length(worker.model) / (damping.factor() * damping.factor());
    });
    DualEpoch result{.visited = static_cast<double>(active_.size()) /
                                static_cast<double>(rows_.size() + 1)};
    change.assign(model.size(), 0);
    active_.clear();
    slack_ = 0;
    for (const Worker& worker : workers_) {
      add_scaled(1 / damping.factor(), worker.model, change);
      active_.insert(active_.end(), worker.kept.begin(), worker.kept.end());
      result.loss += worker.loss;
      result.gap += worker.gap;
      result.separate_squares += worker.squares;
      slack_ += worker.squared_moves;
    }
    slack_ = 2 * std::sqrt(slack_ / static_cast<double>(active_.size() + 1));
    return result;
  }

  /// Carries each active variable on by `momentum` times its move since the last push, and writes
  /// the model's change. Returns a number that is negative if the last epoch went against the
  /// moves.
  double push(double momentum, double bias, Vector& change) {
    courses_.resize(rows_.size());
    Vector agreements(threads());
    features_.team().run(threads(), [&](std::size_t index, std::size_t) {
      Worker& worker = workers_[index];
      worker.model.assign(change.size(), 0);
      const Interval share = even_part(active_.size(), threads(), index);
      double agreement = 0;
      for (const std::uint32_t i : std::span(active_).subspan(share.begin, share.size())) {
        Row& row = rows_[i];
        agreement += row.weight * courses_[i].go_on(loss_, row.target, row.dual, momentum);
        const double factor = row.weight * (courses_[i].pushed - row.dual) / l2_;
        if (factor == 0) continue;
        row.dual = courses_[i].pushed;
        // A dense row is added from where this leaves it.
        features_->dot_row(i, worker.model.data(), worker.scratch.data());
        features_->add_row(i, factor, worker.model.data(), worker.scratch.data());
        worker.model.back() += factor * bias;
      }
      agreements[index] = agreement;
    });
    change = workers_[0].model;
    for (std::size_t i = 1; i < threads(); ++i) add_scaled(1, workers_[i].model, change);
    return std::accumulate(agreements.begin(), agreements.end(), 0.0);
  }

  /// Takes back the last epoch's steps.
  void undo() {
    for (const Worker& worker : workers_) {
      for (std::size_t i = worker.earlier.size(); i-- > 0;) {
        rows_[worker.earlier[i].first].dual = worker.earlier[i].second;
      }
    }
  }

  /// The model with its intercept restated for centred features.
  Vector centred(Vector model) const {
    model.back() += dot(features_->centres(), model) - dot(features_->row_shifts(), model);
    return model;
  }

  /// One pass that gives the loss at the centred `coefficients`, and the dual objective's terms
  /// with the positive and negative variables times `scales`. `image` becomes the rows' sum by
  /// those variables. Rows that were set aside become active again if they must.
  DualCheck check(const Vector& coefficients, std::array<double, 2> scales, Vector& image) {
    image.resize(coefficients.size());
    std::vector<DualCheck> parts(threads());
    features_.sum_into(image, [&](std::size_t part, Interval rows, std::span<double> own_image) {
      workers_[part].kept.clear();
      const auto on_scores = [&](Interval block, double* values) {
        loss_.visit_dual([&](auto loss) {
          check_rows(loss, block, scales, values, workers_[part], parts[part]);
        });
      };
      features_->sweep({coefficients, 1, true, on_scores, own_image}, {rows});
    });
    DualCheck total;
    active_.clear();
    for (std::size_t part = 0; part < threads(); ++part) {
      total = {total.loss + parts[part].loss, total.dual + parts[part].dual};
      active_.insert(active_.end(), workers_[part].kept.begin(), workers_[part].kept.end());
    }
    return total;
  }

  /// Sets each variable to minus its loss's slope at the centred `coefficients`.
  void start_at(const Vector& coefficients) {
    const auto on_scores = [&](Interval block, double* values) {
      loss_.visit_dual([&](auto loss) {
        for (std::size_t i = 0; i < block.size(); ++i) {
          Row& row = rows_[block.begin + i];
          row.dual =
              row.weight > 0 ? -loss.derivatives(row.target, values[i] + row.offset).gradient : 0;
        }
      });
    };
    features_.run([&](std::size_t, Interval rows) {
      features_->sweep({coefficients, 1, true, on_scores}, {rows});
    });
  }

  void scale(std::array<double, 2> scales) {
    for (std::size_t row = 0; row < rows_.size(); ++row)
      rows_[row].dual *= scales[rows_[row].dual < 0 ? 1 : 0];
  }

  /// The inverse of `centred`.
  Vector uncentred(Vector coefficients) const {
    coefficients.back() -=
        dot(features_->centres(), coefficients) - dot(features_->row_shifts(), coefficients);
    return coefficients;
  }

 private:
  struct Row {
    /// For each unit of weight.
    double dual;
    double squared_length;
    double weight;
    double target;
    double offset;
  };

  struct alignas(cache_line) Worker {
    Vector model;
    Vector scratch;
    std::vector<std::uint32_t> kept;
    std::vector<std::pair<std::uint32_t, double>> earlier;
    double loss = 0;
    double gap = 0;
    double squares = 0;
    Vector moves;
    double squared_moves = 0;
  };

  /// The slack is how far steps have lately been moving scores.
  bool is_settled(const Row& row, double score) const {
    return loss_.is_settled(row.target, row.dual, score, slack_);
  }

  /// One thread's view of an epoch.
  struct Steps {
    /// Turns a change of a weighted variable into one of the thread's model.
    double reach;
    double bias;
  };

  double score_of(std::span<const std::uint32_t> order, std::size_t at, Worker& worker) const {
    if (at + 8 < order.size()) {
      features_->prefetch_start(order[at + 8]);
      __builtin_prefetch(&rows_[order[at + 8]]);
      __builtin_prefetch(&rows_[order[at + 8]].offset);
      features_->prefetch(order[at + 2]);
    }
    return features_->dot_row(order[at], worker.model.data(), worker.scratch.data()) +
           worker.model.back() + rows_[order[at]].offset;
  }

  /// Follows `score_of`. Returns how far the row's score moved.
  template <class Loss>
  double step(Loss loss, std::uint32_t index, double score, Steps steps, Worker& worker) {
    Row& row = rows_[index];
    const double stiffness = steps.reach * row.weight * (row.squared_length + steps.bias);
    const double dual = loss.dual_step(row.target, score, row.dual, stiffness);
    const double change = dual - row.dual;
    if (change == 0) return 0;
    worker.earlier.emplace_back(index, std::exchange(row.dual, dual));
    const double factor = steps.reach * row.weight * change;
    features_->add_row(index, factor, worker.model.data(), worker.scratch.data());
    worker.model.back() += factor * steps.bias;
    return std::abs(change) * stiffness;
  }

  template <class Loss>
  void visit_rows(Loss loss, std::span<const std::uint32_t> order, Steps steps, Worker& worker) {
    // Logarithms are slow, and an estimate needs only some rows.
    const std::size_t spacing =
        std::is_same_v<Loss, BinaryLogisticLoss> && order.size() > 4096 ? 8 : 1;
    worker.kept.clear();
    worker.earlier.clear();
    worker.moves.clear();
    worker.gap = worker.loss = worker.squared_moves = 0;
    for (std::size_t at = 0; at < order.size(); ++at) {
      const double score = score_of(order, at, worker);
      const Row& row = rows_[order[at]];
      if (is_settled(row, score)) continue;
      if ((at & (spacing - 1)) == 0) {
        const double weight = row.weight * static_cast<double>(spacing);
        const double value = loss.value(row.target, score);
        worker.loss += weight * value;
        worker.gap += weight * (value - loss.dual_value(row.target, row.dual) + row.dual * score);
      }
      worker.kept.push_back(order[at]);
      worker.moves.push_back(step(loss, order[at], score, steps, worker));
      worker.squared_moves += worker.moves.back() * worker.moves.back();
    }
    if (loss_.has_margin()) revisit_restless(loss, steps, worker);
  }

  /// Near-copies with opposite labels push each other a short way at each visit. Going back to the
  /// few rows that moved most saves many epochs over the rest.
  template <class Loss>
  void revisit_restless(Loss loss, Steps steps, Worker& worker) {
    const double usual = worker.squared_moves / static_cast<double>(worker.moves.size() + 1);
    std::vector<std::uint32_t> restless;
    for (std::size_t at = 0; at < worker.moves.size(); ++at) {
      if (worker.moves[at] * worker.moves[at] > 3 * usual) restless.push_back(worker.kept[at]);
    }
    for (std::size_t visits = 0; !restless.empty() && visits < worker.moves.size();
         visits += restless.size()) {
      std::size_t left = 0;
      for (std::size_t at = 0; at < restless.size(); ++at) {
        const double move = step(loss, restless[at], score_of(restless, at, worker), steps, worker);
        if (move * move > usual) restless[left++] = restless[at];
      }
      restless.resize(left);
    }
  }

  template <class Loss>
  void check_rows(Loss loss, Interval block, std::array<double, 2> scales, double* values,
                  Worker& worker, DualCheck& total) const {
    DualCheck sums;
    for (std::size_t i = 0; i < block.size(); ++i) {
      const Row& row = rows_[block.begin + i];
      const double score = values[i] + row.offset;
      const double dual = row.dual * scales[row.dual < 0 ? 1 : 0];
      values[i] = row.weight * dual;
      if (row.weight == 0) continue;
      sums.loss += row.weight * loss.value(row.target, score);
      sums.dual += row.weight * (loss.dual_value(row.target, dual) - dual * row.offset);
      if (!is_settled(row, score))
        worker.kept.push_back(static_cast<std::uint32_t>(block.begin + i));
    }
    std::fill(values + block.size(), values + round_up(block.size(), group_rows), 0.0);
    total = {total.loss + sums.loss, total.dual + sums.dual};
  }

  SharedRows& features_;
  const Responses& responses_;
  RowLoss loss_;
  double l2_;
  Buffer<Row> rows_;
  std::vector<DualCourse> courses_;
  std::vector<Worker> workers_;
  std::vector<std::uint32_t> active_;
  double slack_ = std::numeric_limits<double>::infinity();
};

}  // namespace snapml::detail::cpu
