#include "actors/placement/executor_table.hpp"

namespace helix::actors {

ExecutorTable::ExecutorTable(Peer self, IdSource& ids, std::function<void(const RecallExecutor&)> recall)
    : ids_(ids), recall_(std::move(recall)) {
  // This is used only while its node leads.
  self.term = 1;
  slots_.link(self);
}

void ExecutorTable::notice(const LinkChanged& link) {
  if (link.linked) return slots_.link(link.peer);
  for (auto& [run_id, by_node] : workspaces_) by_node.erase(link.peer.name);
  std::erase_if(in_slots_, [&](const auto& held) { return held.second.node == link.peer.name; });
  slots_.lose(link.peer.name);
}

SlotRequest ExecutorTable::request_of(const std::string& run_id, const std::string& home,
                                      bool is_tied) const {
  SlotRequest request{home, is_tied};
  if (!workspaces_.contains(run_id)) return request;
  for (const auto& [node, notes] : workspaces_.at(run_id)) {
    if (notes.is_unfit) request.unfit.insert(node);
  }
  return request;
}

ExecutorId ExecutorTable::executor_on(const std::string& run_id, const std::string& node, int lane) {
  WorkspaceNotes& notes = workspaces_[run_id][node];
  if (notes.id.empty()) notes.id = ids_.next("visit");
  return {node, notes.id, lane};
}

std::optional<ExecutorId> ExecutorTable::claim(const LaneId& lane, const std::string& home, bool is_tied) {
  if (const auto held = in_slots_.find(lane); held != in_slots_.end()) return held->second;
  const SlotRequest request = request_of(lane.first, home, is_tied);
  // A rival may have found the node unfit while this lane queued.
  if (request.unfit.contains(slots_.node_of(lane).value_or(""))) vacate(lane);
  slots_.ask(lane, request);
  const auto node = slots_.node_of(lane);
  if (!node) return std::nullopt;
  return in_slots_[lane] = executor_on(lane.first, *node, ++last_slot_lane_);
}

void ExecutorTable::vacate(const LaneId& lane) {
  if (const auto held = in_slots_.extract(lane)) recall_({held.mapped(), RecallExecutor::Scope::executor});
  slots_.release(lane);
}

std::optional<ExecutorId> ExecutorTable::borrow(const LaneId& lane, const std::string& node) {
  if (!slots_.is_linked(node)) return std::nullopt;
  return executor_on(lane.first, node, lane.second);
}

ExecutorTable::WorkspaceNotes* ExecutorTable::notes_on(const std::string& run_id,
                                                       const ExecutorId& executor) {
  auto& by_node = workspaces_[run_id];
  const auto found = by_node.find(executor.node);
  return found != by_node.end() && found->second.id == executor.workspace ? &found->second : nullptr;
}

void ExecutorTable::dismiss(const LaneId& lane) {
  vacate(lane);
  for (const auto& [node, notes] : workspaces_[lane.first])
    recall_({{node, notes.id, lane.second}, RecallExecutor::Scope::executor});
}

void ExecutorTable::dismiss(const std::string& run_id) {
  for (const auto& [node, notes] : workspaces_[run_id])
    recall_({{node, notes.id}, RecallExecutor::Scope::workspace});
  workspaces_.erase(run_id);
}

}  // namespace helix::actors
