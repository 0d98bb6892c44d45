#pragma once

/// libgit2 with ownership and errors, for the sources of this folder only.

#include <git2.h>

#include <memory>
#include <string>
#include <vector>

#include "workspace/git/mirror.hpp"
#include "workspace/process/process.hpp"

namespace helix::workspace::git {

struct Free {
  void operator()(git_repository* it) const { git_repository_free(it); }
  void operator()(git_odb* it) const { git_odb_free(it); }
  void operator()(git_object* it) const { git_object_free(it); }
  void operator()(git_commit* it) const { git_commit_free(it); }
  void operator()(git_tree* it) const { git_tree_free(it); }
  void operator()(git_tree_entry* it) const { git_tree_entry_free(it); }
  void operator()(git_blob* it) const { git_blob_free(it); }
  void operator()(git_tag* it) const { git_tag_free(it); }
  void operator()(git_diff* it) const { git_diff_free(it); }
  void operator()(git_patch* it) const { git_patch_free(it); }
  void operator()(git_index* it) const { git_index_free(it); }
  void operator()(git_signature* it) const { git_signature_free(it); }
  void operator()(git_reference* it) const { git_reference_free(it); }
  void operator()(git_indexer* it) const { git_indexer_free(it); }
  void operator()(git_odb_object* it) const { git_odb_object_free(it); }
  void operator()(git_filter_list* it) const { git_filter_list_free(it); }
};

template <class T>
using Owned = std::unique_ptr<T, Free>;

/// Throws libgit2's last error if `status` is one.
void check(int status);

/// Calls a function whose first argument receives a new object.
template <class T, class... Params, class... Args>
Owned<T> make(int (*create)(T**, Params...), Args&&... args) {
  T* made = nullptr;
  check(create(&made, std::forward<Args>(args)...));
  return Owned<T>(made);
}

/// Calls a function whose first argument receives bytes.
template <class... Params, class... Args>
std::string bytes_from(int (*fill)(git_buf*, Params...), Args&&... args) {
  git_buf buffer{};
  const std::unique_ptr<git_buf, void (*)(git_buf*)> disposer(&buffer, git_buf_dispose);
  check(fill(&buffer, std::forward<Args>(args)...));
  return {buffer.ptr, buffer.size};
}

/// Sets the library up, once, to read none of this machine's git configuration and to sync what it writes.
void start_library();

git_oid parse_id(const std::string& text);
std::string text_of(const git_oid& id);
std::string_view content_of(const Owned<git_blob>& blob);

/// What a path of a tree is to become. A `mode` of 0 removes it.
struct Entry {
  std::string path;
  git_oid id{};
  std::uint32_t mode = 0;
};

/// An open mirror, for one thread. Opening is cheap, so each operation opens its own.
class Repository {
 public:
  explicit Repository(const Mirror& mirror);

  git_repository* get() const { return repository_.get(); }
  git_odb* objects() const { return objects_.get(); }

  /// The tree of a commit, or a tree itself.
  Owned<git_tree> tree(const std::string& id) const;
  Owned<git_blob> blob(const git_oid& id) const;
  Owned<git_diff> diff(const std::string& from, const std::string& to) const;
  bool has(const std::string& id) const;
  /// The tree of `base` with some paths changed. A file takes the place of whatever is in its way.
  std::string updated_tree(const std::string& base, const std::vector<Entry>& entries) const;
  /// The names of the refs below `prefix`, which ends in a slash.
  std::vector<std::string> refs(const std::string& prefix) const;

 private:
  Owned<git_repository> repository_;
  Owned<git_odb> objects_;
};

/// A file's bytes; none if there is no such file.
std::string read_if_present(const fs::path& path);

/// Runs `git` in a mirror, with none of the user's configuration, and gives its output. Throws if it fails.
std::string run(const Mirror& mirror, std::vector<std::string> arguments, std::string input = "");

/// The same at the top of a worktree, and with `index` if one is given. A failure is a result.
ProcessResult run_in(const Mirror& mirror, const fs::path& worktree, std::vector<std::string> arguments,
                     std::string input = "", const fs::path& index = {});

/// Writes a mirror's git configuration, and those of its other files and folders that are missing. `place` is
/// where it lies, or is about to.
void complete_mirror(const fs::path& folder, const fs::path& place);

/// No later than the time that a file gets if it is changed from now on, however coarse the file system's is.
fs::file_time_type file_time_now();

/// Puts on disk all below `folder` that has changed since then.
void sync_changes(const fs::path& folder, fs::file_time_type since = fs::file_time_type::min());

/// Puts on disk the folders that lead from the top of a mirror to `path`, any of which may be new.
void sync_folders_above(const Mirror& mirror, const fs::path& path);

/// Has a mirror's history end at these commits too, which are given as git's `shallow` file has them.
void add_shallow_edges(const Mirror& mirror, const std::string& more);

/// The deltas of a diff, which must outlive them.
std::vector<const git_diff_delta*> deltas_of(const Owned<git_diff>& diff);

}  // namespace helix::workspace::git
