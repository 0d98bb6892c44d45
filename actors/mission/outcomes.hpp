#pragma once

/// The `outcomes` stream: what the simulation learns from.

#include "actors/mission/state.hpp"
#include "actors/services.hpp"

namespace helix::storage {
class Reader;
}

namespace helix::actors {

/// The latest outcomes, oldest first.
std::vector<sim::Outcome> past_outcomes(const storage::Reader& rows);

/// Journals the outcome of a validated attempt, unless it is there already.
void record_outcome(Services& services, const MissionState& state, const Attempt& attempt, Done<Json> done);

/// The part of a situation that an outcome repeats: the task, the repository and the validator's error.
sim::Situation task_of(const MissionState& state, const PhaseState& phase);

}  // namespace helix::actors
