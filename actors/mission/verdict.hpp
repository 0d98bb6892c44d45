#pragma once

/// How the verdicts on phases add up to a mission's. Pure functions of its state.

#include "actors/mission/state.hpp"
#include "protocol/messages/jobs.hpp"

namespace helix::actors {

/// The verdict, if it follows from the phases alone. None if the whole change has to be validated.
std::optional<workspace::Validation> verdict_from_phases(const MissionState& state);

/// What the whole change has to achieve, asked for on `base`.
BaselineJob whole_targets(const MissionState& state, const std::string& base);

/// A check has no targets but those that the user names.
BaselineJob check_targets(const MissionState& state);

/// The targets of a phase for which no plan chose any. With a goal, those are the failing tests that the goal
/// names. Absent if they are all that fail.
std::optional<std::vector<std::string>> unplanned_targets(const MissionState& state);

/// What people have asked for, a line for each. A planner's words are left out, as they could raise a
/// verdict.
workspace::Inquiry inquiry_of(const MissionState& state);

}  // namespace helix::actors
