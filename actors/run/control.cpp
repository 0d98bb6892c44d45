#include "actors/run/control.hpp"

#include "actors/run/start_pause.hpp"
#include "protocol/base/ids.hpp"
#include "protocol/base/text.hpp"
#include "storage/journal.hpp"

namespace helix::actors {
namespace {

void require_live(const Run& run) {
  if (!run.is_live()) fail(Code::lifecycle_conflict, "{} has ended: it is {}", run.id, name_of(run.state));
}

void require_leave(const RunCore& run, const std::string& by) {
  if (run.log().paused_by() == kByServerStart && by != kOwner)
    fail(Code::authz_denied, "the server started paused, and only its owner can take up {}", run.record().id);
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

}  // namespace

void obey(RunCore& run, const Signal& signal) {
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

void cancel_tree(RunCore& run, std::string_view reason) {
  if (run.record().is_live()) return run.cancel(reason);
  tell_descendants(run, Signal::Kind::cancel, std::string(reason));
}

void pause_run(RunCore& run, const std::string& by) {
  require_live(run.record());
  require_leave(run, by);
  if (!gives_way_to(run, by)) return;
  run.emit(RunPaused{by});
  tell_descendants(run, Signal::Kind::pause, by);
}

void continue_run(RunCore& run, const std::string& by) {
  require_live(run.record());
  require_leave(run, by);
  if (run.log().paused()) {
    run.emit(RunResumed{by});
    return tell_descendants(run, Signal::Kind::resume, by);
  }
  const auto& waiting = run.log().waiting();
  if (!waiting) fail(Code::lifecycle_conflict, "{} is running, not sleeping", run.record().id);
  if (waiting->on == Wait::hold) {
    fail(Code::lifecycle_conflict, "{} waits for a reviewer to decide {}", run.record().id,
         waiting->hold_id.value_or("a hold"));
  }
  run.emit(RunWoken{"continue"});
}

void say_to_run(RunCore& run, const std::string& by, std::string text) {
  require_live(run.record());
  run.emit(RunSaid{by, std::move(text)});
  run.wake("say");
}

void check_said(std::string_view text) {
  constexpr std::size_t kMaxSaidBytes = 100'000;
  if (trim(text).empty() || text.size() > kMaxSaidBytes)
    fail(Code::invalid_params, "text must have 1 to {} bytes", kMaxSaidBytes);
}

void send_signal(Tree& tree, const std::string& run_id, Signal::Kind kind, std::string detail) {
  const Signal signal{new_id("sig"), run_id, kind, std::move(detail)};
  storage::put(tree.rows(), signal, nullptr);
  tree.transaction().on_durable([runs = tree.services().runs, signal] {
    runs->post(signal.run_id, [signal](RunCore& run) { obey(run, signal); });
  });
}

void signal_live_runs(Tree& tree, const std::string& agent_id, Signal::Kind kind, const std::string& detail) {
  for (const Run& run : storage::select<Run>(tree.rows(), {"live", agent_id}))
    send_signal(tree, run.id, kind, detail);
}

void signal_descendants(Tree& tree, const std::string& run_id, Signal::Kind kind, const std::string& detail) {
  for (const Run& run : storage::select<Run>(tree.rows(), {"ancestor", run_id})) {
    if (run.is_live()) send_signal(tree, run.id, kind, detail);
  }
}

void redefine(RunCore& run) {
  const auto agent = storage::get<Agent>(run.transaction().batch(), run.record().agent_id);
  if (agent && to_json<Definition>(*agent) != to_json(run.definition())) run.emit(RunRedefined{*agent});
}

void recover_runs(Services& services) {
  const storage::Reader& rows = services.journal->durable();
  const auto running = storage::select<Run>(rows, {"state", "running", true});
  // A run hears all its signals in its first turn, so that one that was cancelled takes no further step.
  std::map<std::string, std::vector<Signal>> signals;
  for (Signal& signal : storage::select<Signal>(rows, {.oldest_first = true})) {
    signals[signal.run_id].push_back(std::move(signal));
  }
  for (const Run& run : running) signals.try_emplace(run.id);
  for (auto& [run_id, left] : signals) {
    services.runs->post(run_id, [left = std::move(left)](RunCore& run) {
      for (const Signal& signal : left) {
        if (storage::get<Signal>(run.transaction().batch(), signal.id)) obey(run, signal);
      }
    });
  }
  services.runs->expect(Time{});
}

}  // namespace helix::actors
