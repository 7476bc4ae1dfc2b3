// Collects rungs that are found one at a time, and scores them a ladder at a time.
#pragma once

#include <array>

#include "snapml/backend/cpu/cart/ladder.hpp"

namespace snapml::detail::cpu {

/// A code, and the position in its node of the row that has it.
struct CodeAt {
  std::uint32_t code;
  std::uint32_t position;
};

template <class Cell>
class RungQueue {
 public:
  explicit RungQueue(const LadderSteps<Cell>& steps) : steps_(steps) {}

  /// `left` has a sum for each channel. Between two flushes, the earlier rung wins a tie.
  void push(const NodeTerms<Cell>& node, const Cell* left, const Candidate& rung, Candidate& best) {
    if (count_ == 0) ladder_.make_numbered(node.channels.size());
    for (std::size_t k = 0; k < node.channels.size(); ++k) ladder_.channel(k)[count_] = left[k];
    rungs_[count_++] = rung;
    if (count_ == rungs_.size()) flush(node, best);
  }

  void flush(const NodeTerms<Cell>& node, Candidate& best) {
    if (count_ == 0) return;
    const std::size_t padded = steps_.padded(count_);
    for (std::size_t k = 0; k < node.channels.size(); ++k)
      std::fill(ladder_.channel(k) + count_, ladder_.channel(k) + padded, 0);
    const BestRung found = steps_.score(node, ladder_, padded, best.score);
    Candidate& rung = rungs_[static_cast<std::size_t>(found.key)];
    rung.score = found.score;
    best.keep_better(rung);
    count_ = 0;
  }

 private:
  const LadderSteps<Cell>& steps_;
  Ladder<Cell> ladder_;
  std::array<Candidate, Ladder<Cell>::numbered_rungs> rungs_{};
  std::size_t count_ = 0;
};

}  // namespace snapml::detail::cpu
