#pragma once

/// What a mission writes for people: its result, its report, and the names of its commits and branch.

#include "actors/mission/state.hpp"

namespace helix::actors {

/// For a mission at any point; one that has not been judged is `partial` or `failed`.
MissionResult result_of(const MissionState& state, double cost_usd);

enum class ReportReader {
  user,
  pull_request,  ///< is told nothing of the user's machine or uncommitted work
};

/// Markdown, in which text from models, tests and issues stays text.
std::string report_of(const MissionState& state, const workspace::Validation& verdict, double cost_usd,
                      ReportReader reader);

/// One line that names the whole change.
std::string title_of(const MissionState& state);
std::string commit_message(const MissionState& state, const PhaseState& phase);
std::string branch_name(const MissionState& state);

}  // namespace helix::actors
