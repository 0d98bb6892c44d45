#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <thread>

#include "actors/node/shells.hpp"

namespace helix::actors {

std::shared_ptr<caf::actor_system> start_actor_system() {
  struct Config : caf::actor_system_config {
    Config() {
      // Work stealing polls, which costs a third of a core when idle and delays deliveries by milliseconds.
      set("scheduler.policy", caf::atom("sharing"));
      set("scheduler.max-threads", std::max(2U, std::thread::hardware_concurrency()));
    }
  };
  struct Running {
    Config config;
    caf::actor_system system{config};
  };
  const auto running = std::make_shared<Running>();
  running->system.await_actors_before_shutdown(false);
  return {running, &running->system};
}

}  // namespace helix::actors
