#pragma once

#include <cstddef>
#include <vector>

namespace snapml {

/// A rank's place among those on its machine.
struct NodeShare {
  std::size_t index = 0;
  std::size_t ranks = 1;
  /// The ranks that may run on this one's cores, with itself.
  std::size_t core_sharers = 1;

  /// This rank's part of the machine's devices. If there are too few, ranks take turns at them.
  std::vector<int> deal(const std::vector<int>& devices) const {
    std::vector<int> own;
    for (std::size_t i = devices.empty() ? 0 : index % devices.size(); i < devices.size();
         i += ranks)
      own.push_back(devices[i]);
    return own;
  }
};

}  // namespace snapml
