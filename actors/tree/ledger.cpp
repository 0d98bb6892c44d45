#include "actors/tree/ledger.hpp"

#include "storage/row_keys.hpp"

namespace helix::actors {
namespace {

std::string subject_prefix(const storage::Reader& rows, std::string_view subject_id) {
  return storage::kSubjectStreamPrefix + rows.blind(subject_id) + '/';
}

}  // namespace

const storage::Head& Ledger::head() {
  if (!head_) head_ = transaction_.head(stream_);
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

void write_to(const Recorder& recorder, const std::string& stream, const std::function<Json(Ledger&)>& decide,
              Done<Json> reply) {
  Transaction transaction = recorder.begin();
  Ledger ledger(transaction, stream);
  Result<Json> answer = try_result([&] { return decide(ledger); });
  // A refusal still waits its turn: it may rest on a write that is not yet on disk.
  if (!answer.ok()) transaction = recorder.begin();
  transaction.answer(std::move(reply), std::move(answer));
  std::move(transaction).commit();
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
