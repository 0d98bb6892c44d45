/// The machine of one attempt: execute, validate, learn, and then keep or roll back.

#include "actors/executor/command_line.hpp"
#include "actors/mission/mission.hpp"
#include "actors/mission/strategies/strategy.hpp"
#include "actors/mission/verdict.hpp"
#include "actors/tree/signals.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors {
namespace {

constexpr std::string_view kOvertaken = "another attempt was accepted first";

bool is_overtaken(const MissionState& state, const Attempt& attempt) {
  return state.phase(attempt.phase).winner.value_or(attempt.attempt) != attempt.attempt;
}

void record_validation(Mission& mission, const Attempt& attempt, const workspace::Validation& validation,
                       bool judged) {
  mission.run().emit(AttemptValidated{attempt.attempt, attempt.phase, attempt.strategy, validation.accepted(),
                                      judged, validation});
}

void validate_attempt(Mission& mission, const Attempt& attempt) {
  const AttemptExecuted& work = *attempt.work;
  if (work.fault)
    return record_validation(mission, attempt, {.reason = "it could not run: " + *work.fault}, false);
  if (work.refusal) return record_validation(mission, attempt, {.reason = *work.refusal}, false);
  if (work.commit.empty()) {
    return record_validation(mission, attempt, {.reason = "it changed nothing: " + one_line(work.summary)},
                             !mission.is_late());
  }
  const auto then = [&mission, number = attempt.attempt](Result<workspace::Validation> validation) {
    const Attempt& judged = mission.state().attempt(number);
    if (validation.ok()) return record_validation(mission, judged, validation.value(), true);
    if (is_overtaken(mission.state(), judged)) return;
    const std::string why = mission.is_late() ? "the deadline passed" : validation.error().what();
    record_validation(mission, judged, {.reason = "it could not be validated: " + why}, false);
  };
  mission.start_job(attempt.attempt,
                    ValidateJob{attempt.base, work.commit, mission.state().phase(attempt.phase).targets,
                                inquiry_of(mission.state())},
                    then, mission.time_left());
}

void close_attempt(Mission& mission, const Attempt& attempt) {
  const MissionState& state = mission.state();
  RunCore& run = mission.run();
  // The worktree goes back to the pool, whose next user resets it. The work stays under the attempt's ref.
  run.transaction().send(mission.executors(), DismissLanes{state.run_id, attempt.attempt});
  if (state.phase(attempt.phase).winner == attempt.attempt) {
    return run.emit(
        CheckpointAccepted{attempt.attempt, attempt.phase, attempt.strategy, attempt.work->commit});
  }
  const bool refused = attempt.validation && !attempt.validation->accepted();
  run.emit(AttemptRolledBack{attempt.attempt, attempt.phase, attempt.strategy, attempt.base,
                             refused ? attempt.validation->reason : std::string(kOvertaken)});
}

void learn_and_close(Mission& mission, const Attempt& attempt) {
  if (!attempt.judged) return close_attempt(mission, attempt);
  const auto record = [&mission, number = attempt.attempt](Done<Json> done) {
    mission.history().record(mission.state(), mission.state().attempt(number), std::move(done));
    return Cancel();
  };
  const Done<Json> close = [&mission, number = attempt.attempt](Result<Json> recorded) {
    recorded.value();
    close_attempt(mission, mission.state().attempt(number));
  };
  mission.run().start<Json>(record, mission.occupy(attempt.attempt, close));
}

/// Stops the work of an attempt that has lost a race. It still reports what it did and spent.
void interrupt_attempt(Mission& mission, const Attempt& attempt) {
  if (!mission.first_interruption(attempt.attempt)) return;
  mission.executors().send(HaltLane{mission.state().run_id, attempt.attempt});
  if (!attempt.waits_for_child()) return;
  mission.run().with_tree([child = *attempt.child_run_id](Tree& tree) {
    send_signal(tree, child, Signal::Kind::cancel, "overtaken");
  });
}

/// Neither an attempt's time nor its money is taken up while it queues.
void await_slot(Mission& mission, const Attempt& attempt) {
  const auto then = [&mission, number = attempt.attempt](const Result<bool>& ready) {
    if (ready.ok()) return;
    report_work(mission, number,
                mission.is_late()
                    ? Error(ErrorKind::ceiling_exceeded, "no node was ready before the deadline")
                    : ready.error());
  };
  mission.start_job(attempt.attempt, ReadyJob{grants_of(mission.state().strategy(attempt.strategy))}, then,
                    mission.time_left());
}

bool step_attempt(Mission& mission, const Attempt& attempt) {
  const bool overtaken = is_overtaken(mission.state(), attempt);
  if (mission.is_busy(attempt.attempt) || attempt.waits_for_child()) {
    if (overtaken) interrupt_attempt(mission, attempt);
    return false;
  }
  if (attempt.work) {
    attempt.validation || overtaken ? learn_and_close(mission, attempt) : validate_attempt(mission, attempt);
  } else if (!attempt.child_end && (overtaken || mission.is_late())) {
    report_work(mission, attempt.attempt, Error(ErrorKind::lifecycle_conflict, "its time was over"));
  } else if (mission.is_in_cluster() && attempt.node.empty() && !attempt.child_end) {
    await_slot(mission, attempt);
  } else {
    make_strategy(mission, mission.state().strategy(attempt.strategy))->work(attempt);
  }
  return true;
}

}  // namespace

bool step_attempts(Mission& mission) {
  return std::ranges::any_of(mission.state().attempts, [&](const Attempt& attempt) {
    return !attempt.closed && step_attempt(mission, attempt);
  });
}

}  // namespace helix::actors
