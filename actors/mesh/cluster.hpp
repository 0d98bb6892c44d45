#pragma once

#include "protocol/messages/mesh.hpp"

namespace helix::actors {

/// This node's place among others. Runs live on the leader alone. A leader never becomes a follower: it
/// starts its process again, which its peers see as a lost link. Any thread may call this.
class Cluster {
 public:
  virtual ~Cluster() = default;

  virtual Mesh& mesh() = 0;

  /// The linked node, or this one, that leads; none during an election or without a quorum.
  virtual std::optional<std::string> leader() const = 0;
  /// The replicas that have joined, linked or not. More than half of them are a quorum. An executor knows
  /// none.
  virtual std::vector<std::string> replicas() const = 0;

  /// As this node sees it, with `busy` left at 0.
  virtual ClusterStatus status() const = 0;
  /// The same, except that an executor, which sees only the replicas, asks the leader.
  virtual void ask_status(Done<ClusterStatus> done) const = 0;
  /// On the leader: drops an absent replica from those that make the quorum.
  virtual void forget(const std::string& replica, Done<> done) = 0;

  /// On the leader: has every replica purge its files of all that was erased so far. `done` is called once
  /// those that are linked have, and is given the others, which purge when they return.
  virtual void purge_replicas(Done<std::vector<std::string>> done) = 0;
};

}  // namespace helix::actors
