#pragma once

#include "actors/services.hpp"
#include "protocol/base/fields.hpp"

namespace helix::actors {

/// What retention removed, or would remove.
struct Removed {
  std::size_t runs = 0;
  std::uint64_t events = 0;
  std::size_t holds = 0;
  std::size_t artifacts = 0;
  std::size_t sessions = 0;
  std::vector<std::string> missions;  ///< their commits lie in mirrors, which are the caller's to clear
  std::size_t kept_for_legal_hold = 0;

  HELIX_FIELDS(runs, events, holds, artifacts, sessions, missions, kept_for_legal_hold)
};

/// Removes each top run with its descendants, if all of them ended by `cutoff` and none holds data of a
/// subject under legal hold, and the sessions opened by then. Each family goes in one commit, so a crash
/// leaves it whole or gone. It blocks until the bytes have left the disk, and must not overlap an erasure.
Removed remove_old_records(Services& services, Time cutoff, bool dry_run);

}  // namespace helix::actors
