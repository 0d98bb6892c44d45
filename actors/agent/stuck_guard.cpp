#include "actors/agent/stuck_guard.hpp"

#include <fmt/core.h>

namespace helix::actors {

void StuckGuard::note(std::size_t fingerprint, Outcome outcome) {
  constexpr int kMaxSameFailures = 5;
  constexpr int kMaxFailedTicks = 25;
  constexpr int kMaxSameReads = 25;

  same_reads_ = outcome != Outcome::only_read ? 0 : fingerprint == last_read_ ? same_reads_ + 1 : 1;
  last_read_ = fingerprint;
  if (same_reads_ >= kMaxSameReads) {
    complaint_ = fmt::format("it repeated the same call, with the same result, {} times", same_reads_);
  }
  if (outcome != Outcome::failed) {
    failures_.clear();
    failed_ticks_ = 0;
  } else if (++failures_[fingerprint] >= kMaxSameFailures) {
    complaint_ = fmt::format("it repeated the same failing step {} times", kMaxSameFailures);
  } else if (++failed_ticks_ >= kMaxFailedTicks) {
    complaint_ = fmt::format("its last {} steps all failed", failed_ticks_);
  }
}

}  // namespace helix::actors
