// The index records the size, inode and times of each file as it was written, so one walk of the folder
// tells what has changed. libgit2's own checkout is not used: it overlooks nested `.git` folders and
// special files, which would let one attempt leave something behind for the next.

#include "workspace/git/worktree.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "protocol/base/text.hpp"
#include "workspace/files/scratch.hpp"
#include "workspace/git/layout.hpp"
#include "workspace/git/lfs.hpp"
#include "workspace/git/library.hpp"
#include "workspace/git/litter.hpp"
#include "workspace/process/process.hpp"

namespace helix::workspace {
namespace {

constexpr int kMaxWorktrees = 256;
/// Some file systems stamp files only to the second, or to two.
constexpr int kMaxClockWaitMillis = 2500;

fs::path lease_slot(const Mirror& mirror, Descriptor& lease) {
  for (int number = 0; number < kMaxWorktrees; ++number) {
    fs::path slot = mirror.path() / layout::kPool / std::to_string(number);
    fs::create_directory(slot);
    auto held = try_lock(slot);
    if (!held) continue;
    lease = std::move(*held);
    fs::create_directory(slot / "tree");
    const fs::path index = slot / layout::kIndex;
    fs::remove(index.string() + ".lock");
    // A damaged index costs one full checkout.
    if (!attempt([&] { git::make(git_index_open, index.c_str()); }).ok()) fs::remove(index);
    return slot;
  }
  fail(Code::ceiling_exceeded, "all {} worktrees of this repository are in use", kMaxWorktrees);
}

/// Git's mode for a file; 0 for a kind that git cannot hold.
std::uint32_t git_mode(const struct stat& status) {
  if (S_ISLNK(status.st_mode)) return GIT_FILEMODE_LINK;
  if (!S_ISREG(status.st_mode)) return 0;
  return (status.st_mode & S_IXUSR) != 0 ? GIT_FILEMODE_BLOB_EXECUTABLE : GIT_FILEMODE_BLOB;
}

git_index_time index_time(const timespec& time) {
  return {static_cast<std::int32_t>(time.tv_sec), static_cast<std::uint32_t>(time.tv_nsec)};
}

/// A program can set a file's mtime, but not its ctime.
bool is_untouched(const git_index_entry& entry, const struct stat& status) {
  const git_index_time changed = index_time(status.st_ctim);
  return entry.ctime.seconds == changed.seconds && entry.ctime.nanoseconds == changed.nanoseconds &&
         entry.ino == static_cast<std::uint32_t>(status.st_ino) && entry.mode == git_mode(status) &&
         entry.file_size == static_cast<std::uint32_t>(status.st_size);
}

bool is_attributes_file(const git_diff_delta* delta) {
  return std::string_view(delta->new_file.path).ends_with(".gitattributes");
}

/// How the folder differs from the index.
struct Survey {
  std::vector<std::string> touched;    ///< tracked, and still a file or a link
  std::vector<std::string> missing;    ///< tracked, and gone or now of another kind
  std::vector<std::string> untracked;  ///< a folder stands for all that is in it
};

/// The files, the index and the mirror, for the length of one operation.
class Tracker {
 public:
  Tracker(const Worktree& worktree, std::stop_token stop)
      : mirror_(worktree.mirror()),
        files_(worktree.files()),
        stop_(std::move(stop)),
        repository_(mirror_),
        index_(git::make(git_index_open, worktree.index_path().c_str())) {
    git::check(git_repository_set_workdir(repository_.get(), files_.path().c_str(), 0));
  }

  void reset(const std::string& commit) {
    const auto tree = repository_.tree(commit);
    const Survey found = survey();
    for (const auto* paths : {&found.untracked, &found.missing, &found.touched}) {
      for (const std::string& path : *paths) drop(path);
    }
    auto diff = git::make(git_diff_tree_to_index, repository_.get(), tree.get(), index_.get(), nullptr);
    auto deltas = git::deltas_of(diff);
    const bool is_current = deltas.empty() && found.missing.empty() && found.touched.empty();
    if (is_current && git_index_entrycount(index_.get()) > 0) return;
    // Other attributes may give other bytes to files whose blobs are the same.
    if (git_index_entrycount(index_.get()) > 0 && std::ranges::any_of(deltas, is_attributes_file)) {
      git::check(git_index_clear(index_.get()));
      return reset(commit);
    }
    for (const git_diff_delta* delta : deltas) {
      if (delta->status != GIT_DELTA_DELETED) drop(delta->new_file.path);
    }
    std::ranges::stable_partition(deltas, is_attributes_file);
    for (const git_diff_delta* delta : deltas) {
      if (delta->status != GIT_DELTA_ADDED) check_out(delta->old_file);
    }
    save();
  }

  /// Stores what has changed, and gives the tree.
  std::string stage(const std::string& head, const std::set<std::string>& left_out) {
    const Survey found = survey();
    std::vector<std::string> paths = found.touched;
    for (const std::string& path : found.untracked) {
      const auto collect = [&](const std::string& each, const struct stat& status) {
        if (left_out.contains(each) || is_left_out(each, status)) return false;
        if (git_mode(status) != 0) paths.push_back(each);
        return true;
      };
      const auto status = files_.status(path);
      if (status && collect(path, *status) && S_ISDIR(status->st_mode)) files_.walk(path, collect);
    }
    std::vector<git::Entry> entries;
    for (const std::string& path : found.missing) {
      git::check(git_index_remove(index_.get(), path.c_str(), 0));
      entries.push_back({path});
    }
    for (const std::string& path : paths) {
      remove_pipes(fs::path(path).parent_path());
      if (const auto status = files_.status(path)) entries.push_back(check_in(path, *status));
    }
    std::string tree = repository_.updated_tree(head, entries);
    save();
    return tree;
  }

  Survey survey() const {
    Survey found;
    std::vector<bool> seen(git_index_entrycount(index_.get()));
    files_.walk(".", [&](const std::string& path, const struct stat& status) {
      check_stop(stop_);
      std::size_t at = 0;
      const git_index_entry* entry = git_index_find(&at, index_.get(), path.c_str()) == 0
                                         ? git_index_get_byindex(index_.get(), at)
                                         : nullptr;
      const bool is_submodule = entry != nullptr && entry->mode == GIT_FILEMODE_COMMIT;
      if (S_ISDIR(status.st_mode)) {
        if (is_submodule) return seen[at] = true, true;
        if (git_index_find_prefix(nullptr, index_.get(), (path + '/').c_str()) == 0) return true;
      }
      if (entry == nullptr || is_submodule || git_mode(status) == 0) {
        found.untracked.push_back(path);
        return false;
      }
      seen[at] = true;
      if (!is_untouched(*entry, status)) found.touched.push_back(path);
      return false;
    });
    for (std::size_t at = 0; at < seen.size(); ++at) {
      if (!seen[at]) found.missing.emplace_back(git_index_get_byindex(index_.get(), at)->path);
    }
    return found;
  }

 private:
  /// libgit2 would wait for ever on a named pipe in place of a file of rules, so any in or above `folder`
  /// goes.
  void remove_pipes(const fs::path& folder) {
    if (!free_of_pipes_.insert(folder).second) return;
    for (const char* name : {".gitignore", ".gitattributes"}) {
      std::error_code absent;
      if (fs::is_fifo(files_.path() / folder / name, absent)) files_.remove(folder / name);
    }
    remove_pipes(folder.parent_path());
  }

  bool is_left_out(const std::string& path, const struct stat& status) {
    check_stop(stop_);
    const fs::path place = path;
    remove_pipes(place.parent_path());
    const git_index_entry* parent = git_index_get_bypath(index_.get(), place.parent_path().c_str(), 0);
    if (parent != nullptr && parent->mode == GIT_FILEMODE_COMMIT) return true;
    if (to_lower(place.filename().string()) == ".git") return true;
    if (S_ISDIR(status.st_mode) && is_generated_folder(files_.path() / path)) return true;
    int ignored = 0;
    git::check(git_ignore_path_is_ignored(&ignored, repository_.get(), path.c_str()));
    return ignored != 0;
  }

  /// Removes a path from the folder and the index, and the folders that this leaves empty.
  void drop(const std::string& path) {
    check_stop(stop_);
    git_index_remove(index_.get(), path.c_str(), 0);
    files_.remove(path);
    fs::path folder = fs::path(path).parent_path();
    while (!folder.empty() && git_index_get_bypath(index_.get(), folder.c_str(), 0) == nullptr &&
           (::rmdir((files_.path() / folder).c_str()) == 0 || errno == ENOENT)) {
      folder = folder.parent_path();
    }
  }

  void check_out(const git_diff_file& file) {
    check_stop(stop_);
    if (file.mode == GIT_FILEMODE_COMMIT) {
      files_.make_folder(file.path);
    } else if (const auto blob = repository_.blob(file.id); file.mode == GIT_FILEMODE_LINK) {
      files_.link(file.path, std::string(git::content_of(blob)));
    } else {
      const unsigned mode = file.mode == GIT_FILEMODE_BLOB_EXECUTABLE ? 0777 : 0666;
      // With its default flags, libgit2 gives no bytes at all for a binary file.
      git_blob_filter_options options{.version = GIT_BLOB_FILTER_OPTIONS_VERSION};
      files_.write(file.path, git::bytes_from(git_blob_filter, blob.get(), file.path, &options), mode);
      if (const auto content = lfs::find(mirror_, git::content_of(blob))) {
        const fs::path target = files_.path() / file.path;
        const fs::perms permissions = fs::status(target).permissions();
        fs::copy_file(*content, target, fs::copy_options::overwrite_existing);
        fs::permissions(target, permissions);
      }
    }
    record({file.path, file.id, file.mode}, *files_.status(file.path));
  }

  git::Entry check_in(const std::string& path, struct stat status) {
    check_stop(stop_);
    git::Entry entry{.path = path, .mode = git_mode(status)};
    const bool is_link = S_ISLNK(status.st_mode);
    const std::string bytes = is_link ? fs::read_symlink(files_.path() / path).string() : *files_.read(path);
    const std::string stored = is_link ? bytes : cleaned(path, bytes);
    git::check(git_blob_create_from_buffer(&entry.id, repository_.get(), stored.data(), stored.size()));
    // The next reset then writes the file as a checkout of this commit would have it.
    if (stored != bytes) status.st_ctim = {};
    record(entry, status);
    return entry;
  }

  /// A file's bytes as .gitattributes says to commit them.
  std::string cleaned(const std::string& path, const std::string& bytes) const {
    const char* filter = nullptr;
    git::check(git_attr_get(&filter, repository_.get(), 0, path.c_str(), "filter"));
    if (git_attr_value(filter) == GIT_ATTR_VALUE_STRING && std::string_view(filter) == "lfs") {
      return lfs::store(mirror_, bytes);
    }
    const auto filters =
        git::make(git_filter_list_load, repository_.get(), nullptr, path.c_str(), GIT_FILTER_TO_ODB, 0U);
    if (!filters) return bytes;
    // Normalising a file that was committed with CRLF would change every line of it.
    const git_index_entry* old = git_index_get_bypath(index_.get(), path.c_str(), 0);
    if (old != nullptr && git::content_of(repository_.blob(old->id)).find("\r\n") != std::string_view::npos) {
      return bytes;
    }
    return git::bytes_from(git_filter_list_apply_to_buffer, filters.get(), bytes.data(), bytes.size());
  }

  void record(const git::Entry& file, const struct stat& status) {
    const git_index_entry entry{.ctime = index_time(status.st_ctim),
                                .mtime = index_time(status.st_mtim),
                                .dev = static_cast<std::uint32_t>(status.st_dev),
                                .ino = static_cast<std::uint32_t>(status.st_ino),
                                .mode = file.mode,
                                .uid = status.st_uid,
                                .gid = status.st_gid,
                                .file_size = static_cast<std::uint32_t>(status.st_size),
                                .id = file.id,
                                .path = file.path.c_str()};
    git::check(git_index_add(index_.get(), &entry));
  }

  /// Returns once the file system's clock has moved on, so that any later write changes a file's ctime.
  void save() {
    const auto stamp = [this] {
      ::utimensat(AT_FDCWD, files_.path().c_str(), nullptr, 0);
      return fs::last_write_time(files_.path());
    };
    const auto finished = stamp();
    git::check(git_index_write(index_.get()));
    for (int waited = 0; waited < kMaxClockWaitMillis && stamp() == finished; ++waited) {
      std::this_thread::sleep_for(Millis(1));
    }
  }

  const Mirror& mirror_;
  const Folder& files_;
  std::stop_token stop_;
  git::Repository repository_;
  git::Owned<git_index> index_;
  std::set<fs::path> free_of_pipes_;
};

}  // namespace

Worktree::Worktree(Mirror mirror, const std::string& commit, const std::stop_token& stop)
    : mirror_(std::move(mirror)), slot_(lease_slot(mirror_, lease_)), files_(slot_ / "tree") {
  reset(commit, stop);
}

fs::path Worktree::index_path() const { return slot_ / layout::kIndex; }

void Worktree::reset(const std::string& commit, const std::stop_token& stop) {
  Tracker(*this, stop).reset(commit);
  head_ = commit;
}

std::vector<std::string> Worktree::untracked() const { return Tracker(*this, {}).survey().untracked; }

std::string Worktree::snapshot(const std::string& message, const std::stop_token& stop) {
  const std::string tree = Tracker(*this, stop).stage(head_, left_out_);
  if (tree != mirror_.tree_of(head_)) head_ = mirror_.commit(tree, head_, message);
  return head_;
}

}  // namespace helix::workspace
