#include "storage/replication/log_upkeep.hpp"

namespace helix::storage {
namespace {

constexpr Millis kUpkeepInterval{2000};
/// etcd answers nothing else while it deletes, neither a commit nor the renewal of a lease.
constexpr std::int64_t kMaxEntriesPerTrim = 1000;
/// The note of etcd's index is itself a write, so an idle cluster must not keep making it.
constexpr std::int64_t kIndexSlack = 4;

}  // namespace

void LogUpkeep::do_share(const LogView& view, std::int64_t point, SteadyClock::Instant now) {
  const bool is_due = now - round_began_at_ > kUpkeepInterval;
  if (is_due) {
    round_began_at_ = now;
    trim_goal_ = point;
  }
  if (const auto through = std::min({trim_goal_, point, view.trimmed + kMaxEntriesPerTrim});
      through > view.trimmed) {
    if (const auto revision = log_.trim(view.term, through)) uncompacted_ = revision;
  }
  if (!is_due) return;
  if (const auto index = log_.index(); index && (*index < view.index || *index > view.index + kIndexSlack))
    log_.note_index(view.term, *index);
  compact();
}

void LogUpkeep::compact() {
  if (!uncompacted_ || etcd_compacts_) return;
  if (log_.compact(*uncompacted_)) {
    uncompacted_.reset();
    return warn_("");
  }
  first_refused_ = first_refused_.value_or(*uncompacted_);
  etcd_compacts_ = log_.is_compacted(*first_refused_);
  if (etcd_compacts_) return warn_("");
  warn_(
      "etcd does not let this user compact its history, and has not done so itself, so it will fill "
      "up: start etcd with `--auto-compaction-retention 30s`, or give the user the role root");
}

}  // namespace helix::storage
