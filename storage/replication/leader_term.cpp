#include "storage/replication/leader_term.hpp"

#include "storage/disk_watch.hpp"
#include "storage/replication/replica_rows.hpp"

namespace helix::storage {
namespace {

/// The least that etcd grants with its default timing. It sets the time of a failover.
constexpr std::chrono::seconds kLeaseLife{2};
constexpr std::chrono::seconds kLongestDoubt{3};
constexpr std::chrono::seconds kLongestAppend{10};
constexpr Millis kAppendRetryPause{30};

[[noreturn]] void leave_unconfirmed(std::string_view why) {
  fail(ErrorKind::outcome_unknown, "no quorum confirmed the write, which may yet take effect ({})", why);
}

}  // namespace

Lease::Lease(Etcd& etcd, const SteadyClock& clock)
    : etcd_(etcd), clock_(clock), sure_until_(clock.now() + kLeaseLife), id_(etcd.grant_lease(kLeaseLife)) {}

bool Lease::is_lost() const { return ended_ || clock_.now() > sure_until_.load() + kLongestDoubt; }

bool Lease::renew() {
  if (!ended_ && disk_stall()) end();
  if (ended_) return false;
  const auto asked_at = clock_.now();
  sure_until_ = asked_at + etcd_.renew_lease(id_);
  return true;
}

void Lease::end() {
  ended_ = true;
  try_result([this] { etcd_.revoke_lease(id_); });
}

LeaderTerm::LeaderTerm(SharedLog& log, Store& store, LargeBatches& batches, const SteadyClock& clock,
                       std::shared_ptr<Lease> lease, std::int64_t number, LogMark mark)
    : log_(log),
      store_(store),
      batches_(batches),
      clock_(clock),
      lease_(std::move(lease)),
      number_(number),
      mark_(std::move(mark)),
      position_(mark_.position),
      synced_bytes_(mark_.bytes) {}

void LeaderTerm::write(const Changes& rows) {
  retry([this] {
    if (mark_.bytes - synced_bytes_ > kMaxLogBytes)
      fail(ErrorKind::internal, "the other replicas are too far behind");
  });
  std::string entry;
  retry([&] { entry = seal_entry(rows, mark_, batches_); });
  std::optional<std::int64_t> revision;
  retry([&] { revision = log_.append(number_, mark_.position, entry, last_revision_); });
  if (!revision) leave_unconfirmed("this node no longer leads");
  last_revision_ = *revision;
  position_ = mark_.position;
  // A leader that froze meanwhile must not wake to begin what its successor has already written off.
  retry([this] {
    if (!lease_->is_sure()) fail(ErrorKind::internal, "the leader's lease has run out");
  });
  // etcd has synced them.
  if (const auto stored = try_result([&] { store_.write_unsynced(rows, {mark_row(mark_)}); }); !stored.ok()) {
    fail(ErrorKind::outcome_unknown, "the write takes effect under the next leader, as this one failed ({})",
         stored.error().what());
  }
}

void LeaderTerm::retry(const std::function<void()>& work) const {
  for (const auto deadline = clock_.now() + kLongestAppend;; clock_.sleep_for(kAppendRetryPause)) {
    const auto outcome = try_result(work);
    if (outcome.ok()) return;
    if (lease_->is_lost() || clock_.now() > deadline) leave_unconfirmed(outcome.error().what());
  }
}

}  // namespace helix::storage
