#pragma once

#include "workspace/validation/suite_run.hpp"
#include "workspace/validation/tree.hpp"

namespace helix::workspace::validation {

/// What stays the same throughout a mission.
struct Project {
  Mirror mirror;
  SandboxFactory& sandboxes;
  std::string folder;
  RepoSettings settings;
};

/// What came of the canaries in a run, by suite.
struct CanaryFates {
  std::set<std::size_t> planted;
  std::set<std::size_t> failed;  ///< as they should
  std::set<std::size_t> passed;
};

/// Where one baseline or one validation runs its commands. Moving to another snapshot resets the worktree
/// and opens a new sandbox, so nothing that was built or written for one is seen by the next.
class Site {
 public:
  Site(const Project& project, std::stop_token stop);

  const Project& project() const { return project_; }
  /// The suites that `run` runs.
  void use(std::vector<Suite> suites, std::vector<TimeLimit> limits);

  /// From now on, these commits run in sandboxes with other dependencies.
  void use(std::unique_ptr<SandboxFactory> sandboxes, std::set<std::string> commits);

  /// Runs a script in a folder of the repository.
  ProcessResult shell(const Snapshot& snapshot, const std::string& folder, const std::string& script,
                      const ProcessLimits& limits);

  /// Runs every test, or at least those of `only`.
  Results run(const Snapshot& snapshot, const Tests& only = {});
  /// As `run`, with a canary beside one of `hosts` in each suite whose runner can plant one.
  Results run_with_canaries(const Snapshot& snapshot, const Tests& only, const Tests& hosts,
                            CanaryFates& fates);
  /// Gives files to write over the snapshot's, which leave marks in a folder as they run.
  using Marker = std::function<std::map<std::string, std::string>(const std::string& folder)>;
  /// As `run`, with those files. Adds the names of the marks that were left to `marks`.
  Results run_marked(const Snapshot& snapshot, const Tests& only, const Marker& marker,
                     std::set<std::string>& marks);

  /// Reruns tests that have just passed, or just not passed, and gives those that keep doing so. One that
  /// differs only when it is run alone depends on its neighbours, and is judged by whole runs.
  Tests steady(const Snapshot& snapshot, Tests tests, bool passing);

 private:
  Sandbox& enter(const Snapshot& snapshot);
  Results run_watched(const Snapshot& snapshot, const Tests& only);

  const Project& project_;
  std::stop_token stop_;
  RunPlan plan_;
  std::unique_ptr<SandboxFactory> other_sandboxes_;
  std::set<std::string> other_commits_;
  std::optional<Worktree> worktree_;
  std::optional<Sandbox> sandbox_;
  Snapshot current_;
  std::vector<std::string> watched_;
};

}  // namespace helix::workspace::validation
