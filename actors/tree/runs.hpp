#pragma once

/// How runs begin in a tree, and what the tree does as they change.

#include "actors/tree/run_log.hpp"

namespace helix::actors {

/// Starts a top run, or gives the one that the same idempotency key started.
Run start_run(Tree& tree, const RunRequest& request, const std::string& started_by);

/// Starts a run of the agent, and fills in what `started` says of them both.
Run begin_run(Tree& tree, const Agent& agent, RunStarted started);

/// Stores a new run whose first events are in the tree's batch, and wakes it once they are on disk.
Run launch_run(Tree& tree, RunLog& log);

/// The most that a run of the agent may spend, with its descendants.
double budget_of(const Tree& tree, const Agent& agent);

/// Keeps the agent's state in step with a run's, and tells the run's relatives of its end.
void run_changed(Tree& tree, const std::optional<Run>& before, const Run& after);

}  // namespace helix::actors
