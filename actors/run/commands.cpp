#include "actors/run/commands.hpp"

#include "actors/tree/erasure.hpp"
#include "actors/tree/signals.hpp"

namespace helix::actors {
namespace {

void require_live(const Run& run) {
  if (!run.is_live())
    fail(ErrorKind::lifecycle_conflict, "{} has ended: it is {}", run.id, name_of(run.state));
}

void require_leave(const RunCore& run, const std::string& by) {
  if (run.log().paused_by() == kByServerStart && by != kOwner)
    fail(ErrorKind::authz_denied, "the server started paused, and only its owner can take up {}",
         run.record().id);
}

void tell_descendants(RunCore& run, Signal::Kind kind, std::string detail) {
  run.with_tree([id = run.record().id, kind, detail = std::move(detail)](Tree& tree) {
    signal_descendants(tree, id, kind, detail);
  });
}

void hear_of_child(RunCore& run, const std::string& child_run_id) {
  const auto child = storage::get<Run>(run.transaction().batch(), child_run_id);
  SubagentEnded ended{.child_run_id = child_run_id, .state = RunState::cancelled};
  if (child) {
    run.touch(child->touched_subject_ids);
    ended = {child->agent_id, child->id, child->state, child->cost_usd, child->result};
  }
  run.emit(ended);
  run.wake("subagent");
}

void check_descendants(RunCore& run) {
  const auto descendants = storage::select<Run>(run.transaction().batch(), {"ancestor", run.record().id});
  const bool waits = std::ranges::any_of(descendants, &Run::waits_for_person);
  if (waits != run.log().descendant_waits()) run.emit(DescendantWaits{waits});
}

/// Whether a pause is news to the run. A person's outlasts that of the server's start.
bool gives_way_to(const RunCore& run, const std::string& by) {
  return !run.log().paused() || (run.log().paused_by() == kByServerStart && by != kByServerStart);
}

void obey_signal(RunCore& run, const Signal& signal) {
  storage::remove(run.transaction().batch(), signal);
  if (!run.record().is_live()) return;
  switch (signal.kind) {
    case Signal::Kind::cancel:
      return run.cancel(signal.detail);
    case Signal::Kind::pause:
      if (gives_way_to(run, signal.detail)) run.emit(RunPaused{signal.detail});
      return;
    case Signal::Kind::resume:
      if (run.log().paused()) run.emit(RunResumed{signal.detail});
      return;
    case Signal::Kind::redefine:
      return redefine(run);
    case Signal::Kind::message:
      run.emit(MessageArrived{signal.detail});
      return run.wake("message");
    case Signal::Kind::child_ended:
      return hear_of_child(run, signal.detail);
    case Signal::Kind::descendant_waits:
      return check_descendants(run);
    case Signal::Kind::rewound:
      return run.rewind(signal.detail);
    case Signal::Kind::take_up:
      if (run.log().paused_by() == kByServerStart) run.emit(RunResumed{signal.detail});
      return;
  }
}

Json decide(RunCore& /*run*/, const TakeTurn& /*command*/) { return {}; }

Json decide(RunCore& run, const ObeySignals& command) {
  for (const Signal& signal : command.signals) {
    if (storage::get<Signal>(run.transaction().batch(), signal.id)) obey_signal(run, signal);
  }
  return {};
}

Json decide(RunCore& run, const CancelRun& command) {
  if (run.record().is_live()) {
    run.cancel(command.reason);
  } else if (command.even_if_ended) {
    tell_descendants(run, Signal::Kind::cancel, command.reason);
  }
  return with_ok(run.record());
}

Json decide(RunCore& run, const PauseRun& command) {
  require_live(run.record());
  require_leave(run, command.by);
  if (gives_way_to(run, command.by)) {
    run.emit(RunPaused{command.by});
    tell_descendants(run, Signal::Kind::pause, command.by);
  }
  return with_ok(run.record());
}

Json decide(RunCore& run, const ContinueRun& command) {
  require_live(run.record());
  require_leave(run, command.by);
  const auto& waiting = run.log().waiting();
  if (run.log().paused()) {
    run.emit(RunResumed{command.by});
    tell_descendants(run, Signal::Kind::resume, command.by);
  } else if (!waiting) {
    fail(ErrorKind::lifecycle_conflict, "{} is running, not sleeping", run.record().id);
  } else if (waiting->on == Wait::hold) {
    fail(ErrorKind::lifecycle_conflict, "{} waits for a reviewer to decide {}", run.record().id,
         waiting->hold_id.value_or("a hold"));
  } else {
    run.emit(RunWoken{"continue"});
  }
  return with_ok(run.record());
}

Json decide(RunCore& run, const SayToRun& command) {
  require_live(run.record());
  run.emit(RunSaid{command.by, command.text});
  run.wake("say");
  return with_ok(run.record());
}

Json decide(RunCore& run, const DecideHold& command) {
  return with_ok(run.decide_hold(command.verdict, command.by));
}

Json decide(RunCore& run, const RecordNotice& command) {
  if (!run.log().pending_holds().contains(command.notice.hold_id)) return {};
  run.emit(command.notice);
  auto hold = storage::require<Hold>(run.transaction().batch(), command.notice.hold_id);
  hold.notified = command.notice.delivered;
  storage::put(run.transaction().batch(), hold);
  return {};
}

Json decide(RunCore& run, const RecordPlacement& command) {
  if (!run.record().is_live()) fail(ErrorKind::lifecycle_conflict, "the mission is over");
  std::visit([&run](const auto& event) { run.emit(event); }, command.news);
  return {};
}

Json decide(RunCore& run, const UntagRun& command) {
  run.emit(RunUntagged{command.erasure.subject_id});
  Manifest(run.transaction().batch(), command.erasure).add_shared("run", run.record().id);
  return {};
}

/// A run that is tagged with the subject is redacted or deleted. One that only saw the subject's records
/// keeps its goal, unless another run wrote that.
Json decide(RunCore& run, const EraseRun& command) {
  const Erasure& erasure = command.erasure;
  storage::Batch& rows = run.transaction().batch();
  Manifest manifest(rows, erasure);
  Run record = run.record();
  const bool tagged = std::erase(record.subject_ids, erasure.subject_id) > 0;
  const bool deleting = (tagged || record.goal == kRedacted) && erasure.mode == EraseMode::hard_delete;
  if (const auto erased =
          blank(run.transaction(), record.id, run.log().head(), erasure, [](const Event&) { return true; })) {
    run.emit(*erased);
  }
  for (const Hold& hold : storage::select<Hold>(rows, {"run", record.id})) {
    Hold kept = hold;
    kept.args = redacted_value();
    kept.note = kept.reason = kRedacted;
    kept.resume = {};
    kept.comment.reset();
    deleting ? storage::remove(rows, hold) : storage::put(rows, kept, &hold);
  }
  manifest.add_erased(deleting ? EraseMode::hard_delete : EraseMode::redact, "run", record.id);
  if (deleting) {
    storage::remove(rows, run.record());
    return {};
  }
  if (tagged || !record.ancestor_run_ids.empty()) {
    record.goal = kRedacted;
    record.metadata = Json::empty_object();
  }
  record.result = redacted_value();
  record.touched_subject_ids.clear();
  run.rewrite(std::move(record));
  return {};
}

Json decide(RunCore& run, const ReportExternalCall& /*command*/) { return to_json(run.has_external_call()); }

Json decide(RunCore& run, Tree& tree, const DecidePromptChange& command) {
  return decide_prompt_change(run, tree, command);
}

Json decide(RunCore& run, Tree& tree, ForkRun& command) {
  const Run fork = start_fork(tree, run.record(), command);
  return merged(with_ok(fork), json_object("run_id", fork.id));
}

void answer(RunCore& run, Done<Json> reply, const auto& decide) {
  reply ? run.transaction().answer(std::move(reply), try_result(decide)) : void(decide());
}

}  // namespace

void obey(RunCore& run, RunCommand&& command, Done<Json> reply) {
  const auto obey_one = [&]<class Command>(Command& given) {
    if constexpr (std::same_as<Command, StopStepping>) {
      run.stop_stepping(std::move(reply));
    } else if constexpr (requires { decide(run, given); }) {
      answer(run, std::move(reply), [&] { return decide(run, given); });
    } else {
      run.with_tree([&run, given = std::move(given), reply = std::move(reply)](Tree& tree) mutable {
        answer(run, std::move(reply), [&] { return decide(run, tree, given); });
      });
    }
  };
  std::visit(obey_one, command);
}

void redefine(RunCore& run) {
  const auto agent = storage::get<Agent>(run.transaction().batch(), run.record().agent_id);
  if (agent && to_json<Definition>(*agent) != to_json(run.definition())) run.emit(RunRedefined{*agent});
}

}  // namespace helix::actors
