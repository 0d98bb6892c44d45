#include "actors/mission/state.hpp"

#include <algorithm>

#include "storage/streams.hpp"

namespace helix::actors {
namespace {

void place(Attempt& attempt, const std::string& node, Time time) {
  if (attempt.node.empty()) {
    attempt.began = time;
  } else if (!std::exchange(attempt.has_left, false) && attempt.node != node) {
    attempt.moves.push_back({attempt.attempt, attempt.node, "the leader was lost"});
  }
  attempt.node = node;
}

}  // namespace

std::optional<sim::Bid> Round::bid_of(const std::string& strategy) const {
  const auto found = bids.find(strategy);
  if (found == bids.end() || !found->second.confidence) return std::nullopt;
  return sim::Bid{found->second.summary, found->second.files, *found->second.confidence};
}

const NamedStrategy& MissionState::strategy(const std::string& name) const {
  const auto found = std::ranges::find(preflight->strategies, name, &NamedStrategy::name);
  invariant(found != preflight->strategies.end(), "a mission uses only its own strategies");
  return *found;
}

const PhaseState* MissionState::current_phase() const {
  const auto found = std::ranges::find_if(phases, [](const PhaseState& each) {
    return !each.superseded && (each.status == PhaseStatus::pending || each.status == PhaseStatus::running);
  });
  return found == phases.end() ? nullptr : &*found;
}

std::vector<const Attempt*> MissionState::attempts_of(int phase) const {
  std::vector<const Attempt*> found;
  for (const Attempt& each : attempts) {
    if (each.phase == phase) found.push_back(&each);
  }
  return found;
}

std::vector<const Attempt*> MissionState::refused_in(int phase) const {
  auto found = attempts_of(phase);
  std::erase_if(found, [](const Attempt* each) { return !each->closed || each->accepted; });
  return found;
}

void MissionState::apply(const Event& event) {
  apply_opening(event);
  apply_planning(event);
  apply_bidding(event);
  apply_attempts(event);
  apply_closing(event);
}

void MissionState::apply_opening(const Event& event) {
  if (const auto started = event.as<RunStarted>()) {
    run_id = started->run_id;
    goal = started->goal;
    inputs = from_json<MissionInputs>(started->inputs);
    if (inputs.deadline) deadline = event.time() + *parse_duration(*inputs.deadline);
  } else if (const auto said = event.as<RunSaid>()) {
    notes.push_back(said->text);
  } else if (event.type() == RunPaused::kType) {
    paused_at = paused_at.value_or(event.time());
  } else if (event.type() == RunResumed::kType) {
    if (deadline && paused_at) *deadline += event.time() - *std::exchange(paused_at, {});
  } else if (event.type() == HoldDecided::kType) {
    decision = event.as<HoldDecided>();
    if (deadline) *deadline += Millis(decision->waited_ms);
  } else if (event.type() == MissionSurveyed::kType) {
    survey = event.as<MissionSurveyed>();
    head = survey->start;
    if (survey->changes) changes = *survey->changes;
  } else if (event.type() == MissionTies::kType) {
    ties = event.as<MissionTies>();
    inputs.node = ties->home;
  } else if (event.type() == MissionPreflight::kType) {
    preflight = event.as<MissionPreflight>();
  } else if (event.type() == IssueRead::kType) {
    issue = event.as<IssueRead>();
  } else if (const auto measured = event.as<MissionBaseline>()) {
    baseline = measured->baseline;
    targets = measured->targets;
  }
}

void MissionState::apply_planning(const Event& event) {
  if (const auto drafted = event.as<PlanDrafted>()) {
    ++drafts;
    failed_since_draft = false;
    if (!drafted->phases.empty()) draft = Plan{drafted->phases};
    planning_cost_usd += drafted->cost_usd;
    if (!drafted->model.empty()) ++questions_answered;
  } else if (const auto planned = event.as<MissionPlanned>()) {
    for (PhaseState& earlier : phases) earlier.superseded = earlier.status != PhaseStatus::accepted;
    for (const Phase& each : planned->phases) phases.push_back({each});
    draft.reset();
    decision.reset();
  } else if (const auto started = event.as<PhaseStarted>()) {
    PhaseState& begun = edit_phase(started->phase);
    begun.status = PhaseStatus::running;
    begun.base = started->base;
    begun.targets = started->targets;
    begun.output = started->output;
  } else if (const auto failed = event.as<PhaseFailed>()) {
    edit_phase(failed->phase).status = PhaseStatus::failed;
    edit_phase(failed->phase).reason = failed->reason;
    failed_since_draft = true;
  } else if (const auto stop = event.as<MissionStopped>()) {
    stopped = stop->reason;
    decision.reset();
  }
}

void MissionState::apply_bidding(const Event& event) {
  if (const auto opened = event.as<BidsOpened>()) {
    edit_phase(opened->phase).round.opened = opened;
  } else if (const auto bid = event.as<BidPlaced>()) {
    edit_phase(bid->phase).round.bids[bid->strategy] = *bid;
    bidding_cost_usd += bid->cost_usd;
    if (!bid->model.empty()) ++questions_answered;
  } else if (const auto simulated = event.as<BidsSimulated>()) {
    edit_phase(simulated->phase).round.plan = simulated->decision.plan;
  } else if (const auto reopened = event.as<BidsReopened>()) {
    edit_phase(reopened->phase).round = {.number = reopened->round};
  }
}

void MissionState::apply_attempts(const Event& event) {
  if (const auto started = event.as<AttemptStarted>()) {
    Round& round = edit_phase(started->phase).round;
    round.tried.insert(started->strategy);
    attempts.push_back({*started, event.time(), static_cast<int>(refused_in(started->phase).size()),
                        round.bid_of(started->strategy)});
  } else if (const auto placed = event.as<AttemptPlaced>()) {
    place(edit_attempt(placed->attempt), placed->node, event.time());
  } else if (const auto displaced = event.as<AttemptDisplaced>()) {
    edit_attempt(displaced->attempt).moves.push_back(*displaced);
    edit_attempt(displaced->attempt).has_left = true;
  } else if (const auto delegated = event.as<AttemptDelegated>()) {
    edit_attempt(delegated->attempt).child_run_id = delegated->child_run_id;
  } else if (const auto ended = event.as<SubagentEnded>()) {
    for (Attempt& each : attempts) {
      if (each.child_run_id == ended->child_run_id) each.child_end = ended;
    }
  } else if (const auto executed = event.as<AttemptExecuted>()) {
    edit_attempt(executed->attempt).work = executed;
  } else if (const auto validated = event.as<AttemptValidated>()) {
    Attempt& done = edit_attempt(validated->attempt);
    done.validation = validated->validation;
    done.judged = validated->judged;
    done.seconds = std::chrono::duration<double>(event.time() - done.began).count();
    if (validated->accepted && !phase(done.phase).winner) edit_phase(done.phase).winner = done.attempt;
  } else if (const auto rolled_back = event.as<AttemptRolledBack>()) {
    edit_attempt(rolled_back->attempt).closed = true;
    edit_attempt(rolled_back->attempt).reason = rolled_back->reason;
  } else if (const auto checkpoint = event.as<CheckpointAccepted>()) {
    Attempt& winner = edit_attempt(checkpoint->attempt);
    winner.closed = winner.accepted = true;
    winner.reason = winner.validation->reason;
    edit_phase(winner.phase).status = PhaseStatus::accepted;
    head = checkpoint->commit;
  }
}

void MissionState::apply_closing(const Event& event) {
  if (const auto judged = event.as<MissionJudged>()) {
    judgement = judged->validation;
  } else if (event.type() == MissionDelivered::kType) {
    delivered = event.as<MissionDelivered>();
    changes = delivered->changes;
  } else if (const auto artifact = event.as<ArtifactCreated>()) {
    report_artifact_id = artifact->artifact_id;
  } else if (event.type() == PublishPrepared::kType) {
    prepared = event.as<PublishPrepared>();
  } else if (const auto hold = event.as<HoldQueued>(); hold && hold->tool_name == kPublishTool) {
    publish_resume = hold->resume;
    publishing.reset();
    decision.reset();
  } else if (event.type() == RunRewound::kType) {
    // What was approved may have been started.
    if (decision && decision->tool_name == kPublishTool && decision->decision == Decision::approve)
      decision.reset();
  } else if (const auto started = event.as<PublishStarted>()) {
    publishing = started->publication;
  } else if (event.type() == PublishEnded::kType) {
    published = event.as<PublishEnded>();
  }
}

MissionState state_of(const storage::Reader& rows, const Run& run) {
  if (run.agent_id != kMissionAgent) fail(ErrorKind::invalid_params, "{} is not a mission", run.id);
  MissionState state;
  storage::read_events(rows, run.id, 0, [&state](const storage::SealedEvent& sealed) {
    state.apply(sealed.event());
    return true;
  });
  return state;
}

MissionResult ended_mission(const Run& run) {
  if (run.agent_id != kMissionAgent) fail(ErrorKind::invalid_params, "{} is not a mission", run.id);
  if (run.is_live()) fail(ErrorKind::invalid_params, "{} has not ended yet", run.id);
  if (!run.result.is_object()) fail(ErrorKind::invalid_params, "the result of {} was erased", run.id);
  return from_json<MissionResult>(run.result);
}

}  // namespace helix::actors
