#pragma once

#include "actors/mesh/links.hpp"
#include "actors/replica/shared_log.hpp"

namespace helix::actors {

/// The leader's chores in etcd: it deletes old entries, frees their room, and leaves the note by which a
/// restore is told.
class LogUpkeep {
 public:
  LogUpkeep(SharedLog& log, Problems& problems) : log_(log), problems_(problems) {}

  /// Does a small share of what is due; call it often. The entries up to `point` may go.
  void tend(const LogView& view, std::int64_t point);

 private:
  void compact();

  SharedLog& log_;
  Problems& problems_;
  Steady::time_point tended_at_;
  std::int64_t trim_goal_ = 0;
  std::optional<std::int64_t> uncompacted_;    ///< the revision of the last trim
  std::optional<std::int64_t> first_refused_;  ///< the first at which this user was not allowed to compact
  bool etcd_compacts_ = false;
};

}  // namespace helix::actors
