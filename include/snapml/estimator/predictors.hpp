// The ways in which an estimator predicts, each a layer over a `Base` that derives from Fitted.
// Functions of one row allocate nothing and start no threads. They take a category as its position
// in the schema.
#pragma once

#include <array>

#include "snapml/core/threads.hpp"
#include "snapml/estimator/fitted.hpp"
#include "snapml/training/supervised_model.hpp"

namespace snapml::detail {

template <class Base>
class Scorer : public Base {
 public:
  using Base::Base;
  using typename Base::Scalar;

  /// The scores before the link, with the dataset's offsets if it has any.
  Table predict_raw(const Rows<Scalar>& rows) const {
    const auto& fitted = this->model();
    return raw_scores(this->backend(), fitted, conformed(rows));
  }

 protected:
  Dataset<Scalar> conformed(const Rows<Scalar>& rows) const {
    const Dataset<Scalar>& data = this->backend().template admit<Scalar>(rows);
    check_offsets(data.rows(), this->model().loss.outputs, data.offsets);
    return conform(data, this->model().schema, this->backend().host_team());
  }

  /// Calls `work` for runs of the rows. A small batch does not pay for a thread team.
  void for_each_run(std::size_t rows, FunctionRef<void(Interval)> work) const {
    constexpr std::size_t run = 4096;
    if (rows <= run) return work({0, rows});
    this->backend().host_team().run_blocks(rows, run,
                                           [&](Interval some, std::size_t) { work(some); });
  }

  /// Raw scores after the link.
  Table predict_linked(const Rows<Scalar>& rows) const {
    Table scores = predict_raw(rows);
    const Loss& loss = this->model().loss;
    if (loss.link() == Link::identity) return scores;
    for_each_run(scores.rows, [&](Interval some) {
      for (std::size_t row = some.begin; row < some.end; ++row)
        loss.apply_link(scores.row(row).data());
    });
    return scores;
  }
};

template <class Base>
class Regressor : public Scorer<Base> {
 public:
  using Scorer<Base>::Scorer;
  using typename Base::Scalar;
  static constexpr bool is_classifier = false;

  std::vector<double> predict(const Rows<Scalar>& rows) const {
    return this->predict_linked(rows).values;
  }

  double predict_row(RowView<Scalar> row) const {
    const auto& model = this->model_for(row);
    double score = 0;
    model.write_scores(row, 0, {&score, 1});
    model.loss.apply_link(&score);
    return score;
  }
};

template <class Base>
class Classifier : public Scorer<Base> {
 public:
  using Scorer<Base>::Scorer;
  using typename Base::Scalar;
  static constexpr bool is_classifier = true;

  /// The sorted labels or, if they are text, 0, 1, 2 and so on.
  const std::vector<double>& classes() const { return this->model().classes; }

  /// The sorted labels if they are text, and otherwise empty.
  const Names& class_names() const { return this->model().schema.class_names; }

  /// For each row, the likeliest of `classes()`.
  std::vector<double> predict(const Rows<Scalar>& rows) const {
    const std::vector<std::uint16_t> positions = predict_positions(rows);
    auto labels = zeroed_vector<double>(positions.size());
    this->for_each_run(labels.size(), [&, known = classes().data()](Interval some) {
      for (std::size_t row = some.begin; row < some.end; ++row) labels[row] = known[positions[row]];
    });
    return labels;
  }

  /// The same, as positions in `classes()`.
  std::vector<std::uint16_t> predict_positions(const Rows<Scalar>& rows) const {
    const auto& model = this->model();
    const Dataset<Scalar> data = this->conformed(rows);
    if constexpr (requires { model.pick_classes(this->backend().host(), data); }) {
      if (model.can_pick_classes(data)) return model.pick_classes(this->backend().host(), data);
    }
    const Table scores = raw_scores(this->backend(), model, data);
    auto positions = zeroed_vector<std::uint16_t>(scores.rows);
    this->for_each_run(scores.rows, [&](Interval some) {
      const Loss loss = model.loss;
      for (std::size_t row = some.begin; row < some.end; ++row)
        positions[row] = static_cast<std::uint16_t>(loss.likeliest_class(scores.row(row).data()));
    });
    return positions;
  }

  double predict_row(RowView<Scalar> row) const {
    const auto& model = this->model_for(row);
    const std::size_t outputs = model.loss.outputs;
    std::array<double, 32> scores;
    std::size_t best = 0;
    double best_score = 0;
    for (std::size_t k = 0; k < outputs; ++k) {
      const std::size_t place = k % scores.size();
      if (place == 0)
        model.write_scores(row, k, {scores.data(), std::min(scores.size(), outputs - k)});
      if (k > 0 && scores[place] <= best_score) continue;
      best_score = scores[place];
      best = k;
    }
    return model.classes[outputs == 1 ? model.loss.likeliest_class(&best_score) : best];
  }
};

template <class Base>
class ProbabilisticClassifier : public Classifier<Base> {
 public:
  using Classifier<Base>::Classifier;
  using typename Base::Scalar;

  /// A column for each of `classes()`.
  Table predict_proba(const Rows<Scalar>& rows) const {
    const Loss& loss = this->model().loss;
    if (loss.outputs > 1) return this->predict_linked(rows);
    const Table scores = this->predict_raw(rows);
    Table both{scores.rows, 2, zeroed_vector<double>(2 * scores.rows)};
    this->for_each_run(both.rows, [&, has_logits = loss.link() == Link::logit](Interval some) {
      for (std::size_t row = some.begin; row < some.end; ++row) {
        const double second = has_logits ? sigmoid(scores.values[row]) : scores.values[row];
        both.values[2 * row] = 1 - second;
        both.values[2 * row + 1] = second;
      }
    });
    return both;
  }

  /// `probabilities` has a place for each class.
  void predict_proba_row(RowView<Scalar> row, std::span<double> probabilities) const {
    const auto& model = this->model_for(row);
    if (probabilities.size() != model.classes.size()) {
      fail<DataError>("there is room for ", probabilities.size(), " probabilities, but ",
                      model.classes.size(), " classes");
    }
    const std::span<double> scores = probabilities.last(model.loss.outputs);
    model.write_scores(row, 0, scores);
    model.loss.apply_link(scores.data());
    if (scores.size() == 1) probabilities[0] = 1 - scores[0];
  }
};

}  // namespace snapml::detail
