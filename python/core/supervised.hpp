// How classifiers and regressors predict for Python. A single row takes no threads and keeps the
// GIL, because either would cost more than the row.
#pragma once

#include <cstring>

#include "fitted.hpp"

namespace snapml::python {

/// For each row, the item of `classes` at `position_of(row)`.
template <class PositionOf>
nb::object pick_classes(nb::handle classes, std::size_t count, std::size_t rows, const Place& place,
                        const PositionOf& position_of) {
  const Memory known(classes, PyBUF_ND | PyBUF_FORMAT);
  if (known->ndim != 1 || known.extent(0) != count)
    throw std::invalid_argument(detail::concat("classes_ must hold ", count, " labels"));
  // Objects have to be counted as they are copied, which is left to NumPy.
  const bool are_objects = known.format() == "O";
  const NewArray picked(are_objects ? NumPy::get().int64 : classes.attr(NumPy::get().dtype), rows);
  const auto size = static_cast<std::size_t>(known->itemsize);
  place.for_each_run(rows, [&](detail::Interval some) {
    // These are copies, so that the compiler need not fear that the writes change them.
    const auto write = [some, position_of, to = picked.memory.items<char>()](std::size_t step,
                                                                             auto item) {
      for (std::size_t row = some.begin; row < some.end; ++row)
        item(position_of(row), to + step * row);
    };
    const char* from = known.items<char>();
    if (are_objects) {
      write(8, [](std::size_t position, char* to) { std::memcpy(to, &position, 8); });
    } else if (size == 8) {
      write(8, [from](std::size_t position, char* to) { std::memcpy(to, from + 8 * position, 8); });
    } else {
      write(size,
            [=](std::size_t position, char* to) { std::memcpy(to, from + size * position, size); });
    }
  });
  return are_objects ? classes.attr("take")(picked.array) : picked.array;
}

/// Each gives None for rows that Python has to check first. With `keeps_floats`, rows of floats get
/// their numbers in floats.
template <template <class, class> class Kind>
struct Predictor {
  using Self = Fitted<Kind>;

  static nb::object labels(const Self& self, nb::handle rows, nb::handle n_jobs, nb::handle device,
                           nb::handle classes) {
    const auto& model = self.model();
    const Place place(n_jobs, device);
    return visit_rows(rows, model.schema, [&]<class Scalar>(const Dataset<Scalar>& data) {
      if (const auto row = single_row(data, model.schema)) {
        const double label = Kind<Scalar, Cpu>::sharing(self.estimator).predict_row(*row);
        return pick_classes(classes, model.classes.size(), 1, place,
                            [&](std::size_t) { return *model.class_list().find_number(label); });
      }
      const std::vector<std::uint16_t> positions = self.apply(
          data, place, [&](const auto& fitted) { return fitted.predict_positions(data); });
      return pick_classes(classes, model.classes.size(), positions.size(), place,
                          [first = positions.data()](std::size_t row) { return first[row]; });
    });
  }

  /// Raw scores for a classifier, and otherwise predictions.
  static nb::object numbers(const Self& self, nb::handle rows, nb::handle n_jobs, nb::handle device,
                            bool keeps_floats) {
    constexpr bool is_raw = Self::Estimator::is_classifier;
    const auto& model = self.model();
    const Place place(n_jobs, device);
    return visit_rows(rows, model.schema, [&]<class Scalar>(const Dataset<Scalar>& data) {
      const Shape shape{model.loss.outputs == 1, keeps_floats && std::same_as<Scalar, float>};
      if (const auto row = single_row(data, model.schema)) {
        return row_to_numpy(model.loss.outputs, shape, [&](std::span<double> scores) {
          model.write_scores(*row, 0, scores);
          if (!is_raw) model.loss.apply_link(scores.data());
        });
      }
      const auto predict = [&](const auto& fitted) {
        return is_raw ? fitted.predict_raw(data) : Table{data.rows(), 1, fitted.predict(data)};
      };
      return to_numpy(self.apply(data, place, predict), shape, place);
    });
  }

  static nb::object probabilities(const Self& self, nb::handle rows, nb::handle n_jobs,
                                  nb::handle device, bool keeps_floats) {
    const auto& model = self.model();
    const Place place(n_jobs, device);
    return visit_rows(rows, model.schema, [&]<class Scalar>(const Dataset<Scalar>& data) {
      const Shape shape{false, keeps_floats && std::same_as<Scalar, float>};
      if (const auto row = single_row(data, model.schema)) {
        return row_to_numpy(model.classes.size(), shape, [&](std::span<double> shares) {
          Kind<Scalar, Cpu>::sharing(self.estimator).predict_proba_row(*row, shares);
        });
      }
      return to_numpy(
          self.apply(data, place, [&](const auto& fitted) { return fitted.predict_proba(data); }),
          shape, place);
    });
  }
};

template <template <class, class> class Kind>
nb::class_<Fitted<Kind>> bind_supervised(nb::module_& module, const char* name) {
  using Self = Fitted<Kind>;
  auto bound = bind_fitted<Kind>(module, name);
  def_on_rows(bound, "numbers", &Predictor<Kind>::numbers);
  if constexpr (Self::Estimator::is_classifier)
    def_on_rows(bound, "labels", &Predictor<Kind>::labels);
  if constexpr (requires(Self self, Dataset<double> rows) { self.estimator.predict_proba(rows); })
    def_on_rows(bound, "probabilities", &Predictor<Kind>::probabilities);
  return bound.def_prop_ro("classes", [](const Self& self) { return self.model().classes; })
      .def_prop_ro("class_names", [](const Self& self) { return self.model().schema.class_names; });
}

}  // namespace snapml::python
