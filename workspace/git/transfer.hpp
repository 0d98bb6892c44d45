#pragma once

/// What passes between the user's checkout and its mirror. Each call blocks, throws on a stop, and is
/// safe to repeat after a crash.

#include "workspace/git/checkout.hpp"
#include "workspace/git/mirror.hpp"

namespace helix::workspace {

/// Where a mission starts.
struct Start {
  std::string base;    ///< a commit of the user's
  std::string commit;  ///< `base`, or a labelled child of it that holds the uncommitted work
  std::string branch;  ///< see `Checkout::branch_of`

  bool has_uncommitted_work() const { return commit != base; }

  HELIX_FIELDS(base, commit, branch)
};

/// What must not enter the mirror with the uncommitted work.
struct Confidential {
  std::vector<std::string> paths;  ///< untracked files and folders
  /// An untracked file that holds one is left out too. Any other throws `invalid_params`.
  CredentialTest holds_credential;
};

/// Copies `base` and its history to the mirror. With no `base`, that is HEAD, and staged, unstaged and
/// untracked work becomes a commit on top. The checkout is only read. `Mirror::keep` the start's `commit`.
Start import_start(const Checkout& checkout, const Mirror& mirror, const std::optional<std::string>& base,
                   const std::stop_token& stop = {}, const Confidential& confidential = {});

/// Copies whatever the mirror's commits need, the mirror has lost and the checkout's repository has. False if
/// there is nothing of the kind.
bool restore_lost_objects(const Checkout& checkout, const Mirror& mirror, const std::stop_token& stop = {});

/// `commit`, with the files that it changes from `base` passed through the checkout's own clean filters, such
/// as git-crypt's, as `git add` would. Gives a tree.
std::string apply_clean_filters(const Checkout& checkout, const Mirror& mirror, const std::string& base,
                                const std::string& commit);

/// Creates `branch` at a commit of the mirror: the only write to the user's repository. Throws
/// `lifecycle_conflict` if the branch exists and is somewhere else.
void deliver_branch(const Checkout& checkout, const Mirror& mirror, const std::string& commit,
                    const std::string& branch, const std::stop_token& stop = {});

/// Merges the change from `from` to `to` into the checkout's files. The index and HEAD stay as they are.
Applied apply_change(const Checkout& checkout, const Mirror& mirror, const std::string& from,
                     const std::string& to, const std::stop_token& stop = {});

/// Pushes a commit of the mirror to `branch` of `Checkout::remote`, with the user's git credentials and
/// without their hooks. It never forces.
void push_branch(const Checkout& checkout, const Mirror& mirror, const std::string& commit,
                 const std::string& branch, const std::stop_token& stop = {});

}  // namespace helix::workspace
