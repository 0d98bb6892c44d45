#pragma once

#include "actors/mesh/links.hpp"
#include "storage/replication/leader_term.hpp"

namespace helix::actors {

/// The leader's chores in etcd: it deletes old entries, frees their room, and leaves the note by which a
/// restore is told. It blocks, and is for one worker at a time.
class LogUpkeep {
 public:
  LogUpkeep(storage::SharedLog& log, Problems& problems) : log_(log), problems_(problems) {}

  /// Does a small share of what is due; call it often. The entries up to `point` may go.
  void do_share(const storage::LogView& view, std::int64_t point, storage::SteadyClock::Instant now);

 private:
  void compact();

  storage::SharedLog& log_;
  Problems& problems_;
  storage::SteadyClock::Instant round_began_at_;
  std::int64_t trim_goal_ = 0;
  std::optional<std::int64_t> uncompacted_;    ///< the revision of the last trim
  std::optional<std::int64_t> first_refused_;  ///< the first at which this user was not allowed to compact
  bool etcd_compacts_ = false;
};

}  // namespace helix::actors
