#include "actors/placement/slots.hpp"

#include <algorithm>

namespace helix::actors {

void Slots::link(const Peer& node) {
  nodes_[node.name] = node;
  busy_.emplace(node.name, 0);
  serve_queue();
}

void Slots::lose(const std::string& node) {
  nodes_.erase(node);
  busy_.erase(node);
  std::erase_if(placed_, [&](const auto& slot) { return slot.second == node; });
  serve_queue();
}

void Slots::ask(const LaneId& lane, SlotRequest request) {
  if (!placed_.contains(lane) && queue_.emplace(lane, std::move(request)).second) serve_queue();
}

void Slots::release(const LaneId& lane) {
  queue_.erase(lane);
  const auto slot = placed_.extract(lane);
  if (!slot) return;
  --busy_.at(slot.mapped());
  serve_queue();
}

std::optional<std::string> Slots::node_of(const LaneId& lane) const {
  const auto slot = placed_.find(lane);
  return slot == placed_.end() ? std::nullopt : std::optional(slot->second);
}

std::vector<std::string> Slots::candidates(const SlotRequest& request) const {
  std::vector<std::string> found;
  for (const auto& [name, node] : nodes_) {
    if (node.slots > 0 && !request.unfit.contains(name) && (!request.is_tied || name == request.home))
      found.push_back(name);
  }
  // A home with no slots still takes what no other node can do, or that would wait for ever.
  if (found.empty() && (request.is_tied || !request.unfit.empty()) && is_linked(request.home))
    return {request.home};
  std::ranges::stable_sort(found, {}, [this](const std::string& name) {
    const Peer& node = nodes_.at(name);
    return std::tuple(-free_on(name), node.role != NodeRole::executor, node.term != 0);
  });
  return found;
}

int Slots::free_on(const std::string& node) const {
  return std::max(nodes_.at(node).slots, 1) - busy_.at(node);
}

void Slots::serve_queue() {
  for (auto waiting = queue_.begin(); waiting != queue_.end();) {
    const std::vector<std::string> nodes = candidates(waiting->second);
    if (nodes.empty() || free_on(nodes.front()) <= 0) {
      ++waiting;
      continue;
    }
    ++busy_.at(placed_[waiting->first] = nodes.front());
    waiting = queue_.erase(waiting);
  }
}

}  // namespace helix::actors
