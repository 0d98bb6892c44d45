#include "actors/api/handlers.hpp"
#include "actors/subjects/eraser.hpp"
#include "actors/subjects/registry.hpp"
#include "actors/tree/subject_ids.hpp"
#include "protocol/base/ids.hpp"

namespace helix::actors::api {
namespace {

Json subject_view(Subject subject) {
  subject.id = subject.subject_id;
  return to_json(subject);
}

}  // namespace

void erase_subject(const Call& call) {
  const Subject subject = require_subject(call.rows, call.text("subject_id"));
  const auto mode = call.param<std::optional<EraseMode>>("mode").value_or(EraseMode::redact);
  call.services.eraser->erase({new_id("ers"), subject.subject_id, mode, call.caller.name}, call.reply);
}

void register_subject(const Call& call) {
  std::string id = call.optional_text("aepId").value_or("");
  if (!id.starts_with("sub_")) id = new_id("sub");
  check_subject_ids({id});
  call.transact(kCatalogStream,
                [id, metadata = call.param<std::optional<Json>>("metadata"),
                 hold = call.param<std::optional<bool>>("legalHold"), caller = call.caller](Ledger& catalog) {
                  const auto before = storage::get<Subject>(catalog.rows(), catalog.rows().blind(id));
                  Subject subject = before.value_or(new_subject(catalog.rows(), id, catalog.now()));
                  // A legal hold decides whether data can be erased, and the answer shows what was
                  // registered.
                  if (hold.value_or(subject.legal_hold) != subject.legal_hold)
                    caller.require("subject.erase");
                  if (before) caller.require("subject.read");
                  subject.legal_hold = hold.value_or(subject.legal_hold);
                  subject.metadata = metadata.value_or(subject.metadata);
                  subject.updated_at = catalog.now();
                  catalog.save("subject.registered", subject, before ? &*before : nullptr);
                  return subject_view(subject);
                });
}

}  // namespace helix::actors::api
