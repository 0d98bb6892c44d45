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
  std::erase_if(seated_, [&](const auto& seat) { return seat.second == node; });
  serve_queue();
}

void Slots::ask(const LaneId& lane, Wish wish) {
  if (!seated_.contains(lane) && queue_.emplace(lane, std::move(wish)).second) serve_queue();
}

void Slots::release(const LaneId& lane) {
  queue_.erase(lane);
  const auto seat = seated_.extract(lane);
  if (!seat) return;
  --busy_.at(seat.mapped());
  serve_queue();
}

std::optional<std::string> Slots::node_of(const LaneId& lane) const {
  const auto seat = seated_.find(lane);
  return seat == seated_.end() ? std::nullopt : std::optional(seat->second);
}

std::vector<std::string> Slots::candidates(const Wish& wish) const {
  std::vector<std::string> found;
  for (const auto& [name, node] : nodes_) {
    if (node.slots > 0 && !wish.unfit.contains(name) && (!wish.is_tied || name == wish.home))
      found.push_back(name);
  }
  // A home with no slots still takes what no other node can do, or that would wait for ever.
  if (found.empty() && (wish.is_tied || !wish.unfit.empty()) && is_linked(wish.home)) return {wish.home};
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
    ++busy_.at(seated_[waiting->first] = nodes.front());
    waiting = queue_.erase(waiting);
  }
}

}  // namespace helix::actors
