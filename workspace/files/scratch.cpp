#include "workspace/files/scratch.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "protocol/base/error.hpp"
#include "protocol/base/ids.hpp"
#include "workspace/files/folder.hpp"

namespace helix::workspace {
namespace {

fs::path scratch_root(const fs::path& data_dir) {
  fs::create_directories(data_dir / "scratch");
  fs::permissions(data_dir / "scratch", fs::perms::owner_all);
  return fs::canonical(data_dir / "scratch");
}

}  // namespace

std::optional<Descriptor> try_lock(const fs::path& path) {
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0) return std::nullopt;
  return file;
}

Descriptor lock(const fs::path& path) {
  Descriptor file = Descriptor::open(path, O_RDONLY);
  if (TEMP_FAILURE_RETRY(::flock(file.get(), LOCK_EX)) != 0) {
    fail(ErrorKind::internal, "cannot lock {}: {}", path.string(), std::generic_category().message(errno));
  }
  return file;
}

Scratch::Scratch(const fs::path& data_dir) : path_(scratch_root(data_dir) / new_id("tmp")) {
  // A sweep must not see the folder before it is locked.
  const Descriptor creating = lock(path_.parent_path());
  fs::create_directory(path_);
  lock_ = lock(path_);
}

Scratch::~Scratch() {
  // What cannot be removed now is left for a sweep.
  try_result([this] { remove_tree(path_); });
}

void Scratch::sweep(const fs::path& data_dir) {
  const fs::path root = scratch_root(data_dir);
  std::vector<std::pair<fs::path, Descriptor>> abandoned;
  {
    const Descriptor listing = lock(root);
    for (const fs::path& folder : fs::directory_iterator(root)) {
      if (auto held = try_lock(folder)) abandoned.emplace_back(folder, std::move(*held));
    }
  }
  for (const auto& [folder, held] : abandoned) remove_tree(folder);
}

}  // namespace helix::workspace
