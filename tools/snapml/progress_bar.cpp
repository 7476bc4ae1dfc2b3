#include "progress_bar.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <format>
#include <iostream>
#include <string>

namespace snapml::tool {
namespace {

constexpr const char* erase_line = "\r\x1B[K";

std::size_t terminal_columns() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressBar::ProgressBar(bool wanted) : enabled_(wanted && ::isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (last_drawn_ >= 0) std::cerr << erase_line;
}

void ProgressBar::show(const Progress& progress) {
  if (!enabled_ || progress.seconds < last_drawn_ + 0.1) return;
  last_drawn_ = progress.seconds;
  std::string line;
  if (progress.trials > 1)
    line =
        std::format("{} {}/{} ", progress.gap ? "class" : "trial", progress.trial, progress.trials);
  if (progress.gap) {
    line += std::format("iteration {}  objective {:.7g}  gap {:.2g}", progress.round,
                        *progress.objective, *progress.gap);
  } else {
    constexpr std::size_t width = 20;
    const std::string filled(width * progress.round / progress.most_rounds, '#');
    line += std::format("[{:.<{}}] round {} of {}{}", filled, width, progress.round,
                        progress.validation ? "at most " : "", progress.most_rounds);
  }
  if (progress.validation) line += std::format("  validation {:.5g}", *progress.validation);
  line += std::format("  {:.1f} s", progress.seconds);
  // A line that wrapped could not be erased.
  std::cerr << erase_line + line.substr(0, terminal_columns() - 1);
}

}  // namespace snapml::tool
