#pragma once

#include "actors/services.hpp"
#include "actors/system/worker_pool.hpp"
#include "protocol/catalog.hpp"

namespace helix::actors {

/// Carries out erasures, one at a time, on a thread of its own. An erasure spans many streams and so many
/// commits; it is logged before the first, and every step can be repeated, so a crash only delays it.
class Eraser {
 public:
  explicit Eraser(Services& services) : services_(services) {}

  /// Gives `done` the manifest once the erased bytes have left the disk.
  void erase(Erasure erasure, Done<Json> done);

  /// Runs long work that must not overlap an erasure: a backup, or the removal of old runs.
  void between_erasures(std::function<Json()> work, Done<Json> done);

  /// At a start: finishes those that were interrupted.
  void recover();

 private:
  Services& services_;
  WorkerPool thread_{1};
};

}  // namespace helix::actors
