#include "actors/run/machine.hpp"

#include "actors/agent/agent_loop.hpp"

namespace helix::actors {

std::unique_ptr<Machine> make_machine(RunCore& run, std::string_view /*agent_id*/) {
  return make_agent_loop(run);
}

}  // namespace helix::actors
