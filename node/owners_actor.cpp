#include "actors/tree/owner_actor.hpp"
#include "node/owners.hpp"

namespace helix::actors {

void spawn_access_owner(ActorSystem& system, AccessOwner& address, const Recorder& recorder,
                        const AccessDecider& decider) {
  spawn_owner(system, address, recorder, decider);
}

void spawn_catalog_owner(ActorSystem& system, CatalogOwner& address, const Recorder& recorder,
                         const CatalogDecider& decider) {
  spawn_owner(system, address, recorder, decider);
}

}  // namespace helix::actors
