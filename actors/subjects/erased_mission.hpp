#pragma once

#include "storage/table.hpp"

namespace helix::actors {

/// A mission of which no node may keep anything. It stays for good, since a node may be away for any time.
struct ErasedMission {
  std::string id;       ///< the run's
  std::string subject;  ///< the keyed hash of the erased subject's id

  void fields(auto&& f) {
    f("id", id);
    f("subject", subject);
  }
};

}  // namespace helix::actors

template <>
struct helix::storage::Table<helix::actors::ErasedMission> {
  static constexpr std::string_view kName = "erased_mission";
  static void index(const actors::ErasedMission& mission, IndexKeys& keys) {
    keys.add("subject", mission.subject);
  }
};

namespace helix::actors {

inline std::vector<std::string> erased_missions(const storage::Reader& rows,
                                                const storage::Query& query = {}) {
  std::vector<std::string> ids;
  for (ErasedMission& mission : storage::select<ErasedMission>(rows, query))
    ids.push_back(std::move(mission.id));
  return ids;
}

}  // namespace helix::actors
