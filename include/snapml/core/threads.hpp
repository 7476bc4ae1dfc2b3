#pragma once

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <exception>
#include <limits>
#include <mutex>
#include <string>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "snapml/core/error.hpp"
#include "snapml/core/function_ref.hpp"
#include "snapml/core/interruption.hpp"
#include "snapml/core/interval.hpp"
#include "snapml/core/limits.hpp"
#include "snapml/core/node_share.hpp"

namespace snapml::detail {

/// The start of a small system file, or nothing if there is no such file.
inline std::string system_file(const std::string& path) {
  std::array<char, 4096> text{};
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return {};
  const std::size_t length = std::fread(text.data(), 1, text.size(), file);
  std::fclose(file);
  return {text.data(), length};
}

/// The tightest CPU quota, in cores, on the control groups in `membership` (the text of
/// /proc/self/cgroup) and their parents under `root`.
[[gnu::cold]] inline int cpu_quota(std::string_view membership, const std::string& root) {
  double cores = limits::threads;
  const auto tighten = [&](const std::string& quota_and_period) {
    long long quota = 0;
    long long period = 0;
    // "max" and -1 both mean that there is no quota.
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
    if (std::sscanf(quota_and_period.c_str(), "%lld %lld", &quota, &period) == 2 && quota > 0) {
      cores = std::min(cores, static_cast<double>(quota) / static_cast<double>(period));
    }
  };
  for_each_piece(membership, '\n', [&](std::string_view line) {
    const bool unified = line.starts_with("0::");
    const bool has_cpu = line.find("cpu,") != line.npos || line.find("cpu:") != line.npos;
    if ((!unified && !has_cpu) || line.find('/') == line.npos) return;
    for (auto group = line.substr(line.find('/'));; group = group.substr(0, group.rfind('/'))) {
      const std::string folder = concat(root, unified ? "" : "/cpu", group);
      tighten(unified ? system_file(folder + "/cpu.max")
                      : system_file(folder + "/cpu.cfs_quota_us") +
                            system_file(folder + "/cpu.cfs_period_us"));
      if (group.empty()) break;
    }
  });
  return std::max(1, static_cast<int>(std::lround(cores)));
}

// OpenMP's threads do not survive a fork, and a child that waits for them hangs.
inline const pid_t process_at_start = ::getpid();

/// The threads that one operation runs on.
class ThreadTeam {
 public:
  /// Zero asks for as many as OpenMP, the affinity mask and the CPU quota allow, less the other
  /// ranks' shares of those.
  explicit ThreadTeam(int requested, [[maybe_unused]] NodeShare node = {}) {
    if (requested < 0 || requested > limits::threads) {
      fail<ParameterError>("threads is ", requested, "; it must be from 0 to ", limits::threads);
    }
#ifdef _OPENMP
    static const int quota = cpu_quota(system_file("/proc/self/cgroup"), "/sys/fs/cgroup");
    if (requested == 1 || ::getpid() != process_at_start) return;
    const int allowed =
        std::min({omp_get_max_threads(), omp_get_num_procs() / static_cast<int>(node.core_sharers),
                  quota / static_cast<int>(node.ranks)});
    size_ = static_cast<std::size_t>(requested > 0 ? requested : std::max(allowed, 1));
#endif
  }

  std::size_t size() const { return size_; }

  /// Calls `work(task, thread)` for every task. If some throw, the first task's error is rethrown.
  void run(std::size_t tasks, FunctionRef<void(std::size_t, std::size_t)> work) const {
#ifdef _OPENMP
    if (size_ > 1 && tasks > 1) return run_in_parallel(tasks, work);
#endif
    for (std::size_t task = 0; task < tasks; ++task) {
      work(task, 0);
      Interruption::allow();
    }
  }

  /// Calls `work(block, thread)` for runs of at most `length` of the `count` items.
  void run_blocks(std::size_t count, std::size_t length,
                  FunctionRef<void(Interval, std::size_t)> work) const {
    run(divide_up(count, length),
        [&](std::size_t task, std::size_t thread) { work(block_at(count, length, task), thread); });
  }

 private:
#ifdef _OPENMP
  void run_in_parallel(std::size_t tasks, FunctionRef<void(std::size_t, std::size_t)> work) const {
    std::atomic<std::size_t> claimed = 0;
    std::atomic<std::size_t> stop_at = tasks;
    std::exception_ptr error;
    std::mutex error_mutex;
    [[maybe_unused]] const auto threads = static_cast<int>(size_);
#pragma omp parallel num_threads(threads)
    {
      const auto thread = static_cast<std::size_t>(omp_get_thread_num());
      const auto team = static_cast<std::size_t>(omp_get_num_threads());
      // Each thread starts on the task of its own number, whose data its cache may still hold.
      for (std::size_t task = thread; task < stop_at; task = team + claimed++) {
        try {
          work(task, thread);
          Interruption::allow();
        } catch (...) {
          const std::lock_guard lock(error_mutex);
          if (task < stop_at) {
            stop_at = task;
            error = std::current_exception();
          }
        }
      }
    }
    if (error) std::rethrow_exception(error);
  }
#endif

  std::size_t size_ = 1;
};

/// A thread count with 0 replaced by a rank's share of its machine.
inline int threads_for_rank(int requested, NodeShare node) {
  return node.ranks == 1 ? requested : static_cast<int>(ThreadTeam(requested, node).size());
}

}  // namespace snapml::detail
