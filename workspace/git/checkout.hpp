#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "workspace/process/process.hpp"

namespace helix::workspace {

/// The user's own checkout. It is read through `git`, since libgit2 cannot open every kind (split and
/// sparse indexes, shallow and partial clones, filters). Copyable; any thread may call it.
class Checkout {
 public:
  /// Finds the checkout that holds `folder`. `env` is the user's, for their git configuration and
  /// credentials. Throws `invalid_params` for a missing folder, no repository, a bare one, or no commits.
  Checkout(const fs::path& folder, Env env);

  /// The top of the working tree, with links resolved.
  const fs::path& root() const { return root_; }
  /// Where `folder` lies below the root, with no trailing slash; empty at the top.
  const std::string& subfolder() const { return subfolder_; }
  /// The git folder that linked worktrees share.
  const fs::path& git_dir() const { return git_dir_; }

  /// The commit that a revision names. Throws `invalid_params` if it names none.
  std::string resolve(const std::string& revision) const;
  /// The branch that a pull request based on `revision` should target, as the remote names it. Empty
  /// for a detached HEAD, a tag or a commit.
  std::string branch_of(const std::string& revision) const;
  /// The remote to publish to: the current branch's, else `origin`, else the first. Empty if none.
  std::string remote() const;
  /// That remote's URL without any user name or password in it. Empty if there is no remote.
  std::string remote_url() const;
  /// A value of the user's git configuration; empty if unset.
  std::string config(const std::string& key) const;
  /// A variable of the user's; empty if unset.
  std::string variable(const std::string& name) const { return env_value(env_, name); }
  /// What git does not track, ignored or not, relative to the root. A folder ends in `/` and stands
  /// for all that is in it.
  std::vector<std::string> untracked(const std::stop_token& stop = {}) const;
  /// The submodules that are checked out, relative to the root.
  std::vector<std::string> submodules() const;

  struct Call {
    Env env;  ///< added to the user's
    std::string input;
    std::stop_token stop;
  };
  /// Runs `git` at the root, with no prompts, and gives its output. Throws git's complaint if it fails.
  std::string git(const std::vector<std::string>& arguments, const Call& call = {}) const;
  /// As `git`, for output whose items each end in a NUL.
  std::vector<std::string> list(const std::vector<std::string>& arguments, const Call& call = {}) const;

 private:
  ProcessResult run_git(const std::vector<std::string>& arguments, const Call& call) const;
  /// The output's one line; empty if git fails.
  std::string ask(const std::vector<std::string>& arguments) const;

  Env env_;
  fs::path root_;
  std::string subfolder_;
  fs::path git_dir_;
};

}  // namespace helix::workspace
