#include "progress_bar.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <iomanip>
#include <iostream>
#include <sstream>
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
  std::ostringstream line;
  if (progress.trials > 1)
    line << (progress.gap ? "class " : "trial ") << progress.trial << '/' << progress.trials << ' ';
  if (progress.gap) {
    line << "iteration " << progress.round << "  objective " << std::setprecision(7)
         << *progress.objective << "  gap " << std::setprecision(2) << *progress.gap;
  } else {
    constexpr std::size_t width = 20;
    const std::size_t filled = width * progress.round / progress.most_rounds;
    line << '[' << std::string(filled, '#') << std::string(width - filled, '.') << "] round "
         << progress.round << (progress.validation ? " of at most " : " of ")
         << progress.most_rounds;
  }
  if (progress.validation) line << "  validation " << std::setprecision(5) << *progress.validation;
  line << "  " << std::fixed << std::setprecision(1) << progress.seconds << " s";
  // A line that wrapped could not be erased.
  std::cerr << erase_line + line.str().substr(0, terminal_columns() - 1);
}

}  // namespace snapml::tool
