#pragma once

#include "actors/executor/executor_host.hpp"
#include "actors/placement/slots.hpp"
#include "protocol/base/clock.hpp"

namespace helix::actors {

/// The leader's record of which missions have executors on which nodes. It is kept only in memory: a new
/// leader starts with none, as the nodes have freed the old one's.
class ExecutorTable {
 public:
  /// `recall` is told of each executor and workspace that is given up.
  ExecutorTable(Peer self, IdSource& ids, std::function<void(const RecallExecutor&)> recall);

  void notice(const LinkChanged& link);

  /// The lane's slot. If it has none, it is in the queue from now on.
  std::optional<ExecutorId> claim(const LaneId& lane, const std::string& home, bool is_tied);
  /// Gives up the lane's slot, with its executor, or its place in the queue.
  void vacate(const LaneId& lane);
  /// An executor that takes no slot; none unless the node is linked.
  std::optional<ExecutorId> borrow(const LaneId& lane, const std::string& node);
  /// The nodes that could take a run's attempt, from the best.
  std::vector<std::string> candidates(const std::string& run_id, const std::string& home,
                                      bool is_tied) const {
    return slots_.candidates(request_of(run_id, home, is_tied));
  }

  /// What is known of a run's workspace on a node, until that is linked anew.
  struct WorkspaceNotes {
    std::string id;
    bool has_base = false;   ///< it has been sent the commits that the mission starts from
    bool is_proven = false;  ///< the tests do there as they do at the home
    bool is_unfit = false;   ///< it gets no more of the run's tests
  };
  /// Null if the executor's workspace has been lost.
  WorkspaceNotes* notes_on(const std::string& run_id, const ExecutorId& executor);

  /// Frees a lane's executors, or a run's. No job of theirs may be under way.
  void dismiss(const LaneId& lane);
  void dismiss(const std::string& run_id);

  const std::map<std::string, int>& busy() const { return slots_.busy(); }

 private:
  SlotRequest request_of(const std::string& run_id, const std::string& home, bool is_tied) const;
  ExecutorId executor_on(const std::string& run_id, const std::string& node, int lane);

  IdSource& ids_;
  const std::function<void(const RecallExecutor&)> recall_;
  Slots slots_;
  std::map<std::string, std::map<std::string, WorkspaceNotes>> workspaces_;  ///< by run, then by node
  std::map<LaneId, ExecutorId> in_slots_;
  /// A borrowed executor has its lane's own number, which is far lower.
  int last_slot_lane_ = 1'000'000;
};

}  // namespace helix::actors
