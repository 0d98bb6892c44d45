#include "actors/journal/ledger.hpp"

#include "storage/journal.hpp"

namespace helix::actors {
namespace {

std::string subject_prefix(const storage::Reader& rows, std::string_view subject_id) {
  return fmt::format("s/{}/", rows.blind(subject_id));
}

}  // namespace

Transaction::Transaction(Services& services)
    : services_(&services), batch_(services.journal->latest()), now_(helix::now()) {}

void Transaction::on_durable(std::function<void()> work) {
  after([work = std::move(work)](const Result<>& outcome) {
    if (outcome.ok()) work();
  });
}

void Transaction::commit() && {
  services_->journal->commit(std::move(batch_), [after = std::move(after_)](const Result<>& outcome) {
    for (const Done<>& then : after) then(outcome);
  });
}

void Transaction::abandon(const Error& error) && {
  for (const Done<>& then : after_) then(error);
}

const storage::Head& Ledger::head() {
  if (!head_) head_ = services().journal->head(stream_);
  return *head_;
}

void Ledger::append(const Draft& draft) {
  head();
  rows().append(stream_, *head_, draft, now());
}

void Ledger::note_subjects(const std::vector<std::string>& subject_ids) const {
  for (const std::string& subject : subject_ids)
    rows().put(subject_prefix(rows(), subject) + stream_, stream_);
}

void transact(Services& services, const std::string& stream, std::function<Json(Ledger&)> work,
              Done<Json> done) {
  services.owners->visit(stream, [&services, stream, work = std::move(work), done = std::move(done)] {
    Transaction transaction(services);
    Ledger ledger(transaction, stream);
    Result<Json> answer = attempt([&] { return work(ledger); });
    // A refusal still waits its turn: it may rest on a write that is not yet on disk.
    if (!answer.ok()) transaction = Transaction(services);
    if (done) {
      transaction.after([done, answer = std::move(answer)](const Result<>& outcome) {
        done(outcome.ok() ? answer : outcome.error());
      });
    }
    std::move(transaction).commit();
  });
}

std::shared_ptr<void> when_released(std::function<void()> then) {
  return {nullptr, [then = std::move(then)](void*) { then(); }};
}

std::vector<std::string> streams_of_subject(const storage::Reader& rows, std::string_view subject_id) {
  std::vector<std::string> streams;
  rows.scan(storage::Range::prefix(subject_prefix(rows, subject_id)), [&](auto, std::string_view stream) {
    streams.emplace_back(stream);
    return true;
  });
  return streams;
}

}  // namespace helix::actors
