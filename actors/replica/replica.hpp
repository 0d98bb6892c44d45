#pragma once

#include "actors/mesh/links.hpp"
#include "actors/replica/large_batches.hpp"
#include "actors/replica/log_reader.hpp"
#include "actors/replica/log_upkeep.hpp"
#include "actors/replica/term.hpp"
#include "actors/services.hpp"
#include "actors/system/worker_pool.hpp"
#include "config/cluster_settings.hpp"

namespace helix::actors {

/// What a cluster asks of its node. Each is called on a thread that may block.
struct NodeHooks {
  /// Takes up the runs. It is called once at most.
  std::function<void()> lead;
  /// Has the process start again, for the reason given.
  std::function<void(const std::string& why)> restart;
  std::function<void(const Error& error)> quit;
};

/// Keeps this node's journal in step with the log in etcd, on a thread of its own that lasts as long as the
/// process: it founds or joins the cluster, follows, stands for election, and leads. Any thread may call.
class Replica {
 public:
  Replica(Services& services, const config::ClusterConfig& config, std::string name, Links& mesh,
          Problems& problems, NodeHooks hooks);

  void start();
  /// Stops leading, and stands for no further election.
  void resign();

  /// The cluster's id; empty until this node has its journal.
  std::string journal() const;
  /// Of the last entry that its store has.
  std::int64_t position() const;
  /// The term, while this node leads and may answer calls; otherwise 0.
  std::int64_t serving_term() const;
  bool has_led() const;
  /// As last read from etcd.
  Roster roster() const;

  /// See `Cluster`.
  void forget(const std::string& replica);
  std::vector<std::string> purge_replicas();

 private:
  enum class Next { pause, go_on, end };

  Next step();
  Next join();
  Next follow();
  Next stand(bool after_restore);
  Next lead();
  Next copy(const LogView& view);
  Next restart(const std::string& why);

  /// Reads the log, and applies the entries that follow the store's.
  LogView catch_up();
  /// `others` must be from before the log was read.
  bool has_lost_entries(const LogView& view, const std::vector<Hello>& others) const;
  bool has_begun_anew(const LogView& view);
  void require_clear_restore(const LogView& view, const std::vector<Hello>& others) const;
  /// A store that cannot be written stops the node.
  void change_store(const std::function<void()>& work) const;
  void write(storage::Changes rows, const Mark& mark);
  void note_roster(Roster roster);
  void report(const LogView& view);
  void keep_probing();
  void purge_if_asked();
  /// This replica, and those in reach that have a journal.
  std::set<std::string> linked() const;

  Services& services_;
  storage::Store& store_;
  const std::string name_;
  Links& mesh_;
  Problems& problems_;
  const NodeHooks hooks_;
  clients::Etcd etcd_;
  SharedLog log_;
  FileTransfer transfers_;
  LargeBatchFolder annexes_;
  WorkerPool files_{1};  ///< purges, and gives copies

  // The replica's own thread alone uses these.
  std::optional<Mark> mark_;  ///< the store's, once it has joined and until it leads
  LogReader reader_{log_, annexes_};
  LogUpkeep upkeep_{log_, problems_};
  std::optional<Steady::time_point> empty_since_;
  std::optional<Steady::time_point> stuck_since_;  ///< at an entry whose annex it cannot get
  Steady::time_point quorum_seen_at_;
  Steady::time_point reported_at_;
  std::atomic<std::int64_t> position_ = 0;  ///< `mark_`'s, for other threads
  std::atomic<std::int64_t> purge_begun_ = 0;

  mutable std::mutex mutex_;
  std::string journal_;
  Roster roster_;
  bool has_quorum_ = false;
  std::unique_ptr<Term> term_;  ///< set once
  bool serving_ = false;
  bool resigned_ = false;
};

}  // namespace helix::actors
