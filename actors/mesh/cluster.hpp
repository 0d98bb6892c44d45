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

  /// With `busy` left at 0.
  virtual ClusterStatus status() const = 0;
  /// On the leader: drops an absent replica from those that make the quorum. It blocks.
  virtual void forget(const std::string& replica) = 0;

  /// On the leader: has every replica purge its files of all that was erased so far, and waits for those that
  /// are linked. Returns the others, which purge when they return.
  virtual std::vector<std::string> purge_replicas() = 0;
};

}  // namespace helix::actors
