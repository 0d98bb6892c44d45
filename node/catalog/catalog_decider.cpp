/// The catalog's decisions on all but providers.

#include "actors/tree/erasure.hpp"
#include "actors/tree/signals.hpp"
#include "actors/tree/subjects.hpp"
#include "node/owners.hpp"
#include "storage/row_keys.hpp"
#include "storage/schema.hpp"

namespace helix::node {
namespace {

std::vector<std::string> live_run_ids(const storage::Reader& rows) {
  std::vector<std::string> ids;
  for (const RunState state : {RunState::running, RunState::sleeping}) {
    storage::scan<Run>(rows, {"state", std::string(name_of(state))}, [&](Run& run) {
      ids.push_back(std::move(run.id));
      return true;
    });
  }
  return ids;
}

/// Saves a record whether or not it is stored already, as each step of an erasure can be repeated.
template <class T>
void save_again(Ledger& catalog, std::string_view type, const T& record) {
  const auto before = storage::get<T>(catalog.rows(), record.id);
  catalog.save(type, record, before ? &*before : nullptr);
}

void list_retained(const Ledger& catalog, const Erasure& erasure, const std::vector<Retained>& retained) {
  Manifest manifest(catalog.rows(), erasure);
  for (const Retained& kept : retained)
    manifest.add(Manifest::Fate::retained, kept.kind, kept.id, kept.reason, kept.location);
}

}  // namespace

Json CatalogDecider::decide(Ledger& catalog, const RegisterSubject& registration) {
  const auto& [given_id, metadata, hold, caller] = registration;
  const std::string id = given_id ? *given_id : catalog.new_id("sub");
  const auto before = storage::get<Subject>(catalog.rows(), catalog.rows().blind(id));
  Subject subject = before.value_or(new_subject(catalog.rows(), id, catalog.now()));
  // To place a hold on an id that may be misplaced is to say that it is the one meant.
  const bool confirms = before && hold.value_or(false) && is_misplaced(catalog.rows(), subject);
  // A legal hold decides whether data can be erased, and the answer shows what was registered.
  if (confirms || hold.value_or(subject.legal_hold) != subject.legal_hold) caller.require("subject.erase");
  if (before) caller.require("subject.read");
  if (confirms || !before) catalog.note_subjects({id});
  subject.legal_hold = hold.value_or(subject.legal_hold);
  subject.metadata = metadata.value_or(subject.metadata);
  subject.updated_at = catalog.now();
  catalog.save("subject.registered", subject, before ? &*before : nullptr);
  return subject_view(catalog.rows(), subject);
}

Json CatalogDecider::decide(Ledger& catalog, PauseAtStart /*command*/) {
  storage::Batch& rows = catalog.rows();
  const std::optional<std::string> cause = rows.get(storage::kRewindRow);
  for (const std::string& run_id : live_run_ids(rows)) {
    if (cause)
      storage::put(rows, Signal{rewind_signal_id(run_id), run_id, Signal::Kind::rewound, *cause}, nullptr);
    storage::put(rows, Signal{catalog.new_id("sig"), run_id, Signal::Kind::pause, kByServerStart}, nullptr);
  }
  rows.put(storage::kPausedRow, cause.value_or(storage::pausing_rewind(rows).value_or("")));
  if (!cause) return {};
  const LastRewind rewind{*cause, catalog.now()};
  catalog.append(draft_of(rewind));
  rows.put(storage::kLastRewindRow, to_json(rewind).text());
  rows.remove(storage::kRewindRow);
  return {};
}

Json CatalogDecider::decide(Ledger& catalog, const EndStartPause& end) {
  if (!storage::is_start_paused(catalog.rows())) return json_object("was_paused", false, "runs", 0);
  catalog.rows().remove(storage::kPausedRow);
  const std::vector<std::string> run_ids = live_run_ids(catalog.rows());
  for (const std::string& run_id : run_ids) send_signal(catalog, run_id, Signal::Kind::take_up, end.by);
  return json_object("was_paused", true, "runs", run_ids.size());
}

Json CatalogDecider::decide(Ledger& catalog, const NoteBackup& note) {
  note.abandoned ? catalog.remove(note.type(), note.backup) : catalog.save(note.type(), note.backup);
  return {};
}

Json CatalogDecider::decide(Ledger& catalog, const StartErasure& start) {
  save_again(catalog, "erasure.started", start.erasure);
  return {};
}

Json CatalogDecider::decide(Ledger& catalog, const NoteRemains& note) {
  list_retained(catalog, note.erasure, note.retained);
  const std::string tag = catalog.rows().blind(note.erasure.subject_id);
  for (const std::string& id : note.missions)
    save_again(catalog, "mission.erased", storage::ErasedMission{id, tag});
  return {};
}

Json CatalogDecider::decide(Ledger& catalog, const EraseRegistration& erase) {
  erase_registration(catalog, erase.erasure, erase.subject_id);
  return {};
}

Json CatalogDecider::decide(Ledger& catalog, FinishErasure& finish) {
  Erasure& erasure = finish.erasure;
  list_retained(catalog, erasure, finish.retained);
  erasure.manifest = Manifest(catalog.rows(), erasure).close(catalog.now());
  save_again(catalog, "erasure.finished", erasure);
  return erasure.manifest;
}

Json CatalogDecider::decide(Ledger& catalog, SweepIdempotencyKeys /*command*/) {
  storage::Batch& rows = catalog.rows();
  const std::size_t digest_bytes = rows.blind("").size();
  std::vector<std::string> keys;
  rows.scan(storage::Range::prefix(storage::kIdempotencyPrefix),
            [&](std::string_view key, std::string_view earlier) {
              if (!storage::get<Run>(rows, earlier.substr(digest_bytes))) keys.emplace_back(key);
              return true;
            });
  for (std::string& key : keys) rows.remove(std::move(key));
  return {};
}

}  // namespace helix::node
