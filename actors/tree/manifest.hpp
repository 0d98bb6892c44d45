#pragma once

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

}  // namespace helix::actors
