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

/// A running actor system, with one worker for each core. With `cluster`, it can reach other nodes.
std::shared_ptr<caf::actor_system> start_actor_system(const config::ClusterConfig* cluster = nullptr);

/// Its timers run from the first call of `expect`.
std::unique_ptr<Runs> spawn_run_directory(caf::actor_system& system, Services& services);
std::unique_ptr<Crew> spawn_crew(caf::actor_system& system, Services& services);
std::unique_ptr<Owners> spawn_owners(caf::actor_system& system);
std::unique_ptr<Reviews> spawn_review_queue(caf::actor_system& system, Services& services);

}  // namespace helix::actors
