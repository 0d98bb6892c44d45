#include "actors/placement/commit_replicator.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "actors/mesh/cluster.hpp"
#include "protocol/run.hpp"
#include "storage/erased_mission.hpp"
#include "storage/journal.hpp"
#include "storage/schema.hpp"

namespace helix::actors {
namespace {

using workspace::ObjectIds;
using workspace::StampedRef;

constexpr Millis kTendingInterval{500};
constexpr Millis kLongestTendingPause = std::chrono::minutes(1);
constexpr std::size_t kMaxRefsPerShipment = 1000;
constexpr std::size_t kMaxErasedPerRequest = 10'000;

/// The mission whose ref it is; empty for a base's.
std::string mission_of(const StampedRef& ref) {
  return ref.name.starts_with("run_") ? ref.name.substr(0, ref.name.find('/')) : "";
}

/// The answers to one request that several nodes were sent.
struct Poll {
  std::mutex mutex;
  std::condition_variable heard;
  std::size_t open = 0;
  std::map<std::string, std::string> answers;
  std::string problem;
};

}  // namespace

CommitReplicator::CommitReplicator(Services& services, MirrorService& depot)
    : services_(services), mesh_(services.cluster->mesh()), mirrors_(depot), self_(mesh_.self().name) {
  if (mesh_.self().role != NodeRole::replica) return;
  unerased_.insert(self_);
  mesh_.watch([this](const Peer& peer, bool linked) {
    if (peer.name == self_) return;
    const std::scoped_lock lock(mutex_);
    linked ? void(unerased_.insert(peer.name)) : void(unerased_.erase(peer.name));
    if (peer.role != NodeRole::replica) return;
    if (!linked) {
      linked_.erase(peer.name);
      behind_.erase(peer.name);
    } else if (linked_.insert(peer.name).second) {
      behind_.insert(peer.name);
    }
  });
  tender_ = std::jthread([this](const std::stop_token& stop) { tend(stop); });
}

std::vector<std::string> CommitReplicator::linked_replicas() const {
  const std::scoped_lock lock(mutex_);
  return {linked_.begin(), linked_.end()};
}

void CommitReplicator::mark_behind(const std::string& replica) {
  const std::scoped_lock lock(mutex_);
  if (linked_.contains(replica)) behind_.insert(replica);
}

CommitReplicator::Answers CommitReplicator::ask_majority(std::string_view topic, const Json& request,
                                                         bool hears_all, const Pause& pause) {
  for (;;) {
    std::vector<std::string> others = services_.cluster->replicas();
    std::erase(others, self_);
    const std::size_t enough = (others.size() + 1) / 2;
    // One that is still joining does not count, but should not fall behind.
    const std::vector<std::string> asked = linked_replicas();
    const auto poll = std::make_shared<Poll>();
    poll->open = asked.size();
    for (const std::string& node : asked) {
      mesh_.call(node, topic, request.text(), [this, poll, node](Result<std::string> answer) {
        if (!answer.ok()) mark_behind(node);
        const std::scoped_lock lock(poll->mutex);
        (answer.ok() ? poll->answers[node] : poll->problem) =
            answer.ok() ? answer.value() : fmt::format("; {}: {}", node, answer.error().what());
        --poll->open;
        poll->heard.notify_all();
      });
    }
    std::unique_lock lock(poll->mutex);
    const auto has_majority = [&] {
      return std::cmp_greater_equal(
          std::ranges::count_if(others,
                                [&](const std::string& node) { return poll->answers.contains(node); }),
          enough);
    };
    poll->heard.wait(lock, [&] { return poll->open == 0 || (!hears_all && has_majority()); });
    if (has_majority()) return poll->answers;
    const std::string problem = poll->problem;
    lock.unlock();
    pause("its commits need a majority of the replicas" + problem);
  }
}

void CommitReplicator::obtain(const std::string& mirror, const ObjectIds& commits, const Pause& pause) {
  for (const std::string& commit : lacking(mirrors_.mirror(mirror), commits)) {
    for (;;) {
      bool found = false;
      std::vector<std::string> unheard = services_.cluster->replicas();
      std::erase(unheard, self_);
      std::vector<Peer> sources = mesh_.peers();
      std::ranges::stable_sort(sources, {}, &Peer::role);  // replicas first
      for (const Peer& peer : sources) {
        const auto taken = try_result([&] { mirrors_.take(peer.name, {mirror, {commit}, commits}); });
        found = taken.ok();
        if (found) break;
        if (taken.error().kind() == ErrorKind::not_found) std::erase(unheard, peer.name);
      }
      if (found) break;
      if (unheard.empty()) fail(ErrorKind::not_found, "no node has the commit {}", commit);
      pause(fmt::format("the commit {} may be only on {}, which does not answer", commit, unheard.front()));
    }
  }
}

void CommitReplicator::recover(const std::string& mirror, const std::string& name, const Pause& pause) {
  const workspace::Mirror own = mirrors_.mirror(mirror);
  const auto kept = stamped_ref(own, name);
  auto latest = kept;
  for (const auto& [node, answer] :
       ask_majority(FindRef::kTopic, to_json(FindRef{mirror, name}), true, pause)) {
    const auto theirs = from_json<FindRef::Reply>(JsonDoc::parse(answer));
    if (theirs && (!latest || theirs->is_later_than(*latest))) latest = theirs;
  }
  if (!latest || (kept && !latest->is_later_than(*kept))) return;
  obtain(mirror, {latest->commit}, pause);
  keep_if_later(own, *latest);
}

void CommitReplicator::secure(Shipment shipment, const Pause& pause) {
  const workspace::Mirror own = mirrors_.mirror(shipment.mirror);
  const std::int64_t term = mesh_.self().term;
  for (StampedRef& ref : shipment.refs) {
    if (!mission_of(ref).empty()) {
      const StampedRef before = stamped_ref(own, ref.name).value_or(StampedRef{});
      ref.term = std::max(term, before.term);
      ref.moves = before.moves + 1;
    }
    keep_if_later(own, ref);
  }
  ask_majority(Shipment::kTopic, to_json(shipment), false, pause);
}

bool CommitReplicator::is_on_record(const StampedRef& ref) const {
  const std::string mission = mission_of(ref);
  const storage::Reader& rows = services_.journal->durable();
  return !mission.empty() && storage::get<Run>(rows, mission) &&
         !storage::get<storage::ErasedMission>(rows, mission);
}

bool CommitReplicator::copy_refs(const std::string& from, const std::string& to) {
  bool any = false;
  Inventory had = mirrors_.inventory_of(to);
  for (auto& [mirror, refs] : mirrors_.inventory_of(from)) {
    if (std::ranges::none_of(refs, [this](const StampedRef& ref) { return is_on_record(ref); })) continue;
    std::map<std::string, StampedRef> known;
    for (const StampedRef& ref : had[mirror]) known[ref.name] = ref;
    std::erase_if(refs, [&](const StampedRef& ref) {
      const auto found = known.find(ref.name);
      if (found != known.end()) return !ref.is_later_than(found->second);
      return !mission_of(ref).empty() && !is_on_record(ref);
    });
    // The bases come first, so that later packs build on them.
    std::ranges::sort(refs, {}, &StampedRef::name);
    for (std::span left(refs); !left.empty();) {
      const auto some = left.first(std::min(left.size(), kMaxRefsPerShipment));
      left = left.subspan(some.size());
      Shipment shipment{.mirror = mirror, .in_full = true, .refs = {some.begin(), some.end()}};
      std::ranges::transform(some, std::back_inserter(shipment.commits), &StampedRef::commit);
      to == self_ ? mirrors_.take(from, shipment) : mirrors_.send(to, shipment);
      any = true;
    }
  }
  return any;
}

void CommitReplicator::exchange_with(const std::string& replica) {
  if (copy_refs(replica, self_)) {
    for (const std::string& other : linked_replicas()) mark_behind(other);
  }
  copy_refs(self_, replica);
}

void CommitReplicator::tend(const std::stop_token& stop) {
  std::condition_variable_any never;
  for (Millis rest = kTendingInterval;;) {
    const bool leads = mesh_.self().term > 0;
    std::unique_lock lock(mutex_);
    const auto replicas = leads ? std::exchange(behind_, {}) : std::set<std::string>();
    lock.unlock();
    bool failed = leads && !repeat_erasures();
    for (const std::string& replica : replicas) {
      const auto exchanged = try_result([&] { exchange_with(replica); });
      if (exchanged.ok()) continue;
      spdlog::warn("the mirrors of {} are not up to date: {}", replica, exchanged.error().what());
      mark_behind(replica);
      failed = failed || exchanged.error().kind() != ErrorKind::node_unreachable;
    }
    rest = failed ? std::min(2 * rest, kLongestTendingPause) : kTendingInterval;
    lock.lock();
    if (never.wait_for(lock, stop, rest, [&] { return stop.stop_requested() || services_.stopping; })) return;
  }
}

void CommitReplicator::erase_on(const std::string& node, const std::vector<std::string>& missions) {
  for (std::span left(missions); !left.empty();) {
    const auto some = left.first(std::min(left.size(), kMaxErasedPerRequest));
    left = left.subspan(some.size());
    ask_node(mesh_, node, EraseMissions{{some.begin(), some.end()}});
  }
}

std::vector<std::string> CommitReplicator::erase(const std::vector<std::string>& missions) {
  erase_on(self_, missions);
  std::vector<std::string> absent;
  for (const NodeStatus& node : services_.cluster->status().nodes) {
    if (node.name == self_) continue;
    auto erased = try_result([&] { erase_on(node.name, missions); });
    if (erased.ok()) continue;
    absent.push_back(node.name);
    const std::scoped_lock lock(mutex_);
    unerased_.insert(node.name);
  }
  return absent;
}

bool CommitReplicator::repeat_erasures() {
  std::unique_lock lock(mutex_);
  const std::set<std::string> nodes = std::exchange(unerased_, {});
  lock.unlock();
  bool all_well = true;
  for (const std::string& node : nodes) {
    const auto erased =
        try_result([&] { erase_on(node, storage::erased_missions(services_.journal->durable())); });
    if (erased.ok() || erased.error().kind() == ErrorKind::node_unreachable) continue;
    spdlog::warn("the mirrors of {} still hold erased missions: {}", node, erased.error().what());
    all_well = false;
    const std::scoped_lock again(mutex_);
    unerased_.insert(node);
  }
  return all_well;
}

void CommitReplicator::gather() {
  for (const std::string& replica : linked_replicas()) {
    const auto copied = try_result([&] { copy_refs(replica, self_); });
    if (!copied.ok() && copied.error().kind() != ErrorKind::node_unreachable) throw copied.error();
  }
}

void CommitReplicator::sweep() {
  std::vector<Peer> nodes = mesh_.peers();
  nodes.push_back(mesh_.self());
  for (const Peer& peer : nodes) {
    const auto swept = try_result([&] {
      std::set<std::string> gone;
      // An executor keeps no mission's refs. Any that its folder has are from before it joined.
      const Inventory inventory =
          peer.role == NodeRole::replica ? mirrors_.inventory_of(peer.name) : Inventory();
      for (const auto& [mirror, refs] : inventory) {
        for (const StampedRef& ref : refs) {
          if (!mission_of(ref).empty() && !is_on_record(ref)) gone.insert(mission_of(ref));
        }
      }
      ask_node(mesh_, peer.name, Tidy{{gone.begin(), gone.end()}});
    });
    if (!swept.ok()) spdlog::warn("the mirrors of {} were not swept: {}", peer.name, swept.error().what());
  }
}

}  // namespace helix::actors
