#pragma once

#include "actors/system/actor_system.hpp"
#include "actors/tree/transaction.hpp"
#include "protocol/messages/tree.hpp"

namespace helix::actors {

/// An owner keeps nothing between messages but what is in the journal, so a fixed few share out the trees.
void spawn_tree_owners(ActorSystem& system, Trees& address, const Recorder& recorder);

}  // namespace helix::actors
