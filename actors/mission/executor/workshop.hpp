#pragma once

#include <mutex>

#include "actors/mission/executor/jobs.hpp"
#include "workspace/validation/validator.hpp"

namespace helix::actors {

/// What the executors of one mission share on a node. Each part is made when it is first needed, which
/// blocks. Any thread may call it.
class Workshop {
 public:
  Workshop(fs::path data_dir, workspace::Env server_env);

  struct Repository {
    workspace::Checkout checkout;
    workspace::Mirror mirror;
  };

  const Repository& repository(const Site& site);
  /// Throws if there is no sandbox, or a grant names nothing.
  workspace::SandboxFactory& sandboxes(const Site& site, const std::stop_token& stop);
  /// By the time it returns, the repository's `setup` has run.
  workspace::Validator& validator(const Site& site, const std::stop_token& stop);
  /// The baseline that making the validator took.
  workspace::Baseline origin_baseline(const Site& site, const std::stop_token& stop);

 private:
  const fs::path data_dir_;
  const workspace::Env server_env_;
  std::recursive_mutex mutex_;
  workspace::Env env_;
  std::optional<Repository> repository_;
  std::optional<workspace::SandboxFactory> sandboxes_;
  std::optional<workspace::Validator> validator_;
  std::optional<workspace::Baseline> origin_baseline_;
};

}  // namespace helix::actors
