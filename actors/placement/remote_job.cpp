#include "actors/placement/remote_job.hpp"

#include <future>

#include "actors/mesh/trust.hpp"
#include "actors/placement/homes.hpp"
#include "actors/run/run_core.hpp"
#include "node/api/call.hpp"
#include "node/commits.hpp"
#include "protocol/base/text.hpp"
#include "workspace/sandbox/sandbox.hpp"

namespace helix::actors {
namespace {

/// An attempt may itself be what brings its nodes down, as by taking all of their memory.
constexpr int kMaxLossesPerAttempt = 8;
constexpr std::size_t kMaxMoveReasonBytes = 400;
constexpr std::string_view kNodeWasLost = "the node was lost";

class RemoteJob : Agency {
 public:
  RemoteJob(const Agency& agency, LaneId lane, Tenancy& tenancy, Order order, std::stop_token stop)
      : Agency(agency),
        lane_(std::move(lane)),
        tenancy_(tenancy),
        order_(std::move(order)),
        stop_(std::move(stop)),
        needs_(needs_of(order_)) {}

  Json run() {
    await_term();
    gather_commits();
    for (;;) {
      const Seat seat = await_seat();
      bool began = false;
      auto reply = try_result([&] {
        settle_in(seat);
        began = true;
        return finish(seat, perform(seat, order_));
      });
      if (!reply.ok()) {
        give_up_on(seat, reply.error(), began && needs_.spends);
      } else if (reply.value()) {
        return *reply.value();
      }
    }
  }

 private:
  Site& site() { return order_.site; }
  const std::string& home() const { return home_; }
  /// A job that any node can do needs no stand-in.
  void look_for_home() {
    const bool needs_home =
        needs_.place == Place::home || (needs_.place == Place::slot && !needs_.tie.empty());
    home_ = needs_home ? acting_home(mesh, site().inputs) : site().inputs.node.value();
  }
  const std::string& mirror() { return site().mirror; }
  std::string mission() const { return needs_.has_a_run ? lane_.first : ""; }
  bool runs_tests_away(const Seat& seat) {
    return seat.node != home() && (needs_.place == Place::slot || needs_.place == Place::home_first);
  }

  /// Journals an event, and throws if the mission has ended.
  template <Payload T>
  void note(const T& event) {
    Commits commits;
    ask_run(services, lane_.first, commits.add(), [event](RunCore& run) {
      if (!run.record().is_live()) {
        // It may have ended under an earlier leader, and then nobody else frees the slot.
        the_services->crew->dismiss(run.record().id);
        fail(ErrorKind::lifecycle_conflict, "the mission is over");
      }
      run.emit(event);
      return Json{};
    });
    commits.wait();
  }

  void pause(const std::string& reason) {
    if (!needs_.has_a_run) fail(ErrorKind::lifecycle_conflict, "{}", reason);
    workspace::check_stop(stop_);
    if (std::exchange(waits_for_, reason) != reason) note(MissionDelayed{lane_.second, reason});
    seating.wait(stop_);
  }
  CommitReplicator::Pause timeout() {
    return [this](const std::string& reason) { pause(reason); };
  }

  /// A new leader wakes its runs just before it tells the other nodes that it leads.
  void await_term() {
    for (;; seating.wait(stop_)) {
      workspace::check_stop(stop_);
      self_ = mesh.self();
      if (self_.term > 0) return;
    }
  }

  /// Afterwards this node has all that the job needs, whoever led before.
  void gather_commits() {
    if (!site().inputs.node) {
      // The mission is from before there was a cluster.
      const Home found = find_home(mesh, {.repo = site().inputs.repo}, true, "");
      site().inputs.node = found.node;
      site().root = found.root;
      if (mirror().empty() && !site().origin.empty()) site().mirror = workspace::Mirror::name_for(found.root);
    }
    if (order_.name == SurveyJob::kName) {
      if (const auto earlier = from_json<SurveyJob>(order_.job).earlier) site().mirror = mirror_of(*earlier);
    }
    order_.refs.emplace();
    // An attempt that has never been placed has no work that an earlier leader could have kept.
    if (order_.name == ReadyJob::kName && site().housed) tenancy_.ref_is_recovered = true;
    if (mirror().empty()) return;
    custody.obtain(mirror(), needs_.commits, timeout());
    if (needs_.ref.empty()) return;
    if (!tenancy_.ref_is_recovered) custody.recover(mirror(), needs_.ref, timeout());
    tenancy_.ref_is_recovered = true;
    if (const auto work = depot.mirror(mirror()).kept(needs_.ref))
      needs_.commits.push_back((*order_.refs)[needs_.ref] = *work);
  }

  Seat await_seat() {
    if (needs_.place == Place::slot) return await_slot();
    for (;; pause(home_is_absent())) {
      look_for_home();
      std::vector nodes{needs_.place == Place::leader ? self_.name : home()};
      if (needs_.place == Place::home_first)
        std::ranges::move(seating.candidates(lane_.first, home(), false), std::back_inserter(nodes));
      for (const std::string& node : nodes) {
        if (const auto seat = seating.borrow(lane_, node)) return *seat;
      }
    }
  }

  std::string home_is_absent() {
    return fmt::format("the node {}, which has the checkout, is absent", home());
  }

  Seat await_slot() {
    const bool is_tied = !needs_.tie.empty();
    for (;;) {
      look_for_home();
      if (tenancy_.losses >= kMaxLossesPerAttempt)
        fail(ErrorKind::ceiling_exceeded, "its node was lost {} times", kMaxLossesPerAttempt);
      const auto seat = seating.claim(lane_, home(), is_tied);
      if (tenancy_.slot && tenancy_.slot != seat) {
        ++tenancy_.losses;
        note_move(kNodeWasLost);
      }
      if (seat) {
        if (std::exchange(tenancy_.slot, seat) != seat)
          note(AttemptPlaced{lane_.second, seat->node, needs_.tie});
        return *seat;
      }
      const bool is_full = !seating.candidates(lane_.first, home(), is_tied).empty();
      pause(is_full ? "no slot is free" : is_tied ? home_is_absent() : "no node that can run it is linked");
    }
  }

  void note_move(std::string_view reason) {
    const std::string node = std::exchange(tenancy_.slot, {}).value().node;
    note(AttemptDisplaced{lane_.second, node, one_line(reason, kMaxMoveReasonBytes)});
  }

  void leave(const Seat& seat, std::string_view reason, bool is_unfit) {
    if (is_unfit) seating.reject(lane_.first, seat);
    if (needs_.place != Place::slot) return;
    seating.vacate(lane_);
    note_move(reason);
  }

  /// Returns if the job is to be tried again.
  void give_up_on(const Seat& seat, const Error& error, bool may_have_spent) {
    const bool is_lost = error.kind() == ErrorKind::node_unreachable;
    if (!is_lost && !runs_tests_away(seat)) throw error;
    if (!stop_.stop_requested()) {
      tenancy_.losses += is_lost ? 1 : 0;
      leave(seat, is_lost ? kNodeWasLost : error.what(), !is_lost);
    }
    if (may_have_spent) throw link_loss(seat.node);
    seating.wait(stop_);
    workspace::check_stop(stop_);
  }

  /// Gives the node the commits. One that is to run tests first shows that they do there as they do at the
  /// home.
  void settle_in(const Seat& seat) {
    const auto progress = seating.progress(lane_.first, seat);
    const bool is_on_trial = runs_tests_away(seat) && progress != Placement::Progress::proven;
    if (seat.node != self_.name && !needs_.commits.empty()) {
      Shipment shipment{mirror(), needs_.commits, needs_.commits};
      shipment.mission = mission();
      if (is_on_trial) shipment.commits.push_back(site().yardstick.value().commit);
      if (progress == Placement::Progress::none && !site().base.empty()) {
        shipment.commits.push_back(site().base);
        shipment.in_full = seat.node != site().inputs.node;
        shipment.refs = {base_ref(site().base),
                         {fmt::format("{}/{}/{}", kLentRefs, seat.visit, lane_.first), site().origin}};
      }
      depot.send(seat.node, shipment);
      if (!shipment.refs.empty()) seating.advance(lane_.first, seat, Placement::Progress::supplied);
    }
    if (!is_on_trial) return;
    const BaselineDigest& yardstick = site().yardstick.value();
    const Order trial{site(), std::string(BaselineJob::kName), to_json(BaselineJob{yardstick.commit}),
                      Refs()};
    const std::string why = shortfall(yardstick, from_json<Measured>(perform(seat, trial).reply).baseline);
    if (!why.empty()) fail(ErrorKind::capability_not_supported, "{}", why);
    seating.advance(lane_.first, seat, Placement::Progress::proven);
  }

  static workspace::StampedRef base_ref(const std::string& commit) { return {"bases/" + commit, commit}; }

  Performed perform(const Seat& seat, Order order) {
    workspace::check_stop(stop_);
    order.site.away = seat.node != home();
    if (order.site.away) order.site.inputs.env = workspace::portable_env(order.site.inputs.env);
    const auto answer = std::make_shared<std::promise<Result<std::string>>>();
    auto answered = answer->get_future();
    tell_node(mesh, seat.node, Work{seat, self_.term, std::move(order)},
              [answer](Result<std::string> outcome) { answer->set_value(std::move(outcome)); });
    // Only now, so that a halt cannot overtake its job.
    const std::stop_callback halt(stop_, [&] { tell_node(mesh, seat.node, Recall{seat}); });
    return from_json<Performed>(JsonDoc::parse(answered.get().value()));
  }

  /// The job's reply, once its work is safe; none if it is to be done again on another node.
  std::optional<Json> finish(const Seat& seat, const Performed& done) {
    const std::string doubt = runs_tests_away(seat) ? doubt_about(order_, done.reply) : "";
    if (doubt.empty()) {
      keep_work(seat, done);
      return done.reply;
    }
    if (order_.name == ValidateJob::kName) return second_opinion(seat, done.reply);
    leave(seat, doubt, true);
    return std::nullopt;
  }

  /// While the home is absent, a refusal stands, so that the mission can go on.
  Json second_opinion(const Seat& first, const Json& refusal) {
    seating.vacate(lane_);
    const auto seat = seating.borrow(lane_, home());
    const auto again = try_result([&] {
      settle_in(seat.value());
      return perform(*seat, order_).reply;
    });
    if (!again.ok()) {
      tenancy_.slot.reset();
      return refusal;
    }
    if (doubt_about(order_, again.value()).empty()) {
      leave(first, "it refused a change that passes at the home", true);
      note(AttemptPlaced{lane_.second, home()});
    }
    tenancy_.slot.reset();
    return again.value();
  }

  /// An executor's reply must not lead to another mission's refs, or to the mirror of another home.
  void require_own_work(const Seat& seat, const Performed& done) {
    for (const auto& [name, commit] : done.to_keep) {
      if (!name.starts_with(site().run_id + '/') || name.find("..") != std::string::npos)
        fail(ErrorKind::authz_denied, "{} tried to move {}, which is not this mission's", seat.node,
             one_line(name));
    }
    if (order_.name != SurveyJob::kName) return;
    const auto survey = from_json<MissionSurveyed>(done.reply);
    const std::string own = workspace::Mirror::name_for(site().inputs.node.value() + ':' + survey.root);
    if (mirror_of(survey) != (mirror().empty() ? own : mirror()))
      fail(ErrorKind::authz_denied, "{} named a mirror that is not this checkout's", seat.node);
  }

  /// Only here does a ref move: on the leader, for a reply that came over the link that its job went by.
  void keep_work(const Seat& seat, const Performed& done) {
    if (!is_trusted(mesh, seat.node)) require_own_work(seat, done);
    Shipment shipment{.earlier = needs_.commits, .mission = mission()};
    for (const auto& [name, commit] : done.to_keep) {
      shipment.commits.push_back(commit);
      shipment.refs.push_back({name, commit});
    }
    if (shipment.refs.empty()) return;
    if (order_.name == SurveyJob::kName) {
      const auto survey = from_json<MissionSurveyed>(done.reply);
      site().mirror = mirror_of(survey);
      shipment.in_full = true;
      shipment.commits.push_back(survey.base);
      shipment.refs.push_back(base_ref(survey.base));
    }
    shipment.mirror = mirror();
    if (seat.node != self_.name)
      depot.take(seat.node,
                 {shipment.mirror, shipment.commits, shipment.earlier, shipment.in_full, {}, mission()});
    custody.secure(std::move(shipment), timeout());
  }

  const LaneId lane_;
  Tenancy& tenancy_;
  Order order_;
  const std::stop_token stop_;
  Needs needs_;
  Peer self_;
  std::string home_;
  std::string waits_for_;
};

}  // namespace

Json run_errand(const Agency& agency, const LaneId& lane, Tenancy& tenancy, Order order,
                std::stop_token stop) {
  return RemoteJob(agency, lane, tenancy, std::move(order), std::move(stop)).run();
}

}  // namespace helix::actors
