#pragma once

#include "actors/run/machine.hpp"

namespace helix::actors {

/// The machine of an ordinary agent: ask the model, make its calls, and go on until a cycle ends.
std::unique_ptr<Machine> make_agent_loop(RunCore& run);

}  // namespace helix::actors
