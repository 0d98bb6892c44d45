#include "actors/run/run_core.hpp"

#include <set>

#include "actors/run/budget.hpp"
#include "actors/run/commands.hpp"
#include "actors/tree/runs.hpp"
#include "actors/tree/signals.hpp"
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

RunCore::RunCore(const std::string& run_id, const storage::Reader& durable, const Recorder& recorder,
                 const Trees& trees, const Reviews& reviews, const MakeMachine& make_machine,
                 SendTaskNews send_news)
    : durable_(durable),
      recorder_(recorder),
      trees_(trees),
      reviews_(reviews),
      send_news_(std::move(send_news)),
      log_(run_id) {
  Run stored = storage::require<Run>(durable, run_id);
  if (stored.is_live()) {
    machine_ = make_machine(*this, stored.agent_id);
    storage::read_events(durable, run_id, 0, [this](const storage::SealedEvent& sealed) {
      const Event event = sealed.event();
      log_.apply(event);
      machine_->apply(event);
      return true;
    });
  }
  log_.resume(std::move(stored), recorder.head(run_id));
}

RunCore::~RunCore() { drop_tasks(); }

void RunCore::append(Draft draft) {
  const Event event = log_.append(*transaction_, std::move(draft));
  if (record().is_live()) machine_->apply(event);
}

const std::string& RunCore::holder() {
  if (holder_) return *holder_;
  std::string& name = holder_.emplace(log_.started().started_by);
  // If a read fails, the name found so far has a share of its own.
  try_result([&] {
    if (!record().ancestor_run_ids.empty()) {
      storage::read_events(durable_, record().top_run_id(), 0, [&name](const storage::SealedEvent& first) {
        name = first.event().payload()["started_by"].string(name);
        return false;
      });
    }
    const auto key = name == kOwner ? std::nullopt : storage::find<Key>(durable_, "name", name);
    if (!key || key->parent_id == kOwner) return;
    if (const auto chain = storage::working_chain(durable_, *key, recorder_.now()); !chain.empty())
      name = chain.back().name;
  });
  return name;
}

void RunCore::add_task(Task task) { in_flight_.emplace(++task_count_, std::move(task)); }

void RunCore::mark_external() {
  in_flight_.at(task_count_).is_external = true;
  transaction_->batch().announce_external_call();
}

bool RunCore::has_external_call() const {
  return std::ranges::any_of(in_flight_, [](const auto& entry) { return entry.second.is_external; });
}

void RunCore::stop_stepping(Done<Json> reply) {
  stopping_ = true;
  if (reply) awaiting_stop_.push_back(std::move(reply));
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
  hold.hold_id = transaction_->new_id("hld");
  hold.rewound_by = hold.reason == kOutcomeUnknown ? log_.rewound_by() : std::nullopt;
  emit(hold);
  storage::put(transaction_->batch(), log_.pending_holds().at(hold.hold_id), nullptr);
  transaction_->send(reviews_, HoldOpened{log_.pending_holds().at(hold.hold_id)});
  return hold.hold_id;
}

Hold RunCore::decide_hold(const HoldAnswer& verdict, const std::optional<std::string>& by) {
  Hold hold = storage::require<Hold>(transaction_->batch(), verdict.hold_id);
  if (!log_.pending_holds().contains(hold.id)) {
    fail(ErrorKind::lifecycle_conflict, "{} is already {}", hold.id, name_of(hold.state));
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
               transaction_->secrets().mask(to_json(hold), record().root_agent_id));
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
  const auto closed = try_result([&] { return machine_->close(error ? symbol(error->kind()) : reason); });
  Json result = merged(json_object("reason", reason), details);
  if (error) {
    const Fault fault{aep_code(error->kind()), std::string(symbol(error->kind())), error->what()};
    emit(fault);
    result = merged(result, json_object("error", fault));
  }
  if (closed.ok() && closed.value().is_object()) result = merged(result, closed.value());
  const bool limit =
      error && (error->kind() == ErrorKind::ceiling_exceeded || error->kind() == ErrorKind::budget_exhausted);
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
  for (const auto& [id, task] : std::exchange(in_flight_, {})) {
    if (task.cancel) task.cancel();
  }
}

void RunCore::write_off_reservations() {
  while (!log_.reservations().empty()) {
    const auto [id, usd] = *log_.reservations().begin();
    settle(*this, id, usd);
  }
}

void RunCore::guarded(const std::function<void()>& work) {
  if (const auto outcome = try_result(work); !outcome.ok()) abort(outcome.error());
}

void RunCore::watch_clock() {
  if (!record().due_at || *record().due_at > now()) return;
  if (log_.deadline() && *log_.deadline() <= now()) {
    fail(ErrorKind::ceiling_exceeded, "max_wall_seconds of {} reached",
         definition().ceilings.max_wall_seconds);
  }
  for (const auto& [id, hold] : std::map(log_.pending_holds())) {
    if (hold.expires_at && *hold.expires_at <= now()) decide_hold({id, Decision::expire}, std::nullopt);
  }
  if (record().wake_at && *record().wake_at <= now()) emit(RunWoken{"timer"});
}

void RunCore::take_turn(std::vector<RunInput> inputs, Done<> done) {
  transaction_.emplace(recorder_);
  turn_done_ = std::move(done);
  needs_next_turn_ = clock_watched_ = false;
  if (first_turn_)
    guarded([this] {
      const auto rewound = storage::get<Signal>(transaction_->batch(), rewind_signal_id(record().id));
      if (rewound) obey(*this, ObeySignals{{*rewound}}, {});
    });
  std::ranges::move(inputs, std::back_inserter(inputs_));
  advance(nullptr);
  needs_tree() ? trees_.send(FinishTurn{record().root_agent_id, this}) : commit();
}

void RunCore::finish_in_tree() {
  Tree tree(*transaction_, record().root_agent_id);
  const auto told = try_result([&] {
    advance(&tree);
    if (needs_tree()) run_changed(tree, log_.stored(), record());
  });
  if (told.ok()) return commit();
  transaction_->after(std::move(turn_done_));
  Transaction(std::move(*transaction_)).abandon(told.error());
}

void RunCore::take(RunInput& input) {
  auto* news = std::get_if<TaskNews>(&input.message);
  if (news == nullptr)
    return obey(*this, std::get<RunCommand>(std::move(input.message)), std::move(input.reply));
  const auto task = in_flight_.find(news->task);
  if (task == in_flight_.end()) return;
  // Either may end the run, and with it the task.
  const auto tell = news->is_outcome ? std::move(in_flight_.extract(task).mapped().then) : task->second.hear;
  tell(news->value);
}

void RunCore::advance(Tree* tree) {
  for (;;) {
    if (!tree_work_.empty()) {
      if (tree == nullptr) return;
      const auto work = std::move(tree_work_.front());
      tree_work_.pop_front();
      guarded([&] { work(*tree); });
    } else if (!std::exchange(clock_watched_, true)) {
      // Before any input, so that nothing is approved or begun after its time.
      guarded([this] { watch_clock(); });
    } else if (std::exchange(first_turn_, false)) {
      guarded([this] { write_off_reservations(); });
    } else if (!inputs_.empty()) {
      RunInput input = std::move(inputs_.front());
      inputs_.pop_front();
      guarded([&] { take(input); });
    } else if (can_step()) {
      guarded([this] { step(); });
    } else if (!react()) {
      return;
    }
  }
}

bool RunCore::can_step() const {
  return record().state == RunState::running && in_flight_.empty() && !needs_next_turn_ && !stopping_;
}

void RunCore::step() {
  const auto before = std::pair(log_.head().seq, task_count_);
  machine_->step();
  idle_steps_ = before == std::pair(log_.head().seq, task_count_) ? idle_steps_ + 1 : 0;
  if (idle_steps_ > kMaxIdleSteps) fail(ErrorKind::internal, "the run makes no progress");
}

bool RunCore::react() {
  if (record().state != RunState::running || in_flight_.empty() || stopping_) return false;
  const auto before = std::pair(log_.head().seq, task_count_);
  guarded([this] { machine_->react(); });
  return before != std::pair(log_.head().seq, task_count_) || !tree_work_.empty();
}

bool RunCore::needs_tree() const {
  const Run& stored = *log_.stored();
  return !tree_work_.empty() || stored.state != record().state || stored.waiting_on != record().waiting_on ||
         stored.wake_at != record().wake_at;
}

void RunCore::commit() {
  if (!has_external_call()) {
    for (Done<Json>& reply : std::exchange(awaiting_stop_, {}))
      transaction_->answer(std::move(reply), Json{});
  }
  Done<> done = std::move(turn_done_);
  const auto projected = try_result([this] { log_.project(*transaction_); });
  // Once `done` has been called this core may be in use, or gone.
  Transaction transaction = std::move(*transaction_);
  transaction_.reset();
  if (projected.ok() && transaction.empty()) return done(Unit{});
  transaction.after(std::move(done));
  projected.ok() ? std::move(transaction).commit() : std::move(transaction).abandon(projected.error());
}

bool RunCore::start_tasks() {
  for (auto& [id, task] : in_flight_) {
    if (task.begin) task.cancel = std::exchange(task.begin, {})();
  }
  return needs_next_turn_;
}

bool RunCore::is_idle() const { return record().state != RunState::running && in_flight_.empty(); }

}  // namespace helix::actors
