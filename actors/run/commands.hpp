#pragma once

#include "actors/run/run_core.hpp"
#include "actors/tree/ledger.hpp"

namespace helix::actors {

/// Does a command in the run's turn. A refusal goes to `reply`; if nobody waits for one, it is thrown.
void obey(RunCore& run, RunCommand&& command, Done<Json> reply);

/// Gives the run its agent's present definition, if that has changed.
void redefine(RunCore& run);

// A fork is a new run whose stream begins with copies of another's events, at the same positions, so the
// ordinary fold brings it to the same state. `run.forked` then tells the fold what was left behind.

/// Makes the copies, up to the event that `at` names. It may take long.
ForkRun plan_fork(const storage::Reader& rows, const Run& source, const std::string& at,
                  const std::string& fork_id);

/// It throws, if at all, before it has written.
Run start_fork(Tree& tree, const Run& source, ForkRun& plan);

// Edits of an agent's mutable prompt, with their history and approval.

/// The agent's own edit: applied, queued or refused (`constitution_policy_violation`), as its policy says.
Json modify_own_prompt(RunCore& run, Tree& tree, const std::string& content, const std::string& reason);

/// Decides a queued edit, in a turn of the run that asked for it.
Json decide_prompt_change(RunCore& run, Tree& tree, const DecidePromptChange& decision);

}  // namespace helix::actors
