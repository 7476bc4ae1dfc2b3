#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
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
  explicit Meeting(std::size_t ranks) : arriving_(ranks) {}

  std::size_t size() const { return arriving_.size(); }

  std::vector<std::string> exchange(std::size_t rank, std::string message) {
    std::unique_lock lock(mutex_);
    arriving_[rank] = std::move(message);
    const std::uint64_t round = round_;
    if (++arrived_ == size()) {
      complete_ = arriving_;
      arrived_ = 0;
      ++round_;
      changed_.notify_all();
    }
    changed_.wait(lock, [&] { return round_ != round || someone_left_; });
    if (round_ == round) throw Error("another rank stopped before this one had finished");
    return complete_;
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
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::string> arriving_;
  std::vector<std::string> complete_;
  std::size_t arrived_ = 0;
  std::uint64_t round_ = 0;
  bool someone_left_ = false;
  std::exception_ptr first_error_;
};

class ThreadCommunicator final : public Communicator {
 public:
  ThreadCommunicator(Meeting& meeting, std::size_t rank) : meeting_(meeting), rank_(rank) {}

  std::size_t rank() const override { return rank_; }
  std::size_t size() const override { return meeting_.size(); }

  void sum(std::span<std::uint64_t> words) override {
    const auto messages = gather(std::string(bytes_of(words.data(), words.size())));
    for (std::size_t other = 0; other < size(); ++other) {
      if (messages[other].size() != words.size_bytes()) throw Error("the ranks are out of step");
      if (other == rank_) continue;
      for (std::size_t i = 0; i < words.size(); ++i) {
        words[i] += load_unaligned<std::uint64_t>(&messages[other][i * sizeof(std::uint64_t)]);
      }
    }
  }

  std::vector<std::string> gather(std::string message) override {
    return meeting_.exchange(rank_, std::move(message));
  }

  std::string broadcast(std::string message) override { return gather(std::move(message))[0]; }

 private:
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
