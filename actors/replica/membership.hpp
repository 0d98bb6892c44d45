#pragma once

#include "actors/replica/replica.hpp"
#include "actors/system/actor_system.hpp"
#include "config/cluster_settings.hpp"
#include "storage/data_folder.hpp"

namespace helix::actors {

/// Good for nothing but to recognise the token.
std::string token_digest(std::string_view token);

/// The core of the member's actor. It takes the cluster's identity from the leader, and remembers the nodes
/// that were lost. With etcd it hands the rest to a `Replica`; a replica without leads at once.
class Membership {
 public:
  /// `replica` is null without etcd.
  Membership(const ActorContext& actor, PublishedStanding& standing, const NodeHooks& hooks,
             const config::ClusterConfig& config, const storage::DataFolder& data, storage::Journal& journal,
             Links& mesh, Replica* replica, std::function<std::optional<std::string>()> leader);

  void handle(const JoinCluster& asked, const Done<>& started);
  void handle(const PeerChanged& change);
  void handle(const ListedPeerAnswered& listed);
  void handle(const FetchLargeBatch& batch, const Done<bool>& done);
  void handle(const ForgetNode& node, const Done<>& done);
  void handle(const PurgeReplicas& asked, const Done<std::vector<std::string>>& done);

 private:
  struct Identity;

  void lead_alone(const Done<>& started);
  /// Runs in `identity_lane_`.
  void adopt(const Identity& identity);

  const ActorContext& actor_;
  PublishedStanding& standing_;
  const NodeHooks& hooks_;
  const config::ClusterConfig& config_;
  const storage::DataFolder& data_;
  storage::Journal& journal_;
  Links& mesh_;
  Replica* const replica_;
  const std::function<std::optional<std::string>()> leader_;
  WorkLane identity_lane_{actor_.workers, 1};
  bool has_rival_ = false;
};

/// Spawns the thin actor around `core`, and connects `address` and `context` with it.
void spawn_member_actor(ActorSystem& system, MemberAddress& address, ActorContext& context, Membership& core);

}  // namespace helix::actors
