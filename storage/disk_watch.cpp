#include "storage/disk_watch.hpp"

#include <mutex>

namespace helix::storage {
namespace {

using WatchClock = std::chrono::steady_clock;

/// A disk that works takes milliseconds, or a few seconds while a backup is being synced.
constexpr std::chrono::seconds kLongestDiskWait{10};
constexpr std::size_t kLeastBytesPerSecond = 4 << 20;

struct Deadlines {
  std::mutex mutex;
  std::multiset<WatchClock::time_point> pending;
};

Deadlines& disk_deadlines() {
  static auto* const deadlines = new Deadlines;  // threads that write may outlive static objects
  return *deadlines;
}

}  // namespace

DiskWait::DiskWait(std::size_t bytes) {
  auto& [mutex, pending] = disk_deadlines();
  const std::lock_guard lock(mutex);
  deadline_ = pending.insert(WatchClock::now() + kLongestDiskWait +
                             std::chrono::seconds(bytes / kLeastBytesPerSecond));
}

DiskWait::~DiskWait() {
  auto& [mutex, pending] = disk_deadlines();
  const std::lock_guard lock(mutex);
  pending.erase(deadline_);
}

std::optional<Error> disk_stall() {
  auto& [mutex, pending] = disk_deadlines();
  const std::lock_guard lock(mutex);
  if (pending.empty() || WatchClock::now() < *pending.begin()) return std::nullopt;
  return make_error(ErrorKind::internal, "its disk has not finished a write to the journal in {} seconds",
                    kLongestDiskWait.count());
}

}  // namespace helix::storage
