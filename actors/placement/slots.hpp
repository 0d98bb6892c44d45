#pragma once

#include <set>

#include "protocol/cluster.hpp"

namespace helix::actors {

/// A run's id, and one of its lanes. Older missions sort first.
using LaneId = std::pair<std::string, int>;

/// The nodes that an attempt can use.
struct SlotRequest {
  std::string home;
  bool is_tied = false;
  std::set<std::string> unfit;
};

/// Which attempt has a slot on which node, and which wait. It knows no thread, clock or network.
class Slots {
 public:
  void link(const Peer& node);
  /// Its attempts have no slot any more, and have to ask again.
  void lose(const std::string& node);
  bool is_linked(const std::string& node) const { return nodes_.contains(node); }

  /// Joins the queue, unless the lane is in it or has a slot. Older missions are served first.
  void ask(const LaneId& lane, SlotRequest request);
  /// Gives up a slot, or a place in the queue.
  void release(const LaneId& lane);
  std::optional<std::string> node_of(const LaneId& lane) const;

  /// The nodes that could take the request, full ones too, from the best: the most free slots, then an
  /// executor before a follower before the leader.
  std::vector<std::string> candidates(const SlotRequest& request) const;
  /// Slots in use, by node.
  const std::map<std::string, int>& busy() const { return busy_; }

 private:
  int free_on(const std::string& node) const;
  void serve_queue();

  std::map<std::string, Peer> nodes_;
  std::map<std::string, int> busy_;
  std::map<LaneId, std::string> placed_;
  std::map<LaneId, SlotRequest> queue_;
};

}  // namespace helix::actors
