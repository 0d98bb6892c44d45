#pragma once

#include "storage/table.hpp"

namespace helix::storage {

/// A mission of which no node may keep anything. It stays for good, since a node may be away for any time.
struct ErasedMission {
  std::string id;       ///< the run's
  std::string subject;  ///< the keyed hash of the erased subject's id

  HELIX_FIELDS(id, subject)
};

template <>
struct Table<ErasedMission> {
  static constexpr std::string_view kName = "erased_mission";
  static void index(const ErasedMission& mission, IndexKeys& keys) { keys.add("subject", mission.subject); }
};

inline std::vector<std::string> erased_missions(const Reader& rows, const Query& query = {}) {
  std::vector<std::string> ids;
  for (ErasedMission& mission : select<ErasedMission>(rows, query)) ids.push_back(std::move(mission.id));
  return ids;
}

}  // namespace helix::storage
