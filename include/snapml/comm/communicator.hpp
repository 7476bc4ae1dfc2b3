#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace snapml {

/// The ranks that train one model together, each on its own rows. Every rank makes the same calls
/// in the same order. Rows count as if the ranks' shares stood one after another.
class Communicator {
 public:
  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  virtual std::size_t rank() const = 0;
  virtual std::size_t size() const = 0;

  /// Replaces each word by its sum over the ranks, with wrap-around.
  virtual void sum(std::span<std::uint64_t> words) = 0;

  /// Every rank's message, in rank order.
  virtual std::vector<std::string> gather(std::string message) = 0;

  /// Rank 0's message.
  virtual std::string broadcast(std::string message) = 0;
};

/// The single rank of local training.
class SelfCommunicator final : public Communicator {
 public:
  std::size_t rank() const override { return 0; }
  std::size_t size() const override { return 1; }
  void sum(std::span<std::uint64_t> /*words*/) override {}
  std::string broadcast(std::string message) override { return message; }

  std::vector<std::string> gather(std::string message) override {
    std::vector<std::string> messages;
    messages.push_back(std::move(message));
    return messages;
  }
};

}  // namespace snapml
