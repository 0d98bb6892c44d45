#include "actors/tree/run_log.hpp"

#include "protocol/events/agent.hpp"

namespace helix::actors {

RunLog::RunLog(std::string run_id) { record_.id = std::move(run_id); }

Event RunLog::append(Transaction& transaction, Draft draft) {
  const storage::Secrets& secrets = transaction.secrets();
  if (secrets.appear_in(draft.content, record_.root_agent_id)) {
    draft.content = secrets.mask(std::move(draft.content), record_.root_agent_id);
    draft.origin = nullptr;
  }
  Event event = transaction.batch().append(record_.id, head_, draft, transaction.now());
  apply(event);
  transaction.observe(record_, event, draft.envelope);
  return event;
}

void RunLog::inherit(storage::Batch& batch, const Draft& draft, Time time) {
  apply(batch.append(record_.id, head_, draft, time));
}

void RunLog::resume(Run stored, storage::Head head) {
  if (!stored.is_live()) record_ = stored;
  stored_ = std::move(stored);
  head_ = std::move(head);
}

void RunLog::apply(const Event& event) {
  if (const auto untagged = event.as<RunUntagged>()) std::erase(record_.subject_ids, untagged->subject_id);
  if (!record_.is_live()) return;
  if (auto started = event.as<RunStarted>()) {
    apply_start(std::move(*started), event.time());
  } else if (const auto cycle = event.as<CycleStarted>()) {
    record_.cycle_count = cycle->cycle_number;
  } else if (const auto reserved = event.as<BudgetReserved>()) {
    reservations_[event.seq()] = reserved->usd;
  } else if (const auto settled = event.as<BudgetSettled>()) {
    reservations_.erase(settled->reservation);
    record_.cost_usd += settled->cost_usd;
  } else if (const auto touched = event.as<RunTouched>()) {
    std::ranges::copy(touched->subject_ids, std::back_inserter(record_.touched_subject_ids));
  } else if (auto ended = event.as<RunEnded>()) {
    record_.state = ended->state;
    record_.result = std::move(ended->result);
    record_.ended_at = event.time();
    record_.waiting_on.reset();
    record_.wake_at = record_.due_at = std::nullopt;
  } else if (event.type() == RunForked::kType) {
    apply_fork(event.time());
  } else if (apply_wait(event)) {
    derive_state(event.time());
  }
}

void RunLog::apply_start(RunStarted started, Time time) {
  started_ = std::move(started);
  record_.agent_id = started_.agent_id;
  record_.root_agent_id = started_.root_agent_id;
  record_.ancestor_run_ids = started_.ancestor_run_ids;
  record_.goal = started_.goal;
  record_.metadata = started_.inputs;
  record_.subject_ids = started_.subject_ids;
  record_.touched_subject_ids = started_.touched_subject_ids;
  record_.forked_from = started_.forked_from;
  record_.started_at = time;
  derive_state(time);
}

void RunLog::apply_fork(Time time) {
  record_.started_at = time;
  record_.cost_usd = 0;
  reservations_.clear();
  pending_holds_.clear();
  if (waiting_ && waiting_->on != Wait::timer) waiting_.reset();
  paused_by_.reset();
  descendant_waits_ = false;
  with_person_since_.reset();
  with_person_ = {};
  derive_state(time);
}

/// Applies an event that bears on when the run may go on; false for any other.
bool RunLog::apply_wait(const Event& event) {
  if (auto waiting = event.as<RunWaiting>()) {
    waiting_ = std::move(waiting);
  } else if (event.type() == RunWoken::kType) {
    waiting_.reset();
  } else if (auto pause = event.as<RunPaused>()) {
    paused_by_ = std::move(pause->by);
  } else if (event.type() == RunResumed::kType) {
    paused_by_.reset();
  } else if (auto rewound = event.as<RunRewound>()) {
    started_.rewound_by = std::move(rewound->cause);
  } else if (event.type() == RunReleased::kType) {
    started_.rewound_by.reset();
  } else if (const auto descendant = event.as<DescendantWaits>()) {
    descendant_waits_ = descendant->for_person;
  } else if (auto redefined = event.as<RunRedefined>()) {
    started_.definition = std::move(redefined->definition);
  } else if (const auto queued = event.as<HoldQueued>()) {
    pending_holds_[queued->hold_id] = {*queued,          queued->hold_id,    record_.id,
                                       record_.agent_id, HoldState::pending, event.time()};
  } else if (const auto decided = event.as<HoldDecided>()) {
    pending_holds_.erase(decided->hold_id);
  } else {
    return false;
  }
  return true;
}

void RunLog::derive_state(Time time) {
  record_.waiting_on = waiting_ ? std::optional(waiting_->on) : std::nullopt;
  if (paused() && record_.waiting_on != Wait::hold) record_.waiting_on = Wait::pause;
  record_.state = record_.waiting_on ? RunState::sleeping : RunState::running;
  record_.wake_at = waiting_ ? waiting_->until : std::nullopt;

  if (with_person_since_) with_person_ += time - *with_person_since_;
  const bool with_person =
      record_.waits_for_person() || (descendant_waits_ && record_.waiting_on == Wait::subagents);
  with_person_since_ = with_person ? std::optional(time) : std::nullopt;

  record_.due_at = deadline();
  const auto due_by = [this](const std::optional<Time>& due) {
    if (due) record_.due_at = std::min(*due, record_.due_at.value_or(*due));
  };
  due_by(record_.wake_at);
  for (const auto& [id, hold] : pending_holds_) due_by(hold.expires_at);
}

std::optional<Time> RunLog::deadline() const {
  // An erased run, which only a replay folds, has no definition.
  if (with_person_since_ || !started_.definition) return std::nullopt;
  return record_.started_at + std::chrono::seconds(definition().ceilings.max_wall_seconds) + with_person_;
}

void RunLog::project(Transaction& transaction) {
  if (stored_ == record_) return;
  storage::put(transaction.batch(), record_, stored_ ? &*stored_ : nullptr);
  if (record_.due_at && (!stored_ || stored_->due_at != record_.due_at))
    transaction.expect_due(*record_.due_at);
  stored_ = record_;
}

}  // namespace helix::actors
