// Keeps each query's nearest rows, and finds exact keys for as few of them as it can.
#pragma once

#include <algorithm>
#include <deque>

#include "snapml/backend/host/space.hpp"
#include "snapml/backend/points.hpp"
#include "snapml/neighbors/neighbors.hpp"

namespace snapml::detail {

/// The nearest `count` of the rows whose keys are within `limit`.
struct Wanted {
  static constexpr std::size_t all = SIZE_MAX;

  std::size_t count = all;
  double limit = no_limit;
};

/// The least of the items that it is given, up to some number.
template <class Item>
class Least {
 public:
  void reset(std::size_t most) {
    most_ = most;
    items_.clear();
  }

  bool is_full() const { return items_.size() == most_; }
  const Item& greatest() const { return is_sorted() ? items_.back() : items_.front(); }

  void add(const Item& item) {
    if (!is_full()) {
      items_.push_back(item);
    } else if (!(item < greatest())) {
      return;
    } else if (!is_sorted()) {
      std::pop_heap(items_.begin(), items_.end());
    }
    Item* place = &items_.back();
    for (; is_sorted() && place != items_.data() && item < place[-1]; --place) *place = place[-1];
    *place = item;
    if (!is_sorted() && most_ != Wanted::all) std::push_heap(items_.begin(), items_.end());
  }

  /// Nothing more may be added afterwards.
  std::span<const Item> sorted() {
    if (!is_sorted()) std::sort(items_.begin(), items_.end());
    return items_;
  }

 private:
  /// A few are kept in order, and more in a heap.
  bool is_sorted() const { return most_ <= 48; }

  std::size_t most_ = 0;
  std::vector<Item> items_;
};

/// Each query's matches. Different queries' may be set at once.
class MatchLists {
 public:
  /// If `count` is not `Wanted::all`, every query gets just that many.
  explicit MatchLists(std::size_t queries = 0, std::size_t count = 0) : count_(count) {
    if (count == Wanted::all) {
      uneven_.resize(queries);
      return;
    }
    found_.starts.resize(queries + 1);
    for (std::size_t query = 0; query <= queries; ++query) found_.starts[query] = query * count;
    found_.indices.resize(queries * count);
    found_.distances.resize(queries * count);
  }

  void set(std::size_t query, std::span<const Match> matches) {
    if (count_ == Wanted::all) return uneven_[query].assign(matches.begin(), matches.end());
    write(query * count_, matches);
  }

  [[gnu::always_inline]] void prefetch(std::size_t query) const {
    for (std::size_t i = 0; count_ <= 32 && i < count_ + 8; i += 8) {
      __builtin_prefetch(found_.indices.data() + query * count_ + std::min(i, count_), 1);
      __builtin_prefetch(found_.distances.data() + query * count_ + std::min(i, count_), 1);
    }
  }

  /// Its distances are keys.
  Neighbors take() {
    for (const auto& matches : uneven_)
      found_.starts.push_back(found_.starts.back() + matches.size());
    found_.indices.resize(found_.starts.back());
    found_.distances.resize(found_.starts.back());
    for (std::size_t query = 0; query < uneven_.size(); ++query)
      write(found_.starts[query], std::exchange(uneven_[query], {}));
    return std::move(found_);
  }

 private:
  void write(std::size_t at, std::span<const Match> matches) {
    for (const Match& match : matches) {
      found_.indices[at] = match.row;
      found_.distances[at++] = match.key;
    }
  }

  std::size_t count_;
  Neighbors found_;
  std::vector<std::vector<Match>> uneven_;
};

/// A row that comes with bounds waits, because most such are overtaken before the end.
class alignas(cache_line) Shortlist final : public Sieve {
 public:
  Shortlist(const Space& queries, const Space& rows, Wanted wanted, MatchLists& lists)
      : rows_(rows), probe_(queries, rows), wanted_(wanted), lists_(lists) {}

  double open(std::size_t index, std::size_t query) override {
    if (slots_.size() <= index) slots_.resize(index + 1);
    Slot& slot = slots_[index];
    slot.query = query;
    slot.exact.reset(wanted_.count);
    slot.highs.reset(wanted_.count);
    lists_.prefetch(query);
    return slot.limit = wanted_.limit;
  }

  double offer(std::size_t index, std::size_t row, double low, double high) override {
    Slot& slot = slots_[index];
    if (low > slot.limit) return slot.limit;
    if (low == high) {
      keep(slot, {low, row});
      return slot.limit;
    }
    slot.waiting.push_back({low, row});
    if (wanted_.count == Wanted::all) return slot.limit;
    slot.highs.add(high);
    if (slot.highs.is_full()) slot.limit = std::min(slot.limit, slot.highs.greatest());
    if (slot.waiting.size() > 4 * wanted_.count + 128) {
      drop_overtaken(slot);
      if (slot.waiting.size() > 2 * wanted_.count + 64) settle(slot);
    }
    return slot.limit;
  }

  void close(std::size_t index) override {
    Slot& slot = slots_[index];
    if (!slot.waiting.empty()) {
      drop_overtaken(slot);
      settle(slot);
    }
    lists_.set(slot.query, slot.exact.sorted());
  }

  std::size_t last_tie(std::size_t index) const override {
    return slots_[index].exact.is_full() ? slots_[index].exact.greatest().row : SIZE_MAX;
  }

 private:
  struct Slot {
    std::size_t query = 0;
    double limit = 0;
    Least<Match> exact;
    /// Of the rows that came with bounds.
    Least<double> highs;
    /// With their lower bounds.
    std::vector<Match> waiting;
  };

  void keep(Slot& slot, Match match) const {
    if (match.key > wanted_.limit) return;
    slot.exact.add(match);
    if (slot.exact.is_full()) slot.limit = std::min(slot.limit, slot.exact.greatest().key);
  }

  static void drop_overtaken(Slot& slot) {
    std::erase_if(slot.waiting, [&](const Match& match) { return match.key > slot.limit; });
  }

  void settle(Slot& slot) {
    if (wanted_.count != Wanted::all) std::sort(slot.waiting.begin(), slot.waiting.end());
    for (std::size_t i = 0;
         i < slot.waiting.size() && (slot.waiting[i].key <= slot.limit || !slot.exact.is_full());
         ++i) {
      if (i + 1 < slot.waiting.size()) rows_.prefetch(slot.waiting[i + 1].row);
      keep(slot, {probe_.key(slot.query, slot.waiting[i].row), slot.waiting[i].row});
    }
    slot.waiting.clear();
  }

  const Space& rows_;
  Probe probe_;
  Wanted wanted_;
  MatchLists& lists_;
  std::vector<Slot> slots_;
};

/// Has `sift` fill a shortlist for each query. The distances of what it returns are keys.
inline Neighbors shortlist(const Host& host, const Space& queries, const Space& rows, Wanted wanted,
                           FunctionRef<void(const Sifting&)> sift) {
  if (wanted.count != Wanted::all) wanted.count = std::min(wanted.count, rows.rows());
  MatchLists lists(queries.rows(), wanted.count);
  std::deque<Shortlist> shortlists;
  std::vector<Sieve*> sieves;
  for (std::size_t thread = 0; thread < host.team.size(); ++thread)
    sieves.push_back(&shortlists.emplace_back(queries, rows, wanted, lists));
  if (rows.rows() > 0 && queries.rows() > 0)
    sift({sieves, wanted.count == Wanted::all ? 0 : wanted.count});
  return lists.take();
}

}  // namespace snapml::detail
