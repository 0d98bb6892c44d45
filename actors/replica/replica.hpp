#pragma once

#include "actors/mesh/links.hpp"
#include "actors/replica/copies.hpp"
#include "storage/replication/log_upkeep.hpp"

namespace helix::actors {

/// Keeps this node's journal in step with the log in etcd: it founds or joins the cluster, follows, stands
/// for election, and leads. It is part of the member's actor, and takes one *step* at a time: a chain of work
/// on etcd and the disk, and of decisions. Renewals of the lease, probes and purges go on beside the steps.
class Replica {
 public:
  Replica(const ActorContext& actor, const MemberAddress& address, PublishedStanding& standing,
          const NodeHooks& hooks, std::string name, fs::path data, storage::Journal& journal, Links& mesh,
          Problems& problems, Etcd& etcd, std::string etcd_prefix, const storage::SteadyClock& clock);

  void start();
  /// Call it whenever a link has come or gone.
  void recount() { note_roster(standing_.read(&Standing::roster)); }
  LargeBatchExchange& large_batches() { return batches_; }

  /// See `Cluster`.
  void forget(const std::string& replica, const Done<>& done);
  void purge_replicas(const Done<std::vector<std::string>>& done);

 private:
  using Instant = storage::SteadyClock::Instant;

  /// A leader's wait for the replicas to make a purge.
  struct PurgeWait {
    std::int64_t number = 0;
    Instant began;
    Done<std::vector<std::string>> done;
    std::optional<Instant> deadline;  ///< from the end of its own purge on
  };

  /// Goes on with `then`, which is given the value if there is one. An error, or one that it throws, ends the
  /// step.
  template <class T = Unit>
  Done<T> go_on_with(auto then);
  /// The same, after a worker has done `work`.
  void after_work(auto work, auto then);

  void next_step();
  // Each step ends in one of these.
  void end_step(Millis pause);
  void fail_step(const Error& error);
  void restart(const std::string& why);

  void join();
  void found_cluster(bool has_data);
  void begin_following(const storage::LogMark& mark);
  void take_copy(const storage::LogView& view);

  void follow();
  /// Reads the log, and applies the entries that follow the store's.
  void catch_up(const std::function<void(const SharedView&)>& then);
  /// `others` must be from before the log was read.
  bool has_lost_entries(const storage::LogView& view, const std::vector<Hello>& others) const;
  void consider_election(const storage::LogView& view, const std::vector<Hello>& others);
  void stand_for_election(bool after_restore);
  void begin_term(std::int64_t number, bool after_restore);
  void take_office(bool after_restore);
  void lead();

  void renew_after(Millis delay, const std::shared_ptr<storage::Lease>& lease);
  /// Gives up the lease of an election that has not led to a term.
  void withdraw_candidacy();
  void probe_etcd();
  void purge_if_asked(std::int64_t asked);
  void end_purge_waits();
  void note_roster(storage::Roster roster);
  /// This replica, and those in reach that have a journal.
  std::set<std::string> linked() const;
  std::int64_t position() const { return reader_->mark().position; }

  // For a step's work. A store that cannot be written stops the node.
  void change_store(const std::function<void()>& work) const;
  void write(storage::Changes rows, const storage::LogMark& mark);
  void report(const storage::LogView& view);

  const ActorContext& actor_;
  PublishedStanding& standing_;
  const NodeHooks& hooks_;
  const std::string name_;
  const fs::path data_;
  storage::Journal& journal_;
  storage::Store& store_ = journal_.store();
  Links& mesh_;
  Problems& problems_;
  Etcd& etcd_;
  const storage::SteadyClock& clock_;
  storage::SharedLog log_;
  WorkLane files_{actor_.workers, 1};  ///< purges, and gives copies
  FileTransfer transfers_{mesh_, actor_.workers, data_, "journal"};
  LargeBatchExchange batches_;
  CopyTaker copies_{actor_, data_, mesh_, transfers_, log_, batches_};

  // A step's decisions and its work take turns with these.
  std::optional<storage::LogReader> reader_;  ///< once it has joined
  std::shared_ptr<storage::Lease> lease_;     ///< while it is a candidate
  std::shared_ptr<storage::LeaderTerm> term_;
  storage::LogUpkeep upkeep_{log_, [this](const std::string& problem) {
                               problem.empty() ? problems_.clear("compaction")
                                               : problems_.note("compaction", problem);
                             }};
  std::optional<Instant> empty_since_;
  std::optional<Instant> stuck_since_;  ///< at an entry whose large batch it cannot get
  Instant quorum_seen_at_;
  Instant reported_at_;

  std::int64_t purge_begun_ = 0;
  std::int64_t purge_made_ = 0;
  std::vector<PurgeWait> purge_waits_;
};

}  // namespace helix::actors
