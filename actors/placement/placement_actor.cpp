#include <climits>
#include <list>

#include "actors/executor/repositories.hpp"
#include "actors/mesh/certificate.hpp"
#include "actors/placement/executor_table.hpp"
#include "actors/placement/homes.hpp"
#include "actors/placement/needs.hpp"
#include "actors/placement/placement.hpp"
#include "actors/system/shell.hpp"
#include "protocol/base/steps.hpp"
#include "protocol/base/text.hpp"
#include "workspace/sandbox/sandbox.hpp"

namespace helix::actors {
namespace {

/// An attempt may itself be what brings its nodes down, as by taking all of their memory.
constexpr int kMaxLossesPerAttempt = 8;
constexpr std::size_t kMaxMoveReasonBytes = 400;
constexpr std::string_view kNodeWasLost = "the node was lost";
/// No message says that this node has begun to lead, or that a replica takes writes again.
constexpr Millis kLongestWait{200};
/// A sub-run may call a tool just after its mission has ended, so such missions are remembered for a while.
constexpr std::size_t kMaxRememberedEndings = 1024;

class PlacedJob;

struct LaneState {
  std::list<PlacedJob> jobs;       ///< the first is under way
  std::optional<ExecutorId> slot;  ///< the one that has been reported
  int losses = 0;
  bool ref_is_recovered = false;
  bool is_dismissed = false;
  bool run_has_ended = false;
};

class PlacementActor final : public Shell {
 public:
  PlacementActor(caf::actor_config& config, const ExecutorHost* host, IdSource* ids, Mesh* mesh,
                 const MirrorService* mirrors, const CommitReplicator* replicator)
      : Shell(config, "the placement of jobs"),
        host_(*host),
        mesh_(mesh),
        mirrors_(*mirrors),
        replicator_(*replicator),
        self_(mesh != nullptr ? mesh->self() : Peer{"local"}),
        table_(self_, *ids, [this](const RecallExecutor& recalled) { recall(recalled); }) {}

  caf::behavior make_behavior() override { return handling<Executors::Address, LinkChanged>(this); }

  void handle(RunJob& asked, Done<RunJob::Reply> reply);
  void handle(const HaltLane& halt);
  void handle(const DismissLanes& dismissal);

  void handle(const LinkChanged& link) {
    table_.notice(link);
    wake_jobs();
  }

  void handle(CountBusySlots /*count*/, const Done<CountBusySlots::Reply>& reply) const {
    reply(table_.busy());
  }

  template <class Chore>
    requires std::same_as<Chore, GatherCommits> || std::same_as<Chore, SweepMirrors>
  void handle(Chore chore, const Done<>& reply) const {
    mesh_ != nullptr ? replicator_.send(chore, reply) : reply(Unit{});
  }

  void handle(const EraseWorkspaces& erasure, const Done<EraseWorkspaces::Reply>& reply) {
    for (const std::string& mission : erasure.missions) handle(DismissLanes{mission});
    mesh_ != nullptr ? replicator_.send(erasure, reply) : host_.send(erasure, reply);
  }

  void handle(StopExecutors stop, Done<> reply) {
    is_stopping_ = true;
    if (mesh_ != nullptr) replicator_.send(stop);
    host_.send(stop, std::move(reply));
  }

 private:
  friend class PlacedJob;

  void begin_next(const LaneId& id);
  void forget_if_over(const std::string& run_id);

  auto lanes_of(const std::string& run_id) {
    return std::ranges::subrange(lanes_.lower_bound({run_id, INT_MIN}),
                                 lanes_.upper_bound({run_id, INT_MAX}));
  }

  void recall(const RecallExecutor& recalled) const {
    recalled.executor.node == self_.name ? host_.send(recalled)
                                         : tell_node(*mesh_, recalled.executor.node, recalled);
  }

  /// Calls `then` once a slot, a link or a lane may have changed, and in a moment at the latest.
  void wait(Done<> then) {
    waiting_.push_back(resume(std::move(then)));
    if (std::exchange(has_timer_, true)) return;
    after(kLongestWait, [this] {
      has_timer_ = false;
      wake_jobs();
    });
  }

  void wake_jobs() {
    for (const Done<>& wake : std::exchange(waiting_, {})) wake(Unit{});
  }

  const ExecutorHost& host_;
  Mesh* const mesh_;
  const MirrorService& mirrors_;
  const CommitReplicator& replicator_;
  const Peer self_;
  ExecutorTable table_;
  std::map<LaneId, LaneState> lanes_;
  std::deque<std::string> ended_;
  std::vector<Done<>> waiting_;
  std::uint64_t job_count_ = 0;
  bool has_timer_ = false;
  bool is_stopping_ = false;
};

/// One job on its way: obtain its commits, choose an executor, supply that one's node, perform, keep the
/// work. It has one thing under way at a time, and all its steps are taken in the placement actor.
class PlacedJob {
 public:
  PlacedJob(PlacementActor& actor, LaneState& lane, RunJob asked, Done<RunJob::Reply> reply)
      : actor_(actor),
        lane_(lane),
        id_(asked.context.run_id, asked.lane),
        number_(++actor.job_count_),
        request_{std::move(asked.context), std::move(asked.job)},
        reply_(std::move(reply)),
        needs_(actor.mesh_ != nullptr ? needs_of(request_) : JobNeeds{JobLocation::leader}) {}

  std::uint64_t number() const { return number_; }

  /// `ended` is called, in a later message, when the job has been answered.
  void begin(std::function<void()> ended) {
    end_ = actor_.resume<JobReply>([this, ended = std::move(ended)](Result<JobReply> outcome) {
      answer(outcome.ok() ? Result<RunJob::Reply>(std::move(outcome.value())) : outcome.error());
      ended();
    });
    going_on (&PlacedJob::await_term)(Unit{});
  }

  void halt() {
    if (!std::exchange(is_halted_, true) && performing_on_) actor_.recall({*performing_on_});
  }

 private:
  /// The reply once its work is safe; none if the job is to be done again on another node.
  using TryDone = Done<std::optional<JobReply>>;

  Mesh& mesh() const { return *actor_.mesh_; }
  ExecutorTable& table() const { return actor_.table_; }
  MissionContext& context() { return request_.context; }
  std::string mission() const { return needs_.has_a_run ? id_.first : ""; }
  bool is_own(const ExecutorId& executor) const { return executor.node == actor_.self_.name; }
  bool runs_tests_away(const ExecutorId& executor) const {
    return executor.node != home_ &&
           (needs_.place == JobLocation::slot || needs_.place == JobLocation::home_first);
  }
  static workspace::StampedRef base_ref(const std::string& commit) { return {"bases/" + commit, commit}; }

  void answer(Result<RunJob::Reply> answer) const {
    if (!actor_.is_stopping_) reply_(std::move(answer));
  }
  void report(PlacementNews news) const { answer(RunJob::Reply(std::move(news))); }
  void check_halt() const {
    if (is_halted_) fail(ErrorKind::lifecycle_conflict, "stopped");
  }

  /// A callback for any thread, which has `next` go on in the actor. Any error goes to `done`, in the actor
  /// too.
  template <class T, class Outcome>
  Done<T> then(const Done<Outcome>& done, auto next) {
    return actor_.resume<T>(and_then(done, std::move(next)));
  }
  Done<> going_on(void (PlacedJob::*step)()) {
    return and_then(end_, [this, step](Unit) { (this->*step)(); });
  }

  /// Reports why the job waits, and calls `again` when that may have changed.
  void pause(const std::string& reason, Done<> again) {
    if (!needs_.has_a_run) fail(ErrorKind::lifecycle_conflict, "{}", reason);
    check_halt();
    if (std::exchange(waits_for_, reason) != reason) report(MissionDelayed{id_.second, reason});
    actor_.wait(std::move(again));
  }

  /// Asks the replicator until enough of the replicas answer.
  template <class Message>
  void insist(const Message& message, const ReplyTo<Message>& done) {
    using Reply = typename Message::Reply;
    actor_.replicator_.send(message, actor_.resume<Reply>([this, message, done](Result<Reply> outcome) {
      if (outcome.ok() || outcome.error().kind() != ErrorKind::no_quorum) return done(std::move(outcome));
      const auto paused = try_result([&] {
        pause(outcome.error().what(), [this, message, done](const Result<>&) { insist(message, done); });
      });
      if (!paused.ok()) done(paused.error());
    }));
  }

  /// A new leader wakes its runs just before it tells the other nodes that it leads.
  void await_term() {
    check_halt();
    if (actor_.mesh_ == nullptr) {
      home_ = actor_.self_.name;
      return choose_executor();
    }
    term_ = mesh().self().term;
    if (term_ == 0) return actor_.wait(going_on(&PlacedJob::await_term));
    if (context().inputs.node) return obtain_commits();
    // The mission is from before there was a cluster.
    find_home(mesh(), {.repo = context().inputs.repo}, true, "", then<Home>(end_, [this](const Home& found) {
                context().inputs.node = found.node;
                context().root = found.root;
                if (context().mirror.empty() && !context().origin.empty())
                  context().mirror = workspace::Mirror::name_for(found.root);
                obtain_commits();
              }));
  }

  /// Afterwards this node has all that the job needs, whoever led before.
  void obtain_commits() {
    if (const auto* survey = std::get_if<SurveyJob>(&request_.job); survey != nullptr && survey->earlier)
      context().mirror = mirror_of(*survey->earlier);
    request_.refs.emplace();
    // An attempt that has never been placed has no work that an earlier leader could have kept.
    if (std::holds_alternative<ReadyJob>(request_.job) && context().ties) lane_.ref_is_recovered = true;
    if (context().mirror.empty()) return look_for_home();
    const bool has_ref = !needs_.ref.empty();
    insist(ObtainCommits{context().mirror, needs_.commits, needs_.ref, has_ref && !lane_.ref_is_recovered},
           and_then(end_, [this, has_ref](const std::optional<std::string>& work) {
             if (has_ref) lane_.ref_is_recovered = true;
             if (work) needs_.commits.push_back((*request_.refs)[needs_.ref] = *work);
             look_for_home();
           }));
  }

  /// A job that any node can do needs no stand-in.
  void look_for_home() {
    home_ = context().inputs.node.value();
    const bool needs_home =
        needs_.place == JobLocation::home || (needs_.place == JobLocation::slot && !needs_.tie.empty());
    if (!needs_home) return choose_executor();
    find_acting_home(mesh(), context().inputs, then<std::string>(end_, [this](std::string node) {
                       home_ = std::move(node);
                       choose_executor();
                     }));
  }

  std::string home_is_absent() const {
    return fmt::format("the node {}, which has the checkout, is absent", home_);
  }

  void choose_executor() {
    if (needs_.place == JobLocation::slot) return claim_slot();
    std::vector nodes{needs_.place == JobLocation::leader ? actor_.self_.name : home_};
    if (needs_.place == JobLocation::home_first)
      std::ranges::move(table().candidates(id_.first, home_, false), std::back_inserter(nodes));
    for (const std::string& node : nodes) {
      if (const auto executor = table().borrow(id_, node)) return try_on(*executor);
    }
    pause(home_is_absent(), going_on(&PlacedJob::look_for_home));
  }

  void claim_slot() {
    if (lane_.losses >= kMaxLossesPerAttempt)
      fail(ErrorKind::ceiling_exceeded, "its node was lost {} times", kMaxLossesPerAttempt);
    const bool is_tied = !needs_.tie.empty();
    const auto executor = table().claim(id_, home_, is_tied);
    if (lane_.slot && lane_.slot != executor) {
      ++lane_.losses;
      report_move(kNodeWasLost);
    }
    if (executor) {
      if (std::exchange(lane_.slot, executor) != executor)
        report(AttemptPlaced{id_.second, executor->node, needs_.tie});
      return try_on(*executor);
    }
    const bool is_full = !table().candidates(id_.first, home_, is_tied).empty();
    pause(is_full   ? "no slot is free"
          : is_tied ? home_is_absent()
                    : "no node that can run it is linked",
          going_on(&PlacedJob::look_for_home));
  }

  void report_move(std::string_view reason) {
    const std::string node = std::exchange(lane_.slot, {}).value().node;
    report(AttemptDisplaced{id_.second, node, one_line(reason, kMaxMoveReasonBytes)});
  }

  void vacate() {
    table().vacate(id_);
    actor_.wake_jobs();
  }

  void leave(const ExecutorId& executor, std::string_view reason, bool is_unfit) {
    if (auto* notes = table().notes_on(id_.first, executor); notes != nullptr && is_unfit)
      notes->is_unfit = true;
    if (needs_.place != JobLocation::slot) return;
    vacate();
    report_move(reason);
  }

  void try_on(const ExecutorId& executor) {
    has_begun_ = false;
    const TryDone tried = [this, executor](Result<std::optional<JobReply>> reply) {
      const auto went = try_result([&] {
        if (!reply.ok()) return give_up_on(executor, reply.error());
        reply.value() ? end_(std::move(*reply.value())) : look_for_home();
      });
      if (!went.ok()) end_(went.error());
    };
    supply_and_perform(executor, and_then(tried, [this, executor, tried](JobResult done) {
                         weigh(executor, std::move(done), tried);
                       }));
  }

  void give_up_on(const ExecutorId& executor, const Error& error) {
    const bool is_lost = error.kind() == ErrorKind::node_unreachable;
    if (!is_lost && !runs_tests_away(executor)) throw error;
    if (!is_halted_) {
      lane_.losses += is_lost ? 1 : 0;
      leave(executor, is_lost ? kNodeWasLost : error.what(), !is_lost);
    }
    if (has_begun_ && needs_.spends) throw link_loss(executor.node);
    check_halt();
    actor_.wait(and_then(end_, [this](Unit) {
      check_halt();
      look_for_home();
    }));
  }

  void supply_and_perform(const ExecutorId& executor, const Done<JobResult>& done) {
    in_order({[this, executor](const Done<>& next) { supply(executor, next); },
              [this, executor](const Done<>& next) { prove(executor, next); }},
             and_then(done, [this, executor, done](Unit) {
               has_begun_ = true;
               perform(executor, request_, done);
             }));
  }

  ExecutorTable::WorkspaceNotes& notes_on(const ExecutorId& executor) const {
    auto* notes = table().notes_on(id_.first, executor);
    if (notes == nullptr) throw link_loss(executor.node);
    return *notes;
  }

  bool is_on_trial(const ExecutorId& executor) const {
    return !notes_on(executor).is_proven && runs_tests_away(executor);
  }

  /// Gives the executor's node the commits.
  void supply(const ExecutorId& executor, const Done<>& done) {
    if (is_own(executor) || needs_.commits.empty()) return done(Unit{});
    Shipment shipment{.mirror = context().mirror,
                      .commits = needs_.commits,
                      .earlier = needs_.commits,
                      .mission = mission()};
    if (is_on_trial(executor)) shipment.commits.push_back(context().home_baseline.value().commit);
    const bool sends_base = !notes_on(executor).has_base && !context().base.empty();
    if (sends_base) {
      shipment.commits.push_back(context().base);
      shipment.in_full = executor.node != context().inputs.node;
      shipment.refs = {base_ref(context().base),
                       {fmt::format("{}/{}/{}", kLentRefs, executor.workspace, id_.first), context().origin}};
    }
    actor_.mirrors_.send(SendShipment{{executor.node, std::move(shipment)}},
                         then<Unit>(done, [this, executor, sends_base, done](Unit) {
                           if (sends_base) notes_on(executor).has_base = true;
                           done(Unit{});
                         }));
  }

  /// A node that is to run tests first shows that they do there as they do at the home.
  void prove(const ExecutorId& executor, const Done<>& done) {
    if (!is_on_trial(executor)) return done(Unit{});
    perform(executor, {context(), BaselineJob{context().home_baseline.value().commit}, Refs()},
            and_then(done, [this, executor, done](const JobResult& trial) {
              const std::string why =
                  shortfall(*context().home_baseline, std::get<Measured>(trial.reply).baseline);
              if (!why.empty()) fail(ErrorKind::capability_not_supported, "{}", why);
              notes_on(executor).is_proven = true;
              done(Unit{});
            }));
  }

  void perform(const ExecutorId& executor, JobRequest request, const Done<JobResult>& done) {
    check_halt();
    request.context.away = executor.node != home_;
    if (request.context.away)
      request.context.inputs.env = workspace::portable_env(request.context.inputs.env);
    performing_on_ = executor;
    const Done<JobResult> performed = actor_.resume<JobResult>([this, done](Result<JobResult> result) {
      performing_on_.reset();
      done(std::move(result));
    });
    PerformJob job{executor, actor_.self_.name, term_, std::move(request)};
    is_own(executor) ? actor_.host_.send(std::move(job), performed) : send_to_host(mesh(), job, performed);
  }

  void weigh(const ExecutorId& executor, JobResult result, const TryDone& done) {
    const std::string doubt = runs_tests_away(executor) ? doubt_about(request_.job, result.reply) : "";
    if (doubt.empty()) return keep_work(executor, std::move(result), done);
    if (std::holds_alternative<ValidateJob>(request_.job)) return ask_home(executor, result.reply, done);
    leave(executor, doubt, true);
    done(std::optional<JobReply>());
  }

  /// A refusal is validated again at the home. While that is absent it stands, so that the mission can go on.
  void ask_home(const ExecutorId& first, const JobReply& refusal, const TryDone& done) {
    vacate();
    const Done<JobResult> heard = [this, first, refusal, done](const Result<JobResult>& again) {
      if (again.ok() && doubt_about(request_.job, again.value().reply).empty()) {
        leave(first, "it refused a change that passes at the home", true);
        report(AttemptPlaced{id_.second, home_});
      }
      lane_.slot.reset();
      done(std::optional(again.ok() ? again.value().reply : refusal));
    };
    const auto at_home = table().borrow(id_, home_);
    at_home ? supply_and_perform(*at_home, heard) : heard(link_loss(home_));
  }

  /// Only here does a ref move in a cluster: on the leader, for a reply that came over the link that its job
  /// went by.
  void keep_work(const ExecutorId& executor, JobResult result, const TryDone& done) {
    if (!is_own(executor) && !is_trusted(mesh(), executor.node))
      require_own_work(executor.node, context(), result);
    if (result.to_keep.empty()) return done(std::optional(std::move(result.reply)));
    Shipment shipment{.earlier = needs_.commits, .mission = mission()};
    for (const auto& [name, commit] : result.to_keep) {
      shipment.commits.push_back(commit);
      shipment.refs.push_back({name, commit});
    }
    if (const auto* survey = std::get_if<MissionSurveyed>(&result.reply)) {
      context().mirror = mirror_of(*survey);
      shipment.in_full = true;
      shipment.commits.push_back(survey->base);
      shipment.refs.push_back(base_ref(survey->base));
    }
    shipment.mirror = context().mirror;
    const Done<> is_safe =
        and_then(done, [reply = std::move(result.reply), done](Unit) { done(std::optional(reply)); });
    actor_.replicator_.send(MoveRefs{executor.node, std::move(shipment)},
                            then<Shipment>(done, [this, is_safe](Shipment stamped) {
                              insist(ReplicateShipment{std::move(stamped)}, is_safe);
                            }));
  }

  PlacementActor& actor_;
  LaneState& lane_;
  const LaneId id_;
  const std::uint64_t number_;
  JobRequest request_;
  const Done<RunJob::Reply> reply_;
  JobNeeds needs_;
  Done<JobReply> end_;
  std::int64_t term_ = 0;
  std::string home_;  ///< or the node that stands in for it
  std::string waits_for_;
  std::optional<ExecutorId> performing_on_;
  bool has_begun_ = false;  ///< on the executor that is being tried
  bool is_halted_ = false;
};

void PlacementActor::handle(RunJob& asked, Done<RunJob::Reply> reply) {
  const LaneId id(asked.context.run_id, asked.lane);
  if (is_stopping_) return;
  if (std::ranges::count(ended_, id.first) > 0 || lanes_[id].is_dismissed)
    return reply(Error(ErrorKind::lifecycle_conflict, "the attempt is over"));
  LaneState& lane = lanes_[id];
  const auto time_limit = asked.time_limit;
  const std::uint64_t number =
      lane.jobs.emplace_back(*this, lane, std::move(asked), std::move(reply)).number();
  if (time_limit) {
    after(*time_limit, [this, id, number] {
      if (lanes_.contains(id) && std::ranges::count(lanes_[id].jobs, number, &PlacedJob::number) > 0)
        handle(HaltLane{id.first, id.second});
    });
  }
  if (lane.jobs.size() == 1) begin_next(id);
}

void PlacementActor::begin_next(const LaneId& id) {
  LaneState& lane = lanes_[id];
  if (!lane.jobs.empty()) {
    return lane.jobs.front().begin([this, id, &lane] {
      lane.jobs.pop_front();
      begin_next(id);
    });
  }
  if (!lane.is_dismissed) return;
  table_.dismiss(id);
  wake_jobs();
  forget_if_over(id.first);
}

void PlacementActor::handle(const HaltLane& halt) {
  const auto lane = lanes_.find({halt.run_id, halt.lane});
  if (lane == lanes_.end()) return;
  for (PlacedJob& job : lane->second.jobs) job.halt();
  wake_jobs();
}

void PlacementActor::handle(const DismissLanes& dismissal) {
  const auto& [run_id, only] = dismissal;
  if (std::ranges::count(ended_, run_id) > 0) return;
  only ? void(lanes_.try_emplace({run_id, *only})) : ended_.push_back(run_id);
  if (ended_.size() > kMaxRememberedEndings) ended_.pop_front();
  for (auto& [id, lane] : lanes_of(run_id)) {
    if (!only) lane.run_has_ended = true;
    if (id.second != only.value_or(id.second) || std::exchange(lane.is_dismissed, true)) continue;
    // A job that is under way still brings its work to safety.
    for (PlacedJob& job : lane.jobs) job.halt();
    if (lane.jobs.empty()) table_.dismiss(id);
  }
  wake_jobs();
  forget_if_over(run_id);
}

void PlacementActor::forget_if_over(const std::string& run_id) {
  const auto lanes = lanes_of(run_id);
  const auto is_over = [](const auto& lane) { return lane.second.run_has_ended && lane.second.jobs.empty(); };
  if (!std::ranges::all_of(lanes, is_over)) return;
  table_.dismiss(run_id);
  lanes_.erase(lanes.begin(), lanes.end());
}

}  // namespace

void spawn_placement(ActorSystem& system, Executors& address, const ExecutorHost& host, IdSource& ids,
                     Mesh* mesh, const MirrorService& mirrors, const CommitReplicator& replicator) {
  const caf::actor actor =
      spawn_fixed<PlacementActor>(system, address, &host, &ids, mesh, &mirrors, &replicator);
  if (mesh != nullptr)
    mesh->watch([actor](const Peer& peer, bool linked) { ask(actor, LinkChanged{peer, linked}); });
}

}  // namespace helix::actors
