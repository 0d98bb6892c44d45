#pragma once

#include <mutex>

#include "actors/executor/credentials.hpp"
#include "protocol/messages/jobs.hpp"
#include "workspace/git/gc.hpp"
#include "workspace/git/transfer.hpp"
#include "workspace/validation/validator.hpp"

namespace helix::actors {

/// What the executors of one mission share on a node. Each part is made when it is first needed, which
/// blocks. Any thread may call it.
class MissionWorkspace {
 public:
  /// What the operator's configuration lists for a checkout's root and a folder of it, whether or not this
  /// mission is given it.
  using ListedGrants = std::function<Grants(const fs::path& root, const fs::path& folder)>;

  /// Without `listed`, they are the context's.
  MissionWorkspace(fs::path data_dir, workspace::Env server_env, const storage::Secrets& secrets,
                   SandboxLimits limits = {}, ListedGrants listed = {});
  MissionWorkspace(const MissionWorkspace&) = delete;
  MissionWorkspace& operator=(const MissionWorkspace&) = delete;
  ~MissionWorkspace();

  /// Comes before each job. Throws if the mission has been erased.
  void enter(const MissionContext& context);

  /// Grants name a machine's own paths and variables, so each node goes by its own configuration.
  Grants grants_in_cluster(const MissionContext& context) const;

  /// Throws on a node that is not the home.
  const workspace::Checkout& checkout(const MissionContext& context);
  const workspace::Mirror& mirror(const MissionContext& context);
  const std::string& subfolder(const MissionContext& context);
  /// Notes the credentials that these grants give to commands.
  void learn_credentials(const MissionContext& context, const Grants& grants);
  /// Finds those and the node's own, unless the user's commit `base` has them. It must not outlive this.
  workspace::CredentialTest credential_test(const MissionContext& context, const std::string& base);
  /// What of the checkout's uncommitted work must stay out of the mirror.
  workspace::Confidential confidential(const MissionContext& context, const std::string& base);
  /// A job's reply without the credentials that the same test finds in it.
  Json masked(const MissionContext& context, Json reply);
  /// Mends the mirror, and at the home fills it again from the checkout. False if it was whole.
  bool rebuild_mirror(const MissionContext& context, const std::stop_token& stop);
  /// At the home: what other nodes need to know, or why they cannot help.
  MissionTies ties(const MissionContext& context, const std::stop_token& stop);
  /// Throws if there is no sandbox, or a grant names nothing.
  workspace::SandboxFactory& sandboxes(const MissionContext& context, const std::stop_token& stop);
  /// By the time it returns, the repository's `setup` has run.
  workspace::Validator& validator(const MissionContext& context, const std::stop_token& stop);
  /// The baseline that making the validator took.
  workspace::Baseline origin_baseline(const MissionContext& context, const std::stop_token& stop);

 private:
  workspace::SandboxOptions sandbox_options(const MissionContext& context) const;
  workspace::RepoSettings written_settings(const MissionContext& context);
  std::vector<std::string> protected_by_user(const MissionContext& context);

  const fs::path data_dir_;
  const workspace::Env server_env_;
  const SandboxLimits limits_;
  const ListedGrants listed_;
  std::optional<workspace::AtWork> at_work_;  ///< it goes after all that has files
  Credentials credentials_;
  /// Apart from `mutex_`, which is held for as long as `setup` and a baseline take.
  std::recursive_mutex opening_;
  std::optional<workspace::Checkout> checkout_;
  std::optional<workspace::Mirror> mirror_;
  std::recursive_mutex mutex_;
  std::optional<workspace::SandboxFactory> sandboxes_;
  std::optional<workspace::Validator> validator_;
  std::optional<workspace::Baseline> origin_baseline_;
};

}  // namespace helix::actors
