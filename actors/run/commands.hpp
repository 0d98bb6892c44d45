#pragma once

#include "actors/run/run_core.hpp"

namespace helix::actors {

/// Does a command in the run's turn. A refusal goes to `reply`; if nobody waits for one, it is thrown.
void obey(RunCore& run, RunCommand&& command, Done<Json> reply);

/// Gives the run its agent's present definition, if that has changed.
void redefine(RunCore& run);

}  // namespace helix::actors
