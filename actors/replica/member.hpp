#pragma once

#include "actors/mesh/cluster.hpp"
#include "actors/replica/replica.hpp"

namespace caf {
class actor_system;
}

namespace helix::actors {

/// The cluster as its own node sees it: a lone replica, which leads from the start, one of several, or an
/// executor.
class Member : public Cluster {
 public:
  /// Opens the mesh, and sets about joining.
  virtual void start() = 0;
  /// Whether it has its place, and if it is a replica, the cluster's owner token.
  virtual bool is_settled() const = 0;
  virtual void resign() = 0;

  virtual NodeState state() const = 0;
  /// The key that signs the cluster's records.
  virtual std::string public_key() const = 0;
  /// Whether this is the cluster's owner token, which an executor knows only by its digest.
  virtual bool is_owner_token(std::string_view token) const = 0;
  /// Why no call can be served while there is no leader.
  virtual Error no_leader() const = 0;
};

std::unique_ptr<Member> make_member(caf::actor_system& system, Services& services, std::string name,
                                    NodeHooks hooks);

}  // namespace helix::actors
