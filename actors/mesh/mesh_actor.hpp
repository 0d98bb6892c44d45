#pragma once

#include "actors/mesh/links.hpp"
#include "actors/system/actor_system.hpp"
#include "config/cluster_settings.hpp"
#include "protocol/base/workers.hpp"

namespace helix::actors {

/// `describe` is called from any thread, and says what this node is at that moment.
std::unique_ptr<Links> spawn_mesh(ActorSystem& system, Workers& workers, const config::ClusterConfig& config,
                                  std::function<Hello()> describe, Problems& problems);

}  // namespace helix::actors
