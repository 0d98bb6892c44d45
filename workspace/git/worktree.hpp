#pragma once

#include <set>
#include <stop_token>
#include <string>

#include "workspace/files/folder.hpp"
#include "workspace/git/mirror.hpp"

namespace helix::workspace {

/// A folder of files from a mirror's pool, held until this object goes or the process dies. One thread
/// at a time may use it, and not while a command runs in it. Its bookkeeping lies outside the folder:
/// no `.git` in there is ever read. A stop throws, and leaves a state that `reset` mends.
class Worktree {
 public:
  /// Takes a free worktree, or adds one, and resets it to `commit`.
  Worktree(const Mirror& mirror, const std::string& commit, const std::stop_token& stop = {});

  const Mirror& mirror() const { return mirror_; }
  const Folder& files() const { return files_; }
  const fs::path& path() const { return files_.path(); }
  /// The commit of the last `reset` or `snapshot`.
  const std::string& head() const { return head_; }
  /// A git index of `head`.
  fs::path index_path() const;

  /// Makes the folder hold exactly the files of `commit`. Everything else goes, ignored files too, so
  /// this is also how an attempt is rolled back. It writes only what differs.
  void reset(const std::string& commit, const std::stop_token& stop = {});

  /// Commits the files on top of `head`, leaving out new ones that are ignored or are build litter.
  /// Gives `head` itself if nothing changed. `Mirror::keep` makes the commit last. A file that holds a
  /// credential, or that git would refuse, is put back as `head` has it, and none of it reaches the mirror.
  std::string snapshot(const std::string& message, const std::stop_token& stop = {},
                       const CredentialTest& holds_credential = {});
  /// For each file that the last `snapshot` put back, a clause that names it and says why.
  const std::vector<std::string>& refusals() const { return refusals_; }

  /// Removes all that was never committed from the worktrees that nobody holds.
  static void clean_idle(const Mirror& mirror);

  /// What is in the folder and not in `head`, ignored or not. A folder stands for all that is in it.
  std::vector<std::string> untracked() const;

  /// Keeps an untracked path out of every snapshot, whatever the ignore rules come to say.
  void leave_out(std::string path) { left_out_.insert(std::move(path)); }

 private:
  Worktree(const Descriptor& writing, const Mirror& mirror, const std::string& commit,
           const std::stop_token& stop);

  Mirror mirror_;
  Descriptor lease_;
  fs::path slot_;
  Folder files_;
  std::string head_;
  std::set<std::string> left_out_;
  std::vector<std::string> refusals_;
};

}  // namespace helix::workspace
