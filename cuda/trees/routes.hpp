// Splits in the form that sends codes one way or the other.
#pragma once

#include "trees/codes.hpp"

namespace snapml::detail::cuda {

struct Route {
  CodeColumn column;
  bool has_missing;
  bool missing_goes_right;
  bool is_categorical;
  std::uint32_t first_right_code;
  /// The sorted codes that go the other way from a missing value.
  std::uint32_t listed;
  std::size_t first_listed;

  __device__ __forceinline__ bool sends_right(std::uint32_t code,
                                              const std::uint32_t* lists) const {
    if (!is_categorical)
      return has_missing && code == 0 ? missing_goes_right : code >= first_right_code;
    const std::uint32_t place = count_below(lists + first_listed, listed, code);
    return (place < listed && lists[first_listed + place] == code) != missing_goes_right;
  }
};

/// Appends its categories to `lists`.
template <class Sum>
Route make_route(const Codes& codes, const Split<Sum>& split, std::vector<std::uint32_t>& lists) {
  const DeviceFeature& feature = codes.features()[split.feature];
  const bool missing_goes_right = split.missing == MissingRoute::right;
  const auto& listed = missing_goes_right ? split.left_categories : split.right_categories;
  const Route route{feature.column,
                    feature.bins.has_missing,
                    missing_goes_right,
                    feature.bins.categorical,
                    split.first_right_bin + feature.bins.first_bin_code(),
                    static_cast<std::uint32_t>(listed.size()),
                    lists.size()};
  for (const std::uint32_t category : listed) lists.push_back(category + 1);
  return route;
}

}  // namespace snapml::detail::cuda
