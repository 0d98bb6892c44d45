#pragma once

/// The leader's care for commits: what the journal names is on a majority of the replicas, and in time on
/// all. A message that fails with `no_quorum` may be sent again in a moment, and the error says what it waits
/// for.

#include "actors/executor/executor_host.hpp"
#include "actors/mesh/cluster.hpp"
#include "actors/placement/mirror_service.hpp"
#include "storage/reader.hpp"

namespace helix::actors {

/// Fetch those of the commits that this node lacks, from whichever node has them, and answer with the commit
/// that `ref` names, if there is one. It fails with `not_found` if every replica has been asked in vain.
struct ObtainCommits {
  using Reply = std::optional<std::string>;
  std::string mirror;
  workspace::ObjectIds commits;
  std::string ref;
  bool recovers_ref =
      false;  ///< first bring it up to the last move that an earlier leader may have acknowledged
};

/// Take the shipment's commits from `node`, and move its refs here. The answer has the refs as they are
/// stamped.
struct MoveRefs {
  using Reply = Shipment;
  std::string node;
  Shipment shipment;
};

/// Answer once a majority of the replicas have this shipment.
struct ReplicateShipment {
  using Reply = Unit;
  Shipment shipment;
};

using CommitReplicator = Address<ObtainCommits, MoveRefs, ReplicateShipment, GatherCommits, SweepMirrors,
                                 EraseWorkspaces, LinkChanged, StopExecutors>;

/// Whenever this node leads, the actor brings each replica that links up to date. The mesh must not be open
/// yet.
void spawn_commit_replicator(ActorSystem& system, CommitReplicator& address, Cluster& cluster,
                             const MirrorService& mirrors, const storage::Reader& durable, Workers& workers,
                             const fs::path& data_dir);

}  // namespace helix::actors
