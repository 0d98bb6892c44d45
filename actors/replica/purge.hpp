#pragma once

#include "actors/mesh/cluster.hpp"
#include "actors/services.hpp"
#include "storage/journal.hpp"

namespace helix::actors {

/// Rewrites the store's files, on every replica, so that nothing erased is left in them. It blocks, and
/// returns the replicas that are absent.
inline std::vector<std::string> purge_everywhere(Services& services) {
  if (services.cluster != nullptr) return services.cluster->purge_replicas();
  services.journal->purge();
  return {};
}

}  // namespace helix::actors
