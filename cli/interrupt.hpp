#pragma once

#include <functional>
#include <thread>

namespace helix::cli {

/// From now on the first Ctrl-C is kept for an `OnInterrupt`, and the second ends the process. Call it before
/// starting a run, so that there is no moment at which Ctrl-C would leave the run going unseen.
void defer_interrupt();

/// While it lasts, the first Ctrl-C, or one that was kept, calls `work` on a thread of its own.
class OnInterrupt {
 public:
  explicit OnInterrupt(std::function<void()> work);
  OnInterrupt(const OnInterrupt&) = delete;
  OnInterrupt& operator=(const OnInterrupt&) = delete;
  ~OnInterrupt();

 private:
  std::jthread thread_;
};

}  // namespace helix::cli
