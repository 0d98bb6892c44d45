#pragma once

#include "actors/mesh/links.hpp"
#include "actors/replica/log_reader.hpp"
#include "storage/store.hpp"

namespace helix::actors {

/// What the cluster writes while a replica takes a copy, kept on that replica's own disk. So etcd need not
/// keep the log for as long as a copy takes, and a busy cluster cannot outrun one.
class Backlog {
 public:
  /// It begins after `start`, and lies in `folder`. `kept` hears of each mark that it reaches.
  Backlog(LogReader reader, const fs::path& folder, Mark start, std::function<void(const Mark&)> kept);

  /// Adds what is new in the log. What it cannot read now is left for later.
  void extend();
  /// `extend`, unless that was done a moment ago.
  void keep_up();
  /// Brings a copy that was made after `start` up to date.
  void apply_to(storage::Store& copy);

 private:
  /// Adds the next rows, in the order of the log, and returns whether there may be more.
  bool take_some(storage::Changes& rows);

  LogReader reader_;
  storage::Store rows_;
  Mark end_;
  std::string taken_;  ///< all keys before this one
  Steady::time_point extended_at_;
  const std::function<void(const Mark&)> kept_;
};

}  // namespace helix::actors
