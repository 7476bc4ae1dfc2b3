#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "snapml/comm/fault.hpp"
#include "snapml/core/function_ref.hpp"
#include "snapml/core/node_share.hpp"

namespace snapml {

/// The ranks that train one model together, each on its own rows. Every rank makes the same calls
/// in the same order. Rows count as if the ranks' shares stood one after another.
///
/// A rank that has failed answers the others' next call with its error, which they then throw.
class Communicator {
 public:
  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  virtual std::size_t rank() const = 0;
  virtual std::size_t size() const = 0;
  virtual NodeShare node() const = 0;

  /// Replaces each word by its sum over the ranks, with wrap-around.
  virtual void sum(std::span<std::uint64_t> words) = 0;

  /// The same for doubles, which are added in rank order, so that all ranks get the same bits.
  virtual void sum_reals(std::span<double> values) = 0;

  /// Every rank's message, in rank order.
  virtual std::vector<std::string> gather(std::string message) = 0;

  /// Rank 0's message.
  virtual std::string broadcast(std::string message) = 0;

  /// Says where a message of some size from some rank is to go.
  using Room = detail::FunctionRef<char*(std::size_t rank, std::size_t size)>;

  /// Sends one of the messages to each rank, and receives one from each.
  virtual void exchange(std::span<const std::string_view> messages, Room room) = 0;

  /// Runs `work` on every rank. It may communicate. If it throws on any rank, at any point, it
  /// throws on all, with the kind of error that the lowest such rank had.
  void fail_together(detail::FunctionRef<void()> work) {
    tell_if_failing([&] {
      work();
      sum({});
    });
  }

  /// The same without waiting for the others, who hear of an error at their next call.
  void tell_if_failing(detail::FunctionRef<void()> work) {
    if (size() == 1) return work();
    shared_error_ = nullptr;
    try {
      work();
    } catch (...) {
      if (std::current_exception() == shared_error_) throw;
      const detail::Fault own = detail::Fault::current(rank());
      const detail::Fault first = share_fault(own);
      throw_as_all_do(first.kind == own.kind ? std::current_exception() : first.as_error());
    }
  }

 protected:
  /// Takes the place of whatever call the other ranks make next. Returns the lowest rank's fault.
  virtual detail::Fault share_fault(const detail::Fault& own) = 0;

  /// For an error that every rank throws from the same call, so that none needs to be told.
  [[noreturn]] void throw_as_all_do(std::exception_ptr error) {
    shared_error_ = std::move(error);
    std::rethrow_exception(shared_error_);
  }

 private:
  std::exception_ptr shared_error_;
};

/// The single rank of local training.
class SelfCommunicator final : public Communicator {
 public:
  std::size_t rank() const override { return 0; }
  std::size_t size() const override { return 1; }
  NodeShare node() const override { return {}; }
  void sum(std::span<std::uint64_t> /*words*/) override {}
  void sum_reals(std::span<double> /*values*/) override {}
  std::vector<std::string> gather(std::string message) override { return {std::move(message)}; }
  std::string broadcast(std::string message) override { return message; }

  void exchange(std::span<const std::string_view> messages, Room room) override {
    messages[0].copy(room(0, messages[0].size()), messages[0].size());
  }

 private:
  detail::Fault share_fault(const detail::Fault& own) override { return own; }
};

}  // namespace snapml
