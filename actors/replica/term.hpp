#pragma once

#include "actors/replica/entries.hpp"
#include "actors/replica/lease.hpp"
#include "actors/replica/shared_log.hpp"
#include "storage/store.hpp"

namespace helix::actors {

/// One replica's time as leader. Any thread may call it, but only one at a time may `write`.
class Term {
 public:
  /// `mark` is the end of the log.
  Term(SharedLog& log, storage::Store& store, LargeBatches& annexes, std::unique_ptr<Lease> lease,
       std::int64_t number, Mark mark);

  std::int64_t number() const { return number_; }
  /// Of the last entry that it knows to be in the log.
  std::int64_t position() const { return position_; }
  /// Whether no other replica can be leading yet.
  bool is_sure() const { return Lease::Clock::now() < lease_->sure_until(); }
  /// Whether it has been unsure for longer than an election in etcd explains.
  bool is_lost() const;
  void end() { lease_->give_up(); }

  /// Puts the rows in the log, and then in the store. If it throws they may be in the log all the same, and
  /// nothing more may be written.
  void write(const storage::Changes& rows);
  /// How many of the log's bytes a majority of the replicas have synced.
  void note_synced(std::int64_t bytes) { synced_bytes_ = bytes; }

 private:
  /// Repeats `work` until it does not throw, or gives up on the term.
  void persist(const std::function<void()>& work) const;

  SharedLog& log_;
  storage::Store& store_;
  LargeBatches& annexes_;
  const std::unique_ptr<Lease> lease_;
  const std::int64_t number_;
  Mark mark_;
  std::atomic<std::int64_t> position_;
  std::int64_t last_revision_ = 0;  ///< of its last entry
  std::atomic<std::int64_t> synced_bytes_;
};

}  // namespace helix::actors
