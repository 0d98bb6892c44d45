#pragma once

#include <fmt/format.h>

#include "protocol/etcd.hpp"
#include "storage/replication/roster.hpp"

namespace helix::storage {

/// What etcd holds at one moment.
struct LogView {
  std::string journal;  ///< empty until a cluster is founded
  std::string leader;   ///< empty during an election
  std::int64_t term = 0;
  std::int64_t trimmed = 0;  ///< the entries up to this one are gone
  std::int64_t index = 0;    ///< etcd's own count of its writes, as a leader last noted it
  bool restored = false;     ///< a replica has found etcd wound back, and nobody has led since
  bool reaches = true;       ///< false if the log ends before the position that was asked about
  Roster roster;
  std::int64_t after = 0;  ///< the position that was asked about, which `entries` follow
  std::vector<std::string> entries;
};

/// A cluster's keys in etcd. Each call blocks, and throws if etcd does not answer. A *term* is the revision
/// at which its leader's key was created; etcd does what a leader asks only while that key stands.
class SharedLog {
 public:
  SharedLog(Etcd& etcd, std::string prefix) : etcd_(etcd), prefix_(std::move(prefix)) {}

  /// With up to `most` entries that follow the position `after`.
  LogView read(std::int64_t after = 0, std::int64_t most = 0);
  /// Does nothing if a cluster is there.
  void found(const std::string& journal);
  void report(const std::string& replica, const ReplicaProgress& progress);
  void forget(const std::string& replica);

  /// The new term; none if another replica leads.
  std::optional<std::int64_t> campaign(const std::string& replica, std::int64_t lease);
  /// The entry's revision, if it is in the log. It is safe to repeat. `previous` is what the last call of
  /// this term gave, or 0, and keeps a log that was restored meanwhile from being continued after a gap.
  std::optional<std::int64_t> append(std::int64_t term, std::int64_t position, const std::string& entry,
                                     std::int64_t previous);
  /// The revision at which the entries were deleted, if they were.
  std::optional<std::int64_t> trim(std::int64_t term, std::int64_t through);
  /// Frees etcd's history before a revision. False if this user may not.
  bool compact(std::int64_t revision);
  bool is_compacted(std::int64_t revision);

  /// See `Etcd::log_index`. It only grows, until etcd is restored from a snapshot.
  std::optional<std::int64_t> index() { return etcd_.log_index(state_key("journal")); }
  /// Each of these does nothing unless `term` is still the present one; 0 stands for an election.
  void note_index(std::int64_t term, std::int64_t index);
  void note_restore(std::int64_t term);
  void end_restore(std::int64_t term);

 private:
  std::string state_key(std::string_view name) const { return fmt::format("{}state/{}", prefix_, name); }
  std::string replica_key(std::string_view name) const { return state_key("replicas/") + std::string(name); }
  std::string entry_key(std::int64_t position) const {
    return fmt::format("{}log/{:016}", prefix_, position);
  }

  Etcd& etcd_;
  const std::string prefix_;
};

}  // namespace helix::storage
