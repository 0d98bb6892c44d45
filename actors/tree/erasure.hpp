#pragma once

/// What an erasure does inside each stream's owner.

#include "actors/tree/ledger.hpp"
#include "protocol/catalog.hpp"
#include "storage/batch.hpp"

namespace helix::actors {

inline const std::string kRedacted = "[REDACTED]";
inline Json redacted_value() { return json_object("redacted", true); }

/// What an erasure did to each record, and what it kept. An entry is stored by the commit that it tells of,
/// so a crash loses none.
class Manifest {
 public:
  enum class Fate { deleted, redacted, stripped, retained };

  Manifest(storage::Batch& rows, const Erasure& erasure) : rows_(rows), erasure_(erasure) {}

  /// Each record is listed once under a fate, however often it is added. `location` says where to find what
  /// is not a record of Helix's.
  void add(Fate fate, std::string_view kind, const std::string& id, std::string_view reason = {},
           std::string_view location = {});
  void add_erased(EraseMode mode, std::string_view kind, const std::string& id) {
    add(mode == EraseMode::hard_delete ? Fate::deleted : Fate::redacted, kind, id);
  }
  /// A record that has lost the subject's tag, and is kept for its other subjects.
  void add_shared(std::string_view kind, const std::string& id);

  static bool lists(const storage::Reader& rows, const Erasure& erasure, Fate fate, const std::string& id);

  /// Takes the entries out of the store, and gives the whole manifest.
  Json close(Time time);

 private:
  storage::Batch& rows_;
  const Erasure& erasure_;
};

constexpr auto enum_names(Manifest::Fate) { return names("deleted", "redacted", "stripped", "retained"); }

using Pick = std::function<bool(const Event&)>;

/// Blanks events, and gives the signed event that says so; none if there was nothing to blank.
std::optional<ContentErased> blank(Transaction& transaction, const std::string& stream,
                                   const storage::Head& head, const Erasure& erasure, const Pick& pick);

/// Removes an artifact and its bytes.
void delete_artifact(Tree& tree, const Artifact& artifact);

/// Erases what was registered under an id, which itself stays.
void erase_registration(Ledger& catalog, const Erasure& erasure, const std::string& subject_id);

}  // namespace helix::actors
