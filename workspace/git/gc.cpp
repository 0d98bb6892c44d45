#include "workspace/git/gc.hpp"

#include "workspace/files/folder.hpp"
#include "workspace/files/scratch.hpp"
#include "workspace/git/layout.hpp"
#include "workspace/process/process.hpp"

namespace helix::workspace {
namespace {

std::int64_t bytes_below(const fs::path& folder) {
  std::int64_t bytes = 0;
  Folder(folder).walk(".", [&bytes](const std::string& /*path*/, const struct stat& status) {
    if (S_ISREG(status.st_mode)) bytes += status.st_size;
    return true;
  });
  return bytes;
}

}  // namespace

Collected collect_garbage(const fs::path& data_dir, const std::stop_token& stop) {
  Collected collected;
  Scratch::sweep(data_dir);
  fs::create_directories(data_dir / layout::kMirrors);
  for (const fs::path& mirror : fs::directory_iterator(data_dir / layout::kMirrors)) {
    for (const fs::path& slot : fs::directory_iterator(mirror / layout::kPool)) {
      check_stop(stop);
      // The slot itself stays, since it is what others lock.
      const auto lease = try_lock(slot);
      if (!lease || !fs::exists(slot / "tree")) continue;
      collected.bytes += bytes_below(slot);
      ++collected.worktrees;
      fs::remove(slot / "index");
      remove_tree(slot / "tree");
    }
    // The day's grace covers commits that a running mission has made and not yet kept. Git prunes nothing
    // from a mirror whose history has gaps, as that of a treeless clone has.
    collected.bytes += bytes_below(mirror / "objects");
    run_process({.argv = {"git", "--git-dir", mirror, "prune", "--expire=1.day.ago"}}, {}, stop);
    collected.bytes = std::max<std::int64_t>(0, collected.bytes - bytes_below(mirror / "objects"));
  }
  return collected;
}

}  // namespace helix::workspace
