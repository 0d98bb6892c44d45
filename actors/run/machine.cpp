#include "actors/run/machine.hpp"

#include "actors/agent/agent_loop.hpp"
#include "actors/mission/mission.hpp"

namespace helix::actors {

std::unique_ptr<Machine> make_machine(RunCore& run, std::string_view agent_id) {
  if (agent_id == kMissionAgent) return std::make_unique<Mission>(run);
  return make_agent_loop(run);
}

}  // namespace helix::actors
