#pragma once

#include "protocol/base/address.hpp"
#include "protocol/messages/cluster.hpp"

namespace helix::actors {

/// The mesh actor of the node at `address`. It blocks for a few seconds at most, and throws what went wrong.
MeshActor dial(caf::actor_system& system, const Address& address);

}  // namespace helix::actors
