// The snaprun program's command line.

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "launch.hpp"
#include "snapml/core/version.hpp"

namespace snaprun {
namespace {

constexpr int usage_error = 2;

CLI::Option* add_count(CLI::App& app, const std::string& flag, int& count, int least, int most,
                       const std::string& help) {
  return app.add_option(flag, count, help)->check(CLI::Range(least, most).description(""));
}

/// An unset shell variable must not turn a cluster's job into a local one.
CLI::Option* add_path(CLI::App& app, const std::string& flag, std::string& path,
                      const std::string& help) {
  return app.add_option(flag, path, help)->check([](const std::string& value) {
    return std::string(value.empty() ? "it is empty" : "");
  });
}

void add_placement_options(CLI::App& app, Request& request) {
  CLI::Option* hosts = app.add_option("-H,--hosts,--host", request.host_lists,
                                      "By default, Slurm's allocation or else this machine")
                           ->allow_extra_args(false)
                           ->type_name("HOST[:N],");
  add_path(app, "-f,--hostfile", request.host_file, "A line for each: HOST, HOST:N or HOST slots=N")
      ->type_name("FILE")
      ->excludes(hosts);
  CLI::Option* ranks =
      add_count(app, "-n,--ranks", request.ranks, 1, most_ranks, "Ranks in all")->type_name("N");
  CLI::Option* per_host = add_count(app, "-N,--ranks-per-host", request.ranks_per_host, 1,
                                    most_ranks, "By default, the N given with the host, or else 1")
                              ->type_name("N")
                              ->excludes(ranks);
  app.add_flag("--rank-per-gpu", request.rank_per_gpu,
               "A rank for each GPU; the default if PROGRAM is given --device cuda")
      ->excludes(ranks, per_host);
}

void add_launch_options(CLI::App& app, Request& request, Words& mpi_texts) {
  constexpr int day = 24 * 60 * 60;
  app.add_option("--mpiarg", mpi_texts, "More arguments for mpirun, split at blanks outside quotes")
      ->allow_extra_args(false)
      ->type_name("TEXT");
  add_path(app, "--mpirun", request.mpirun, "By default, the mpirun on the PATH")
      ->type_name("PATH");
  add_path(app, "--rankfile", request.rankfile, "Write the rankfile here, and keep it")
      ->type_name("FILE");
  app.add_flag("--dry-run", request.dry_run, "Check the hosts and print the command, but no more");
  app.add_flag("--no-checks", request.skip_checks, "Ask the hosts nothing, and bind no rank");
  add_count(app, "--timeout", request.check_seconds, 1, day,
            concat("For a host to answer the checks; default ", request.check_seconds))
      ->type_name("SECONDS");
  add_count(
      app, "--grace", request.grace_seconds, 0, day,
      concat("For the ranks to save after Ctrl-C or SIGTERM; default ", request.grace_seconds))
      ->type_name("SECONDS");
  app.add_flag("-q,--quiet", request.quiet, "Show neither the hosts nor the command");
}

/// CLI11 leaves over the options that it does not know, and all from the first other word on.
Words read_program(Words rest) {
  if (!rest.empty() && rest[0] == "--") rest.erase(rest.begin());
  if (rest.empty() || rest[0].empty()) fail<UsageError>("name a program to run; see snaprun -h");
  if (rest[0].starts_with('-')) {
    fail<UsageError>(rest[0], " is not an option of snaprun. Those of mpirun go in --mpiarg");
  }
  return rest;
}

void check_mpi_arguments(const Request& request) {
  if (passes_to_mpirun(request, {"-n", "-np", "-c", "-N", "-npernode", "-ppn", "-H", "-host",
                                 "-hosts", "-hostfile", "-machinefile", "-f"})) {
    fail<UsageError>("give hosts and ranks with -H, --hostfile, -n or -N, and not in --mpiarg");
  }
}

struct Help : CLI::Formatter {
  std::string make_usage(const CLI::App*, std::string) const override {
    return "Usage: snaprun [OPTIONS] PROGRAM [ARGUMENT ...]\n";
  }
};

int run(int count, char** arguments) {
  CLI::App app("Checks some hosts, shares out their cores, and starts a program on them with MPI.",
               "snaprun");
  app.formatter(std::make_shared<Help>());
  app.set_version_flag("--version", "snaprun " SNAPML_VERSION);
  app.prefix_command();
  app.footer(
      "Examples:\n"
      "  snaprun -H node1,node2 snapml train snapboost-classifier clicks.snap -o clicks.model\n"
      "  snaprun --hostfile hosts --mpiarg \"--mca btl_tcp_if_include eth1\" --dry-run ./program");
  Request request;
  Words mpi_texts;
  add_placement_options(app, request);
  add_launch_options(app, request, mpi_texts);
  try {
    app.parse(count, arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : usage_error;
  }
  request.program = read_program(app.remaining());
  for (const std::string& text : mpi_texts) append(request.mpi_arguments, unquote(text));
  check_mpi_arguments(request);
  return launch(request);
}

}  // namespace
}  // namespace snaprun

int main(int count, char** arguments) {
  // If the parent left it ignored, children's exit statuses would be lost.
  std::signal(SIGCHLD, SIG_DFL);
  try {
    return snaprun::run(count, arguments);
  } catch (const snaprun::UsageError& error) {
    std::cerr << "snaprun: error: " << error.what() << '\n';
    return snaprun::usage_error;
  } catch (const std::exception& error) {
    std::cerr << "snaprun: error: " << error.what() << '\n';
    return 1;
  }
}
