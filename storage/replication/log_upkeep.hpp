#pragma once

#include "storage/replication/leader_term.hpp"

namespace helix::storage {

/// The leader's chores in etcd: it deletes old entries, frees their room, and leaves the note by which a
/// restore is told. It blocks, and is for one worker at a time.
class LogUpkeep {
 public:
  /// Hears what keeps etcd from freeing room, or an empty line once nothing does.
  using Warn = std::function<void(const std::string& problem)>;

  LogUpkeep(SharedLog& log, Warn warn) : log_(log), warn_(std::move(warn)) {}

  /// Does a small share of what is due; call it often. The entries up to `point` may go.
  void do_share(const LogView& view, std::int64_t point, SteadyClock::Instant now);

 private:
  void compact();

  SharedLog& log_;
  const Warn warn_;
  SteadyClock::Instant round_began_at_;
  std::int64_t trim_goal_ = 0;
  std::optional<std::int64_t> uncompacted_;    ///< the revision of the last trim
  std::optional<std::int64_t> first_refused_;  ///< the first at which this user was not allowed to compact
  bool etcd_compacts_ = false;
};

}  // namespace helix::storage
