#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "protocol/base/field_list.hpp"
#include "protocol/base/file.hpp"
#include "workspace/files/scratch.hpp"

namespace helix::workspace {

struct Collected {
  std::int64_t worktrees = 0;
  std::int64_t mirrors = 0;
  std::int64_t bytes = 0;

  HELIX_FIELDS(worktrees, mirrors, bytes)
};

/// Mends every mirror, and removes idle worktrees, what crashed sandboxes left, and objects that no kept or
/// pinned commit needs. Missions may be running meanwhile. Each of `forgotten` is first given to
/// `Mirror::forget`, and a mirror goes altogether once it keeps nothing and its repository is gone.
Collected collect_garbage(const fs::path& data_dir, const std::vector<std::string>& forgotten = {},
                          const std::stop_token& stop = {});

/// Says that a mission has files in the data folder, for as long as it lasts or until the process dies.
class AtWork {
 public:
  /// Throws if the mission has been erased.
  AtWork(const fs::path& data_dir, const std::string& run_id);

 private:
  Scratch scratch_;
};

/// Throws `lifecycle_conflict` once the erasure of this mission has begun.
void refuse_if_erased(const fs::path& data_dir, const std::string& run_id);

/// Removes all that these missions have left in a data folder, and all that only they needed of their
/// repositories. It first waits until none of them is `AtWork`. Other missions go on. After a crash, call it
/// again; for missions that are wholly gone it does nothing.
void erase_missions(const fs::path& data_dir, std::vector<std::string> run_ids);

}  // namespace helix::workspace
