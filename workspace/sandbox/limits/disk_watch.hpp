#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "protocol/base/file.hpp"

namespace helix::workspace {

/// Holds a sandbox's folders to a size, from one command to the next, and keeps it from filling the disk that
/// the journal is on. Adding up the folders is slow, so it mostly looks at the disk's free space instead.
class DiskWatch {
 public:
  DiskWatch(std::vector<fs::path> folders, int limit_mb);

  void begin_command();
  /// Why the command must stop, if it must. One that adds nothing may always run, so that it can clean up.
  std::optional<std::string> overrun();

 private:
  using Clock = std::chrono::steady_clock;

  const std::vector<fs::path> folders_;
  const int limit_mb_;
  std::uint64_t free_at_command_ = 0;
  std::uint64_t most_free_ = 0;  ///< since the folders were last added up
  std::uint64_t used_ = 0;       ///< when they were
  Clock::time_point next_sum_;
};

}  // namespace helix::workspace
