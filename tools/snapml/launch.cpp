#include "launch.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <new>
#include <thread>

#include "snapml/core/threads.hpp"
#include "stop_signals.hpp"

#ifdef SNAPML_TOOL_HAS_MPI
#include "snapml/comm/mpi.hpp"
#endif

namespace snapml::tool {
namespace {

using detail::fail;

constexpr std::string_view rank_mark = "{rank}";

/// How many processes a launcher has started for this command.
std::size_t launched_processes() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* count = std::getenv(name))
      return detail::from_text<std::size_t>(count).value_or(1);
  }
  return 1;
}

std::string for_rank(std::string path, std::size_t rank) {
  for (std::size_t at = 0; (at = path.find(rank_mark)) != path.npos;)
    path.replace(at, rank_mark.size(), detail::to_text(rank));
  return path;
}

void name_own_files(Request& request) {
  const Communicator& ranks = request.ranks();
  const auto has_mark = [](const std::string& path) { return path.contains(rank_mark); };
  request.reading.own_file = has_mark(request.data);
  request.has_own_second_file = has_mark(request.validation) || has_mark(request.search.queries);
  if (request.is_alone && (request.reading.own_file || request.has_own_second_file))
    fail<ParameterError>("with --no-mpi there is no rank for ", rank_mark, " to stand for");
  for (std::string* path : {&request.data, &request.validation, &request.search.queries}) {
    if (*path == "-" && ranks.size() > 1)
      fail<ParameterError>("only one rank has standard input; name a file");
    if (const std::string next = for_rank(*path, ranks.size());
        next != *path && std::filesystem::exists(next))
      std::cerr << "snapml: warning: " << next << " is not read, for want of a rank\n";
    *path = for_rank(*path, ranks.rank());
  }
  for (const std::string* path : {&request.output, &request.checkpoint.path, &request.labels}) {
    if (has_mark(*path))
      fail<ParameterError>(*path, " has ", rank_mark, ", which is only for data that is read");
  }
}

void share_node(Request& request) {
  const NodeShare node = request.ranks().node();
  const bool is_pinned = request.reading.threads == 0 && detail::ThreadTeam(0).size() == 1 &&
                         std::getenv("OMP_NUM_THREADS") == nullptr &&
                         std::getenv("OMPI_MCA_orte_bound_at_launch") != nullptr;
  // A core may have two hardware threads.
  if (is_pinned && 2 * node.ranks < std::thread::hardware_concurrency()) {
    std::cerr << "snapml: warning: each rank is pinned to one core. To use the others, give mpirun "
                 "--bind-to none, or use snaprun\n";
  }
  request.reading.threads = detail::threads_for_rank(request.reading.threads, node);
  request.device_ids = node.deal(request.device_ids);
}

int run_and_report(detail::FunctionRef<void()> work) {
  try {
    work();
    return 0;
  } catch (const Stopped& stopped) {
    std::cerr << "snapml: " << stopped.what() << '\n';
    return stopped.exit_status;
  } catch (const std::bad_alloc&) {
    std::cerr << "snapml: error: out of memory\n";
  } catch (const std::exception& error) {
    std::cerr << "snapml: error: " << error.what() << '\n';
  }
  return 1;
}

int run_on(Communicator* ranks, Request& request, Command command) {
  request.reading.communicator = ranks;
  return run_and_report([&] {
    request.ranks().fail_together([&] {
      name_own_files(request);
      share_node(request);
      command(request);
    });
  });
}

/// Going on would have each process write its own model to the one file.
int refuse_launch(std::size_t processes, const char* reason) {
  std::cerr << "snapml: error: this is one of " << processes << " processes, but " << reason
            << ". If each is to work alone, give --no-mpi\n";
  return 1;
}

#ifdef SNAPML_TOOL_HAS_MPI
int run_with_mpi(std::size_t processes, Request& request, Command command) {
  if (std::getenv("PMIX_RANK") == nullptr && std::getenv("PMI_RANK") == nullptr)
    return refuse_launch(processes, "they cannot find each other; use srun --mpi=pmix");
  int threading = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
  Mpi ranks;
  if (ranks.rank() > 0) {
    std::cerr.setstate(std::ios::failbit);
    ::dup2(::open("/dev/null", O_WRONLY), STDOUT_FILENO);
  }
  const int status = ranks.size() > 1
                         ? run_on(&ranks, request, command)
                         : refuse_launch(processes, "their launcher belongs to another MPI");
  MPI_Finalize();
  return status;
}
#else
int run_with_mpi(std::size_t processes, Request& /*request*/, Command /*command*/) {
  return refuse_launch(processes, "this snapml was built without MPI");
}
#endif

}  // namespace

int launch(Request request, Command command) {
  if (!request.checkpoint.path.empty()) catch_stop_signals();
  const std::size_t processes = request.is_alone ? 1 : launched_processes();
  return processes > 1 ? run_with_mpi(processes, request, command)
                       : run_on(nullptr, request, command);
}

void add_ranks(Report& report, const Request& request) {
  report.add("ranks", request.ranks().size());
#ifdef SNAPML_TOOL_HAS_MPI
  if (const auto* mpi = dynamic_cast<const Mpi*>(request.reading.communicator)) {
    report.add("traffic.rounds", mpi->traffic().rounds);
    report.add("traffic.bytes", mpi->traffic().bytes);
  }
#endif
}

}  // namespace snapml::tool
