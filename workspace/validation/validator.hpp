#pragma once

#include <memory>

#include "protocol/validation.hpp"
#include "workspace/search/search.hpp"

namespace helix::workspace {

/// Judges the changes of one mission by running the project's tests itself.
///
/// Every call blocks, and throws `lifecycle_conflict` on a stop. Several threads may call at once; each
/// call takes a worktree and sandboxes of its own. It remembers nothing that a restart needs: a baseline
/// is kept in the mirror's folder, by tree and environment, and is run again if it is missing.
class Validator {
 public:
  /// `project` is `Checkout::subfolder`. Put the user's `--test` in `settings.test`, and add their
  /// `--protect` patterns. `sandboxes` must outlive this. Throws `invalid_params` for bad settings.
  Validator(Mirror mirror, SandboxFactory& sandboxes, std::string project, RepoSettings settings);
  ~Validator();

  /// Finds the suites and runs them, with the checks. The first call runs `setup`, so make it before
  /// opening a sandbox for an attempt, after a restart too.
  Baseline baseline(const std::string& commit, const std::stop_token& stop = {});

  /// Throws `invalid_params`, with the nearest names, if the user names a test that `base` lacks.
  Targets targets(const std::string& base, const TargetRequest& request, const std::stop_token& stop = {});

  /// Judges the change from `base` to `candidate`. For a phase, `base` is the last checkpoint; for the
  /// final verdict it is the mission's own, with targets that were asked for on that commit.
  Validation validate(const std::string& base, const std::string& candidate, const Targets& targets,
                      const Inquiry& inquiry = {}, const std::stop_token& stop = {});

  /// What the `revert` and `mutate` searches are to solve.
  SearchProblem search_problem(const std::string& base, const Targets& targets,
                               const std::stop_token& stop = {});
  /// Fills in `targets_pass` and `accept`, which run tests in `sandbox` on its files as they then are.
  /// They only guide a search: what it finds is validated like any other change. `sandbox` and this
  /// validator must outlive them.
  SearchOptions search_options(Sandbox& sandbox, const std::string& base, const Targets& targets,
                               const std::stop_token& stop = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace helix::workspace
