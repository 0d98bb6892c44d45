#pragma once

#include "actors/system/actor_system.hpp"
#include "actors/tree/ledger.hpp"

namespace helix::actors {

/// What the owner of a tree does with each command.
struct TreeDecider {
  storage::Secrets& secrets;  ///< learns of the credentials that callers hand over

  Json decide(Tree& tree, AddAgent& add) const;
  Json decide(Tree& tree, const UpdateAgent& update) const;
  static Json decide(Tree& tree, const RetireAgent& retire);
  static Json decide(Tree& tree, ConfigureAgent /*command*/);
  static Json decide(Tree& tree, FollowSchedule /*command*/);
  static Json decide(Tree& tree, const StartRun& start);
  static Json decide(Tree& tree, MemoryWrite& write);
  static Json decide(Tree& tree, const MemoryFilter& filter);
  static Json decide(Tree& tree, const SweepMemory& sweep);
  static Json decide(Tree& tree, NewMessage& letter);
  static Json decide(Tree& tree, const DeleteArtifact& deletion);
  static Json decide(Tree& tree, const EraseRecords& erase);
  static Json decide(Tree& tree, const RemoveRuns& removal);
};

/// An owner keeps nothing between messages but what is in the journal, so a fixed few share out the trees.
void spawn_tree_owners(ActorSystem& system, Trees& address, const Recorder& recorder,
                       const TreeDecider& decider);

}  // namespace helix::actors
