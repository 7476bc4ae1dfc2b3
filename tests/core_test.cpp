#include <sched.h>

#include <atomic>
#include <set>

#include "support.hpp"

using namespace snapml;
using namespace snapml::test;

TEST_CASE("a parameter's error names it, its value and its range") {
  check_error("learning_rate is -1; it must be above 0",
              [] { validate_parameters(SnapBoostParameters{.learning_rate = -1}); });
  check_error("subsample is nan",
              [] { validate_parameters(SnapBoostParameters{.subsample = missing}); });
  SnapBoostParameters parameters;
  check_error("hist_nbins is 257; it must be a whole number, from 2 to 256",
              [&] { set_parameter(parameters, "hist_nbins", "257"); });
  check_error("num_round is '2.5'", [&] { set_parameter(parameters, "num_round", "2.5"); });
  check_error("one of squared_error", [&] { set_parameter(parameters, "objective", "huber"); });
  check_error("no parameter 'depth'", [&] { set_parameter(parameters, "depth", "3"); });
  CHECK(parameters.hist_nbins == 256);
}

TEST_CASE("parameters survive being written as text") {
  const SnapBoostParameters given{.objective = Objective::tweedie,
                                  .learning_rate = 0.1 + 0.2,
                                  .class_weight = "a:2",
                                  .categorical_features = {4, 1}};
  SnapBoostParameters read{.num_round = 5};
  for (const auto& parameter : describe_parameters(given))
    set_parameter(read, parameter.name, parameter.value);
  CHECK_FALSE(read.num_round);
  CHECK(read.objective == Objective::tweedie);
  CHECK(read.learning_rate == 0.1 + 0.2);
  CHECK(read.class_weight == "a:2");
  CHECK(read.categorical_features == std::vector{4, 1});
}

TEST_CASE("a keyed shuffle is a permutation, and an even one") {
  for (const std::uint32_t size : {1U, 2U, 5U, 16U, 17U, 1000U}) {
    std::set<std::uint32_t> places;
    for (std::uint32_t i = 0; i < size; ++i)
      places.insert(detail::RandomKey(size, detail::Draw::rows).shuffled(i, size));
    CHECK(places.size() == size);
    CHECK(*places.rbegin() == size - 1);
  }
  std::array<int, 5> landings{};
  for (int seed = 0; seed < 10'000; ++seed)
    ++landings.at(detail::RandomKey(seed, detail::Draw::rows).shuffled(2, 5));
  for (const int count : landings) CHECK(count == Approx(2000).margin(200));
}

TEST_CASE("an exact sum loses nothing, in any order") {
  Random random(1);
  Numbers terms{0.1, 5e-324};
  for (int i = 0; i < 500; ++i) {
    terms.push_back(std::ldexp(random.normal(), static_cast<int>(random.below(2000)) - 1000));
    terms.insert(terms.begin() + static_cast<std::ptrdiff_t>(random.below(terms.size())),
                 -terms.back());
  }
  detail::ExactSum sum;
  for (const double term : terms) sum.add(term);
  CHECK(sum.value() == 0.1);
  sum.add(-0.1);
  CHECK(sum.value() == 5e-324);
  sum.add(-3);
  CHECK(sum.value() == -3);
  sum.add(infinity);
  CHECK(sum.value() == infinity);
}

TEST_CASE("the checksum is XXH64") {
  CHECK(detail::checksum("", 0) == 0xEF46DB3751D8E999);
  CHECK(detail::checksum("abc", 0) == 0x44BC2CF5AD770999);
  CHECK(detail::checksum(repeated("snapml!", 11), 5) == 0x785F424EC0348980);
}

TEST_CASE("the thread count follows the tightest CPU quota") {
  const Folder root;
  std::filesystem::create_directories(root / "job/step");
  std::filesystem::create_directories(root / "cpu/old");
  root.write("job/cpu.max", "300000 100000\n");
  root.write("job/step/cpu.max", "max 100000\n");
  root.write("cpu/old/cpu.cfs_quota_us", "20000\n");
  root.write("cpu/old/cpu.cfs_period_us", "100000\n");
  CHECK(detail::cpu_quota("0::/job/step\n", root.path()) == 3);
  CHECK(detail::cpu_quota("5:memory:/job\n4:cpu,cpuacct:/old\n", root.path()) == 1);
  CHECK(detail::cpu_quota("0::/\n", root.path()) == limits::threads);
}

TEST_CASE("the thread count follows the affinity mask") {
  std::size_t threads = 0;
  std::thread([&] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(static_cast<std::size_t>(::sched_getcpu()), &one);
    if (::sched_setaffinity(0, sizeof(one), &one) == 0) threads = detail::ThreadTeam(0).size();
  }).join();
  CHECK(threads == 1);
}

TEST_CASE("a team runs each task once, and rethrows the first task's error") {
  const detail::ThreadTeam team(3);
  std::vector<std::atomic<int>> runs(100);
  team.run(runs.size(), [&](std::size_t task, std::size_t) { ++runs[task]; });
  CHECK(std::count(runs.begin(), runs.end(), 1) == 100);
  check_error("task 40", [&] {
    team.run(100, [](std::size_t task, std::size_t) {
      if (task >= 40) detail::fail<Error>("task ", task);
    });
  });
  check_error("threads is -1", [] { detail::ThreadTeam(-1).size(); });
}

TEST_CASE("a bad index is found in any thread's share of a sparse matrix") {
  constexpr std::size_t rows = 40'000;
  std::vector<std::uint32_t> starts(rows + 1);
  std::vector<std::uint32_t> indices(3 * rows);
  for (std::uint32_t i = 0; i < indices.size(); ++i) {
    starts[i / 3 + 1] = i + 1;
    indices[i] = i % 3;
  }
  const std::vector<float> values(indices.size());
  const auto check = [&] {
    detail::check_structure(
        MatrixView<float>::csr(rows, 3, starts.data(), indices.data(), values.data()),
        detail::ThreadTeam(2));
  };
  CHECK_NOTHROW(check());
  for (const std::size_t row : {0U, 9999U, 10'000U, 39'999U}) {
    indices[3 * row + 2] = 1;
    check_error(detail::concat("row ", row, " of the sparse matrix has index 1 twice"), check);
    indices[3 * row + 2] = 3;
    check_error("it must be below 3", check);
    indices[3 * row + 2] = 2;
  }
}

TEST_CASE("an interruption ends a team's work between tasks") {
  const auto stop = [] { throw Error("interrupted"); };
  const detail::Interruption interruption(stop);
  for (const int threads : {1, 2}) {
    check_error("interrupted", [&] {
      detail::ThreadTeam(threads).run(20'000, [](std::size_t, std::size_t) { ::usleep(1000); });
    });
  }
}

TEST_CASE("thread-ranks sum, gather and broadcast") {
  std::array<std::string, 3> results;
  run_thread_ranks(3, [&](Communicator& ranks) {
    std::string& result = results.at(ranks.rank());
    result = detail::to_text(detail::sum_count(ranks, ranks.rank() + 1));
    for (const std::string& message : ranks.gather(std::string(ranks.rank(), 'x')))
      result += "," + message;
    result += ranks.broadcast(ranks.rank() == 0 ? "!" : "?");
  });
  for (const std::string& result : results) CHECK(result == "6,,x,xx!");
}

TEST_CASE("the ranks of a machine share out its cores and devices") {
  const auto all = static_cast<int>(detail::ThreadTeam(0).size());
  CHECK(Cpu().for_rank({}).threads == 0);
  CHECK(Cpu().for_rank({1, 1000, 1000}).threads == 1);
  CHECK(Cpu().for_rank({1, 2, 2}).threads <=
        std::max<int>(1, static_cast<int>(std::thread::hardware_concurrency()) / 2));
  CHECK(Cpu{all}.for_rank({1, 2, 2}).threads == all);
  const std::vector devices{4, 5, 6};
  CHECK(NodeShare{0, 2}.deal(devices) == std::vector{4, 6});
  CHECK(NodeShare{1, 2}.deal(devices) == std::vector{5});
  CHECK(NodeShare{4, 5}.deal(devices) == std::vector{5});
  CHECK(NodeShare{1, 2}.deal({}).empty());
}

TEST_CASE("a thread-rank that fails does not leave the others waiting") {
  check_error("rank 1 broke", [] {
    run_thread_ranks(3, [](Communicator& ranks) {
      if (ranks.rank() == 1) throw Error("rank 1 broke");
      ranks.gather("");
    });
  });
}
