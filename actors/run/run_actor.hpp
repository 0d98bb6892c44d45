#pragma once

#include "actors/services.hpp"
#include "protocol/messages/actors.hpp"

namespace helix::actors {

/// The shell around one `RunCore`. It folds the run at its first delivery, and asks the directory to retire
/// it whenever it is idle.
RunActor spawn_run_actor(caf::actor_system& system, Services& services, std::string run_id,
                         RunDirectoryActor directory);

}  // namespace helix::actors
