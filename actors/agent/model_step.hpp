#pragma once

#include "actors/agent/agent_state.hpp"
#include "actors/agent/models.hpp"
#include "actors/run/run_core.hpp"
#include "actors/tools/toolbox.hpp"

namespace helix::actors {

/// What goes before the conversation in every request. It holds no clock, so that providers can cache it.
struct Prompt {
  Prompt(const Run& run, const Definition& definition, double budget_usd, Toolset toolset);

  Toolset tools;
  std::string system;
  std::string digest;
  std::size_t bytes = 0;
};

/// Takes one step towards the model's next reply: deals with a failed attempt, compacts the conversation, or
/// reserves money and calls. `state` and `prompt` must last until the call has ended.
void ask_model(RunCore& run, Models& models, const AgentState& state, const Prompt& prompt);

}  // namespace helix::actors
