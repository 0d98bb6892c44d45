/// How a replica comes by the journal: it founds the cluster, or takes a copy.

#include "actors/replica/copies.hpp"
#include "actors/replica/replica.hpp"
#include "actors/replica/replica_rows.hpp"
#include "storage/data_folder.hpp"

namespace helix::actors {
namespace {

/// An empty node leaves the founding for this long to one that has data, which waits half as long to hear
/// from its peers.
constexpr Millis kFoundingDelay{1200};
constexpr Millis kCopyReportInterval{500};

bool has_events(const storage::Reader& rows) {
  bool found = false;
  rows.scan(storage::Range::prefix("e/"), [&](auto, auto) { return !(found = true); });
  return found;
}

}  // namespace

Replica::Next Replica::join() {
  const LogView view = log_.read();
  note_roster(view.roster);
  const auto mark = stored_mark(store_);
  if (mark && mark->journal == view.journal) {
    mark_ = mark;
    position_ = mark->position;
    const std::lock_guard lock(mutex_);
    journal_ = mark->journal;
    return Next::go_on;
  }
  // Any that it has are from an earlier cluster.
  if (!view.roster.contains(name_)) annexes_.trim(INT64_MAX);
  if (view.journal.empty()) {
    if (!empty_since_) empty_since_ = Steady::now();
    if (Steady::now() - *empty_since_ < kFoundingDelay / (has_events(store_) ? 2 : 1)) return Next::pause;
    for (const Peer& peer : mesh_.peers()) {
      if (!peer.has_journal) continue;
      if (!log_.read().journal.empty()) return Next::go_on;
      fail(ErrorKind::internal,
           "{} keeps a journal that this etcd does not know: both need the same `etcd` and `etcd_prefix`",
           peer.name);
    }
    if (!mark) store_.write({mark_row(first_mark())});
    log_.found(stored_mark(store_).value().journal);
    return Next::go_on;
  }
  if (mark) store_.write({mark_row(std::nullopt)});  // another node founded it first
  if (!has_events(store_)) return copy(view);
  fail(ErrorKind::invalid_params,
       "{} has data of its own, and the cluster in etcd was founded from another folder. To keep this data, "
       "stop the other replicas, empty their folders, give all a new etcd_prefix, and start this one first. "
       "To join without it, give this replica another, empty folder",
       services_.data->path().string());
}

Replica::Next Replica::copy(const LogView& view) {
  std::string source;
  std::int64_t reached = std::max(view.trimmed - 1, mark_ ? mark_->position : -1);
  for (const Peer& peer : mesh_.peers()) {
    const auto progress = view.roster.find(peer.name);
    if (!peer.has_journal || progress == view.roster.end() || progress->second.copying) continue;
    if (progress->second.position <= reached) continue;
    reached = progress->second.position;
    source = peer.name;
  }
  if (source.empty()) {
    fail(ErrorKind::internal,
         "{} needs a copy of the journal, and is linked with no replica that has one ({})", name_,
         fmt::join(joined_replicas(view.roster), ", "));
  }
  Progress needs = view.roster.at(source);
  needs.joined = view.roster.contains(name_) && view.roster.at(name_).joined;
  needs.purged = 0;
  needs.copying = true;
  log_.report(name_, needs);
  reported_at_ = Steady::now();
  take_copy(services_, mesh_, transfers_, source, LogReader(log_, annexes_), [&](const Mark& kept) {
    if (Steady::now() - reported_at_ < kCopyReportInterval) return;
    reported_at_ = Steady::now();
    needs.position = kept.position;
    needs.bytes = kept.bytes;
    log_.report(name_, needs);
  });
  return restart("it has taken a copy of the journal from " + source);
}

}  // namespace helix::actors
