#pragma once

/// A fork is a new run whose stream begins with copies of another's events, at the same positions, so the
/// ordinary fold brings it to the same state. `run.forked` then tells the fold what was left behind.

#include "actors/tree/ledger.hpp"

namespace helix::actors {

/// Makes the copies, up to the event that `at` names. It may take long.
ForkRun plan_fork(const storage::Reader& rows, const Run& source, const std::string& at,
                  const std::string& fork_id);

/// It throws, if at all, before it has written.
Run start_fork(Tree& tree, const Run& source, ForkRun& plan);

}  // namespace helix::actors
