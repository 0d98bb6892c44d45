#pragma once

#include <sys/eventfd.h>

#include <functional>
#include <stop_token>

#include "protocol/base/file.hpp"

namespace helix::workspace {

/// A descriptor that becomes readable, for `poll`, when a stop is requested.
class StopSignal {
 public:
  explicit StopSignal(const std::stop_token& stop)
      : event_(::eventfd(0, EFD_CLOEXEC)), callback_(stop, [this] { ::eventfd_write(event_.get(), 1); }) {}

  int get() const { return event_.get(); }

 private:
  Descriptor event_;
  std::stop_callback<std::function<void()>> callback_;
};

}  // namespace helix::workspace
