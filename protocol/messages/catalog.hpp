#pragma once

/// All that the owner of the catalog can be asked. That stream has what all trees share.

#include <variant>

#include "protocol/access.hpp"
#include "protocol/catalog.hpp"
#include "protocol/messages/address.hpp"

namespace helix::actors {

/// Create a provider from the parameters of `provider.create`, or change what they name in the one with this
/// id.
struct SaveProvider {
  std::optional<std::string> id;
  JsonDoc params;
  Principal caller;
};

/// Note how a call of this provider ended.
struct NoteProviderTest {
  std::string id;
  std::string status;
};

/// Delete a provider, unless an agent uses it.
struct DeleteProvider {
  std::string id;
};

/// Register a subject, with a new id if it has none, or change what is given.
struct RegisterSubject {
  std::optional<std::string> id;
  std::optional<Json> metadata;
  std::optional<bool> legal_hold;
  Principal caller;
};

/// Leave every live run a signal to pause. If the journal was wound back, each also hears so.
struct PauseAtStart {};

/// End that pause, but none that a person asked for.
struct EndStartPause {
  std::string by;
};

/// Note that this backup is about to be written, or that nothing is left of it.
struct NoteBackup {
  Backup backup;
  bool abandoned = false;

  /// Of its event, and of its topic between nodes.
  std::string_view type() const { return abandoned ? "backup.abandoned" : "backup.started"; }
};

/// Something that an erasure leaves, and lists.
struct Retained {
  std::string kind;
  std::string id;
  std::string reason;
  std::string location;
};

/// Log this erasure, so that a restart finishes it.
struct StartErasure {
  Erasure erasure;
};

/// Add to an erasure's manifest, and note that no node may keep anything of these missions.
struct NoteRemains {
  Erasure erasure;
  std::vector<Retained> retained;
  std::vector<std::string> missions;
};

/// Erase what was registered under this id, which itself stays.
struct EraseRegistration {
  Erasure erasure;
  std::string subject_id;
};

/// Add the last to an erasure's manifest, and log it as finished. The answer is the manifest.
struct FinishErasure {
  Erasure erasure;
  std::vector<Retained> retained;
};

/// Drop the idempotency keys of runs that are gone.
struct SweepIdempotencyKeys {};

using CatalogCommand = std::variant<SaveProvider, NoteProviderTest, DeleteProvider, RegisterSubject,
                                    PauseAtStart, EndStartPause, NoteBackup, StartErasure, NoteRemains,
                                    EraseRegistration, FinishErasure, SweepIdempotencyKeys>;

/// Do this, and answer once it is on disk. A refusal writes nothing.
struct ToCatalog {
  using Reply = Json;
  static constexpr std::string_view stream = "catalog";
  CatalogCommand command;
};

using CatalogOwner = Address<ToCatalog>;

}  // namespace helix::actors
