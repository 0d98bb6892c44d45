#pragma once

#include <string>

#include "cli/styled.hpp"
#include "protocol/mission.hpp"

namespace helix::cli {

std::string narrate_mission_start(std::string_view run_id);

/// Lines that belong under the last that was told.
std::string narrate_aside(std::string_view lines);

/// The lines that tell of one of a mission's events, safe for a terminal; empty for any other event.
std::string narrate_mission_event(std::string_view type, JsonView payload);

/// The verdict, and what to do next.
std::string narrate_mission_result(const MissionResult& result);
/// `judged` is the `workspace::Validation` behind the result.
std::string narrate_check_result(const MissionResult& result, const Json& judged);

/// Any of the above, with the first label in a tone and the others plainly marked.
Styled with_labels_in(Tone tone, std::string_view lines);

}  // namespace helix::cli
