#pragma once

/// Starting without taking up runs: when asked to, and whenever the journal may have been wound back.

#include "actors/services.hpp"
#include "actors/tree/ledger.hpp"
#include "actors/tree/signals.hpp"
#include "storage/row_keys.hpp"

namespace helix::actors {

/// Before `recover_runs`, and blocking: leaves every live run a signal to pause, if that is `asked` for or
/// the journal was wound back. In that case each also hears so.
void pause_runs_at_start(Services& services, bool asked);

/// Ends that pause, but none that a person asked for, and returns how many runs are live.
std::size_t take_up_runs(Ledger& catalog, const std::string& by);

/// For a run that a schedule has started late: tells it if the journal was wound back since it was `due`, as
/// it may have been started once already.
void warn_if_due_before_rewind(Tree& tree, const std::string& run_id, Time due);

}  // namespace helix::actors
