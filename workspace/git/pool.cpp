#include "workspace/git/pool.hpp"

#include "protocol/base/file.hpp"
#include "workspace/files/folder.hpp"
#include "workspace/files/scratch.hpp"
#include "workspace/git/layout.hpp"
#include "workspace/git/library.hpp"

namespace helix::workspace {
namespace {

constexpr int kMaxWorktrees = 256;

}  // namespace

fs::path lease_slot(const Mirror& mirror, Descriptor& lease) {
  for (int number = 0; number < kMaxWorktrees; ++number) {
    fs::path slot = mirror.path() / layout::kPool / std::to_string(number);
    fs::create_directory(slot);
    auto held = try_lock(slot);
    if (!held) continue;
    lease = std::move(*held);
    fs::create_directory(slot / "tree");
    const fs::path index = slot / layout::kIndex;
    // A lock that a crash left, or another version's index.
    for (const fs::path& file : fs::directory_iterator(slot)) {
      if (file != index && file.filename().string().starts_with("index")) fs::remove(file);
    }
    // A damaged index costs one full checkout.
    if (!try_result([&] { git::make(git_index_open, index.c_str()); }).ok()) fs::remove(index);
    return slot;
  }
  fail(ErrorKind::ceiling_exceeded, "all {} worktrees of this repository are in use", kMaxWorktrees);
}

bool for_idle_slots(const Mirror& mirror, const std::function<void(const fs::path& slot)>& visit) {
  bool all_idle = true;
  for (const fs::path& slot : fs::directory_iterator(mirror.path() / layout::kPool)) {
    const auto lease = try_lock(slot);
    all_idle = all_idle && lease;
    if (lease && fs::exists(slot / "tree")) visit(slot);
  }
  return all_idle;
}

void empty_slot(const fs::path& slot) {
  for (const fs::path& file : fs::directory_iterator(slot)) {
    if (file.filename() != "tree") remove_tree(file);
  }
  remove_tree(slot / "tree");
  sync_path(slot);
}

}  // namespace helix::workspace
