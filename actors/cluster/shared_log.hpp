#pragma once

#include "actors/cluster/progress.hpp"
#include "clients/etcd/etcd.hpp"

namespace helix::actors {

/// What etcd holds at one moment.
struct LogView {
  std::string journal;  ///< empty until a cluster is founded
  std::string leader;   ///< empty during an election
  std::int64_t term = 0;
  std::int64_t trimmed = 0;  ///< the entries up to this one are gone
  Roster roster;
  std::vector<std::string> entries;
};

/// A cluster's keys in etcd. Each call blocks, and throws if etcd does not answer. A *term* is the revision
/// at which its leader's key was created; etcd does what a leader asks only while that key stands.
class SharedLog {
 public:
  SharedLog(clients::Etcd& etcd, std::string prefix) : etcd_(etcd), prefix_(std::move(prefix)) {}

  /// With up to `most` entries that follow the position `after`.
  LogView read(std::int64_t after = 0, std::int64_t most = 0);
  /// Does nothing if a cluster is there.
  void found(const std::string& journal);
  void report(const std::string& replica, const Progress& progress);
  void forget(const std::string& replica);

  /// The new term; none if another replica leads.
  std::optional<std::int64_t> campaign(const std::string& replica, std::int64_t lease);
  /// Returns whether the entry is in the log. It is safe to repeat.
  bool append(std::int64_t term, std::int64_t position, const std::string& entry);
  void trim(std::int64_t term, std::int64_t through);

 private:
  std::string state_key(std::string_view name) const { return fmt::format("{}state/{}", prefix_, name); }
  std::string replica_key(std::string_view name) const { return state_key("replicas/") + std::string(name); }
  std::string entry_key(std::int64_t position) const {
    return fmt::format("{}log/{:016}", prefix_, position);
  }

  clients::Etcd& etcd_;
  const std::string prefix_;
};

}  // namespace helix::actors
