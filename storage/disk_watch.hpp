#pragma once

/// Tells a disk that has stopped answering from one that is at work. Any thread may call.

#include <chrono>
#include <optional>
#include <set>

#include "protocol/base/error.hpp"

namespace helix::storage {

/// Stands for as long as a write or a sync that the journal depends on is under way.
class DiskWait {
 public:
  /// A large write is given longer.
  explicit DiskWait(std::size_t bytes = 0);
  DiskWait(const DiskWait&) = delete;
  DiskWait& operator=(const DiskWait&) = delete;
  ~DiskWait();

 private:
  std::multiset<std::chrono::steady_clock::time_point>::iterator deadline_;
};

/// An error, while any such wait of this process is overdue.
std::optional<Error> disk_stall();

}  // namespace helix::storage
