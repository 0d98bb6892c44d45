#pragma once

/// The actors, behind the interfaces by which the cores know them.

#include "actors/services.hpp"

namespace caf {
class actor_system;
}

namespace helix::config {
struct ClusterConfig;
}

namespace helix::actors {

std::unique_ptr<Crew> spawn_crew(caf::actor_system& system, Services& services);

}  // namespace helix::actors
