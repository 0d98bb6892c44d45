#include "workspace/git/gc.hpp"

#include "workspace/files/folder.hpp"
#include "workspace/git/layout.hpp"
#include "workspace/git/mending.hpp"
#include "workspace/git/objects.hpp"
#include "workspace/git/pool.hpp"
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

void drop_old_pins(const Mirror& mirror) {
  for (const fs::path& pins : git::files_below(mirror.path() / layout::kPins)) {
    if (fs::last_write_time(pins) < git::file_time_now() - std::chrono::days(1)) fs::remove(pins);
  }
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
    check_stop(stop);
    mend(mirror, InspectionDepth::thorough);
    for (const std::string& prefix : forgotten) mirror.forget(prefix);
    const bool all_idle = for_idle_slots(mirror, [&](const fs::path& slot) {
      check_stop(stop);
      collected.bytes += bytes_below(slot);
      ++collected.worktrees;
      empty_slot(slot);
    });
    if (all_idle && is_orphan(mirror)) {
      collected.bytes += bytes_below(mirror.path());
      ++collected.mirrors;
      // It is moved aside first, so that a crash cannot leave half a repository.
      fs::rename(mirror.path(), Scratch(data_dir).path() / "mirror");
      continue;
    }
    const Descriptor alone = git::lock_out_writers(mirror);
    const std::int64_t before = bytes_below(mirror.path() / "objects");
    drop_old_pins(mirror);
    git::remove_unneeded(mirror, true);
    collected.bytes += std::max<std::int64_t>(0, before - bytes_below(mirror.path() / "objects"));
  }
  return collected;
}

}  // namespace helix::workspace
