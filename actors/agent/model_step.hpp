#pragma once

#include "actors/agent/agent_state.hpp"
#include "actors/agent/models.hpp"
#include "actors/agent/prompt.hpp"
#include "actors/run/run_core.hpp"

namespace helix::actors {

/// Takes one step towards the model's next reply: deals with a failed attempt, compacts the conversation, or
/// reserves money and calls. `state` and `prompt` must last until the call has ended.
void ask_model(RunCore& run, Models& models, const AgentState& state, const Prompt& prompt);

}  // namespace helix::actors
