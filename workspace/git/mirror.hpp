#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "protocol/base/file.hpp"
#include "protocol/changes.hpp"

namespace helix::workspace {

enum class FileKind { regular, executable, symlink, submodule };

/// Paths here are relative to the repository's root, and ids are 40 hexadecimal digits.
struct TreeFile {
  std::string path;
  std::string blob;
  FileKind kind = FileKind::regular;
};

/// Lines that differ, with no context. Starts count from 0.
struct Hunk {
  std::size_t old_start = 0;
  std::size_t old_count = 0;
  std::size_t new_start = 0;
  std::size_t new_count = 0;
};
std::vector<Hunk> diff_lines(std::string_view before, std::string_view after);

struct CommitInfo {
  std::string id;
  std::string parent;  ///< the first; empty for a root, or at the edge of a shallow clone
  std::string subject;
};

/// A commit, or else the paths that conflict.
struct Merged {
  std::string commit;
  std::vector<std::string> conflicts;
};

using PathFilter = std::function<bool(const std::string& path)>;
/// Tells whether some bytes hold a credential that must stay out of the mirror. An empty one finds none.
using CredentialTest = std::function<bool(std::string_view bytes)>;

/// The private bare repository, in the data folder, that stands for one checkout. A cheap, copyable
/// handle: any number of threads and processes may use one mirror at once. What it writes is on disk
/// on return. An unknown commit throws `not_found`.
class Mirror {
 public:
  /// Opens the mirror of the checkout at `root`, creating it if need be.
  Mirror(const fs::path& data_dir, const fs::path& root);

  /// What every node calls the mirror of the checkout at `root`.
  static std::string name_for(const fs::path& root);
  /// Opens the mirror of that name, creating it if need be. Throws `invalid_params` if it is no such name.
  static Mirror named(const fs::path& data_dir, const std::string& name);

  /// Every mirror of a data folder.
  static std::vector<Mirror> all(const fs::path& data_dir);

  /// A handle for one mission's work. What it pins goes when that mission is forgotten or erased.
  Mirror for_mission(std::string run_id) const;

  const fs::path& data_dir() const { return data_dir_; }
  const fs::path& path() const { return path_; }
  std::string name() const { return path_.filename(); }

  std::string tree_of(const std::string& commit) const;
  /// Every file, in git's order.
  std::vector<TreeFile> files(const std::string& commit) const;
  /// A file's bytes as committed; nothing if there is no such file.
  std::optional<std::string> read(const std::string& commit, const std::string& path) const;
  /// The bytes of the regular files that `wanted` picks, by path, leaving out any over `max_bytes`.
  std::map<std::string, std::string> read_all(const std::string& commit, const PathFilter& wanted,
                                              std::size_t max_bytes) const;
  std::vector<FileChange> changes(const std::string& from, const std::string& to) const;
  /// A unified diff that `git apply` accepts.
  std::string diff(const std::string& from, const std::string& to) const;
  /// `commit` and its first parents, newest first.
  std::vector<CommitInfo> history(const std::string& commit, std::size_t max_commits) const;

  /// A commit of the tree of `content` (a commit or a tree) on top of `parent`, by the checkout's user.
  std::string commit(const std::string& content, const std::string& parent, const std::string& message) const;
  /// A child of `commit` in which each path that `take` picks is as in `donor`, absent ones included.
  /// It is `commit` itself if that changes nothing.
  std::string graft(const std::string& commit, const std::string& donor, const PathFilter& take) const;
  /// The change from `from` to `to`, as one commit on top of `onto`.
  Merged replay(const std::string& from, const std::string& to, const std::string& onto,
                const std::string& message) const;

  /// Keeps a commit from `collect_garbage` under `refs/helix/NAME`, such as `run_01H/attempt-2`.
  void keep(const std::string& name, const std::string& commit) const;
  std::optional<std::string> kept(const std::string& name) const;
  /// Drops every name below `prefix/`, and the pins of the mission of that name.
  void forget(const std::string& prefix) const;

  /// Keeps a commit that has no name for a day at least. `commit` pins what it makes.
  void pin(const std::string& commit) const;
  /// Hold this while adding anything to the mirror, until it is kept or pinned: nothing is removed meanwhile.
  /// Any number may hold it. Throws if the handle's mission has been erased.
  [[nodiscard]] Descriptor writing() const;

 private:
  Mirror() = default;

  fs::path data_dir_;
  fs::path path_;
  std::string mission_;
};

}  // namespace helix::workspace
