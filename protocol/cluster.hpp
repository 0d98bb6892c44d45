#pragma once

/// The nodes of a cluster, as they describe themselves and as `cluster.status` lists them.

#include <cstdint>

#include "protocol/base/fields.hpp"

namespace helix {

enum class NodeRole { replica, executor };
constexpr auto enum_names(NodeRole) { return names("replica", "executor"); }

/// What a node keeps telling those that it is linked with.
struct Peer {
  std::string name;  ///< the one in its certificate
  NodeRole role = NodeRole::replica;
  std::string address;
  std::string version;
  int slots = 0;          ///< how many attempts it takes at once
  std::int64_t term = 0;  ///< while it leads, a number that is higher for each new leader; otherwise 0
  bool has_journal = false;
  std::string settings;  ///< a digest of what all replicas must configure alike

  HELIX_FIELDS(REQUIRED(name), role, address, REQUIRED(version), slots, term, has_journal, settings)
  bool operator==(const Peer&) const = default;
};

/// `joining` is a replica that has no copy of the journal yet, and `absent` one that cannot be reached.
enum class NodeState { leader, follower, joining, executor, absent };
constexpr auto enum_names(NodeState) { return names("leader", "follower", "joining", "executor", "absent"); }

struct NodeStatus {
  std::string name;
  NodeRole role = NodeRole::replica;
  NodeState state = NodeState::absent;
  std::string address;
  std::string version;
  int slots = 0;
  int busy = 0;                        ///< slots in use; only the leader knows
  std::optional<std::int64_t> behind;  ///< how many of the log's entries a replica has yet to sync

  HELIX_FIELDS(name, role, state, address, version, slots, busy, behind)
};

/// The cluster as one node sees it. A node with no `[cluster]` table lists only itself, as `local`.
struct ClusterStatus {
  std::string node;  ///< the one that answered
  std::optional<std::string> leader;
  std::vector<NodeStatus> nodes;      ///< by name
  std::vector<std::string> problems;  ///< a line each

  HELIX_FIELDS(node, leader, nodes, problems)
};

}  // namespace helix
