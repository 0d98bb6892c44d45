#pragma once

#include <stop_token>
#include <vector>

#include "protocol/base/field_list.hpp"
#include "protocol/base/file.hpp"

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

}  // namespace helix::workspace
