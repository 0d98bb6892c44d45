#pragma once

#include "actors/mesh/links.hpp"
#include "config/cluster_settings.hpp"

namespace caf {
class actor_system;
}

namespace helix::actors {

/// `describe` is called from any thread, and says what this node is at that moment.
std::unique_ptr<Links> spawn_mesh(caf::actor_system& system, const config::ClusterConfig& config,
                                  std::function<Hello()> describe, Problems& problems);

}  // namespace helix::actors
