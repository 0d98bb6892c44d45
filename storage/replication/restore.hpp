#pragma once

/// When etcd is restored from a snapshot, its log lacks entries that were acknowledged, and that only the
/// replicas' stores still have. A leader that went on from the log's end would begin a second history.

#include "storage/replication/roster.hpp"

namespace helix::storage {

/// How far the linked replicas have come, this one included, by name.
using Positions = std::map<std::string, std::int64_t>;

/// Why nobody may lead after a restore; nothing once every replica is there, and none is past the log's end.
/// `has_lost_entries` says that one is past it.
std::optional<std::string> restore_obstacle(const Roster& roster, const Positions& positions,
                                            bool has_lost_entries);

/// How to found the cluster anew from the journal of `source`, as a sentence without its full stop.
std::string refounding_steps(std::string_view source);

}  // namespace helix::storage
