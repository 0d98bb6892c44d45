#include "actors/placement/placement.hpp"

#include "protocol/base/ids.hpp"

namespace helix::actors {
namespace {

/// A borrowed executor has its lane's own number, which is far lower.
constexpr int kFirstSlotLane = 1'000'000;
constexpr Millis kLongestSeatingWait{200};

}  // namespace

Placement::Placement(Mesh& mesh) : mesh_(mesh), last_lane_(kFirstSlotLane) {
  // This is used only while its node leads.
  Peer self = mesh.self();
  self.term = 1;
  slots_.link(self);
  mesh.watch([this, name = self.name](const Peer& peer, bool linked) {
    if (peer.name != name) notice(peer, linked);
  });
}

void Placement::notice(const Peer& peer, bool linked) {
  const std::scoped_lock lock(mutex_);
  if (linked) {
    slots_.link(peer);
  } else {
    std::erase_if(visits_, [&](const auto& visit) { return visit.first.second == peer.name; });
    std::erase_if(seats_, [&](const auto& seat) { return seat.second.node == peer.name; });
    slots_.lose(peer.name);
  }
  changed();
}

Wish Placement::wish_of(const std::string& run_id, const std::string& home, bool is_tied) const {
  Wish wish{home, is_tied};
  for (auto at = visits_.lower_bound({run_id, ""}); at != visits_.end() && at->first.first == run_id; ++at) {
    if (at->second.is_unfit) wish.unfit.insert(at->first.second);
  }
  return wish;
}

Seat Placement::seat_on(const std::string& run_id, const std::string& node, int lane) {
  Visit& visit = visits_[{run_id, node}];
  if (visit.id.empty()) visit.id = new_id("visit");
  return {node, visit.id, lane};
}

std::optional<Seat> Placement::claim(const LaneId& lane, const std::string& home, bool is_tied) {
  const std::scoped_lock lock(mutex_);
  if (const auto held = seats_.find(lane); held != seats_.end()) return held->second;
  const Wish wish = wish_of(lane.first, home, is_tied);
  // A rival may have found the node unfit while this lane queued.
  if (wish.unfit.contains(slots_.node_of(lane).value_or(""))) release(lane);
  slots_.ask(lane, wish);
  const auto node = slots_.node_of(lane);
  if (!node) return std::nullopt;
  return seats_[lane] = seat_on(lane.first, *node, ++last_lane_);
}

void Placement::vacate(const LaneId& lane) {
  const std::scoped_lock lock(mutex_);
  release(lane);
}

void Placement::release(const LaneId& lane) {
  if (const auto held = seats_.extract(lane))
    tell_node(mesh_, held.mapped().node, Recall{held.mapped(), Recall::Scope::seat});
  slots_.release(lane);
  changed();
}

std::optional<Seat> Placement::borrow(const LaneId& lane, const std::string& node) {
  const std::scoped_lock lock(mutex_);
  if (!slots_.is_linked(node)) return std::nullopt;
  return seat_on(lane.first, node, lane.second);
}

std::vector<std::string> Placement::candidates(const std::string& run_id, const std::string& home,
                                               bool is_tied) const {
  const std::scoped_lock lock(mutex_);
  return slots_.candidates(wish_of(run_id, home, is_tied));
}

Placement::Visit* Placement::visit_of(const std::string& run_id, const Seat& seat) {
  const auto found = visits_.find({run_id, seat.node});
  return found != visits_.end() && found->second.id == seat.visit ? &found->second : nullptr;
}

Placement::Progress Placement::progress(const std::string& run_id, const Seat& seat) {
  const std::scoped_lock lock(mutex_);
  const Visit* visit = visit_of(run_id, seat);
  if (visit == nullptr) throw link_loss(seat.node);
  return visit->progress;
}

void Placement::advance(const std::string& run_id, const Seat& seat, Progress progress) {
  const std::scoped_lock lock(mutex_);
  if (Visit* visit = visit_of(run_id, seat)) visit->progress = std::max(visit->progress, progress);
}

void Placement::reject(const std::string& run_id, const Seat& seat) {
  const std::scoped_lock lock(mutex_);
  if (Visit* visit = visit_of(run_id, seat)) visit->is_unfit = true;
}

void Placement::dismiss(const LaneId& lane) {
  const std::scoped_lock lock(mutex_);
  release(lane);
  for (auto at = visits_.lower_bound({lane.first, ""}); at != visits_.end() && at->first.first == lane.first;
       ++at)
    tell_node(mesh_, at->first.second, Recall{{"", at->second.id, lane.second}, Recall::Scope::seat});
}

void Placement::dismiss(const std::string& run_id) {
  const std::scoped_lock lock(mutex_);
  for (auto at = visits_.lower_bound({run_id, ""}); at != visits_.end() && at->first.first == run_id;) {
    tell_node(mesh_, at->first.second, Recall{{"", at->second.id}, Recall::Scope::visit});
    at = visits_.erase(at);
  }
}

void Placement::changed() {
  ++changes_;
  changed_.notify_all();
}

void Placement::wait(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, stop, kLongestSeatingWait, [this, seen = changes_] { return changes_ != seen; });
}

std::map<std::string, int> Placement::busy() const {
  const std::scoped_lock lock(mutex_);
  return slots_.busy();
}

}  // namespace helix::actors
