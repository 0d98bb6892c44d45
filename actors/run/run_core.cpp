#include "actors/run/run_core.hpp"

#include <set>

#include "actors/journal/secrets.hpp"
#include "actors/review/pending.hpp"
#include "actors/run/start_pause.hpp"
#include "actors/tree/budget.hpp"
#include "actors/tree/runs.hpp"
#include "protocol/base/ids.hpp"
#include "storage/journal.hpp"
#include "storage/streams.hpp"

namespace helix::actors {
namespace {

/// A machine that does nothing in this many steps never will.
constexpr int kMaxIdleSteps = 100;

HoldState state_after(Decision decision) {
  if (decision == Decision::reject) return HoldState::rejected;
  return decision == Decision::expire ? HoldState::expired : HoldState::approved;
}

}  // namespace

RunCore::RunCore(Services& services, const std::string& run_id, Post post)
    : services_(services), post_(std::move(post)), log_(run_id) {
  const storage::Reader& rows = services.journal->durable();
  Run stored = storage::require<Run>(rows, run_id);
  if (stored.is_live()) {
    machine_ = make_machine(*this, stored.agent_id);
    storage::read_events(rows, run_id, 0, [this](const storage::SealedEvent& sealed) {
      const Event event = sealed.event();
      log_.apply(event);
      machine_->apply(event);
      return true;
    });
  }
  log_.resume(std::move(stored), services.journal->head(run_id));
}

RunCore::~RunCore() { drop_tasks(); }

void RunCore::append(Draft draft) {
  const Event event = log_.append(*transaction_, std::move(draft));
  if (record().is_live()) machine_->apply(event);
}

void RunCore::start_task(Task task) {
  in_flight_[++task_count_] = {};
  unstarted_.emplace_back(task_count_, std::move(task));
}

void RunCore::wait(Wait on, std::optional<Time> until, std::optional<std::string> hold_id) {
  emit(RunWaiting{on, until, std::move(hold_id)});
}

void RunCore::wake(std::string by) {
  const auto& waiting = log_.waiting();
  if (waiting && (waiting->on == Wait::timer || waiting->on == Wait::subagents))
    emit(RunWoken{std::move(by)});
}

std::string RunCore::queue_hold(HoldQueued hold) {
  hold.hold_id = new_id("hld");
  hold.rewound_by = hold.reason == kOutcomeUnknown ? log_.rewound_by() : std::nullopt;
  emit(hold);
  storage::put(transaction_->batch(), log_.pending_holds().at(hold.hold_id), nullptr);
  transaction_->on_durable([&services = services_, queued = log_.pending_holds().at(hold.hold_id)] {
    attend_hold(services, queued);
  });
  return hold.hold_id;
}

Hold RunCore::decide_hold(const Verdict& verdict, const std::optional<std::string>& by) {
  Hold hold = storage::require<Hold>(transaction_->batch(), verdict.hold_id);
  if (!log_.pending_holds().contains(hold.id)) {
    fail(Code::lifecycle_conflict, "{} is already {}", hold.id, name_of(hold.state));
  }
  const Hold pending = hold;
  if (!verdict.args.is_null()) hold.args = verdict.args;
  hold.state = state_after(verdict.decision);
  hold.decision = verdict.decision;
  hold.decided_by = by;
  hold.decided_at = now();
  hold.comment = verdict.comment;
  emit(HoldDecided{hold.id, hold.call_id, hold.tool_name, hold.args, hold.reviewer, hold.reason,
                   verdict.decision, by, verdict.comment, (now() - hold.created_at).count(), hold.tick});
  storage::put(transaction_->batch(), hold, &pending,
               services_.secrets->mask(to_json(hold), record().root_agent_id));
  if (verdict.release && by && log_.rewound_by()) emit(RunReleased{*by});
  if (log_.waiting() && log_.waiting()->hold_id.value_or(hold.id) == hold.id &&
      log_.waiting()->on == Wait::hold) {
    emit(RunWoken{"hold"});
  }
  // The decision is committed before the start, so that a crash between them asks nobody twice.
  if (!machine_->can_repeat(hold.call_id)) next_turn();
  return hold;
}

void RunCore::rewind(std::string cause) {
  emit(RunRewound{std::move(cause)});
  for (auto [id, hold] : std::map(log_.pending_holds())) {
    if (machine_->can_repeat(hold.call_id)) continue;
    decide_hold({id, Decision::expire, {}, "the journal was wound back"}, std::nullopt);
    hold.reason = kOutcomeUnknown;
    hold.resume = {};
    hold.expires_at.reset();
    queue_hold(hold);
  }
}

void RunCore::touch(const std::vector<std::string>& subject_ids) {
  RunTouched touched;
  for (const std::string& subject : std::set(subject_ids.begin(), subject_ids.end())) {
    const auto has = [&](const auto& known) { return std::ranges::find(known, subject) != known.end(); };
    if (!has(record().subject_ids) && !has(record().touched_subject_ids))
      touched.subject_ids.push_back(subject);
  }
  if (!touched.subject_ids.empty()) emit(touched);
}

void RunCore::end(RunState state, Json result) {
  finish(state, state == RunState::complete ? "completed" : "stopped", std::move(result));
}

void RunCore::cancel(std::string_view reason) {
  interrupt(RunState::cancelled, reason, std::nullopt, Json::empty_object());
}

void RunCore::abort(const Error& error, Json details) {
  interrupt(RunState::error, error.what(), error, details);
}

void RunCore::interrupt(RunState state, std::string_view reason, const std::optional<Error>& error,
                        const Json& details) {
  if (!record().is_live()) return;
  drop_tasks();
  // The envelope that this reason may enter is for ever, and an error's message can quote anything.
  const auto closed = attempt([&] { return machine_->close(error ? symbol(error->code()) : reason); });
  Json result = merged(json_object("reason", reason), details);
  if (error) {
    const Fault fault{static_cast<int>(error->code()), std::string(symbol(error->code())), error->what()};
    emit(fault);
    result = merged(result, json_object("error", fault));
  }
  if (closed.ok() && closed.value().is_object()) result = merged(result, closed.value());
  const bool limit =
      error && (error->code() == Code::ceiling_exceeded || error->code() == Code::budget_exhausted);
  finish(state, limit ? "expired" : "stopped", std::move(result));
}

void RunCore::finish(RunState state, std::string_view final_state, Json result) {
  if (!record().is_live()) return;
  drop_tasks();
  while (!log_.pending_holds().empty()) {
    decide_hold({log_.pending_holds().begin()->first, Decision::expire, {}, "the run ended"}, std::nullopt);
  }
  write_off_reservations();
  emit(RunEnded{record().id, std::string(final_state), state, record().cost_usd, std::move(result)});
  needs_next_turn_ = false;
}

void RunCore::drop_tasks() {
  unstarted_.clear();
  for (const auto& [id, cancel] : std::exchange(in_flight_, {})) {
    if (cancel) cancel();
  }
}

void RunCore::write_off_reservations() {
  while (!log_.reservations().empty()) {
    const auto [id, usd] = *log_.reservations().begin();
    settle(*this, id, usd);
  }
}

void RunCore::answer(Done<Json> reply, const std::function<Json()>& work) {
  transaction_->after([reply = std::move(reply), value = attempt(work)](const Result<>& outcome) {
    reply(outcome.ok() ? value : outcome.error());
  });
}

void RunCore::guarded(const std::function<void()>& work) {
  if (const auto outcome = attempt(work); !outcome.ok()) abort(outcome.error());
}

void RunCore::watch_clock() {
  if (!record().due_at || *record().due_at > now()) return;
  if (log_.deadline() && *log_.deadline() <= now()) {
    fail(Code::ceiling_exceeded, "max_wall_seconds of {} reached", definition().ceilings.max_wall_seconds);
  }
  for (const auto& [id, hold] : std::map(log_.pending_holds())) {
    if (hold.expires_at && *hold.expires_at <= now()) decide_hold({id, Decision::expire}, std::nullopt);
  }
  if (record().wake_at && *record().wake_at <= now()) emit(RunWoken{"timer"});
}

void RunCore::take_turn(std::vector<RunInput> inputs, Done<> done) {
  transaction_.emplace(services_);
  if (first_turn_) inputs_.emplace_back(hear_of_rewind);
  // The clock comes next, so that nothing is approved or begun after its time.
  inputs_.emplace_back([](RunCore& run) { run.watch_clock(); });
  if (std::exchange(first_turn_, false))
    inputs_.emplace_back([](RunCore& run) { run.write_off_reservations(); });
  needs_next_turn_ = false;
  std::ranges::copy_if(std::make_move_iterator(inputs.begin()), std::make_move_iterator(inputs.end()),
                       std::back_inserter(inputs_), [](const RunInput& input) { return input != nullptr; });
  advance(nullptr);
  if (!needs_tree()) return commit(std::move(done));
  services_.owners->visit(record().root_agent_id, [this, done = std::move(done)]() mutable {
    Tree tree(*transaction_, record().root_agent_id);
    const auto told = attempt([&] {
      advance(&tree);
      if (needs_tree()) run_changed(tree, log_.stored(), record());
    });
    if (told.ok()) return commit(std::move(done));
    transaction_->after(std::move(done));
    Transaction(std::move(*transaction_)).abandon(told.error());
  });
}

void RunCore::advance(Tree* tree) {
  for (;;) {
    if (!tree_work_.empty()) {
      if (tree == nullptr) return;
      const auto work = std::move(tree_work_.front());
      tree_work_.pop_front();
      guarded([&] { work(*tree); });
    } else if (!inputs_.empty()) {
      const RunInput input = std::move(inputs_.front());
      inputs_.pop_front();
      guarded([&] { input(*this); });
    } else if (can_step()) {
      guarded([this] { step(); });
    } else if (!react()) {
      return;
    }
  }
}

bool RunCore::can_step() const {
  return record().state == RunState::running && in_flight_.empty() && !needs_next_turn_ &&
         !services_.stopping;
}

void RunCore::step() {
  const auto before = std::pair(log_.head().seq, task_count_);
  machine_->step();
  idle_steps_ = before == std::pair(log_.head().seq, task_count_) ? idle_steps_ + 1 : 0;
  if (idle_steps_ > kMaxIdleSteps) fail(Code::internal, "the run makes no progress");
}

bool RunCore::react() {
  if (record().state != RunState::running || in_flight_.empty() || services_.stopping) return false;
  const auto before = std::pair(log_.head().seq, task_count_);
  guarded([this] { machine_->react(); });
  return before != std::pair(log_.head().seq, task_count_) || !tree_work_.empty();
}

bool RunCore::needs_tree() const {
  const Run& stored = *log_.stored();
  return !tree_work_.empty() || stored.state != record().state || stored.waiting_on != record().waiting_on ||
         stored.wake_at != record().wake_at;
}

void RunCore::commit(Done<> done) {
  const auto projected = attempt([this] { log_.project(*transaction_); });
  // Once `done` has been called this core may be in use, or gone.
  Transaction transaction = std::move(*transaction_);
  transaction_.reset();
  if (projected.ok() && transaction.empty()) return done(Unit{});
  transaction.after(std::move(done));
  projected.ok() ? std::move(transaction).commit() : std::move(transaction).abandon(projected.error());
}

bool RunCore::start_tasks() {
  for (auto& [id, task] : std::exchange(unstarted_, {})) {
    in_flight_[id] = task([post = post_, id = id](std::function<void()> then) {
      post([id, then = std::move(then)](RunCore& run) {
        if (run.in_flight_.erase(id) > 0) then();
      });
    });
  }
  return needs_next_turn_;
}

bool RunCore::is_idle() const { return record().state != RunState::running && in_flight_.empty(); }

}  // namespace helix::actors
