// Typed operations on top of the communicator's three.
#pragma once

#include <exception>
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

/// Every rank's value, in rank order.
template <class T>
std::vector<T> gather_values(Communicator& ranks, T value) {
  std::vector<T> values(ranks.size());
  if (ranks.size() == 1) {
    values[0] = std::move(value);
    return values;
  }
  const std::vector<std::string> messages = ranks.gather(to_bytes(value));
  for (std::size_t rank = 0; rank < values.size(); ++rank) {
    ByteReader(messages[rank], "a message")(values[rank]);
  }
  return values;
}

/// Every rank's items, one rank after another.
template <class T>
std::vector<T> gather_items(Communicator& ranks, std::vector<T> items) {
  if (ranks.size() == 1) return items;
  std::vector<T> all;
  for (const std::vector<T>& part : gather_values(ranks, std::move(items))) {
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

/// Replaces each value by its sum over the ranks. All ranks get the same bits.
inline void sum_reals(Communicator& ranks, std::span<double> values) {
  if (ranks.size() == 1) return;
  const auto parts = gather_values(ranks, std::vector<double>(values.begin(), values.end()));
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = 0;
    for (const std::vector<double>& part : parts) values[i] += part[i];
  }
}

inline double sum_real(Communicator& ranks, double value) {
  sum_reals(ranks, {&value, 1});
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

/// Runs local work, which must not communicate. If it throws on any rank, every rank throws, so
/// that none is left waiting.
inline void fail_together(Communicator& ranks, FunctionRef<void()> work) {
  if (ranks.size() == 1) return work();
  std::exception_ptr error;
  std::string message;
  try {
    work();
  } catch (const std::exception& thrown) {
    error = std::current_exception();
    message = concat("rank ", ranks.rank(), ": ", thrown.what());
  } catch (...) {
    error = std::current_exception();
    message = concat("rank ", ranks.rank(), " failed");
  }
  const std::vector<std::string> messages = ranks.gather(message);
  if (error) std::rethrow_exception(error);
  for (const std::string& other : messages) {
    if (!other.empty()) throw Error(other);
  }
}

/// The same for work that makes something, for which a device may have too little memory.
template <class Make>
auto make_together(Communicator& ranks, const Make& make) {
  std::optional<decltype(make())> made;
  fail_together(ranks, [&] { made.emplace(make()); });
  return std::move(*made);
}

}  // namespace snapml::detail
