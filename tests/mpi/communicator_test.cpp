// Mpi's operations, and what becomes of faults.

#include "world.hpp"

namespace {

/// The allocation that this counts down to fails.
std::size_t allocations_left = 0;

}  // namespace

void* operator new(std::size_t bytes) {
  const bool fails = allocations_left == 1;
  if (allocations_left > 0) --allocations_left;
  void* block = fails ? nullptr : std::malloc(bytes);
  return block != nullptr ? block : throw std::bad_alloc();
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(bytes);
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }

namespace snapml::test {
namespace {

/// No two stretches of it are alike.
std::string message_of(std::size_t length, std::size_t from, std::size_t to = 0) {
  std::string message(length, static_cast<char>('a' + from * 3 + to));
  for (std::size_t at = 0; at + 8 <= length; at += 101) std::memcpy(&message[at], &at, 8);
  return message;
}

void check_operations(Mpi& ranks, std::size_t length) {
  CAPTURE(length);
  const std::size_t rank = ranks.rank();
  const auto length_of = [=](std::size_t sender) {
    return sender == 1 ? length : length / 7 * sender;
  };
  CHECK((ranks.broadcast(message_of(rank == 0 ? length : 5, rank)) == message_of(length, 0)));
  std::vector<std::string> messages = ranks.gather(message_of(length_of(rank), rank));
  for (std::size_t other = 0; other < ranks.size(); ++other) {
    CHECK((std::exchange(messages.at(other), {}) == message_of(length_of(other), other)));
    messages[other] = message_of(length_of(rank) / (other + 1), rank, other);
  }
  messages = detail::exchange_messages(ranks, messages);
  for (std::size_t other = 0; other < ranks.size(); ++other)
    CHECK((std::exchange(messages.at(other), {}) ==
           message_of(length_of(other) / (rank + 1), other, rank)));

  std::vector<std::uint64_t> words(length / 8);
  std::iota(words.begin(), words.end(), ~std::uint64_t{0} - rank);
  ranks.sum(words);
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < words.size(); ++i)
    wrong += words[i] != ranks.size() * i - ranks.size() * (ranks.size() + 1) / 2 ? 1U : 0U;
  words = {};
  // In any other order than the ranks', 1e30 would swallow the last rank's number.
  Numbers reals(length / 8, rank == 0 ? 1e30 : -1e30);
  if (rank == 2) std::iota(reals.begin(), reals.end(), 0);
  ranks.sum_reals(reals);
  for (std::size_t i = 0; i < reals.size(); ++i)
    wrong += reals[i] != (ranks.size() == 3 ? static_cast<double>(i) : 0) ? 1U : 0U;
  CHECK(wrong == 0);
}

}  // namespace

TEST_CASE("messages of any length arrive whole") {
  on_ranks(3, [](Mpi& ranks) {
    for (const std::size_t length : {0U, 8U, 240U, 241U, 248U, 5000U, 4'194'288U, 17'000'000U})
      check_operations(ranks, length);
  });
}

TEST_CASE("messages of over 2^31 bytes arrive whole", "[.large]") {
  on_ranks(2, [](Mpi& ranks) { check_operations(ranks, (std::size_t{1} << 31) + 4096); });
}

TEST_CASE("the caller's messages do not meet the library's") {
  world_rank();
  Mpi ranks(MPI_COMM_WORLD);
  int number = 7 * static_cast<int>(ranks.rank() + 1);
  MPI_Request request = MPI_REQUEST_NULL;
  // On one communicator, collectives in different orders would not match.
  if (ranks.rank() == 0) MPI_Ibcast(&number, 1, MPI_INT, 0, MPI_COMM_WORLD, &request);
  CHECK(detail::sum_count(ranks, 2) == 6);
  if (ranks.rank() > 0) MPI_Ibcast(&number, 1, MPI_INT, 0, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(number == 7);
  CHECK((ranks.node().ranks == 3 && ranks.node().index == ranks.rank()));
  check_error("MPI_COMM_NULL", [] { Mpi none(MPI_COMM_NULL); });
}

TEST_CASE("an error keeps its kind on every rank, and the ranks can go on") {
  on_ranks(3, [](Mpi& ranks) {
    const auto work = [&] {
      ranks.fail_together([&] {
        if (ranks.rank() == 1) throw FileError("first");
        if (ranks.rank() == 2) throw DataError(std::string(100'000, 'x'));
        ranks.gather(std::string(100'000, 'y'));
      });
    };
    CHECK_THROWS_AS(work(), FileError);
    check_error(ranks.rank() == 1 ? "first" : "rank 1: first", [&] { ranks.fail_together(work); });
    check_error("out of step", [&] { ranks.rank() == 2 ? ranks.sum({}) : void(ranks.gather("")); });
    CHECK(detail::sum_count(ranks, 1) == 3);
  });
}

TEST_CASE("a rank that leaves does not keep the others waiting") {
  on_ranks(3, [](Mpi& ranks) {
    for (int attempt = 0; attempt < 2 && ranks.rank() != 1; ++attempt) {
      check_error("rank 1 stopped", [&] {
        LinearRegression<double>().fit(table(1, {1, 2}, {1, 2}), {.communicator = &ranks});
      });
    }
  });
}

TEST_CASE("running out of memory at any point, on one rank, is an error on all") {
  const Dataset<double> data =
      as_csr(table(2, generate(80, [](std::size_t i) { return std::sin(i); }),
                   generate(40, [](std::size_t i) { return i % 3 == 0 ? 1 : 0; })));
  const FileBytes file = FileBytes::from_string(written(data, FileFormat::csv), "file");
  const std::size_t failing_rank = GENERATE(0U, 1U);
  on_ranks(2, [&](Mpi& ranks) {
    const auto check_each_point = [&](auto estimator) {
      std::size_t failures = 0;
      for (std::size_t point = 1, threw = 1; threw > 0;
           point += 1 + point / 200, failures += threw) {
        threw = 0;
        try {
          ranks.fail_together([&] {
            if (ranks.rank() == failing_rank) allocations_left = point;
            const auto own =
                load<double>(file, {.target = "last", .communicator = &ranks, .threads = 1});
            estimator.fit(own, {.communicator = &ranks}).evaluate(own, &ranks);
            write(own, [](std::string_view) {}, FileFormat::snap, 1, &ranks);
            allocations_left = 0;
          });
        } catch (const std::exception&) {
          threw = 1;
        }
        allocations_left = 0;
        REQUIRE(detail::sum_count(ranks, threw) == 2 * threw);
      }
      CHECK(failures > 200);
    };
    check_each_point(SnapBoostClassifier<double>(exact(2, 2), {1}));
    check_each_point(RandomForestClassifier<double>({.n_estimators = 2}, {1}));
    check_each_point(LogisticRegression<double>(
        {.penalty = Penalty::l1, .solver = Solver::coordinate_descent, .max_iter = 1}, {1}));
  });
}

}  // namespace snapml::test
