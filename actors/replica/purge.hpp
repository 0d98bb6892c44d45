#pragma once

#include "actors/mesh/cluster.hpp"
#include "protocol/base/workers.hpp"
#include "storage/journal.hpp"

namespace helix::actors {

/// Rewrites the store's files, on every replica, so that nothing erased is left in them. `done` is given the
/// replicas that are absent. `cluster` is null on a single node.
inline void purge_everywhere(Cluster* cluster, storage::Journal& journal, Workers& workers,
                             Done<std::vector<std::string>> done) {
  if (cluster != nullptr) return cluster->purge_replicas(std::move(done));
  workers.post([&journal, done = std::move(done)] {
    done(try_result([&] {
      journal.purge();
      return std::vector<std::string>();
    }));
  });
}

}  // namespace helix::actors
