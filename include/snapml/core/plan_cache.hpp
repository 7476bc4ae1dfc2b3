#pragma once

#include <memory>
#include <mutex>

namespace snapml::detail {

/// Keeps what a backend has worked out from immutable data, for its later calls. A copy starts
/// empty, because its owner may go on to change the data.
class PlanCache {
 public:
  PlanCache() = default;
  PlanCache(const PlanCache& /*other*/) noexcept {}
  PlanCache& operator=(const PlanCache& other) noexcept {
    if (this != &other) plan_.reset();
    return *this;
  }

  /// `tag` is the address of something that belongs to one kind of plan. `make` returns a shared
  /// pointer, and is called if the plan that is kept is of another kind.
  template <class Make>
  auto get(const void* tag, const Make& make) const {
    const std::lock_guard lock(mutex_);
    if (!plan_ || tag_ != tag) {
      plan_ = make();
      tag_ = tag;
    }
    return std::static_pointer_cast<const typename decltype(make())::element_type>(plan_);
  }

 private:
  mutable std::mutex mutex_;
  mutable const void* tag_ = nullptr;
  mutable std::shared_ptr<const void> plan_;
};

}  // namespace snapml::detail
