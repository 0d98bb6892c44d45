#pragma once

/// The keeper is the actor that erases, removes and copies the record, so that no two of these overlap.

#include "actors/mesh/cluster.hpp"
#include "actors/system/actor_system.hpp"
#include "node/record/keeper_job.hpp"
#include "protocol/base/clock.hpp"
#include "protocol/base/workers.hpp"
#include "protocol/messages/backend.hpp"
#include "protocol/messages/keeper.hpp"
#include "storage/data_folder.hpp"
#include "storage/journal.hpp"

namespace helix::node {

/// An erasure spans many streams and so many commits. It is logged before the first, and every step can be
/// repeated, so a crash only delays it.
std::unique_ptr<KeeperJob> erasure_job(const storage::Reader& durable, MemoryIndex& memory_index,
                                       Erasure erasure);
/// Each family of runs goes in one commit, so a crash leaves it whole or gone.
std::unique_ptr<KeeperJob> retention_job(const storage::Reader& durable, const RemoveOldRecords& asked);
std::unique_ptr<KeeperJob> backup_job(storage::Journal& journal, const storage::DataFolder& data,
                                      const WallClock& clock, IdSource& ids, fs::path folder);

/// Does any request but a wait, and does not block.
using RouteRequest = std::function<void(KeeperRequest, Done<Json>)>;

/// `cluster` is null without a `[cluster]` table.
RouteRequest request_router(const Runs& runs, const Trees& trees, const AccessOwner& access,
                            const CatalogOwner& catalog, storage::Journal& journal, Workers& workers,
                            Cluster* cluster, const Executors& executors);

/// In a cluster any replica makes backups, and has the leader note them. Call this before the mesh opens.
void serve_backup_notes(Mesh& mesh, const CatalogOwner& catalog);

struct KeeperParts {
  storage::Journal& journal;
  const storage::DataFolder& data;
  MemoryIndex& memory_index;
  const WallClock& wall_clock;
  IdSource& ids;
  Workers& workers;
  RouteRequest route;
};

void spawn_keeper(ActorSystem& system, Keeper& address, const KeeperParts& parts);

/// The pages of an export, of which the keeper knows while it is open. Throws `not_found` for an unknown run.
std::shared_ptr<Subscription> open_export(const storage::Journal& journal, const storage::DataFolder& signer,
                                          const WorkLane& readers, const Keeper& keeper,
                                          const std::string& run_id, Time now);

}  // namespace helix::node
