#pragma once

#include "actors/mesh/cluster.hpp"
#include "actors/replica/network.hpp"
#include "actors/replica/standing.hpp"
#include "config/settings.hpp"
#include "storage/data_folder.hpp"
#include "storage/journal.hpp"

namespace helix::actors {

/// The cluster as its own node sees it: a lone replica, which leads from the start, one of several, or an
/// executor. It answers from what the member's actor has published, and sends that whatever takes time.
class Member : public Cluster {
 public:
  /// Opens the mesh, which throws if it cannot listen, and sets about joining. A lone replica calls `started`
  /// once it leads, and any other node at once.
  virtual void start(Done<> started) = 0;
  /// Whether it has its place, and if it is a replica, the cluster's owner token.
  virtual bool is_settled() const = 0;
  /// Stops leading for good. It blocks while it ends the lease, which must be done before the process is.
  virtual void resign() = 0;

  virtual NodeState state() const = 0;
  /// The key that signs the cluster's records.
  virtual std::string public_key() const = 0;
  /// Whether this is the cluster's owner token, which an executor knows only by its digest.
  virtual bool is_owner_token(std::string_view token) const = 0;
  /// Why no call can be served while there is no leader.
  virtual Error no_leader() const = 0;
};

/// Spawns the mesh and the member's actor. `workers` must start all work at once.
std::unique_ptr<Member> make_member(ActorSystem& system, Workers& workers, ClusterNetwork& network,
                                    const config::Settings& settings, const storage::DataFolder& data,
                                    storage::Journal& journal, std::string name, NodeHooks hooks);

}  // namespace helix::actors
