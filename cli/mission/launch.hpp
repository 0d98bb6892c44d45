#pragma once

/// What `helix mission` and `helix check` share.

#include "cli/client.hpp"
#include "protocol/mission.hpp"
#include "protocol/run.hpp"

namespace helix::cli {

/// The options that say how a change is judged.
std::vector<Parameter> judging_parameters();
/// Throws `invalid_params` for options that are bad, or do not go together.
MissionInputs mission_inputs(const Invocation& invocation, const std::optional<ExistingChange>& change = {});
/// Gives the new run.
JsonDoc create_mission(Client& client, const Invocation& invocation, const MissionInputs& inputs);
/// For a run that has ended. If it ended in an error, says why.
int exit_code_of(const Run& run, Requirement least);
Tone tone_of_verdict(std::string_view verdict);

Subcommand check_command();

}  // namespace helix::cli
