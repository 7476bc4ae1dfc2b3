// One thread's search for the best split of a node. Each feature is searched in the way that suits
// it.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "snapml/backend/cpu/cart/category_subsets.hpp"
#include "snapml/backend/cpu/cart/feature_drawer.hpp"
#include "snapml/backend/cpu/cart/histogram_search.hpp"
#include "snapml/backend/cpu/cart/pair_search.hpp"
#include "snapml/backend/cpu/cart/sorted_search.hpp"
#include "snapml/backend/cpu/cart/sparse_gatherer.hpp"

namespace snapml::detail::cpu {

struct Finding {
  Candidate best;
  /// Its gain and, for categories, its sides.
  CartSplit split;
};

class NodeSearch {
 public:
  NodeSearch(InstructionSet set, const CodeTable& table, const CartRows& all)
      : table_(table),
        all_(all),
        narrow_(set, table),
        wide_(set, table),
        sparse_(table),
        drawer_(table) {}

  /// A pure node has no split. A share tries only its part of the first draw of features.
  void search(std::span<const DrawnRow> rows, const CartCriterion& criterion,
              const FeatureOrder& order, Share share, Finding& found) {
    if (!survey_.take(rows, all_)) return;
    const auto search_in = [&](auto& ways) {
      ways.node.take(rows, all_, survey_, criterion);
      drawer_.start(rows, order);
      while (drawer_.draw(share)) {
        try_drawn(ways, order, share, found);
        if (found.best.exists() || share.parts > 1) break;
      }
      found.split.gain = found.best.score * ways.node.gain_unit;
    };
    const bool is_narrow = !table_.binning.is_exact && survey_.fits_narrow_cells(all_.classes == 0);
    is_narrow ? search_in(narrow_) : search_in(wide_);
  }

 private:
  template <class Cell>
  struct Ways {
    Ways(InstructionSet set, const CodeTable& table)
        : steps(set),
          histograms(table, steps),
          pairs(table, steps),
          sorted(table, steps),
          categories(table, steps) {}
    Ways(const Ways&) = delete;

    LadderSteps<Cell> steps;
    NodeTerms<Cell> node;
    HistogramSearch<Cell> histograms;
    PairSearch<Cell> pairs;
    SortedSearch<Cell> sorted;
    CategorySubsets<Cell> categories;
  };

  std::span<CodeAt> read_codes(std::span<const DrawnRow> rows, std::uint32_t feature) {
    codes_.make_room(rows.size());
    table_.visit_dense(table_.features[feature], [&](auto code_of) {
      for (std::uint32_t i = 0; i < rows.size(); ++i) codes_[i] = {code_of(rows[i].row), i};
    });
    return {codes_.data(), rows.size()};
  }

  /// Comparing pairs takes time in the square of the rows, and a histogram in its bins.
  template <class Cell>
  bool suits_pairs(const NodeTerms<Cell>& node, std::size_t lanes) const {
    const std::size_t rows = node.rows.size();
    if (rows <= 16 || rows > 256) return rows <= 16;
    std::size_t codes = 0;
    for (const Drawn drawn : drawer_.in_bytes) codes += table_.features[drawn.feature].codes + 32;
    const std::size_t steps = node.is_regression ? 3 : 2;
    return 2 * steps * rows * rows * drawer_.in_bytes.size() <
           3 * lanes * codes * (node.channels.size() + 2);
  }

  template <class Cell>
  void try_drawn(Ways<Cell>& ways, const FeatureOrder& order, Share share, Finding& found) {
    const NodeTerms<Cell>& node = ways.node;
    Candidate& best = found.best;
    if (!drawer_.in_bytes.empty()) {
      suits_pairs(node, ways.steps.lanes) ? ways.pairs.search(node, drawer_.in_bytes, best)
                                          : ways.histograms.search(node, drawer_.in_bytes, best);
    }
    const auto offer = [&](Drawn drawn, std::span<CodeAt> entries) {
      ways.sorted.offer(node, drawn, entries, best);
    };
    if (node.rows.size() <= 16 * ways.steps.lanes) {
      ways.pairs.search(node, drawer_.in_words, best);
    } else {
      for (const Drawn drawn : drawer_.in_words) offer(drawn, read_codes(node.rows, drawn.feature));
      ways.sorted.flush(node, best);
    }
    if (table_.has_sparse()) {
      order.takes_all()
          ? sparse_.gather(node.rows, FeaturePlaces(order), share.of(order.features), offer)
          : sparse_.gather(node.rows, drawer_.in_sparse, offer);
      ways.sorted.flush(node, best);
    }
    for (const Drawn drawn : drawer_.categorical) {
      ways.categories.search(ways.node, drawn, read_codes(node.rows, drawn.feature), best,
                             found.split);
    }
  }

  const CodeTable& table_;
  const CartRows& all_;
  NodeSurvey survey_;
  Ways<std::int32_t> narrow_;
  Ways<double> wide_;
  SparseGatherer sparse_;
  FeatureDrawer drawer_;
  Buffer<CodeAt> codes_;
};

}  // namespace snapml::detail::cpu
