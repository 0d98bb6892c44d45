#include "workspace/git/gc.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "protocol/base/text.hpp"
#include "workspace/files/folder.hpp"
#include "workspace/git/layout.hpp"
#include "workspace/git/mending.hpp"
#include "workspace/git/objects.hpp"
#include "workspace/git/pool.hpp"

namespace helix::workspace {
namespace {

constexpr std::string_view kAllGone = "gone\n";
constexpr std::string_view kAtWorkPrefix = "at-work-";

/// What is in a mirror and not named here is taken for a cache, such as the baselines, or for a log.
constexpr auto kLastingParts =
    names("HEAD", "config", "objects", "refs", "packed-refs", "info", layout::kAuthor, layout::kTags,
          layout::kUserGitDir, layout::kShallow, layout::kStamps, layout::kPins, layout::kPool, layout::kLfs,
          layout::kInspected);

fs::path tombstone_of(const fs::path& data_dir, const std::string& run_id) {
  if (run_id.empty() || run_id.find_first_of("/.") != std::string::npos)
    fail(ErrorKind::invalid_params, "'{}' is not the id of a mission", one_line(run_id));
  return data_dir / layout::kErased / run_id;
}

void await_end_of_work(const fs::path& data_dir, const std::set<std::string>& run_ids) {
  for (const fs::path& mark : paths_matching(data_dir, fmt::format("scratch/*/{}*", kAtWorkPrefix))) {
    if (!run_ids.contains(mark.filename().string().substr(kAtWorkPrefix.size()))) continue;
    auto ended = try_result([&] { lock(mark.parent_path()); });
    if (fs::exists(mark)) ended.value();
  }
}

void erase_from(const Mirror& mirror, const std::set<std::string>& run_ids) {
  mend(mirror, InspectionDepth::thorough);
  const Descriptor alone = git::lock_out_writers(mirror);
  for (const std::string& ref : git::Repository(mirror).refs(std::string(layout::kKeptRefs))) {
    const std::string name = ref.substr(layout::kKeptRefs.size());
    if (std::ranges::any_of(fs::path(name), [&](const fs::path& part) { return run_ids.contains(part); }))
      mirror.forget(name);
  }
  for (const std::string& run_id : run_ids) mirror.forget(run_id);
  mirror.forget(std::string(layout::kNobody));
  // A worktree that is in use has been reset since, and holds only its own mission's files.
  for_idle_slots(mirror, empty_slot);
  for (const fs::path& part : fs::directory_iterator(mirror.path())) {
    if (std::ranges::count(kLastingParts, part.filename().string()) == 0) remove_tree(part);
  }
  git::remove_unneeded(mirror, false);
  sync_path(mirror.path());
}

}  // namespace

AtWork::AtWork(const fs::path& data_dir, const std::string& run_id) : scratch_(data_dir) {
  // An erasure writes and then looks too, so one of the two sees the other.
  write_file(scratch_.path() / fmt::format("{}{}", kAtWorkPrefix, run_id), "");
  refuse_if_erased(data_dir, run_id);
}

void refuse_if_erased(const fs::path& data_dir, const std::string& run_id) {
  if (fs::exists(tombstone_of(data_dir, run_id)))
    fail(ErrorKind::lifecycle_conflict, "{} has been erased", run_id);
}

void erase_missions(const fs::path& data_dir, std::vector<std::string> run_ids) {
  std::erase_if(run_ids, [&](const std::string& run_id) {
    return git::read_if_present(tombstone_of(data_dir, run_id)) == kAllGone;
  });
  if (run_ids.empty()) return;
  const std::set<std::string> erased(run_ids.begin(), run_ids.end());
  for (const std::string& run_id : erased) write_file(tombstone_of(data_dir, run_id), "");
  await_end_of_work(data_dir, erased);
  // A crash can leave a mission's objects in a mirror that has no ref of it, so none is passed over.
  for (const Mirror& mirror : Mirror::all(data_dir)) erase_from(mirror, erased);
  Scratch::sweep(data_dir);
  sync_path(data_dir / "scratch");
  for (const std::string& run_id : erased) write_file_durably(tombstone_of(data_dir, run_id), kAllGone);
}

}  // namespace helix::workspace
