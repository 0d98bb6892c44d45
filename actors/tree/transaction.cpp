#include "actors/tree/transaction.hpp"

namespace helix::actors {

std::string Transaction::new_stream(std::string_view prefix) const {
  std::string stream = new_id(prefix);
  recorder_->journal_.note_new(stream);
  return stream;
}

void Transaction::on_durable(std::function<void()> work) {
  after([work = std::move(work)](const Result<>& outcome) {
    if (outcome.ok()) work();
  });
}

void Transaction::tell_run(std::string run_id, RunCommand command) {
  send(recorder_->runs_, ToRun{std::move(run_id), std::move(command)});
}

void Transaction::expect_due(Time at) {
  if (at <= now_ + 2 * ExpectDue::kLookAhead) send(recorder_->runs_, ExpectDue{at});
}

void Transaction::answer(Done<Json> reply, Result<Json> answer) {
  after([reply = std::move(reply), answer = std::move(answer)](const Result<>& outcome) mutable {
    reply(outcome.ok() ? std::move(answer) : outcome.error());
  });
}

void Transaction::commit() && {
  recorder_->journal_.commit(std::move(batch_), [after = std::move(after_)](const Result<>& outcome) {
    for (const Done<>& then : after) then(outcome);
  });
}

void Transaction::abandon(const Error& error) && {
  for (const Done<>& then : after_) then(error);
}

}  // namespace helix::actors
