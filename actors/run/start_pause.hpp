#pragma once

/// Starting without taking up runs: when asked to, and whenever the journal may have been wound back.

#include "actors/journal/ledger.hpp"

namespace helix::actors {

/// Who is named as having paused such runs. No key has this name.
inline const std::string kByServerStart = "server:start";

/// Before `recover_runs`, and blocking: leaves every live run a signal to pause, if that is `asked` for or
/// the journal was wound back. In that case each also hears so.
void pause_runs_at_start(Services& services, bool asked);

/// Has the run obey the signal of a rewind, if one waits for it. A run does this before all else, so that no
/// timer or call overtakes that signal.
void hear_of_rewind(RunCore& run);

/// Whether runs were paused so, and have not been taken up. Schedules wait meanwhile.
bool is_start_paused(const storage::Reader& rows);

/// The cause, while they are paused because the journal was wound back.
std::optional<std::string> pausing_rewind(const storage::Reader& rows);

/// Ends that pause, but none that a person asked for, and returns how many runs are live.
std::size_t take_up_runs(Ledger& catalog, const std::string& by);

/// For a run that a schedule has started late: tells it if the journal was wound back since it was `due`, as
/// it may have been started once already.
void warn_if_due_before_rewind(Tree& tree, const std::string& run_id, Time due);

}  // namespace helix::actors
