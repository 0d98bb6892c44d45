#pragma once

#include "actors/agent/models.hpp"
#include "actors/run/machine.hpp"
#include "actors/tools/toolbox.hpp"

namespace helix::actors {

/// The machine of an ordinary agent: ask the model, make its calls, and go on until a cycle ends.
std::unique_ptr<Machine> make_agent_loop(RunCore& run, const Toolbox& toolbox, Models& models);

}  // namespace helix::actors
