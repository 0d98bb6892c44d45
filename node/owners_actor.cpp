#include "actors/tree/owner_actor.hpp"
#include "node/owners.hpp"

namespace helix::node {

void spawn_owners(ActorSystem& system, const Recorder& recorder, AccessOwner& access, CatalogOwner& catalog,
                  const storage::DataFolder& keys, storage::Secrets& secrets, Models& models) {
  spawn_owner(system, access, recorder, AccessDecider{});
  spawn_owner(system, catalog, recorder, CatalogDecider{keys, secrets, models});
}

}  // namespace helix::node
