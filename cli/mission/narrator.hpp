#pragma once

#include <string>

#include "protocol/mission.hpp"

namespace helix::cli {

std::string narrate_mission_start(std::string_view run_id);

/// Lines that belong under the last that was told.
std::string narrate_aside(std::string_view lines);

/// The lines that tell of one of a mission's events, safe for a terminal; empty for any other event.
std::string narrate_mission_event(std::string_view type, JsonView payload);

/// The verdict, and what to do next.
std::string narrate_mission_result(const MissionResult& result);

}  // namespace helix::cli
