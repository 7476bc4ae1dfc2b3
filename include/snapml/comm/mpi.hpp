// The ranks of an MPI communicator. No other header uses <mpi.h>.
#pragma once

// MPI's C++ bindings left the standard long ago, and would need another library.
#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX 1
#endif
#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "snapml/comm/communicator.hpp"
#include "snapml/core/buffer.hpp"
#include "snapml/core/bytes.hpp"

namespace snapml {

/// The caller starts and ends MPI. All ranks of the communicator construct this together, and it is
/// then used from one thread at a time. Destroying it, or ending MPI, is collective too: ranks that
/// are still at work then throw an error instead of waiting.
///
/// A collective cannot be called off. So each transfer follows a roll call, which is the same MPI
/// call whatever comes next, and which a rank that has failed can answer. Nothing between the two
/// can throw, because the room for what arrives is already there. Short messages travel in the roll
/// call itself.
class Mpi final : public Communicator {
 public:
  struct Traffic {
    /// The times that the ranks have waited for each other.
    std::uint64_t rounds = 0;
    /// What this rank has received, if a sum takes twice its length.
    std::uint64_t bytes = 0;
  };

  /// It works on a duplicate, so its messages never meet the caller's.
  explicit Mpi(MPI_Comm communicator = MPI_COMM_WORLD) {
    int is_running = 0;
    int has_ended = 0;
    MPI_Initialized(&is_running);
    MPI_Finalized(&has_ended);
    if (is_running == 0 || has_ended != 0) throw Error("MPI is not running; call MPI_Init first");
    int joins_groups = 0;
    if (communicator != MPI_COMM_NULL) check(MPI_Comm_test_inter(communicator, &joins_groups));
    if (communicator == MPI_COMM_NULL || joins_groups != 0)
      throw ParameterError("the communicator is MPI_COMM_NULL or an intercommunicator");
    std::tie(rank_, size_) = place_in(communicator);
    piece_ = std::max<std::size_t>((4 << 20) / size_ / 8 * 8, 4096);
    answers_.resize(size_);
    sent_.make_room(size_, 0);
    received_.make_room(size_, piece_);
    check(MPI_Comm_dup(communicator, &own_));
    survey_node();
    // MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF.
    const auto on_delete = [](MPI_Comm, int, void* self, void*) {
      return static_cast<Mpi*>(self)->leave();
    };
    check(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key_, nullptr));
    check(MPI_Comm_set_attr(MPI_COMM_SELF, key_, this));
  }

  ~Mpi() override {
    if (own_ == MPI_COMM_NULL) return;
    MPI_Comm_delete_attr(MPI_COMM_SELF, key_);
    MPI_Comm_free_keyval(&key_);
  }

  std::size_t rank() const override { return rank_; }
  std::size_t size() const override { return size_; }
  NodeShare node() const override { return node_; }
  Traffic traffic() const { return traffic_; }

  void sum(std::span<std::uint64_t> words) override {
    if (sum_in_roll_call(Call::sum, words)) return;
    for_each_run(words, 2 << 20, [&](std::span<std::uint64_t> run) {
      transfer(MPI_Allreduce(MPI_IN_PLACE, run.data(), static_cast<int>(run.size()), MPI_UINT64_T,
                             MPI_SUM, own_),
               2 * run.size_bytes() / size_ * (size_ - 1));
    });
  }

  /// MPI's own sum need not repeat, or agree between ranks. Here each rank adds up one part.
  void sum_reals(std::span<double> values) override {
    if (sum_in_roll_call(Call::sum_reals, values)) return;
    for_each_run(values, size_ * piece_ / sizeof(double), [&](std::span<double> run) {
      const auto part = [&](std::size_t rank) {
        return detail::even_part(run.size(), size_, rank);
      };
      const std::span own = run.subspan(part(rank_).begin, part(rank_).size());
      sent_.lay_out([&](std::size_t rank) { return part(rank).size() * sizeof(double); });
      const std::size_t bytes = received_.lay_out([&](std::size_t) { return own.size_bytes(); });
      transfer(MPI_Alltoallv(run.data(), sent_.counts.data(), sent_.starts.data(), MPI_BYTE,
                             received_.bytes.data(), received_.counts.data(),
                             received_.starts.data(), MPI_BYTE, own_),
               bytes - own.size_bytes());
      std::fill(own.begin(), own.end(), 0);
      for (std::size_t rank = 0; rank < size_; ++rank)
        detail::add_unaligned(received_.part(rank).data(), own);
      transfer(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, run.data(), sent_.counts.data(),
                              sent_.starts.data(), MPI_BYTE, own_),
               run.size_bytes() - own.size_bytes());
    });
  }

  std::vector<std::string> gather(std::string message) override {
    return spread(Call::gather, message);
  }

  std::string broadcast(std::string message) override {
    return std::move(spread(Call::broadcast, rank_ == 0 ? std::string_view(message) : "")[0]);
  }

  void exchange(std::span<const std::string_view> messages, Room room) override {
    if (messages.size() != size_) throw ParameterError("there must be a message for each rank");
    std::vector<std::uint64_t> sizes(size_);
    for (std::size_t rank = 0; rank < size_; ++rank) sizes[rank] = messages[rank].size();
    roll_call(Call::exchange, {});
    transfer(MPI_Alltoall(MPI_IN_PLACE, 1, MPI_UINT64_T, sizes.data(), 1, MPI_UINT64_T, own_),
             (size_ - 1) * 8);

    constexpr std::size_t longest = 1 << 30;
    std::vector<std::span<char>> places;
    std::size_t runs = 0;
    for (std::size_t rank = 0; rank < size_; ++rank) {
      places.emplace_back(room(rank, sizes[rank]), sizes[rank]);
      runs += 2 + (sizes[rank] + messages[rank].size()) / longest;
    }
    std::vector<MPI_Request> requests;
    requests.reserve(runs);
    roll_call(Call::exchange, {});
    // Each rank begins with its neighbour, so that they do not all call on one.
    for (std::size_t step = 0; step < size_; ++step) {
      const std::size_t from = (rank_ + size_ - step) % size_;
      const std::size_t to = (rank_ + step) % size_;
      for_each_run(places[from], longest, [&](std::span<char> run) {
        check(MPI_Irecv(run.data(), static_cast<int>(run.size()), MPI_BYTE, static_cast<int>(from),
                        0, own_, &requests.emplace_back()));
      });
      for_each_run(std::span(messages[to]), longest, [&](std::span<const char> run) {
        check(MPI_Isend(run.data(), static_cast<int>(run.size()), MPI_BYTE, static_cast<int>(to), 0,
                        own_, &requests.emplace_back()));
      });
    }
    transfer(MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE),
             std::accumulate(sizes.begin(), sizes.end(), std::size_t{0}) - sizes[rank_]);
  }

 private:
  enum class Call : std::uint64_t { sum, sum_reals, gather, broadcast, exchange, fault, leave };

  struct Answer {
    Call call;
    /// Of what the rank has yet to send.
    std::uint64_t size;
    std::array<char, 240> start;
  };
  static constexpr std::size_t short_message = sizeof(Answer::start);

  /// A buffer with a part for each rank.
  struct Parts {
    detail::Buffer<char> bytes;
    std::vector<int> counts;
    std::vector<int> starts;

    void make_room(std::size_t ranks, std::size_t each) {
      bytes.make_room(ranks * each);
      counts.resize(ranks);
      starts.resize(ranks);
    }

    /// Returns their total size.
    std::size_t lay_out(detail::FunctionRef<std::size_t(std::size_t)> size_of) {
      int end = 0;
      for (std::size_t rank = 0; rank < counts.size(); ++rank) {
        counts[rank] = static_cast<int>(size_of(rank));
        starts[rank] = std::exchange(end, end + counts[rank]);
      }
      return static_cast<std::size_t>(end);
    }

    std::string_view part(std::size_t rank) const {
      return {bytes.data() + starts[rank], static_cast<std::size_t>(counts[rank])};
    }
  };

  /// MPI reports an error only if the caller's communicator asked for that, and not for an abort.
  void check(int status) {
    if (status == MPI_SUCCESS) return;
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    int length = 0;
    MPI_Error_string(status, text.data(), &length);
    ending_ = std::make_exception_ptr(Error(detail::concat("MPI failed: ", text.data())));
    throw_as_all_do(ending_);
  }

  void transfer(int status, std::size_t bytes) {
    check(status);
    traffic_ = {traffic_.rounds + 1, traffic_.bytes + bytes};
  }

  template <class Number, class Visitor>
  static void for_each_run(std::span<Number> all, std::size_t length, const Visitor& visit) {
    for (std::size_t first = 0; first < all.size(); first += length)
      visit(all.subspan(first, std::min(length, all.size() - first)));
  }

  std::pair<std::size_t, std::size_t> place_in(MPI_Comm communicator) {
    int rank = 0;
    int size = 0;
    check(MPI_Comm_rank(communicator, &rank));
    check(MPI_Comm_size(communicator, &size));
    return {rank, size};
  }

  void survey_node() {
    MPI_Comm node = MPI_COMM_NULL;
    check(MPI_Comm_split_type(own_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    std::tie(node_.index, node_.ranks) = place_in(node);
    cpu_set_t allowed{};
    ::sched_getaffinity(0, sizeof(allowed), &allowed);
    std::array<unsigned, CPU_SETSIZE> users{};
    for (std::size_t core = 0; core < users.size(); ++core)
      users[core] = CPU_ISSET(core, &allowed) ? 1 : 0;
    check(MPI_Allreduce(MPI_IN_PLACE, users.data(), CPU_SETSIZE, MPI_UNSIGNED, MPI_SUM, node));
    for (std::size_t core = 0; core < users.size(); ++core) {
      if (CPU_ISSET(core, &allowed))
        node_.core_sharers = std::max<std::size_t>(node_.core_sharers, users[core]);
    }
    check(MPI_Comm_free(&node));
  }

  int answer(Call call, std::string_view message) {
    Answer own{call, message.size(), {}};
    message.copy(own.start.data(), short_message);
    return MPI_Allgather(&own, sizeof(own), MPI_BYTE, answers_.data(), sizeof(own), MPI_BYTE, own_);
  }

  /// Returns the longest message's size, unless some rank has failed or left, or makes another
  /// call.
  std::size_t roll_call(Call call, std::string_view message) {
    if (ending_) throw_as_all_do(ending_);
    transfer(answer(call, message), (size_ - 1) * sizeof(Answer));
    if (const auto fault = hear_of_fault({})) throw_as_all_do(fault->as_error());
    const bool is_sum = call == Call::sum || call == Call::sum_reals;
    std::size_t longest = 0;
    for (const Answer& other : answers_) {
      if (other.call != call || (is_sum && other.size != message.size())) {
        throw_as_all_do(std::make_exception_ptr(
            Error("the ranks are out of step; all must make the same calls, with like options")));
      }
      longest = std::max<std::size_t>(longest, other.size);
    }
    return longest;
  }

  /// The lowest rank's, if the last roll call showed one. `own` is this rank's, or empty.
  std::optional<detail::Fault> hear_of_fault(std::string_view own) {
    const auto first_to = [&](Call call) {
      const auto makes_it = [=](const Answer& other) { return other.call == call; };
      return static_cast<std::size_t>(std::find_if(answers_.begin(), answers_.end(), makes_it) -
                                      answers_.begin());
    };
    detail::Fault fault;
    if (const std::size_t gone = first_to(Call::leave); gone < size_) {
      fault.message = detail::concat("rank ", gone, " stopped before this one had finished");
      ending_ = fault.as_error();
      return fault;
    }
    const std::size_t failed = first_to(Call::fault);
    if (failed == size_) return std::nullopt;
    const std::size_t length = answers_[failed].size;
    own.copy(received_.bytes.data(), own.size());
    transfer(MPI_Bcast(received_.bytes.data(), static_cast<int>(length), MPI_BYTE,
                       static_cast<int>(failed), own_),
             length);
    detail::ByteReader({received_.bytes.data(), length}, "a message")(fault);
    return fault;
  }

  detail::Fault share_fault(const detail::Fault& own) override {
    if (ending_) return own;
    const std::string bytes =
        detail::to_bytes(detail::Fault{own.kind, own.message.substr(0, 4000)});
    transfer(answer(Call::fault, bytes), (size_ - 1) * sizeof(Answer));
    const detail::Fault first = hear_of_fault(bytes).value();
    return ending_ ? own : first;
  }

  int leave() noexcept {
    if (!ending_) answer(Call::leave, {});
    ending_ = std::make_exception_ptr(Error("MPI has ended"));
    return MPI_Comm_free(&own_);
  }

  /// Returns false if there are too many.
  template <class Number>
  bool sum_in_roll_call(Call call, std::span<Number> numbers) {
    if (roll_call(call, detail::bytes_of(numbers.data(), numbers.size())) > short_message)
      return false;
    std::fill(numbers.begin(), numbers.end(), 0);
    for (const Answer& other : answers_) detail::add_unaligned(other.start.data(), numbers);
    return true;
  }

  /// Gives every rank the others' messages. In a broadcast, only rank 0 has one.
  std::vector<std::string> spread(Call call, std::string_view rest) {
    const std::size_t piece = call == Call::broadcast ? piece_ * size_ : piece_;
    std::vector<std::string> all(size_);
    for (std::size_t left = piece + 1; left > piece;
         rest.remove_prefix(std::min(piece, rest.size()))) {
      left = roll_call(call, rest);
      const std::size_t bytes = received_.lay_out(
          [&](std::size_t rank) { return std::min<std::size_t>(answers_[rank].size, piece); });
      char* first = received_.bytes.data();
      const std::size_t others = bytes - rest.copy(first + received_.starts[rank_], piece);
      if (left <= short_message) {
        for (std::size_t rank = 0; rank < size_; ++rank)
          std::copy_n(answers_[rank].start.data(), answers_[rank].size,
                      first + received_.starts[rank]);
      } else if (call == Call::broadcast) {
        transfer(MPI_Bcast(first, received_.counts[0], MPI_BYTE, 0, own_), bytes);
      } else {
        transfer(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, first, received_.counts.data(),
                                received_.starts.data(), MPI_BYTE, own_),
                 others);
      }
      for (std::size_t rank = 0; rank < size_; ++rank) {
        all[rank].reserve(all[rank].size() + answers_[rank].size);
        all[rank] += received_.part(rank);
      }
    }
    return all;
  }

  MPI_Comm own_ = MPI_COMM_NULL;
  int key_ = MPI_KEYVAL_INVALID;
  std::size_t rank_ = 0;
  std::size_t size_ = 1;
  NodeShare node_;
  /// The most bytes that one transfer takes from each rank.
  std::size_t piece_ = 0;
  std::vector<Answer> answers_;
  /// Its bytes are the caller's.
  Parts sent_;
  Parts received_;
  Traffic traffic_;
  /// Once this is set there are no more calls to answer, and each throws it.
  std::exception_ptr ending_;
};

}  // namespace snapml
