#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "snapml/comm/communicator.hpp"
#include "snapml/core/bytes.hpp"
#include "snapml/core/error.hpp"

namespace snapml {
namespace detail {

/// Where thread-ranks meet to swap messages.
class Meeting {
 public:
  struct Arrival {
    std::string_view call;
    std::vector<std::string> messages;
    std::optional<Fault> fault{};
  };
  using Arrivals = std::shared_ptr<const std::vector<Arrival>>;

  explicit Meeting(std::size_t ranks) : ranks_(ranks) {}

  std::size_t size() const { return ranks_; }

  /// What every rank brought, or null if one has left.
  Arrivals attend(std::size_t rank, Arrival own) {
    std::unique_lock lock(mutex_);
    if (someone_left_) return nullptr;
    if (!arriving_) arriving_ = std::make_shared<std::vector<Arrival>>(ranks_);
    Arrivals all = arriving_;
    (*arriving_)[rank] = std::move(own);
    if (++arrived_ == ranks_) {
      arriving_ = nullptr;
      arrived_ = 0;
      changed_.notify_all();
    }
    changed_.wait(lock, [&] { return arriving_ != all || someone_left_; });
    return arriving_ != all ? all : nullptr;
  }

  /// Releases the ranks that would otherwise wait for this one for ever.
  void leave(const std::exception_ptr& error) {
    const std::lock_guard lock(mutex_);
    if (!first_error_) first_error_ = error;
    someone_left_ = true;
    changed_.notify_all();
  }

  const std::exception_ptr& first_error() const { return first_error_; }

 private:
  std::size_t ranks_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<std::vector<Arrival>> arriving_;
  std::size_t arrived_ = 0;
  bool someone_left_ = false;
  std::exception_ptr first_error_;
};

class ThreadCommunicator final : public Communicator {
 public:
  ThreadCommunicator(Meeting& meeting, std::size_t rank) : meeting_(meeting), rank_(rank) {}

  std::size_t rank() const override { return rank_; }
  std::size_t size() const override { return meeting_.size(); }
  NodeShare node() const override { return {rank_, size(), size()}; }

  void sum(std::span<std::uint64_t> words) override { add_up("sum", words); }
  void sum_reals(std::span<double> values) override { add_up("sum_reals", values); }
  std::vector<std::string> gather(std::string message) override {
    return trade("gather", {message}, 0);
  }
  std::string broadcast(std::string message) override {
    return trade("broadcast", {message}, 0)[0];
  }

  void exchange(std::span<const std::string_view> messages, Room room) override {
    const auto received = trade("exchange", {messages.begin(), messages.end()}, rank_);
    for (std::size_t rank = 0; rank < size(); ++rank)
      received[rank].copy(room(rank, received[rank].size()), received[rank].size());
  }

 private:
  /// One of each rank's messages.
  std::vector<std::string> trade(std::string_view call, std::vector<std::string> messages,
                                 std::size_t wanted) {
    const Meeting::Arrivals all = meeting_.attend(rank_, {call, std::move(messages)});
    if (!all) throw Error("another rank stopped before this one had finished");
    if (const Fault* fault = first_fault(*all)) throw_as_all_do(fault->as_error());
    std::vector<std::string> received;
    for (const Meeting::Arrival& arrival : *all) {
      if (arrival.call != call) throw Error("the ranks are out of step");
      received.push_back(arrival.messages.at(wanted));
    }
    return received;
  }

  template <class Number>
  void add_up(std::string_view call, std::span<Number> numbers) {
    const auto messages = trade(call, {std::string(bytes_of(numbers.data(), numbers.size()))}, 0);
    std::fill(numbers.begin(), numbers.end(), 0);
    for (const std::string& message : messages) {
      if (message.size() != numbers.size_bytes()) throw Error("the ranks are out of step");
      add_unaligned(message.data(), numbers);
    }
  }

  static const Fault* first_fault(const std::vector<Meeting::Arrival>& all) {
    for (const Meeting::Arrival& arrival : all) {
      if (arrival.fault) return &*arrival.fault;
    }
    return nullptr;
  }

  Fault share_fault(const Fault& own) override {
    const Meeting::Arrivals all = meeting_.attend(rank_, {"fault", {}, own});
    return all ? *first_fault(*all) : own;
  }

  Meeting& meeting_;
  std::size_t rank_;
};

}  // namespace detail

/// Runs `program` on `count` threads that act as ranks, to test distributed code in one process.
/// The first error that a rank throws is rethrown.
inline void run_thread_ranks(std::size_t count, const std::function<void(Communicator&)>& program) {
  if (count == 0) throw ParameterError("the number of ranks is 0; it must be at least 1");
  detail::Meeting meeting(count);
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (std::size_t rank = 0; rank < count; ++rank) {
    threads.emplace_back([&, rank] {
      detail::ThreadCommunicator communicator(meeting, rank);
      try {
        program(communicator);
        meeting.leave(nullptr);
      } catch (...) {
        meeting.leave(std::current_exception());
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  if (meeting.first_error()) std::rethrow_exception(meeting.first_error());
}

}  // namespace snapml
