#pragma once

#include <mutex>

#include "protocol/catalog.hpp"

namespace helix::actors {

inline const std::string kRedacted = "[REDACTED]";
inline Json redacted_value() { return json_object("redacted", true); }

/// What an erasure did to each record, and what it kept. Any thread may add to it.
class Manifest {
 public:
  enum class Fate { deleted, redacted, stripped, retained };

  /// Each record is listed once under a fate, however often it is added.
  void add(Fate fate, std::string_view kind, const std::string& id, std::string_view reason = {});
  void add_erased(EraseMode mode, std::string_view kind, const std::string& id) {
    add(mode == EraseMode::hard_delete ? Fate::deleted : Fate::redacted, kind, id);
  }
  /// A record that has lost the subject's tag, and is kept for its other subjects.
  void add_shared(std::string_view kind, const std::string& id);

  Json json(const Erasure& erasure, Time time) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::pair<Fate, std::string>, Json> entries_;
};

}  // namespace helix::actors
