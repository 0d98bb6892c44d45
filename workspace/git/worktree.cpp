// The index records the size, inode and times of each file as it was written, so one walk of the folder
// tells what has changed. libgit2's own checkout is not used: it overlooks nested `.git` folders and
// special files, which would let one attempt leave something behind for the next.

#include "workspace/git/worktree.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "protocol/base/text.hpp"
#include "workspace/files/scratch.hpp"
#include "workspace/git/layout.hpp"
#include "workspace/git/lfs.hpp"
#include "workspace/git/library.hpp"
#include "workspace/git/litter.hpp"
#include "workspace/git/pool.hpp"
#include "workspace/process/process.hpp"

namespace helix::workspace {
namespace {

/// Some file systems stamp files only to the second, or to two.
constexpr int kMaxClockWaitMillis = 2500;

/// In a slot: what its files were written under. If that has changed, none of them is trusted.
constexpr std::string_view kConditionsFile = "conditions";

/// Files are not synced, so after a power cut they may not be what the index says. Other settings may give
/// other bytes to files whose blobs are the same.
std::string conditions_of(const Mirror& mirror) {
  static const std::string boot = [] {
    std::string id;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
    return id;
  }();
  std::string conditions = boot;
  for (const std::string_view name : {layout::kLineEndings, layout::kGlobalAttributes, layout::kAttributes})
    conditions += '\0' + git::read_if_present(mirror.path() / name);
  return conditions;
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

bool names_attributes(std::string_view path) { return path.ends_with(".gitattributes"); }

bool is_attributes_file(const git_diff_delta* delta) { return names_attributes(delta->new_file.path); }

/// How the folder differs from the index.
struct FolderSurvey {
  std::vector<std::string> touched;    ///< tracked, and still a file or a link
  std::vector<std::string> missing;    ///< tracked, and gone or now of another kind
  std::vector<std::string> untracked;  ///< a folder stands for all that is in it
};

/// The files, the index and the mirror, for the length of one operation.
class Tracker {
 public:
  Tracker(const Mirror& mirror, const fs::path& slot, std::stop_token stop)
      : mirror_(mirror),
        files_(slot / "tree"),
        conditions_(slot / kConditionsFile),
        stop_(std::move(stop)),
        repository_(mirror_),
        index_(git::make(git_index_open, (slot / layout::kIndex).c_str())) {
    git::check(git_repository_set_workdir(repository_.get(), files_.path().c_str(), 0));
  }

  void reset(const std::string& commit) {
    const std::string conditions = conditions_of(mirror_);
    const bool is_trusted = git::read_if_present(conditions_) == conditions;
    if (!is_trusted) git::check(git_index_clear(index_.get()));
    write_files(commit);
    if (!is_trusted) write_file(conditions_, conditions);
  }

  /// Removes what differs from the index, and says what that was.
  FolderSurvey clean() {
    FolderSurvey found = survey();
    for (const auto* paths : {&found.untracked, &found.missing, &found.touched}) {
      for (const std::string& path : *paths) drop(path);
    }
    return found;
  }

  /// Stores what has changed, and gives the tree.
  std::string stage(const std::string& head, const std::set<std::string>& left_out,
                    const CredentialTest& holds_credential, std::vector<std::string>& refusals) {
    const FolderSurvey found = survey();
    std::vector<std::string> paths = found.touched;
    std::ranges::move(new_files(found.untracked, left_out), std::back_inserter(paths));
    std::vector<git::Entry> entries;
    for (const std::string& path : found.missing) {
      git::check(git_index_remove(index_.get(), path.c_str(), 0));
      entries.push_back({path});
    }
    for (const std::string& path : paths) {
      remove_pipes(fs::path(path).parent_path());
      const auto status = files_.status(path);
      if (!status) continue;
      const Result<git::Entry> entry = check_in(path, *status, holds_credential);
      if (entry.ok()) {
        entries.push_back(entry.value());
      } else {
        refusals.emplace_back(entry.error().what());
        put_back(path);
      }
    }
    if (std::ranges::any_of(entries, names_attributes, &git::Entry::path)) fs::remove(conditions_);
    std::string tree = repository_.updated_tree(head, entries);
    save();
    return tree;
  }

  FolderSurvey survey() const {
    FolderSurvey found;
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
  void write_files(const std::string& commit) {
    const auto tree = repository_.tree(commit);
    const FolderSurvey found = clean();
    auto diff = git::make(git_diff_tree_to_index, repository_.get(), tree.get(), index_.get(), nullptr);
    auto deltas = git::deltas_of(diff);
    const bool is_current = deltas.empty() && found.missing.empty() && found.touched.empty();
    if (is_current && git_index_entrycount(index_.get()) > 0) return;
    // Other attributes may give other bytes to files whose blobs are the same.
    if (git_index_entrycount(index_.get()) > 0 && std::ranges::any_of(deltas, is_attributes_file)) {
      git::check(git_index_clear(index_.get()));
      return write_files(commit);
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
    return S_ISDIR(status.st_mode) ? is_generated_folder(files_.path() / path) : git_mode(status) == 0;
  }

  /// Git is asked, since libgit2 gets some rules wrong, such as a `!` that undoes a rule of a folder above.
  void drop_ignored(std::map<std::string, bool>& paths) const {
    if (paths.empty()) return;
    std::string asked;
    for (const auto& [path, is_folder] : paths) asked += "./" + path + '\0';
    const ProcessResult found = git::run_in(
        mirror_, files_.path(), {"check-ignore", "--no-index", "-z", "--stdin"}, std::move(asked));
    if (found.ending != Ending::exited || found.exit_code > 1)
      fail(ErrorKind::internal, "git could not tell which files are ignored: {}", one_line(found.errors));
    for (const std::string_view path : split(found.output, '\0')) {
      if (!path.empty()) paths.erase(std::string(path.substr(2)));
    }
  }

  /// Goes down a level at a time, so that no ignored folder is entered.
  std::vector<std::string> new_files(std::vector<std::string> level, const std::set<std::string>& left_out) {
    std::vector<std::string> found;
    while (!level.empty()) {
      std::map<std::string, bool> paths;
      for (const std::string& path : std::exchange(level, {})) {
        const auto status = files_.status(path);
        if (status && !left_out.contains(path) && !is_left_out(path, *status))
          paths[path] = S_ISDIR(status->st_mode);
      }
      drop_ignored(paths);
      for (const auto& [path, is_folder] : paths) {
        if (!is_folder) {
          found.push_back(path);
          continue;
        }
        files_.walk(path, [&level](const std::string& child, const struct stat& /*status*/) {
          level.push_back(child);
          return false;
        });
      }
    }
    return found;
  }

  /// Makes a file what it was before it was changed.
  void put_back(const std::string& path) {
    const git_index_entry* old = git_index_get_bypath(index_.get(), path.c_str(), 0);
    if (old == nullptr) return files_.remove(path);
    const git_diff_file file{
        .id = old->id, .path = path.c_str(), .mode = static_cast<std::uint16_t>(old->mode)};
    files_.remove(path);
    check_out(file);
  }

  /// An attribute's value: empty if it is unspecified or unset, and "set" if it has none.
  std::string_view attribute(const char* path, const char* name) const {
    const char* value = nullptr;
    git::check(git_attr_get(&value, repository_.get(), 0, path, name));
    if (git_attr_value(value) == GIT_ATTR_VALUE_TRUE) return "set";
    return git_attr_value(value) == GIT_ATTR_VALUE_STRING ? value : "";
  }

  /// libgit2 knows no encodings, and expands only the first `$Id$`.
  bool needs_git(const char* path) const {
    return !attribute(path, "working-tree-encoding").empty() || !attribute(path, "ident").empty();
  }

  /// A blob's bytes as a checkout has them.
  std::string smudged(const git::Owned<git_blob>& blob, const git_diff_file& file) const {
    if (!needs_git(file.path)) {
      // With its default flags, libgit2 gives no bytes at all for a binary file.
      git_blob_filter_options options{.version = GIT_BLOB_FILTER_OPTIONS_VERSION};
      return git::bytes_from(git_blob_filter, blob.get(), file.path, &options);
    }
    ProcessResult result =
        git::run_in(mirror_, files_.path(),
                    {"cat-file", "--filters", fmt::format("--path={}", file.path), git::text_of(file.id)});
    if (!result.ok())
      fail(ErrorKind::internal, "git cannot check out {}: {}", one_line(file.path), one_line(result.errors));
    return std::move(result.output);
  }

  /// Has git add the file to an index that holds only its last version, on which line endings depend.
  Result<git_oid> added_by_git(const std::string& path) const {
    const Scratch scratch(mirror_.data_dir());
    const fs::path index = scratch.path() / "index";
    std::vector<std::string> arguments{"-c", "core.fsync=objects", "update-index", "--add"};
    if (const git_index_entry* old = git_index_get_bypath(index_.get(), path.c_str(), 0))
      arguments.insert(arguments.end(), {"--cacheinfo", "100644", git::text_of(old->id), path});
    arguments.insert(arguments.end(), {"--", path});
    const ProcessResult result = git::run_in(mirror_, files_.path(), arguments, "", index);
    const auto added = git::make(git_index_open, index.c_str());
    const git_index_entry* entry = git_index_get_bypath(added.get(), path.c_str(), 0);
    if (!result.ok() || entry == nullptr) {
      return make_error(ErrorKind::invalid_params, "git refuses {} ({})", one_line(path),
                        one_line(result.errors, 400));
    }
    git::sync_changes(mirror_.path() / "objects" / git::text_of(entry->id).substr(0, 2),
                      git::file_time_now());
    return entry->id;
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
      files_.write(file.path, smudged(blob, file), mode);
      if (const auto content = lfs::find(mirror_, git::content_of(blob))) {
        const fs::path target = files_.path() / file.path;
        const fs::perms permissions = fs::status(target).permissions();
        fs::copy_file(*content, target, fs::copy_options::overwrite_existing);
        fs::permissions(target, permissions);
      }
    }
    record({file.path, file.id, file.mode}, *files_.status(file.path));
  }

  /// An error says why the file cannot be committed.
  Result<git::Entry> check_in(const std::string& path, struct stat status,
                              const CredentialTest& holds_credential) {
    check_stop(stop_);
    git::Entry entry{.path = path, .mode = git_mode(status)};
    const bool is_link = S_ISLNK(status.st_mode);
    const std::string bytes = is_link ? fs::read_symlink(files_.path() / path).string() : *files_.read(path);
    if (holds_credential && holds_credential(path))
      return Error(ErrorKind::invalid_params, "the name of a file holds a credential");
    if (holds_credential && holds_credential(bytes))
      return make_error(ErrorKind::invalid_params, "{} holds a credential", one_line(path));
    const bool is_large = !is_link && attribute(path.c_str(), "filter") == "lfs";
    bool is_converted = true;
    if (!is_link && !is_large && needs_git(path.c_str())) {
      const Result<git_oid> added = added_by_git(path);
      if (!added.ok()) return added.error();
      entry.id = added.value();
    } else {
      const std::string stored = is_link    ? bytes
                                 : is_large ? lfs::store(mirror_, bytes)
                                            : cleaned(path, bytes);
      git::check(git_blob_create_from_buffer(&entry.id, repository_.get(), stored.data(), stored.size()));
      is_converted =
          !is_link && (stored != bytes ||
                       smudged(repository_.blob(entry.id), {.id = entry.id, .path = path.c_str()}) != bytes);
    }
    // The next reset then writes the file as a checkout of this commit would have it.
    if (is_converted) status.st_ctim = {};
    record(entry, status);
    return entry;
  }

  /// A file's bytes with the line endings that it is to be committed with.
  std::string cleaned(const std::string& path, const std::string& bytes) const {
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
  const Folder files_;
  const fs::path conditions_;
  std::stop_token stop_;
  git::Repository repository_;
  git::Owned<git_index> index_;
  std::set<fs::path> free_of_pipes_;
};

}  // namespace

// An erasure spares the worktrees that are in use, so it must not find one that is taken and not yet reset.
Worktree::Worktree(const Mirror& mirror, const std::string& commit, const std::stop_token& stop)
    : Worktree(mirror.writing(), mirror, commit, stop) {}

Worktree::Worktree(const Descriptor& /*writing*/, const Mirror& mirror, const std::string& commit,
                   const std::stop_token& stop)
    : mirror_(mirror), slot_(lease_slot(mirror_, lease_)), files_(slot_ / "tree") {
  reset(commit, stop);
}

void Worktree::clean_idle(const Mirror& mirror) {
  for_idle_slots(mirror, [&](const fs::path& slot) {
    if (!try_result([&] { Tracker(mirror, slot, {}).clean(); }).ok()) empty_slot(slot);
  });
}

fs::path Worktree::index_path() const { return slot_ / layout::kIndex; }

void Worktree::reset(const std::string& commit, const std::stop_token& stop) {
  Tracker(mirror_, slot_, stop).reset(commit);
  head_ = commit;
}

std::vector<std::string> Worktree::untracked() const {
  return Tracker(mirror_, slot_, {}).survey().untracked;
}

std::string Worktree::snapshot(const std::string& message, const std::stop_token& stop,
                               const CredentialTest& holds_credential) {
  const Descriptor guard = mirror_.writing();
  refusals_.clear();
  const std::string tree = Tracker(mirror_, slot_, stop).stage(head_, left_out_, holds_credential, refusals_);
  if (tree != mirror_.tree_of(head_)) head_ = mirror_.commit(tree, head_, message);
  return head_;
}

}  // namespace helix::workspace
