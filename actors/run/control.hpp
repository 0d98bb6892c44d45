#pragma once

/// What people and trees ask of a run. Each is done in one of the run's turns.

#include "actors/run/run_core.hpp"

namespace helix::actors {

inline constexpr std::string_view kStoppedByUser = "stopped_by_user";

/// Cancels the run if it is live, and its descendants in any case.
void cancel_tree(RunCore& run, std::string_view reason);

/// These three throw `lifecycle_conflict` if the run is in no state for them.
/// A pause lets work in flight finish, and starts no more. It reaches the run's descendants.
void pause_run(RunCore& run, const std::string& by);
/// Ends a pause, or else a sleep, but never a hold.
void continue_run(RunCore& run, const std::string& by);
void say_to_run(RunCore& run, const std::string& by, std::string text);

/// Throws `invalid_params` unless a person may say this to a run.
void check_said(std::string_view text);

/// Does what a stored signal asks, and removes it.
void obey(RunCore& run, const Signal& signal);

/// Leaves a signal for a run, which is delivered once the tree's transaction is on disk.
void send_signal(Tree& tree, const std::string& run_id, Signal::Kind kind, std::string detail = {});
void signal_live_runs(Tree& tree, const std::string& agent_id, Signal::Kind kind,
                      const std::string& detail = {});
void signal_descendants(Tree& tree, const std::string& run_id, Signal::Kind kind,
                        const std::string& detail = {});

/// Gives the run its agent's present definition, if that has changed.
void redefine(RunCore& run);

/// At a start: delivers the signals that were left, wakes the runs that were running, and starts the timers.
void recover_runs(Services& services);

}  // namespace helix::actors
