#pragma once

#include <condition_variable>

#include "actors/placement/executor_host.hpp"
#include "actors/placement/slots.hpp"

namespace helix::actors {

/// The leader's record of which missions have executors on which nodes. It is kept only in memory: a new
/// leader starts with none, as the nodes have freed the old one's. Any thread may call it, and only `wait`
/// blocks.
class Placement {
 public:
  explicit Placement(Mesh& mesh);

  /// The lane's slot. If it has none, it is in the queue from now on.
  std::optional<Seat> claim(const LaneId& lane, const std::string& home, bool is_tied);
  /// Gives up the lane's slot, with its executor, or its place in the queue.
  void vacate(const LaneId& lane);
  /// An executor that takes no slot; none unless the node is linked.
  std::optional<Seat> borrow(const LaneId& lane, const std::string& node);
  /// The nodes that could take a run's attempt, from the best.
  std::vector<std::string> candidates(const std::string& run_id, const std::string& home, bool is_tied) const;

  /// What has been done on a visit, so that it is not done again.
  enum class Progress { none, supplied, proven };
  /// Throws the loss of the link if the visit is over.
  Progress progress(const std::string& run_id, const Seat& seat);
  void advance(const std::string& run_id, const Seat& seat, Progress progress);
  /// The node gets no more of this run's tests, until it is linked anew.
  void reject(const std::string& run_id, const Seat& seat);

  /// Frees a lane's executors, or a run's. No job of theirs may be under way.
  void dismiss(const LaneId& lane);
  void dismiss(const std::string& run_id);

  /// Until a slot or a link may have changed, and for a moment at most.
  void wait(const std::stop_token& stop);
  std::map<std::string, int> busy() const;

 private:
  struct Visit {
    std::string id;
    Progress progress = Progress::none;
    bool is_unfit = false;
  };
  using RunOnNode = std::pair<std::string, std::string>;

  void notice(const Peer& peer, bool linked);
  Wish wish_of(const std::string& run_id, const std::string& home, bool is_tied) const;
  Seat seat_on(const std::string& run_id, const std::string& node, int lane);
  Visit* visit_of(const std::string& run_id, const Seat& seat);
  void release(const LaneId& lane);
  void changed();

  Mesh& mesh_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::uint64_t changes_ = 0;
  Slots slots_;
  std::map<RunOnNode, Visit> visits_;
  std::map<LaneId, Seat> seats_;  ///< those that take a slot
  int last_lane_;
};

}  // namespace helix::actors
