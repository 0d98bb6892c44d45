#include "workspace/git/gc.hpp"

#include "workspace/files/folder.hpp"
#include "workspace/files/scratch.hpp"
#include "workspace/git/layout.hpp"
#include "workspace/git/library.hpp"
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

/// Empties the idle worktrees, and says whether all were idle. The slots stay, since they are what others
/// lock.
bool empty_pool(const Mirror& mirror, Collected& collected, const std::stop_token& stop) {
  bool all_idle = true;
  for (const fs::path& slot : fs::directory_iterator(mirror.path() / layout::kPool)) {
    check_stop(stop);
    const auto lease = try_lock(slot);
    all_idle = all_idle && lease;
    if (!lease || !fs::exists(slot / "tree")) continue;
    collected.bytes += bytes_below(slot);
    ++collected.worktrees;
    for (const fs::path& file : fs::directory_iterator(slot)) {
      if (fs::is_regular_file(file)) fs::remove(file);
    }
    remove_tree(slot / "tree");
  }
  return all_idle;
}

bool is_orphan(const Mirror& mirror) {
  const std::string user_git_dir = read_file(mirror.path() / layout::kUserGitDir);
  if (user_git_dir.empty() || fs::exists(user_git_dir)) return false;
  const git::Repository repository(mirror);
  return repository.refs("refs/").size() == repository.refs(std::string(layout::kBaseRefs)).size();
}

}  // namespace

Collected collect_garbage(const fs::path& data_dir, const std::vector<std::string>& forgotten,
                          const std::stop_token& stop) {
  Collected collected;
  Scratch::sweep(data_dir);
  for (const Mirror& mirror : Mirror::all(data_dir)) {
    for (const std::string& prefix : forgotten) mirror.forget(prefix);
    if (empty_pool(mirror, collected, stop) && is_orphan(mirror)) {
      collected.bytes += bytes_below(mirror.path());
      ++collected.mirrors;
      // It is moved aside first, so that a crash cannot leave half a repository.
      fs::rename(mirror.path(), Scratch(data_dir).path() / "mirror");
      continue;
    }
    // The day's grace covers commits that a running mission has made and not yet kept. Git prunes nothing
    // from a mirror whose history has gaps, as that of a treeless clone has.
    const std::int64_t before = bytes_below(mirror.path() / "objects");
    run_process({.argv = {"git", "--git-dir", mirror.path(), "prune", "--expire=1.day.ago"}}, {}, stop);
    collected.bytes += std::max<std::int64_t>(0, before - bytes_below(mirror.path() / "objects"));
  }
  return collected;
}

}  // namespace helix::workspace
