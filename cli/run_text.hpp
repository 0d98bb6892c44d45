#pragma once

/// How commands tell of a run.

#include <string_view>

#include "cli/client.hpp"
#include "protocol/run.hpp"

namespace helix::cli {

std::string state_of(const Run& run);

/// How a run ended, in its own words if it has any.
std::string ending_of(const Run& run);

/// Shows a run that the command has just started until it ends, or with `--detach` prints its id. Returns
/// the exit code.
int show_new_run(const Invocation& invocation, Client& client, const JsonDoc& created);

/// What to show a person for an event of an agent's run; empty for one that is only bookkeeping.
std::string event_line(const SeenEvent& event);

/// The tone in which to tell of an event of an agent or a mission.
Tone tone_of(const SeenEvent& event);

/// What a run is busy with after this event, for the status line; empty if the event does not change that.
std::string activity_after(const SeenEvent& event);

/// What each command that may wind the journal back ends with.
inline constexpr std::string_view kAfterRewind =
    "The next server starts paused. Place later legal holds again; then revoke any key and erase any "
    "subject\n"
    "that has come back, and run `helix resume --all`. Each external call of a run that was live is held, "
    "as\n"
    "it may have been made already, until a reviewer decides one with --release.";

}  // namespace helix::cli
