// One tree of any model, for people to read: as an outline, or as a graph for Graphviz.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "snapml/math/tree_walk.hpp"
#include "snapml/training/supervised_model.hpp"

namespace snapml::detail {

class TreeText {
 public:
  /// `leaf_weights` has one for each of the forest's nodes, or is empty. `numbers` has one for each
  /// of the tree's, to show in place of their positions, or is empty.
  TreeText(const SupervisedModel& model, const ForestView& forest, std::size_t tree,
           std::span<const float> leaf_weights = {}, std::span<const std::uint32_t> numbers = {})
      : model_(model), forest_(forest), tree_(tree), numbers_(numbers) {
    if (tree >= forest.trees) {
      fail<ParameterError>("there is no tree ", tree, "; the model has ", forest.trees,
                           ", numbered from 0");
    }
    nodes_ = forest.nodes_of(tree);
    if (!leaf_weights.empty()) weights_ = leaf_weights.subspan(forest.tree_starts[tree]);
  }

  /// A line for each node, which starts with its number and the test that leads to it.
  std::string outline() const {
    // Indenting without end would take room in the square of the depth.
    constexpr std::size_t deepest_indent = 40;
    struct Visit {
      std::size_t node;
      std::size_t depth;
      std::string test;
    };
    std::string text;
    for (std::vector<Visit> pending{{0, 0, "all rows"}}; !pending.empty();) {
      const Visit visit = std::move(pending.back());
      pending.pop_back();
      const TreeNode& node = nodes_[visit.node];
      text.append(2 * std::min(visit.depth, deepest_indent), ' ');
      text += concat(shown(visit.node), ") ", visit.test,
                     node.is_leaf() ? ": " + leaf(visit.node) : "", "\n");
      if (node.is_leaf()) continue;
      pending.push_back({node.left + 1, visit.depth + 1, test(node, true)});
      pending.push_back({node.left, visit.depth + 1, test(node, false)});
    }
    return text;
  }

  std::string graphviz() const {
    std::string text = "digraph tree {\n  node [shape=box];\n";
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      const TreeNode& node = nodes_[i];
      text += concat("  ", shown(i), " [label=\"",
                     escaped(node.is_leaf() ? leaf(i) : test(node, false)),
                     node.is_leaf() ? "\", style=rounded];\n" : "\"];\n");
      if (node.is_leaf()) continue;
      text += concat("  ", shown(i), " -> ", shown(node.left), " [label=\"yes\"];\n  ", shown(i),
                     " -> ", shown(node.left + 1), " [label=\"no\"];\n");
    }
    return text + "}\n";
  }

 private:
  std::size_t shown(std::size_t node) const { return numbers_.empty() ? node : numbers_[node]; }

  /// A user's name stays on its line.
  static std::string plain(std::string name) {
    std::replace_if(
        name.begin(), name.end(), [](unsigned char c) { return c < ' ' || c == 127; }, ' ');
    return name;
  }

  /// Graphviz reads escapes and HTML entities in a label.
  static std::string escaped(std::string_view label) {
    std::string text;
    for (const char c : label) {
      if (c == '"' || c == '\\') text += '\\';
      text += c;
      if (c == '&') text += "amp;";
    }
    return text;
  }

  std::string test(const TreeNode& node, bool right) const {
    const Schema& schema = model_.schema;
    const std::size_t column = node.column();
    const std::string name =
        (schema.column_names.empty() ? "x" : "") + plain(schema.column_name(column));
    const bool takes_missing = right == node.sends_missing_right();
    if (node.is_categorical())
      return concat(name, takes_missing ? " not in {" : " in {", categories(node), "}");
    if (node.value == std::numeric_limits<double>::infinity() && node.sends_missing_right())
      return name + (right ? " is missing" : " is not missing");
    return concat(name, right ? " > " : " <= ", number(node.value),
                  takes_missing ? " or missing" : "");
  }

  /// With no more digits than it takes to read it back.
  std::string number(double value) const {
    const auto single = static_cast<float>(value);
    return forest_.single_precision && single == value ? to_text(single) : to_text(value);
  }

  std::string categories(const TreeNode& node) const {
    const std::uint32_t* list = &forest_.category_lists[static_cast<std::size_t>(node.value)];
    const Schema& schema = model_.schema;
    const std::size_t named =
        schema.is_categorical(node.column()) ? schema.categories[node.column()].size() : 0;
    std::string text;
    for (const std::uint32_t& category : std::span(list + 1, *list)) {
      text += &category == list + 1 ? "" : ", ";
      text +=
          category < named ? plain(schema.categories[node.column()][category]) : to_text(category);
    }
    return text;
  }

  std::string leaf(std::size_t position) const {
    const TreeNode& node = nodes_[position];
    std::string text;
    if (model_.loss.on_probabilities) {
      std::vector<double> shares{1 - node.value, node.value};
      if (forest_.has_votes) {
        shares.assign(forest_.outputs, 0);
        forest_.add_votes(node, 0, shares.size(), shares.data());
      }
      for (std::size_t k = 0; k < shares.size(); ++k) {
        if (shares[k] == 0) continue;
        text +=
            concat(text.empty() ? "" : ", ", label(k), " ", std::round(1000 * shares[k]) / 10, "%");
      }
    } else {
      text = to_text(node.value);
      if (forest_.outputs > 1) text += " for " + label(tree_ % forest_.outputs);
    }
    return weights_.empty() ? text : concat(text, " (weight ", weights_[position], ")");
  }

  std::string label(std::size_t index) const {
    return "class " + plain(model_.class_list().label(index));
  }

  const SupervisedModel& model_;
  ForestView forest_;
  std::size_t tree_;
  std::span<const std::uint32_t> numbers_;
  std::span<const TreeNode> nodes_;
  std::span<const float> weights_;
};

}  // namespace snapml::detail
