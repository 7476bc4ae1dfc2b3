#include "snapml/ensemble/random_forest.hpp"
#include "snapml/ensemble/snapboost.hpp"
#include "supervised.hpp"
#include "tree_table.hpp"

namespace snapml::python {
namespace {

template <class Self>
nb::object find_leaves(const Self& self, nb::handle rows, nb::handle n_jobs, nb::handle device) {
  const Place place(n_jobs, device);
  return visit_rows(rows, self.model().schema, [&](const auto& data) {
    LeafIndices leaves =
        self.apply(data, place, [&](const auto& fitted) { return fitted.apply(data); });
    return to_numpy(std::move(leaves.values), {leaves.rows, leaves.trees});
  });
}

template <template <class, class> class Kind>
nb::class_<Fitted<Kind>> bind_trees(nb::module_& module, const char* name) {
  using Self = Fitted<Kind>;
  auto bound = bind_supervised<Kind>(module, name);
  def_on_rows(bound, "leaves", &find_leaves<Self>);
  return bound.def("feature_importances",
                   [](const Self& self) { return to_numpy(self.estimator.feature_importances()); });
}

template <template <class, class> class Kind>
void bind_snapboost(nb::module_& module, const char* name) {
  using Self = Fitted<Kind>;
  const auto fit = [](const Fit& wanted, const Data& data, const Data* validation) {
    return Self::train(wanted, data, [&]<class Scalar>(SnapBoostOptions<Scalar>& options) {
      if (validation != nullptr) options.validation = &std::get<Dataset<Scalar>>(validation->any);
    });
  };
  bind_trees<Kind>(module, name)
      .def_static("fit", fit, "fit"_a, "data"_a, "validation"_a.none())
      .def("export",
           [](const Self& self, std::size_t tree, bool as_graph) {
             return as_graph ? self.estimator.export_graphviz(tree)
                             : self.estimator.export_text(tree);
           })
      .def("history", [](const Self& self) { return self.estimator.history(); })
      .def_prop_ro("rounds", [](const Self& self) { return self.estimator.rounds(); });
}

template <class Self>
nb::tuple fit_cart(const Fit& fit, const Data& data, const Self* earlier) {
  CartDetails details;
  Self fitted = Self::train(fit, data, [&](CartOptions& options) {
    options.details = &details;
    if (earlier != nullptr) options.continue_from = &earlier->model();
  });
  return nb::make_tuple(std::move(fitted), to_numpy(std::move(details.leaves.rows)),
                        to_numpy(std::move(details.leaves.deviations)), details.rows,
                        to_numpy(std::move(details.weights)),
                        to_numpy(std::move(details.oob_scores)));
}

template <class Self>
Criterion criterion_of(const Self& self) {
  return self.estimator.parameters().criterion.value_or(Criterion::gini);
}

template <template <class, class> class Kind>
nb::class_<Fitted<Kind>> bind_cart(nb::module_& module, const char* name) {
  using Self = Fitted<Kind>;
  return bind_trees<Kind>(module, name)
      .def_static("fit", &fit_cart<Self>, "fit"_a, "data"_a, "earlier"_a.none())
      .def("tree_starts",
           [](const Self& self) { return to_numpy(self.model().forest.tree_starts); })
      .def("node_numbers",
           [](const Self& self) {
             std::vector<std::uint32_t> all;
             for (std::size_t tree = 0; tree < self.estimator.trees(); ++tree) {
               const auto own = preorder_numbers(self.model().view().nodes_of(tree));
               all.insert(all.end(), own.begin(), own.end());
             }
             return to_numpy(std::move(all));
           })
      .def("export", [](const Self& self, std::size_t tree, bool as_graph) {
        const CartModel& model = self.model();
        const auto numbers =
            preorder_numbers(model.view().nodes_of(std::min(tree, model.forest.trees() - 1)));
        const detail::TreeText text(model, model.view(), tree, model.leaf_weights, numbers);
        return as_graph ? text.graphviz() : text.outline();
      });
}

template <template <class, class> class Kind>
void bind_decision_tree(nb::module_& module, const char* name) {
  using Self = Fitted<Kind>;
  bind_cart<Kind>(module, name)
      .def_prop_ro("depth", [](const Self& self) { return self.estimator.depth(); })
      .def_prop_ro("splits_on_categories",
                   [](const Self& self) {
                     const auto& nodes = self.model().forest.nodes;
                     return std::any_of(nodes.begin(), nodes.end(),
                                        [](const auto& node) { return node.is_categorical(); });
                   })
      .def("table", [](const Self& self, const Vector<std::uint32_t>& rows,
                       const Vector<float>& deviations) {
        TreeTable table(self.model(), criterion_of(self), {rows.data(), rows.size()},
                        {deviations.data(), deviations.size()});
        return nb::make_tuple(nb::bytes(table.nodes.data(), table.nodes.size() * sizeof(TableNode)),
                              to_numpy(std::move(table.values)));
      });
}

/// One of a forest's trees as a model of its own. As in scikit-learn, it has no column names.
CartModel single_tree(const CartModel& forest, std::size_t tree, Criterion criterion) {
  CartModel single;
  static_cast<detail::SupervisedModel&>(single) = forest;
  single.schema.column_names.clear();
  const std::span nodes = forest.view().nodes_of(tree);
  const std::span weights(&forest.leaf_weights[forest.forest.tree_starts[tree]], nodes.size());
  single.forest = {.nodes = {nodes.begin(), nodes.end()},
                   .tree_starts = {0, nodes.size()},
                   .single_precision = forest.forest.single_precision};
  single.leaf_weights.assign(weights.begin(), weights.end());
  const std::size_t outputs = forest.loss.outputs;
  // Appends `count` items, and returns how many there were before.
  const auto copy = [](const auto* first, std::size_t count, auto& to) {
    to.insert(to.end(), first, first + count);
    return to.size() - count;
  };
  for (detail::TreeNode& node : single.forest.nodes) {
    const bool has_shares =
        node.is_leaf() && outputs > 1 && node.value >= static_cast<double>(outputs);
    if (!has_shares && !node.is_categorical()) continue;
    auto place = static_cast<std::size_t>(node.value);
    if (has_shares) {
      const double* shares = &forest.class_shares[(place - outputs) * outputs];
      place = outputs + copy(shares, outputs, single.class_shares) / outputs;
    } else {
      const std::uint32_t* list = &forest.forest.category_lists[place];
      place = copy(list, 1 + *list, single.forest.category_lists);
    }
    node.value = static_cast<double>(place);
  }
  single.importances = TreeTable(single, criterion, {}, {}).importances();
  single.make_plans();
  return single;
}

template <template <class, class> class Kind, template <class, class> class Member>
void bind_forest(nb::module_& module, const char* name) {
  using Self = Fitted<Kind>;
  const auto members = [](const Self& self) {
    DecisionTreeParameters parameters;
#define SNAPML_COPY_PARAMETER(type, name, initial, range, help) \
  parameters.name = self.estimator.parameters().name;
    SNAPML_DECISION_TREE_PARAMETERS(SNAPML_COPY_PARAMETER)
#undef SNAPML_COPY_PARAMETER
    std::vector<Fitted<Member>> trees;
    for (std::size_t tree = 0; tree < self.estimator.trees(); ++tree)
      trees.push_back(
          Fitted<Member>::of(parameters, single_tree(self.model(), tree, criterion_of(self))));
    return trees;
  };
  const auto drawn_rows = [](const Self& self, std::size_t rows, nb::handle weights) {
    const detail::Bagger bagger(self.estimator.parameters(), to_values(weights), rows);
    nb::list all;
    for (std::size_t tree = 0; tree < self.estimator.trees(); ++tree) {
      const detail::Bag bag = bagger.bag(tree);
      std::vector<std::uint32_t> drawn(bag.picks());
      for (std::size_t i = 0; i < drawn.size(); ++i) drawn[i] = bag.pick(i);
      all.append(to_numpy(std::move(drawn)));
    }
    return all;
  };
  bind_cart<Kind>(module, name)
      .def("members", members, nb::call_guard<nb::gil_scoped_release>())
      .def("drawn_rows", drawn_rows)
      .def_prop_ro("oob_score", [](const Self& self) { return self.model().oob_score; });
}

}  // namespace

void bind_tree_models(nb::module_& module) {
  bind_snapboost<SnapBoostRegressor>(module, "SnapBoostRegressor");
  bind_snapboost<SnapBoostClassifier>(module, "SnapBoostClassifier");
  bind_decision_tree<DecisionTreeRegressor>(module, "DecisionTreeRegressor");
  bind_decision_tree<DecisionTreeClassifier>(module, "DecisionTreeClassifier");
  bind_forest<RandomForestRegressor, DecisionTreeRegressor>(module, "RandomForestRegressor");
  bind_forest<RandomForestClassifier, DecisionTreeClassifier>(module, "RandomForestClassifier");
}

}  // namespace snapml::python
