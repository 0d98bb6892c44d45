#include "actors/tree/audience.hpp"
#include "actors/tree/subjects.hpp"
#include "node/api/methods.hpp"
#include "protocol/base/text.hpp"
#include "storage/row_keys.hpp"

namespace helix::node {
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

void erase_subject(const Call& call, IdSource& ids, const Keeper& keeper) {
  const Subject subject = require_subject(call.rows, call.text("subject_id"));
  const auto mode = call.param<std::optional<EraseMode>>("mode").value_or(EraseMode::redact);
  if (const auto cause = storage::pausing_rewind(call.rows); cause && call.caller.top_key) {
    fail(ErrorKind::lifecycle_conflict,
         "legal holds may have been lost to {}, so only the owner can erase until `helix resume --all`",
         *cause);
  }
  keeper.send(EraseSubject{{ids.next("ers"), subject.subject_id, mode, call.caller.name}}, call.reply);
}

void register_subject(const Call& call, const CatalogOwner& catalog) {
  refuse_unknown_registration_fields(call);
  const auto id = any_named<std::string>(call, {"aepId", "subject_id", "id"});
  if (id) check_subject_ids({*id});
  const auto hold = any_named<bool>(call, {"legalHold", "legal_hold"});
  const auto metadata = call.param<std::optional<Json>>("metadata");
  catalog.send(ToCatalog{RegisterSubject{id, metadata, hold, call.caller}}, call.reply);
}

}  // namespace

MethodRows subject_methods(IdSource& ids, const CatalogOwner& catalog, const Keeper& keeper) {
  return {
      // A dropped `preview`, or the like, would erase what the caller meant to keep.
      {{"subject.erase", "subject.erase", "compliance.gdpr"},
       given(erase_subject, ids, keeper),
       "subject_id mode"},
      {{"subject.register", "agent.write"}, given(register_subject, catalog)},
  };
}

}  // namespace helix::node
