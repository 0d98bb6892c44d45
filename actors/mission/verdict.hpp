#pragma once

/// How the verdicts on phases add up to a mission's. Pure functions of its state.

#include "actors/mission/executor/jobs.hpp"
#include "actors/mission/state.hpp"

namespace helix::actors {

/// The verdict, if it follows from the phases alone. None if the whole change has to be validated.
std::optional<workspace::Validation> verdict_from_phases(const MissionState& state);

/// What the whole change has to achieve, asked for on `base`.
BaselineJob whole_targets(const MissionState& state, const std::string& base);

}  // namespace helix::actors
