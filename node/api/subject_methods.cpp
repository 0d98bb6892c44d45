#include "actors/tree/subject_ids.hpp"
#include "actors/tree/subjects.hpp"
#include "node/api/handlers.hpp"
#include "node/record/eraser.hpp"
#include "node/start_pause.hpp"
#include "protocol/base/ids.hpp"
#include "protocol/base/text.hpp"

namespace helix::actors::api {
namespace {

/// A parameter under any of its names.
template <class T>
std::optional<T> any_named(const Call& call, std::initializer_list<std::string_view> spellings) {
  std::optional<T> found;
  for (const std::string_view name : spellings) {
    const auto value = call.param<std::optional<T>>(name);
    if (found && value && found != value)
      fail(ErrorKind::invalid_params, "{} and {} differ", *spellings.begin(), name);
    if (value) found = value;
  }
  return found;
}

/// A misspelt name must not leave a caller believing that data is held.
void refuse_unknown_registration_fields(const Call& call) {
  // An answer can be edited and sent back. The router adds the last to every call.
  constexpr auto kKnown = names("aepId", "subject_id", "id", "metadata", "legalHold", "legal_hold",
                                "created_at", "updated_at", "misplaced", "provider_id");
  for (const auto& [name, value] : call.params.members()) {
    if (std::ranges::count(kKnown, name) == 0) {
      fail(ErrorKind::invalid_params, "a subject has aepId, metadata and legalHold, and no \"{}\"",
           one_line(name, 80));
    }
  }
}

}  // namespace

void erase_subject(const Call& call) {
  const Subject subject = require_subject(call.rows, call.text("subject_id"));
  const auto mode = call.param<std::optional<EraseMode>>("mode").value_or(EraseMode::redact);
  if (const auto cause = storage::pausing_rewind(call.rows); cause && call.caller.top_key) {
    fail(ErrorKind::lifecycle_conflict,
         "legal holds may have been lost to {}, so only the owner can erase until `helix resume --all`",
         *cause);
  }
  call.services.eraser->erase({new_id("ers"), subject.subject_id, mode, call.caller.name}, call.reply);
}

void register_subject(const Call& call) {
  refuse_unknown_registration_fields(call);
  const std::string id = any_named<std::string>(call, {"aepId", "subject_id", "id"}).value_or(new_id("sub"));
  check_subject_ids({id});
  const auto hold = any_named<bool>(call, {"legalHold", "legal_hold"});
  const auto metadata = call.param<std::optional<Json>>("metadata");
  call.transact(kCatalogStream, [id, metadata, hold, caller = call.caller](Ledger& catalog) {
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
  });
}

}  // namespace helix::actors::api
