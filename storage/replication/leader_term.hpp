#pragma once

/// The leader's side of the log. All of it blocks on etcd, and `LeaderTerm::write` also sleeps between tries:
/// that is the work of the journal's writer thread, and of no actor.

#include <atomic>
#include <thread>

#include "storage/replication/entries.hpp"
#include "storage/replication/shared_log.hpp"
#include "storage/store.hpp"

namespace helix::storage {

/// Times a cluster's leases and waits, since a machine's time of day may be stepped. Any thread may call.
class SteadyClock {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  virtual ~SteadyClock() = default;
  virtual Instant now() const { return std::chrono::steady_clock::now(); }
  virtual void sleep_for(Millis span) const { std::this_thread::sleep_for(span); }
};

/// An etcd lease, which its holder must keep renewing. Any thread may call.
class Lease {
 public:
  /// Throws if etcd grants none.
  Lease(Etcd& etcd, const SteadyClock& clock);

  std::int64_t id() const { return id_; }
  /// Whether it is certain to stand. A frozen process finds that it is not when it wakes.
  bool is_sure() const { return !ended_ && clock_.now() < sure_until_.load(); }
  /// Whether it has been unsure for longer than an election in etcd explains.
  bool is_lost() const;

  /// False once it has been ended, as it is here if the journal's disk has stalled. Throws if etcd does not
  /// answer.
  bool renew();
  /// Ends it at once if etcd can be reached, and otherwise lets it run out.
  void end();

 private:
  Etcd& etcd_;
  const SteadyClock& clock_;
  std::atomic<SteadyClock::Instant> sure_until_;
  std::atomic<bool> ended_ = false;
  const std::int64_t id_;
};

/// One replica's time as leader. Any thread may call it, but only one at a time may `write`.
class LeaderTerm {
 public:
  /// `mark` is the end of the log.
  LeaderTerm(SharedLog& log, Store& store, LargeBatches& batches, const SteadyClock& clock,
             std::shared_ptr<Lease> lease, std::int64_t number, LogMark mark);

  std::int64_t number() const { return number_; }
  /// Of the last entry that it knows to be in the log.
  std::int64_t position() const { return position_; }
  /// While it is sure, no other replica can be leading.
  Lease& lease() const { return *lease_; }

  /// Puts the rows in the log, and then in the store. If it throws they may be in the log all the same, and
  /// nothing more may be written.
  void write(const Changes& rows);
  /// How many of the log's bytes a majority of the replicas have synced.
  void note_synced(std::int64_t bytes) { synced_bytes_ = bytes; }

 private:
  /// Repeats `work` until it does not throw, or gives up on the term.
  void retry(const std::function<void()>& work) const;

  SharedLog& log_;
  Store& store_;
  LargeBatches& batches_;
  const SteadyClock& clock_;
  const std::shared_ptr<Lease> lease_;
  const std::int64_t number_;
  LogMark mark_;
  std::atomic<std::int64_t> position_;
  std::int64_t last_revision_ = 0;  ///< of its last entry
  std::atomic<std::int64_t> synced_bytes_;
};

}  // namespace helix::storage
