#pragma once

#include "actors/mesh/cluster.hpp"
#include "actors/replica/network.hpp"
#include "actors/replica/replica.hpp"
#include "config/settings.hpp"
#include "storage/data_folder.hpp"

namespace helix::actors {

/// The cluster as its own node sees it: a lone replica, which leads from the start, one of several, or an
/// executor. Any thread may call: it answers from what its actor has published, and sends that whatever takes
/// time. The actor takes the cluster's identity from the leader, and remembers the nodes that were lost. With
/// etcd it hands the rest to a `Replica`.
class Member final : public Cluster {
 public:
  /// Spawns the mesh and the actor. `workers` must start all work at once.
  Member(ActorSystem& system, Workers& workers, ClusterNetwork& network, const config::Settings& settings,
         const storage::DataFolder& data, storage::Journal& journal, std::string name, NodeHooks hooks);

  /// Opens the mesh, which throws if it cannot listen, and sets about joining. A lone replica calls `started`
  /// once it leads, and any other node at once.
  void start(Done<> started);
  /// Whether it has its place, and if it is a replica, the cluster's owner token.
  bool is_settled() const;
  /// Stops leading for good. It blocks while it ends the lease, which must be done before the process is.
  void resign();

  NodeState state() const;
  /// The key that signs the cluster's records.
  std::string public_key() const { return standing_.read(&Standing::signer); }
  /// Whether this is the cluster's owner token, which an executor knows only by its digest.
  bool is_owner_token(std::string_view token) const;
  /// Why no call can be served while there is no leader.
  Error no_leader() const;

  Mesh& mesh() override { return *mesh_; }
  std::optional<std::string> leader() const override;
  std::vector<std::string> replicas() const override;
  ClusterStatus status() const override;
  void ask_status(Done<ClusterStatus> done) const override;
  void forget(const std::string& node, Done<> done) override;
  void purge_replicas(Done<std::vector<std::string>> done) override;

 private:
  class Actor;
  struct Identity;

  /// Connects `address_` and `context_` with it.
  void spawn_actor(ActorSystem& system);
  Hello describe() const;
  /// Runs in `identity_lane_`.
  void adopt(const Identity& identity);

  // Only the actor calls these.
  void handle(const JoinCluster& asked, const Done<>& started);
  void handle(const PeerChanged& change);
  void handle(const ListedPeerAnswered& listed);
  void handle(const FetchLargeBatch& batch, const Done<bool>& done);
  void handle(const ForgetNode& node, const Done<>& done);
  void handle(const PurgeReplicas& asked, const Done<std::vector<std::string>>& done);
  void lead_alone(const Done<>& started);

  const config::Settings& settings_;
  const config::ClusterConfig config_;
  const storage::DataFolder& data_;
  storage::Journal& journal_;
  const std::string name_;
  const NodeHooks hooks_;
  Problems problems_;
  PublishedStanding standing_;
  mutable std::mutex digest_mutex_;  ///< for the cache that follows
  mutable std::pair<std::shared_ptr<const config::Config>, std::string> digested_;

  MemberAddress address_;
  ActorContext context_;
  const std::shared_ptr<Etcd> etcd_;  ///< null unless it is one of several replicas
  const std::unique_ptr<Links> mesh_;
  WorkLane identity_lane_{context_.workers, 1};
  // Only the actor uses these two.
  const std::unique_ptr<Replica> replica_;  ///< with etcd
  bool has_rival_ = false;
};

}  // namespace helix::actors
