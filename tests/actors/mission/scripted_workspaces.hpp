#pragma once

#include "actors/executor/workspaces.hpp"

namespace helix::actors {

/// Gives a job's reply, or throws its error.
using JobScript = std::function<JobReply(const JobRequest&)>;

/// Workspaces that touch no disk. A job that has been stopped throws, and a script answers any other.
class ScriptedWorkspaces final : public Workspaces {
 public:
  explicit ScriptedWorkspaces(JobScript script) : script_(std::move(script)) {}

  MakeRunner open() override {
    return [this, workspace = std::make_shared<std::shared_ptr<int>>(open_)] {
      return std::make_unique<ScriptedRunner>(script_, workspace);
    };
  }
  void forget_lent(const std::string& /*workspace_id*/) override {}
  void erase(const std::vector<std::string>& missions) override { erased = missions; }

  /// How many workspaces the host or an executor still holds.
  long count_open() const { return open_.use_count() - 1; }

  std::vector<std::string> erased;

 private:
  class ScriptedRunner final : public JobRunner {
   public:
    ScriptedRunner(const JobScript& script, std::shared_ptr<void> workspace)
        : script_(script), workspace_(std::move(workspace)) {}

    JobResult perform(const JobRequest& request, std::stop_token stop) override {
      if (stop.stop_requested()) fail(ErrorKind::lifecycle_conflict, "stopped");
      return {script_(request)};
    }

   private:
    const JobScript& script_;
    const std::shared_ptr<void> workspace_;
  };

  const JobScript script_;
  const std::shared_ptr<int> open_ = std::make_shared<int>();
};

}  // namespace helix::actors
