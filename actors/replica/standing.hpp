#pragma once

#include <mutex>

#include "protocol/cluster.hpp"
#include "storage/replication/leader_term.hpp"

namespace helix::actors {

/// A node's place in its cluster.
struct Standing {
  /// The term, while this node leads and may answer calls; otherwise 0.
  std::int64_t serving_term() const {
    if (!serving || resigned) return 0;
    if (!term) return 1;  // a lone replica's
    return has_quorum && term->lease().is_sure() ? term->number() : 0;
  }

  std::string signer;        ///< the cluster's public key; empty until an executor first meets a leader
  std::string owner_digest;  ///< empty until a leader has confirmed this node's identity
  std::map<std::string, Peer> lost;  ///< the nodes that were linked, and are no longer
  bool serving = false;
  bool resigned = false;  ///< it stands for no further election

  // With etcd:
  std::string journal;        ///< the cluster's id; empty until this node has its journal
  std::int64_t position = 0;  ///< of the last entry that it took as a follower
  storage::Roster roster;     ///< as last read from etcd
  bool has_quorum = false;
  std::shared_ptr<storage::LeaderTerm> term;  ///< set once, as a leader never becomes a follower
};

/// The member's actor publishes its standing here, since every request must look at it and cannot wait.
class PublishedStanding {
 public:
  /// `part` is a member of `Standing`, or a function of it.
  auto read(const auto& part) const {
    const std::lock_guard lock(mutex_);
    return std::invoke(part, standing_);
  }

  auto change(const auto& edit) {
    const std::lock_guard lock(mutex_);
    return edit(standing_);
  }

 private:
  mutable std::mutex mutex_;
  Standing standing_;
};

/// What a cluster asks of its node. Any thread may call each.
struct NodeHooks {
  /// Takes up the runs. It is called once at most, on a worker.
  std::function<void(Done<> done)> lead;
  /// Has the process start again, for the reason given.
  std::function<void(const std::string& why)> restart;
  std::function<void(const Error& error)> quit;
  /// How many slots are in use, by node.
  std::function<void(Done<std::map<std::string, int>> done)> count_busy_slots;
};

}  // namespace helix::actors
