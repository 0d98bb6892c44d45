#include "actors/system/actor_system.hpp"

#include <algorithm>
#include <caf/actor.hpp>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/io/middleman.hpp>
#include <thread>

namespace helix::actors {

ActorSystem::ActorSystem(Kind kind) : config_(std::make_unique<caf::actor_system_config>()) {
  if (kind == Kind::deterministic) {
    config_->set("scheduler.policy", caf::atom("testing"));
  } else {
    // Work stealing polls, which made a lone tick a third slower.
    config_->set("scheduler.policy", caf::atom("sharing"));
    config_->set("scheduler.max-threads", std::max(2U, std::thread::hardware_concurrency()));
  }
  if (kind == Kind::networked) config_->load<caf::io::middleman>();
  system_ = std::make_unique<caf::actor_system>(*config_);
  system_->await_actors_before_shutdown(false);
}

ActorSystem::~ActorSystem() = default;

void ActorSystem::add_fixed(const caf::actor& actor) { fixed_.push_back(actor); }

}  // namespace helix::actors
