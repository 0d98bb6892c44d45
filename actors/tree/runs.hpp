#pragma once

/// How runs begin in a tree, and what the tree does as they change.

#include "actors/run/run_core.hpp"

namespace helix::actors {

/// How many levels of subagents may lie below a top run.
inline constexpr std::size_t kMaxSpawnDepth = 3;

/// The parameters of `run.create`.
struct RunRequest {
  std::string agent_id;
  std::string goal;
  Json inputs = Json::empty_object();
  std::vector<std::string> subject_ids;
  std::optional<std::string> idempotency_key;
  std::optional<double> budget_usd;  ///< may lower the agent's budget, never raise it
  /// The caller's own words, where the server has added to them. A repeat is compared with these.
  std::optional<std::string> as_asked;

  void fields(auto&& f) {
    f("agent_id", agent_id, kRequired);
    f("goal", goal, kRequired);
    f("inputs", inputs);
    f("subject_ids", subject_ids);
    f("idempotency_key", idempotency_key);
    f("budget_usd", budget_usd);
  }
  void validate() const;
};

/// Starts a top run, or gives the one that the same idempotency key started.
Run start_run(Tree& tree, const RunRequest& request, const std::string& started_by);

/// Stores a new run whose first events are in the tree's batch, and wakes it once they are on disk.
Run launch_run(Tree& tree, RunLog& log);

/// The most that a run of the agent may spend, with its descendants.
double budget_of(const Tree& tree, const Agent& agent);

/// Drops the idempotency keys of runs that are gone.
void forget_idempotency_keys(storage::Batch& rows);

struct SpawnRequest {
  Definition definition;
  std::string goal;
  Json workspace;  ///< see `RunStarted`
};

/// What is left of the run's ceilings for a child.
Ceilings headroom(const RunCore& parent, const Tree& tree);

/// Makes a child agent and starts its run, which shares the parent's budget and subjects. Throws
/// `ceiling_exceeded` if the child's ceilings do not fit the headroom. `subagent.ended` on the parent's
/// stream tells of its end.
Run spawn(RunCore& parent, Tree& tree, SpawnRequest request);

/// Keeps the agent's state in step with a run's, and tells the run's relatives of its end.
void run_changed(Tree& tree, const std::optional<Run>& before, const Run& after);

}  // namespace helix::actors
