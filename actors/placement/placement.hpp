#pragma once

#include "actors/placement/commit_replicator.hpp"
#include "protocol/base/clock.hpp"
#include "protocol/messages/run.hpp"

namespace helix::actors {

/// The placement actor takes every job, and sees it through: it finds it an executor, gives that one's node
/// the commits, and makes the work safe before it replies. A node that is alone has no `mesh`. It does every
/// job itself, counts no slots, and sends nothing to `mirrors` or `replicator`. A mesh must not be open yet.
/// In a cluster a job goes on only once its mission, one of `runs`, has journaled where it is.
void spawn_placement(ActorSystem& system, Executors& address, const ExecutorHost& host, IdSource& ids,
                     Mesh* mesh, const MirrorService& mirrors, const CommitReplicator& replicator,
                     const Runs& runs);

}  // namespace helix::actors
