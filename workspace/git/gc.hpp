#pragma once

#include <stop_token>

#include "protocol/base/file.hpp"

namespace helix::workspace {

struct Collected {
  std::int64_t worktrees = 0;
  std::int64_t bytes = 0;

  void fields(auto&& f) {
    f("worktrees", worktrees);
    f("bytes", bytes);
  }
};

/// Removes idle worktrees, what crashed sandboxes left, and objects over a day old that no kept commit
/// needs, from every mirror. Missions may be running meanwhile.
Collected collect_garbage(const fs::path& data_dir, const std::stop_token& stop = {});

}  // namespace helix::workspace
