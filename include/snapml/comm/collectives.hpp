// Typed operations on top of the communicator's own.
#pragma once

#include <algorithm>
#include <iterator>
#include <optional>
#include <type_traits>
#include <vector>

#include "snapml/comm/communicator.hpp"
#include "snapml/core/bytes.hpp"
#include "snapml/core/exact_sum.hpp"
#include "snapml/core/function_ref.hpp"

namespace snapml::detail {

inline Communicator& or_self(Communicator* ranks) {
  static SelfCommunicator self;
  return ranks != nullptr ? *ranks : self;
}

/// Sums, over the ranks, items that are made of 64-bit integers alone.
template <class Counters>
void sum_counters(Communicator& ranks, Counters* items, std::size_t count = 1) {
  static_assert(std::has_unique_object_representations_v<Counters> && alignof(Counters) == 8);
  ranks.sum({reinterpret_cast<std::uint64_t*>(items), count * sizeof(Counters) / 8});
}

inline std::uint64_t sum_count(Communicator& ranks, std::uint64_t count) {
  sum_counters(ranks, &count);
  return count;
}

inline double sum_exactly(Communicator& ranks, ExactSum sum) {
  ranks.sum(sum.words());
  return sum.value();
}

template <class T>
std::vector<T> read_messages(std::vector<std::string> messages) {
  std::vector<T> values(messages.size());
  for (std::size_t rank = 0; rank < values.size(); ++rank) {
    const std::string message = std::move(messages[rank]);
    ByteReader(message, "a message")(values[rank]);
  }
  return values;
}

/// Every rank's value, in rank order.
template <class T>
std::vector<T> gather_values(Communicator& ranks, T value) {
  if (ranks.size() > 1) return read_messages<T>(ranks.gather(to_bytes(value)));
  std::vector<T> values(1);
  values[0] = std::move(value);
  return values;
}

/// Takes a message for each rank, and returns one from each.
inline std::vector<std::string> exchange_messages(Communicator& ranks,
                                                  const std::vector<std::string>& own) {
  std::vector<std::string> received(ranks.size());
  ranks.exchange(std::vector<std::string_view>(own.begin(), own.end()),
                 [&](std::size_t rank, std::size_t size) {
                   received[rank].resize(size);
                   return received[rank].data();
                 });
  return received;
}

/// Takes a value for each rank, and returns one from each.
template <class T>
std::vector<T> exchange_values(Communicator& ranks, std::vector<T> values) {
  if (ranks.size() == 1) return values;
  std::vector<std::string> messages;
  messages.reserve(values.size());
  for (T& value : values) messages.push_back(to_bytes(std::exchange(value, {})));
  messages = exchange_messages(ranks, messages);
  return read_messages<T>(std::move(messages));
}

template <class T>
void append_items(std::vector<T>& items, std::vector<T>&& more) {
  items.insert(items.end(), std::move_iterator(more.begin()), std::move_iterator(more.end()));
}

/// Every rank's items, one rank after another.
template <class T>
std::vector<T> gather_items(Communicator& ranks, std::vector<T> items) {
  if (ranks.size() == 1) return items;
  std::vector<T> all;
  for (std::vector<T>& part : gather_values(ranks, std::move(items)))
    append_items(all, std::move(part));
  return all;
}

/// The least `count` of all ranks' items, or all if there are fewer, in order.
template <class T>
std::vector<T> least_of_all_ranks(Communicator& ranks, std::vector<T> items, std::size_t count) {
  const auto keep_least = [&] {
    const auto end = items.begin() + static_cast<std::ptrdiff_t>(std::min(count, items.size()));
    std::partial_sort(items.begin(), end, items.end());
    items.erase(end, items.end());
  };
  keep_least();
  items = gather_items(ranks, std::move(items));
  keep_least();
  return items;
}

/// The run of `count` items that falls to this rank.
inline Interval own_part(const Communicator& ranks, std::size_t count) {
  return even_part(count, ranks.size(), ranks.rank());
}

/// Every rank has an item for each of some columns. Each gets back those of its `own_part` of the
/// columns, with `merge(item, later)` applied to all ranks' in order.
template <class T, class Merge>
std::vector<T> merge_own_part(Communicator& ranks, std::vector<T> items, const Merge& merge) {
  if (ranks.size() == 1) return items;
  std::vector<std::vector<T>> parts(ranks.size());
  for (std::size_t rank = 0; rank < parts.size(); ++rank) {
    const Interval run = even_part(items.size(), parts.size(), rank);
    parts[rank].assign(std::move_iterator(items.data() + run.begin),
                       std::move_iterator(items.data() + run.end));
  }
  parts = exchange_values(ranks, std::move(parts));
  for (std::size_t rank = 1; rank < parts.size(); ++rank) {
    for (std::size_t i = 0; i < parts[0].size(); ++i) merge(parts[0][i], std::move(parts[rank][i]));
  }
  return std::move(parts[0]);
}

/// Visits the items of all ranks in sorted order, holding only a few of the others' at a time.
template <class T, class Visitor>
void for_each_in_order(Communicator& ranks, std::vector<T> items, const Visitor& visit) {
  std::sort(items.begin(), items.end());
  const std::size_t most = divide_up(1 << 18, ranks.size());
  for (std::span<const T> rest = items;;) {
    // Items up to the least that some rank holds back are sure to be the next.
    std::vector<T> bounds;
    if (rest.size() > most) bounds.push_back(rest[most]);
    bounds = gather_items(ranks, std::move(bounds));
    auto end = rest.begin() + static_cast<std::ptrdiff_t>(std::min(rest.size(), most + 1));
    for (const T& bound : bounds) end = std::upper_bound(rest.begin(), end, bound);
    std::vector<T> next = gather_items(ranks, std::vector<T>(rest.begin(), end));
    if (ranks.size() > 1) std::sort(next.begin(), next.end());
    for (const T& item : next) visit(item);
    if (bounds.empty()) return;
    rest = {end, rest.end()};
  }
}

inline bool on_any_rank(Communicator& ranks, bool holds) {
  return sum_count(ranks, holds ? 1 : 0) > 0;
}

inline double sum_real(Communicator& ranks, double value) {
  ranks.sum_reals({&value, 1});
  return value;
}

inline double max_over(Communicator& ranks, double value) {
  for (const double other : gather_values(ranks, value)) value = std::max(value, other);
  return value;
}

/// The sum of `count` over the ranks before this one.
inline std::uint64_t sum_before(Communicator& ranks, std::uint64_t count) {
  const std::vector<std::uint64_t> counts = gather_values(ranks, count);
  std::uint64_t before = 0;
  for (std::size_t rank = 0; rank < ranks.rank(); ++rank) before += counts[rank];
  return before;
}

/// Replaces `value` by rank 0's. Ranks on different processors may round differently, so a
/// floating-point decision is made once.
template <class T>
void adopt_first(Communicator& ranks, T& value) {
  if (ranks.size() == 1) return;
  const std::string message = ranks.broadcast(ranks.rank() == 0 ? to_bytes(value) : "");
  ByteReader(message, "a message")(value);
}

/// `Communicator::fail_together` for work that makes something.
template <class Make>
auto make_together(Communicator& ranks, const Make& make) {
  std::optional<decltype(make())> made;
  ranks.fail_together([&] { made.emplace(make()); });
  return std::move(*made);
}

}  // namespace snapml::detail
