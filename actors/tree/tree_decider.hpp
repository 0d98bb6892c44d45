#pragma once

#include "actors/system/actor_system.hpp"
#include "actors/tree/ledger.hpp"
#include "protocol/messages/tree.hpp"

namespace helix::actors {

/// What the owner of a tree does with each command.
struct TreeDecider {
  static Json decide(Tree& tree, OwnerClosure& closure) { return closure.work(tree); }
};

/// An owner keeps nothing between messages but what is in the journal, so a fixed few share out the trees.
void spawn_tree_owners(ActorSystem& system, Trees& address, const Recorder& recorder);

}  // namespace helix::actors
