#pragma once

/// How far each replica has come, and what follows from that.

#include <set>

#include "protocol/base/fields.hpp"

namespace helix::storage {

/// etcd keeps this much of the log for a replica that is absent, and the larger amount for one that is at
/// work. The leader waits rather than run further ahead of the majority.
inline constexpr std::int64_t kLogBytesForAbsent = 64 << 20;
inline constexpr std::int64_t kMaxLogBytes = 512 << 20;

/// What a replica has synced, as it last told etcd.
struct ReplicaProgress {
  std::int64_t position = 0;
  std::int64_t bytes = 0;
  std::int64_t purged = 0;  ///< the last purge that it has made
  bool joined = true;       ///< false until it first has the journal; it is no part of the quorum till then
  bool copying = false;     ///< it has nothing yet, but will need the log from `position` on

  HELIX_FIELDS(position, bytes, purged, joined, copying)
  bool operator==(const ReplicaProgress&) const = default;
};

using Roster = std::map<std::string, ReplicaProgress>;

std::vector<std::string> joined_replicas(const Roster& roster);
/// Whether more than half of those that have joined are linked, and have the journal.
bool has_quorum(const Roster& roster, const std::set<std::string>& linked);
/// The furthest of them all.
ReplicaProgress furthest(const Roster& roster);
/// The furthest that more than half of those that have joined have synced.
ReplicaProgress synced_by_majority(const Roster& roster);
/// The last entry that etcd need not keep.
std::int64_t trim_point(const Roster& roster, const std::set<std::string>& linked);

}  // namespace helix::storage
