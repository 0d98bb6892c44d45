#include "actors/placement/placed_job.hpp"

#include "actors/executor/repositories.hpp"
#include "actors/mesh/certificate.hpp"
#include "actors/placement/homes.hpp"
#include "protocol/base/steps.hpp"
#include "protocol/base/text.hpp"
#include "workspace/sandbox/sandbox.hpp"

namespace helix::actors {
namespace {

/// An attempt may itself be what brings its nodes down, as by taking all of their memory.
constexpr int kMaxLossesPerAttempt = 8;
constexpr std::size_t kMaxMoveReasonBytes = 400;
constexpr std::string_view kNodeWasLost = "the node was lost";

}  // namespace

void PlacedJob::begin(std::function<void()> ended) {
  end_ = resume<JobReply>([this, ended = std::move(ended)](Result<JobReply> outcome) {
    record_news([this, ended, outcome = std::move(outcome)](const Result<>& recorded) mutable {
      if (!placer_.is_stopping) reply_(recorded.ok() ? std::move(outcome) : recorded.error());
      ended();
    });
  });
  if (const auto begun = try_result([this] { await_term(); }); !begun.ok()) end_(begun.error());
}

void PlacedJob::halt() {
  if (!std::exchange(is_halted_, true) && performing_on_) placer_.recall({*performing_on_});
}

bool PlacedJob::runs_tests_away(const ExecutorId& executor) const {
  return executor.node != home_ &&
         (needs_.place == JobLocation::slot || needs_.place == JobLocation::home_first);
}

void PlacedJob::check_halt() const {
  if (is_halted_) fail(ErrorKind::lifecycle_conflict, "stopped");
}

/// A callback for any thread, whose outcome is given to `next` in the actor.
template <class T>
Done<T> PlacedJob::resume(std::type_identity_t<Done<T>> next) {
  const auto kept = std::make_shared<std::optional<Result<T>>>();
  const Done<> go_on =
      placer_.in_actor([kept, next = std::move(next)](const Result<>&) { next(std::move(**kept)); });
  return [kept, go_on](Result<T> outcome) {
    kept->emplace(std::move(outcome));
    go_on(Unit{});
  };
}

/// A callback for any thread, which has `next` go on in the actor. Any error goes to `done`, in the actor
/// too.
template <class T, class Outcome>
Done<T> PlacedJob::then(const Done<Outcome>& done, auto next) {
  return resume<T>(and_then(done, std::move(next)));
}

Done<> PlacedJob::continue_with(void (PlacedJob::*step)()) {
  return and_then(end_, [this, step](Unit) { (this->*step)(); });
}

/// Has the mission journal the news so far, and goes on once that is on disk. It fails if the mission is
/// over.
void PlacedJob::record_news(Done<> done) {
  const auto record = [this](const PlacementNews& news, const Done<>& next) {
    // A node that stops loses its links, which says nothing of the other nodes.
    if (placer_.is_stopping) return;
    placer_.runs.send(ToRun{id_.first, RecordPlacement{news}},
                      resume<Json>([this, next](const Result<Json>& recorded) {
                        if (recorded.ok()) return next(Unit{});
                        // It may have ended under an earlier leader, and then nobody else frees the slot.
                        if (recorded.error().kind() == ErrorKind::lifecycle_conflict)
                          placer_.dismiss(id_.first);
                        next(recorded.error());
                      }));
  };
  for_each_in_order(std::exchange(news_, {}), record, std::move(done));
}

void PlacedJob::wait(const Done<>& again) {
  record_news(and_then(again, [this, again](Unit) { placer_.wait_for_change(again); }));
}

/// Reports why the job waits, and calls `again` when that may have changed.
void PlacedJob::pause(const std::string& reason, const Done<>& again) {
  if (!needs_.has_a_run) fail(ErrorKind::lifecycle_conflict, "{}", reason);
  check_halt();
  if (std::exchange(waits_for_, reason) != reason) news_.emplace_back(MissionDelayed{id_.second, reason});
  wait(again);
}

/// Asks the replicator until enough of the replicas answer.
template <class Message>
void PlacedJob::retry_until_quorum(const Message& message, const ReplyTo<Message>& done) {
  using Reply = typename Message::Reply;
  placer_.replicator.send(message, resume<Reply>([this, message, done](Result<Reply> outcome) {
                            if (outcome.ok() || outcome.error().kind() != ErrorKind::no_quorum)
                              return done(std::move(outcome));
                            const auto paused = try_result([&] {
                              pause(outcome.error().what(), and_then(done, [this, message, done](Unit) {
                                      retry_until_quorum(message, done);
                                    }));
                            });
                            if (!paused.ok()) done(paused.error());
                          }));
}

/// A new leader wakes its runs just before it tells the other nodes that it leads.
void PlacedJob::await_term() {
  check_halt();
  if (placer_.mesh == nullptr) {
    home_ = placer_.self.name;
    return choose_executor();
  }
  term_ = mesh().self().term;
  if (term_ == 0) return wait(continue_with(&PlacedJob::await_term));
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
void PlacedJob::obtain_commits() {
  if (const auto* survey = std::get_if<SurveyJob>(&request_.job); survey != nullptr && survey->earlier)
    context().mirror = mirror_of(*survey->earlier);
  request_.refs.emplace();
  // An attempt that has never been placed has no work that an earlier leader could have kept.
  if (std::holds_alternative<ReadyJob>(request_.job) && context().ties) lane_.ref_is_recovered = true;
  if (context().mirror.empty()) return look_for_home();
  const bool has_ref = !needs_.ref.empty();
  retry_until_quorum(
      ObtainCommits{context().mirror, needs_.commits, needs_.ref, has_ref && !lane_.ref_is_recovered},
      and_then(end_, [this, has_ref](const std::optional<std::string>& work) {
        if (has_ref) lane_.ref_is_recovered = true;
        if (work) needs_.commits.push_back((*request_.refs)[needs_.ref] = *work);
        look_for_home();
      }));
}

/// A job that any node can do needs no stand-in.
void PlacedJob::look_for_home() {
  home_ = context().inputs.node.value();
  const bool needs_home =
      needs_.place == JobLocation::home || (needs_.place == JobLocation::slot && !needs_.tie.empty());
  if (!needs_home) return choose_executor();
  find_acting_home(mesh(), context().inputs, then<std::string>(end_, [this](std::string node) {
                     home_ = std::move(node);
                     choose_executor();
                   }));
}

std::string PlacedJob::home_is_absent() const {
  return fmt::format("the node {}, which has the checkout, is absent", home_);
}

void PlacedJob::choose_executor() {
  if (needs_.place == JobLocation::slot) return claim_slot();
  std::vector nodes{needs_.place == JobLocation::leader ? placer_.self.name : home_};
  if (needs_.place == JobLocation::home_first)
    std::ranges::move(table().candidates(id_.first, home_, false), std::back_inserter(nodes));
  for (const std::string& node : nodes) {
    if (const auto executor = table().borrow(id_, node)) return try_on(*executor);
  }
  pause(home_is_absent(), continue_with(&PlacedJob::look_for_home));
}

void PlacedJob::claim_slot() {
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
      news_.emplace_back(AttemptPlaced{id_.second, executor->node, needs_.tie});
    return record_news(and_then(end_, [this, executor](Unit) { try_on(*executor); }));
  }
  const bool is_full = !table().candidates(id_.first, home_, is_tied).empty();
  pause(is_full   ? "no slot is free"
        : is_tied ? home_is_absent()
                  : "no node that can run it is linked",
        continue_with(&PlacedJob::look_for_home));
}

void PlacedJob::report_move(std::string_view reason) {
  const std::string node = std::exchange(lane_.slot, {}).value().node;
  news_.emplace_back(AttemptDisplaced{id_.second, node, one_line(reason, kMaxMoveReasonBytes)});
}

void PlacedJob::vacate() {
  table().vacate(id_);
  placer_.wake_jobs();
}

void PlacedJob::leave(const ExecutorId& executor, std::string_view reason, bool is_unfit) {
  if (auto* notes = table().notes_on(id_.first, executor); notes != nullptr && is_unfit)
    notes->is_unfit = true;
  if (needs_.place != JobLocation::slot) return;
  vacate();
  report_move(reason);
}

void PlacedJob::try_on(const ExecutorId& executor) {
  has_begun_ = false;
  const TryDone tried = [this, executor](Result<std::optional<JobReply>> reply) {
    const auto went = try_result([&] {
      if (!reply.ok()) return give_up_on(executor, reply.error());
      reply.value() ? end_(std::move(*reply.value())) : look_for_home();
    });
    if (!went.ok()) end_(went.error());
  };
  supply_and_perform(executor, and_then(tried, [this, executor, tried](JobResult done) {
                       check_result(executor, std::move(done), tried);
                     }));
}

void PlacedJob::give_up_on(const ExecutorId& executor, const Error& error) {
  const bool is_lost = error.kind() == ErrorKind::node_unreachable;
  if (!is_lost && !runs_tests_away(executor)) throw error;
  if (!is_halted_) {
    lane_.losses += is_lost ? 1 : 0;
    leave(executor, is_lost ? kNodeWasLost : error.what(), !is_lost);
  }
  if (has_begun_ && needs_.spends) throw link_loss(executor.node);
  check_halt();
  wait(and_then(end_, [this](Unit) {
    check_halt();
    look_for_home();
  }));
}

void PlacedJob::supply_and_perform(const ExecutorId& executor, const Done<JobResult>& done) {
  in_order({[this, executor](const Done<>& next) { supply(executor, next); },
            [this, executor](const Done<>& next) { prove(executor, next); }},
           and_then(done, [this, executor, done](Unit) {
             has_begun_ = true;
             perform(executor, request_, done);
           }));
}

ExecutorTable::WorkspaceNotes& PlacedJob::notes_on(const ExecutorId& executor) const {
  auto* notes = table().notes_on(id_.first, executor);
  if (notes == nullptr) throw link_loss(executor.node);
  return *notes;
}

bool PlacedJob::is_on_trial(const ExecutorId& executor) const {
  return !notes_on(executor).is_proven && runs_tests_away(executor);
}

/// Gives the executor's node the commits.
void PlacedJob::supply(const ExecutorId& executor, const Done<>& done) {
  if (is_own(executor) || needs_.commits.empty()) return done(Unit{});
  Shipment shipment{
      .mirror = context().mirror, .commits = needs_.commits, .earlier = needs_.commits, .mission = mission()};
  if (is_on_trial(executor)) shipment.commits.push_back(context().home_baseline.value().commit);
  const bool sends_base = !notes_on(executor).has_base && !context().base.empty();
  if (sends_base) {
    shipment.commits.push_back(context().base);
    shipment.in_full = executor.node != context().inputs.node;
    shipment.refs = {base_ref(context().base),
                     {fmt::format("{}/{}/{}", kLentRefs, executor.workspace, id_.first), context().origin}};
  }
  placer_.mirrors.send(SendShipment{{executor.node, std::move(shipment)}},
                       then<Unit>(done, [this, executor, sends_base, done](Unit) {
                         if (sends_base) notes_on(executor).has_base = true;
                         done(Unit{});
                       }));
}

/// A node that is to run tests first shows that they do there as they do at the home.
void PlacedJob::prove(const ExecutorId& executor, const Done<>& done) {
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

void PlacedJob::perform(const ExecutorId& executor, JobRequest request, const Done<JobResult>& done) {
  if (placer_.is_stopping) return;
  check_halt();
  request.context.away = executor.node != home_;
  if (request.context.away) request.context.inputs.env = workspace::portable_env(request.context.inputs.env);
  performing_on_ = executor;
  const Done<JobResult> performed = resume<JobResult>([this, done](Result<JobResult> result) {
    performing_on_.reset();
    done(std::move(result));
  });
  PerformJob job{executor, placer_.self.name, term_, std::move(request)};
  is_own(executor) ? placer_.host.send(std::move(job), performed) : send_to_host(mesh(), job, performed);
}

void PlacedJob::check_result(const ExecutorId& executor, JobResult result, const TryDone& done) {
  const std::string doubt = runs_tests_away(executor) ? doubt_about(request_.job, result.reply) : "";
  if (doubt.empty()) return keep_work(executor, std::move(result), done);
  if (std::holds_alternative<ValidateJob>(request_.job)) return ask_home(executor, result.reply, done);
  leave(executor, doubt, true);
  done(std::optional<JobReply>());
}

/// A refusal is validated again at the home. While that is absent it stands, so that the mission can go on.
void PlacedJob::ask_home(const ExecutorId& first, const JobReply& refusal, const TryDone& done) {
  vacate();
  const Done<JobResult> heard = [this, first, refusal, done](const Result<JobResult>& again) {
    if (again.ok() && doubt_about(request_.job, again.value().reply).empty()) {
      leave(first, "it refused a change that passes at the home", true);
      news_.emplace_back(AttemptPlaced{id_.second, home_});
    }
    lane_.slot.reset();
    done(std::optional(again.ok() ? again.value().reply : refusal));
  };
  const auto at_home = table().borrow(id_, home_);
  at_home ? supply_and_perform(*at_home, heard) : heard(link_loss(home_));
}

/// Only here does a ref move in a cluster: on the leader, for a reply that came over the link that its job
/// went by.
void PlacedJob::keep_work(const ExecutorId& executor, JobResult result, const TryDone& done) {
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
  placer_.replicator.send(MoveRefs{executor.node, std::move(shipment)},
                          then<Shipment>(done, [this, is_safe](Shipment stamped) {
                            retry_until_quorum(ReplicateShipment{std::move(stamped)}, is_safe);
                          }));
}

}  // namespace helix::actors
