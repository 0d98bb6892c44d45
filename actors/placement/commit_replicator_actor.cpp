#include <spdlog/spdlog.h>

#include <set>

#include "actors/mesh/calls.hpp"
#include "actors/placement/commit_replicator.hpp"
#include "actors/system/shell.hpp"
#include "protocol/base/steps.hpp"
#include "protocol/run.hpp"
#include "storage/schema.hpp"

namespace helix::actors {

/// From the mesh: this replica has failed a call, and so may lack something.
struct ReplicaBehind {
  std::string node;
};

namespace {

using workspace::Mirror;
using workspace::ObjectIds;
using workspace::StampedRef;
using Names = std::vector<std::string>;

constexpr Millis kTendingInterval{500};
constexpr Millis kLongestTendingPause = std::chrono::minutes(1);
constexpr std::size_t kMaxRefsPerShipment = 1000;
constexpr std::size_t kMaxErasedPerRequest = 10'000;

/// The mission whose ref it is; empty for a base's.
std::string mission_of(const StampedRef& ref) {
  return ref.name.starts_with("run_") ? ref.name.substr(0, ref.name.find('/')) : "";
}

/// Its `const` methods use nothing that changes, so the sequences that they start go on in any thread.
class CommitReplicatorActor final : public Shell {
 public:
  CommitReplicatorActor(caf::actor_config& config, Cluster* cluster, const MirrorService* mirrors,
                        const storage::Reader* durable, Workers* workers, fs::path data_dir)
      : Shell(config, "the replicator of commits"),
        cluster_(*cluster),
        mirrors_(*mirrors),
        durable_(*durable),
        workers_(*workers),
        data_dir_(std::move(data_dir)) {}

  caf::behavior make_behavior() override {
    if (mesh_.self().role == NodeRole::replica) after(kTendingInterval, [this] { tend(); });
    return handling<CommitReplicator, ReplicaBehind>(this);
  }

  void handle(const LinkChanged& link) {
    const std::string& node = link.peer.name;
    link.linked ? void(unerased_.insert(node)) : void(unerased_.erase(node));
    if (link.peer.role != NodeRole::replica) return;
    if (!link.linked) {
      linked_.erase(node);
      behind_.erase(node);
    } else if (linked_.insert(node).second) {
      behind_.insert(node);
    }
  }

  void handle(const ReplicaBehind& replica) {
    if (linked_.contains(replica.node)) behind_.insert(replica.node);
  }

  void handle(StopExecutors /*stop*/, const Done<>& reply) {
    is_stopping_ = true;
    reply(Unit{});
  }

  void handle(const ObtainCommits& asked, const Done<ObtainCommits::Reply>& reply) {
    const auto read_ref = [this, asked] {
      return asked.ref.empty() ? std::nullopt : mirror(asked.mirror).kept(asked.ref);
    };
    const auto recover_ref =
        [this, asked, call = majority_call(FindRef{asked.mirror, asked.ref}, true)](const Done<>& next) {
          asked.recovers_ref ? recover(asked.mirror, asked.ref, call, next) : next(Unit{});
        };
    in_order({[this, asked](const Done<>& next) { obtain(asked.mirror, asked.commits, next); }, recover_ref},
             and_then(reply, [this, read_ref, reply](Unit) { run_on(workers_, read_ref, reply); }));
  }

  void handle(const MoveRefs& asked, const Done<Shipment>& reply) const {
    const auto move = and_then(reply, [this, shipment = asked.shipment, reply](Unit) {
      run_on(
          workers_, [this, shipment] { return stamp_and_keep(shipment); }, reply);
    });
    TakeShipment commits_alone{asked.node, asked.shipment};
    commits_alone.shipment.refs.clear();
    asked.node == self_ ? move(Result<>()) : mirrors_.send(std::move(commits_alone), move);
  }

  void handle(const ReplicateShipment& asked, const Done<>& reply) {
    ask_replicas(majority_call(asked.shipment, false),
                 and_then(reply, [reply](const MajorityOutcome&) { reply(Unit{}); }));
  }

  void handle(GatherCommits /*gather*/, const Done<>& reply) const {
    const auto gather_from = [this](const std::string& replica, const Done<>& next) {
      copy_refs(replica, self_, [next](const Result<bool>& copied) {
        next(copied.ok() || copied.error().kind() == ErrorKind::node_unreachable ? Result<>()
                                                                                 : copied.error());
      });
    };
    for_each_in_order(Names(linked_.begin(), linked_.end()), gather_from, reply);
  }

  void handle(SweepMirrors /*sweep*/, const Done<>& reply) const {
    std::vector<Peer> nodes = mesh_.peers();
    nodes.push_back(mesh_.self());
    const auto sweep_one = [this](const Peer& peer, const Done<>& next) {
      sweep(peer, [node = peer.name, next](const Result<bool>& swept) {
        if (!swept.ok()) spdlog::warn("the mirrors of {} were not swept: {}", node, swept.error().what());
        next(Unit{});
      });
    };
    for_each_in_order(std::move(nodes), sweep_one, reply);
  }

  void handle(const EraseWorkspaces& asked, const Done<Names>& reply) {
    Names nodes{self_};
    for (const NodeStatus& node : cluster_.status().nodes) {
      if (node.name != self_) nodes.push_back(node.name);
    }
    const auto absent = std::make_shared<Names>();
    const auto erase_one = [this, missions = asked.missions, absent](const std::string& node,
                                                                     const Done<>& next) {
      erase_on(node, missions, resume([this, node, absent, next](const Result<>& erased) {
                 if (erased.ok() || node == self_) return next(erased);
                 absent->push_back(node);
                 unerased_.insert(node);
                 next(Unit{});
               }));
    };
    for_each_in_order(std::move(nodes), erase_one,
                      and_then(reply, [absent, reply](Unit) { reply(*absent); }));
  }

 private:
  Mirror mirror(const std::string& name) const { return Mirror::named(data_dir_, name); }

  /// A replica that is still joining does not count, but should not fall behind.
  template <class Request>
  MajorityCall majority_call(const Request& request, bool hears_all) {
    return {.topic = Request::kTopic,
            .request = to_json(request).text(),
            .voters = cluster_.replicas(),
            .asked = {linked_.begin(), linked_.end()},
            .hears_all = hears_all,
            .on_failure = [self = caf::actor_cast<caf::actor>(this)](
                              const std::string& node) { ask(self, ReplicaBehind{node}); },
            .fails_early = false};
  }

  void ask_replicas(const MajorityCall& call, const Done<MajorityOutcome>& done) const {
    ask_majority(mesh_, call, and_then(done, [done](const MajorityOutcome& outcome) {
                   if (outcome.reached) return done(outcome);
                   const std::string problem =
                       outcome.failed_node.empty()
                           ? ""
                           : fmt::format("; {}: {}", outcome.failed_node, outcome.problem);
                   done(Error(ErrorKind::no_quorum, "its commits need a majority of the replicas" + problem));
                 }));
  }

  void obtain(const std::string& name, const ObjectIds& commits, const Done<>& done) const {
    const auto obtain_one = [this, name, commits](const std::string& commit, const Done<>& next) {
      Names unheard = cluster_.replicas();
      std::erase(unheard, self_);
      std::vector<Peer> sources = mesh_.peers();
      std::ranges::stable_sort(sources, {}, &Peer::role);  // replicas first
      seek({name, {commit}, commits}, std::move(sources), std::move(unheard), next);
    };
    run_on(
        workers_, [this, name, commits] { return lacking(mirror(name), commits); },
        and_then(done, [obtain_one, done](ObjectIds missing) {
          for_each_in_order(std::move(missing), obtain_one, done);
        }));
  }

  void seek(const Shipment& wanted, std::vector<Peer> sources, Names unheard, const Done<>& done) const {
    if (sources.empty()) {
      const std::string& commit = wanted.commits.front();
      if (unheard.empty()) return done(make_error(ErrorKind::not_found, "no node has the commit {}", commit));
      return done(Error(
          ErrorKind::no_quorum,
          fmt::format("the commit {} may be only on {}, which does not answer", commit, unheard.front())));
    }
    mirrors_.send(TakeShipment{sources.front().name, wanted},
                  [this, wanted, sources, unheard, done](const Result<>& taken) mutable {
                    if (taken.ok()) return done(Unit{});
                    if (taken.error().kind() == ErrorKind::not_found)
                      std::erase(unheard, sources.front().name);
                    seek(wanted, {sources.begin() + 1, sources.end()}, std::move(unheard), done);
                  });
  }

  void recover(const std::string& name, const std::string& ref, const MajorityCall& call,
               const Done<>& done) const {
    const auto adopt = [this, name, done](const std::optional<StampedRef>& later) {
      if (!later) return done(Unit{});
      obtain(name, {later->commit}, and_then(done, [this, name, later, done](Unit) {
               run_on(
                   workers_, [this, name, later] { keep_if_later(mirror(name), *later); }, done);
             }));
    };
    ask_replicas(call, and_then(done, [this, name, ref, adopt, done](const MajorityOutcome& heard) {
                   run_on(
                       workers_,
                       [this, name, ref, heard] { return later_than(stamped_ref(mirror(name), ref), heard); },
                       and_then(done, adopt));
                 }));
  }

  /// The latest of the answers to a `FindRef`; none unless it is later than `kept`.
  static std::optional<StampedRef> later_than(const std::optional<StampedRef>& kept,
                                              const MajorityOutcome& heard) {
    std::optional<StampedRef> latest;
    for (const auto& [node, answer] : heard.answers) {
      const auto theirs = from_json<FindRef::Reply>(JsonDoc::parse(answer));
      const auto& best = latest ? latest : kept;
      if (theirs && (!best || theirs->is_later_than(*best))) latest = theirs;
    }
    return latest;
  }

  Shipment stamp_and_keep(Shipment shipment) const {
    const Mirror own = mirror(shipment.mirror);
    const std::int64_t term = mesh_.self().term;
    for (StampedRef& ref : shipment.refs) {
      if (!mission_of(ref).empty()) {
        const StampedRef before = stamped_ref(own, ref.name).value_or(StampedRef{});
        ref.term = std::max(term, before.term);
        ref.moves = before.moves + 1;
      }
      keep_if_later(own, ref);
    }
    return shipment;
  }

  bool is_on_record(const StampedRef& ref) const {
    const std::string mission = mission_of(ref);
    return !mission.empty() && storage::get<Run>(durable_, mission) &&
           !storage::get<storage::ErasedMission>(durable_, mission);
  }

  /// What a node that `had` these refs lacks of those of missions on record.
  std::vector<Shipment> lacked_of(Inventory offered, Inventory had) const {
    std::vector<Shipment> shipments;
    for (auto& [name, refs] : offered) {
      if (std::ranges::none_of(refs, [this](const StampedRef& ref) { return is_on_record(ref); })) continue;
      std::map<std::string, StampedRef> known;
      for (const StampedRef& ref : had[name]) known[ref.name] = ref;
      std::erase_if(refs, [&](const StampedRef& ref) {
        const auto found = known.find(ref.name);
        if (found != known.end()) return !ref.is_later_than(found->second);
        return !mission_of(ref).empty() && !is_on_record(ref);
      });
      // The bases come first, so that later packs build on them.
      std::ranges::sort(refs, {}, &StampedRef::name);
      for (const auto& some : batches_of(refs, kMaxRefsPerShipment)) {
        Shipment& shipment = shipments.emplace_back(Shipment{.mirror = name, .in_full = true, .refs = some});
        std::ranges::transform(some, std::back_inserter(shipment.commits), &StampedRef::commit);
      }
    }
    return shipments;
  }

  /// Copies those, and their commits, from one node to the other. One of them is this. False if there were
  /// none.
  void copy_refs(const std::string& from, const std::string& to, const Done<bool>& done) const {
    const auto ship = [this, from, to](const Shipment& shipment, const Done<>& next) {
      to == self_ ? mirrors_.send(TakeShipment{from, shipment}, next)
                  : mirrors_.send(SendShipment{{to, shipment}}, next);
    };
    const auto ship_all = and_then(done, [ship, done](const std::vector<Shipment>& all) {
      for_each_in_order(all, ship, and_then(done, [done, any = !all.empty()](Unit) { done(any); }));
    });
    mirrors_.send(ReadInventory{to}, and_then(done, [this, from, ship_all, done](const Inventory& had) {
                    mirrors_.send(
                        ReadInventory{from}, and_then(done, [this, had, ship_all](const Inventory& offered) {
                          run_on(
                              workers_, [this, offered, had] { return lacked_of(offered, had); }, ship_all);
                        }));
                  }));
  }

  void sweep(const Peer& peer, const Done<bool>& done) const {
    // An executor keeps no mission's refs. Any that its folder has are from before it joined.
    if (peer.role != NodeRole::replica) return call_node(mesh_, peer.name, Tidy{}, done);
    const auto tidy = and_then(
        done, [this, node = peer.name, done](const Tidy& request) { call_node(mesh_, node, request, done); });
    mirrors_.send(ReadInventory{peer.name}, and_then(done, [this, tidy](const Inventory& inventory) {
                    run_on(
                        workers_, [this, inventory] { return Tidy{forgotten_in(inventory)}; }, tidy);
                  }));
  }

  Names forgotten_in(const Inventory& inventory) const {
    std::set<std::string> gone;
    for (const auto& [name, refs] : inventory) {
      for (const StampedRef& ref : refs) {
        if (!mission_of(ref).empty() && !is_on_record(ref)) gone.insert(mission_of(ref));
      }
    }
    return {gone.begin(), gone.end()};
  }

  void erase_on(const std::string& node, const Names& missions, const Done<>& done) const {
    const auto erase_some = [this, node](const Names& some, const Done<>& next) {
      call_node(mesh_, node, EraseMissions{some}, and_then(next, [next](bool) { next(Unit{}); }));
    };
    for_each_in_order(batches_of(missions, kMaxErasedPerRequest), erase_some, done);
  }

  /// One round of the leader's upkeep, and then a pause that grows while a linked node fails.
  void tend() {
    if (is_stopping_) return;
    std::vector<AsyncStep> steps;
    if (mesh_.self().term > 0) {
      for (const std::string& node : std::exchange(unerased_, {}))
        steps.emplace_back([this, node](const Done<>& next) { repeat_erasures(node, next); });
      for (const std::string& node : std::exchange(behind_, {}))
        steps.emplace_back([this, node](const Done<>& next) { exchange_with(node, next); });
    }
    in_order(std::move(steps), [this](const Result<>&) {
      pause_ =
          std::exchange(has_failed_, false) ? std::min(2 * pause_, kLongestTendingPause) : kTendingInterval;
      after(pause_, [this] { tend(); });
    });
  }

  void repeat_erasures(const std::string& node, const Done<>& next) {
    const Done<> ended = resume([this, node, next](const Result<>& erased) {
      if (!erased.ok() && erased.error().kind() != ErrorKind::node_unreachable) {
        spdlog::warn("the mirrors of {} still hold erased missions: {}", node, erased.error().what());
        has_failed_ = true;
        unerased_.insert(node);
      }
      next(Unit{});
    });
    run_on(
        workers_, [this] { return storage::erased_missions(durable_); },
        and_then(ended, [this, node, ended](const Names& missions) { erase_on(node, missions, ended); }));
  }

  void exchange_with(const std::string& replica, const Done<>& next) {
    const Done<bool> ended = [this, replica, next](const Result<bool>& exchanged) {
      if (!exchanged.ok()) {
        spdlog::warn("the mirrors of {} are not up to date: {}", replica, exchanged.error().what());
        handle(ReplicaBehind{replica});
        has_failed_ = has_failed_ || exchanged.error().kind() != ErrorKind::node_unreachable;
      }
      next(Unit{});
    };
    copy_refs(replica, self_, resume<bool>(and_then(ended, [this, replica, ended](bool has_learned) {
                if (has_learned) behind_.insert(linked_.begin(), linked_.end());
                copy_refs(self_, replica, resume<bool>(ended));
              })));
  }

  Cluster& cluster_;
  Mesh& mesh_ = cluster_.mesh();
  const MirrorService& mirrors_;
  const storage::Reader& durable_;
  Workers& workers_;
  const fs::path data_dir_;
  const std::string self_ = mesh_.self().name;
  std::set<std::string> linked_;
  std::set<std::string> behind_;  ///< linked replicas that may lack something, or have what this node lacks
  std::set<std::string> unerased_{self_};  ///< linked nodes of any role that may have missed an erasure
  Millis pause_ = kTendingInterval;
  bool has_failed_ = false;  ///< in this round
  bool is_stopping_ = false;
};

}  // namespace

void spawn_commit_replicator(ActorSystem& system, CommitReplicator& address, Cluster& cluster,
                             const MirrorService& mirrors, const storage::Reader& durable, Workers& workers,
                             const fs::path& data_dir) {
  spawn_fixed<CommitReplicatorActor>(system, address, &cluster, &mirrors, &durable, &workers, data_dir);
  cluster.mesh().watch([&address](const Peer& peer, bool linked) {
    address.send(LinkChanged{peer, linked});
  });
}

}  // namespace helix::actors
