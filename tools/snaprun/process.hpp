// Finds and runs other programs, with no shell in between.

#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>
#include <system_error>
#include <thread>

#include "text.hpp"

namespace snaprun {

using Clock = std::chrono::steady_clock;

constexpr int killed_by_signal = 128;

inline std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

inline std::string absolute_path(const std::string& path) {
  return std::filesystem::absolute(path.starts_with("./") ? path.substr(2) : path);
}

/// The absolute path of the file that a shell would run, or nothing.
inline std::string find_program(const std::string& name) {
  const auto is_program = [](const std::string& path) {
    std::error_code absent;
    return std::filesystem::is_regular_file(path, absent) && ::access(path.c_str(), X_OK) == 0;
  };
  if (name.contains("/")) return is_program(name) ? absolute_path(name) : "";
  for (const std::string& folder : split(environment("PATH"), ":")) {
    const std::string path = concat(folder, '/', name);
    if (is_program(path)) return absolute_path(path);
  }
  return {};
}

inline std::vector<char*> argument_pointers(Words& command) {
  std::vector<char*> pointers;
  for (std::string& word : command) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// What a shell would report for the status that waitpid gave.
inline int exit_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? killed_by_signal + WTERMSIG(wait_status)
                                  : WEXITSTATUS(wait_status);
}

struct Outcome {
  int status = 0;
  bool timed_out = false;
  std::string output;
  std::string errors;
};

/// A command that runs in the background on the given input. Its streams are nameless files, so
/// that several can run at once with nobody reading.
class CapturedCommand {
 public:
  CapturedCommand(Words command, std::string_view input, int seconds)
      : deadline_(Clock::now() + std::chrono::seconds(seconds)) {
    for (File& stream : streams_) {
      stream.reset(std::tmpfile());
      if (!stream) fail("cannot make a temporary file: ", std::strerror(errno));
      ::fcntl(::fileno(stream.get()), F_SETFD, FD_CLOEXEC);
    }
    std::fwrite(input.data(), 1, input.size(), streams_[STDIN_FILENO].get());
    rewind(streams_[STDIN_FILENO].get());

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int descriptor = 0;
    for (const File& stream : streams_) {
      posix_spawn_file_actions_adddup2(&actions, ::fileno(stream.get()), descriptor++);
    }
    const int error = posix_spawnp(&process_, command[0].c_str(), &actions, nullptr,
                                   argument_pointers(command).data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) fail("cannot run ", command[0], ": ", std::strerror(error));
  }

  Outcome finish() {
    int status = 0;
    bool timed_out = false;
    while (::waitpid(process_, &status, WNOHANG) == 0) {
      timed_out = Clock::now() > deadline_;
      if (timed_out) ::kill(process_, SIGKILL);
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return {exit_status(status), timed_out, contents(STDOUT_FILENO), contents(STDERR_FILENO)};
  }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  using File = std::unique_ptr<std::FILE, Close>;

  static void rewind(std::FILE* file) {
    if (std::fseek(file, 0, SEEK_SET) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot use a temporary file");
  }

  std::string contents(std::size_t stream) const {
    std::FILE* file = streams_[stream].get();
    rewind(file);
    std::string text;
    for (int byte = 0; (byte = std::fgetc(file)) != EOF;) text += static_cast<char>(byte);
    return text;
  }

  Clock::time_point deadline_;
  std::array<File, 3> streams_;
  pid_t process_ = 0;
};

/// Why a command failed, in its own words if it had any.
inline std::string failure_reason(const Outcome& outcome) {
  if (outcome.timed_out) return "no answer in time (see --timeout)";
  Words lines = split(outcome.errors.empty() ? outcome.output : outcome.errors, "\r\n");
  if (lines.empty()) return concat("it ended with status ", outcome.status);
  // A login banner may come first.
  constexpr std::ptrdiff_t most_lines = 3;
  if (std::ssize(lines) > most_lines) lines.erase(lines.begin(), lines.end() - most_lines);
  return join(lines, " ");
}

}  // namespace snaprun
