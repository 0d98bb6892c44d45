#pragma once

/// All that the actor which keeps a node's place in its cluster can be told.

#include "protocol/cluster.hpp"
#include "protocol/messages/address.hpp"

namespace helix::actors {

/// The mesh is open: set about joining. A lone replica answers once it leads, and any other node at once.
struct JoinCluster {
  using Reply = Unit;
};

/// This node is linked, says something new of itself, or has lost its link.
struct PeerChanged {
  Peer peer;
  bool linked = false;
};

/// This node has answered at one of the addresses in `peers`, whether it will be linked or not.
struct ListedPeerAnswered {
  Peer peer;
};

/// Fetch this large batch from that replica, and answer once it is synced.
struct FetchLargeBatch {
  using Reply = bool;
  std::string name;
  std::string source;
};

/// Drop this absent node from the list, and from the replicas that make the quorum.
struct ForgetNode {
  using Reply = Unit;
  std::string name;
};

/// Have every replica purge its files, and answer with those that have not.
struct PurgeReplicas {
  using Reply = std::vector<std::string>;
};

using MemberAddress =
    Address<JoinCluster, PeerChanged, ListedPeerAnswered, FetchLargeBatch, ForgetNode, PurgeReplicas>;

}  // namespace helix::actors
