#pragma once

#include "snapml/core/progress.hpp"

namespace snapml::tool {

/// Draws on standard error, if that is a terminal, and erases itself at the end.
class ProgressBar {
 public:
  explicit ProgressBar(bool wanted);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void show(const Progress& progress);

 private:
  bool enabled_;
  double last_drawn_ = -1;
};

}  // namespace snapml::tool
