#pragma once

#include <mutex>

#include "actors/mission/executor/jobs.hpp"
#include "workspace/validation/validator.hpp"

namespace helix::actors {

/// What the executors of one mission share on a node. Each part is made when it is first needed, which
/// blocks. Any thread may call it.
class Workshop {
 public:
  Workshop(fs::path data_dir, workspace::Env server_env, SandboxLimits limits = {});

  /// Throws if the site is away from it.
  const workspace::Checkout& checkout(const Site& site);
  const workspace::Mirror& mirror(const Site& site);
  const std::string& subfolder(const Site& site);
  /// At the home: what other nodes need to know, or why they cannot help.
  MissionHoused housing(const Site& site, const std::stop_token& stop);
  /// Throws if there is no sandbox, or a grant names nothing.
  workspace::SandboxFactory& sandboxes(const Site& site, const std::stop_token& stop);
  /// By the time it returns, the repository's `setup` has run.
  workspace::Validator& validator(const Site& site, const std::stop_token& stop);
  /// The baseline that making the validator took.
  workspace::Baseline origin_baseline(const Site& site, const std::stop_token& stop);

 private:
  workspace::SandboxOptions sandbox_options(const Site& site) const;
  workspace::RepoSettings written_settings(const Site& site);
  std::vector<std::string> protected_by_user(const Site& site);

  const fs::path data_dir_;
  const workspace::Env server_env_;
  const SandboxLimits limits_;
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
